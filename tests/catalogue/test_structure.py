import ast

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.catalogue.numeric import depends_on_d
from cosmogen_esr.catalogue.structure import containing
from cosmogen_esr.expressions.parsing import parse

FORMULAS = st.recursive(
    st.sampled_from(["a", "D"]),
    lambda parts: (
        st.builds("({} {} {})".format, parts, st.sampled_from("+-*/"), parts)
        | st.builds("{}({})".format, st.sampled_from(["exp", "log"]), parts)
    ),
    max_leaves=5,
)


def codes_of(texts):
    rows = [parse(text).codes[0] for text in texts]
    return np.array([np.pad(row, (0, max(map(len, rows)) - len(row))) for row in rows])


def subtrees(text):
    """Return every subtree by Python's own parser, the root last, with + and * sorted."""
    found = []

    def name(node):
        if isinstance(node, ast.BinOp):
            sides = [name(node.left), name(node.right)]
            order = sorted if isinstance(node.op, ast.Add | ast.Mult) else list
            found.append(f"{type(node.op).__name__}({', '.join(order(sides))})")
        elif isinstance(node, ast.Call):
            found.append(f"{node.func.id}({name(node.args[0])})")
        else:
            found.append(node.id)
        return found[-1]

    name(ast.parse(text, mode="eval").body)
    return found


@given(st.lists(FORMULAS, min_size=1, max_size=12), FORMULAS)
def test_contains_finds_the_subtrees_that_pythons_parser_does(texts, part):
    texts = [*texts, f"a - {part}"]
    expected = [subtrees(part)[-1] in subtrees(text) for text in texts]
    assert containing(part, codes_of(texts), ()).tolist() == expected


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("log(D*a)", [0]),
        ("a^2", [1, 2]),
        ("a**0.5", [3]),
        ("1/a", [3, 4]),
        ("sqrt", [3]),
        ("D - a", []),
        ("a - 2", []),
    ],
)
def test_contains_knows_the_grammars_other_spellings(part, expected):
    texts = ["a - log(a*D)", "D + a*a", "square(a) - 1", "sqrt(a) + 1/a", "(1)/a", "a - D"]
    assert np.flatnonzero(containing(part, codes_of(texts), [1.0])).tolist() == expected


def test_a_parameter_counts_only_if_it_changes_the_density(fluid):
    tricky = ["a + D/D", "D*exp(a + D)", "log(D*a) - log(D)", "log(a**D)", "a**D", "a + log(D)"]
    assert depends_on_d(codes_of(tricky)).tolist() == [False] * 4 + [True] * 2
    for row in fluid.top(None, fold=False):
        assert row.n_parameters == sympy.simplify(row.sympy("w")).has(sympy.Symbol("D", real=True))
