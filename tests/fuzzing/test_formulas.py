"""The formula parser, against Python's own and against mpmath."""

import ast
import math
import re
import warnings

import numpy as np
from hypothesis import strategies as st

from cosmogen_esr.catalogue.trees import tree_at
from cosmogen_esr.expressions.evaluation import DEFINED
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.checks import evaluated
from tests.expressions.spaces import texts
from tests.fuzzing.harness import attempt, fuzz, mutations

FUNCTIONS = ("exp", "log", "sqrt", "square", "cube", "sin", "cos", "tanh")
BINARY = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow"}
SPELLINGS = {"**": ["^", " ** "], "*": ["×", "·", " * "], "-": ["−", " - "], "log": ["ln", "log "]}


def formulas(numbers, most_leaves):
    """Half of the operands are bare, so that precedence decides the tree."""
    unary = [f"{name}({{}})" for name in FUNCTIONS] + ["-{}", "({})", "1/{}", "1/({})", "-({})"]
    binary = [*oracle.BINARY, "{}+{}", "{}-{}", "{}*{}", "{}/{}", "{}**{}"]
    return st.recursive(
        st.sampled_from(["a", "D", "D2", "D3"]) | numbers,
        lambda part: (
            st.builds(str.format, st.sampled_from(unary), part)
            | st.builds(str.format, st.sampled_from(binary), part, part)
        ),
        max_leaves=most_leaves,
    )


SMALL = st.sampled_from(["1", "2", "9", "0.5", "1.", ".25", "1e-3"])
ANY = formulas(SMALL | st.floats(0, allow_infinity=False).map(abs).map(repr), 10)


def by_python(node):
    """Return Python's reading as nested tuples, or raise `ValueError` if that is no formula."""
    match node:
        case ast.Name("a" | "phi" | "D" | "D2" | "D3" as name):
            return name
        case ast.Constant(number) if type(number) in (int, float):
            return float(number)
        case ast.UnaryOp(ast.UAdd(), operand):
            return by_python(operand)
        case ast.UnaryOp(ast.USub(), operand):
            return "neg", by_python(operand)
        case ast.BinOp(left, sign, right) if type(sign) in BINARY:
            return joined(BINARY[type(sign)], by_python(left), by_python(right))
        case ast.Call(ast.Name(name), [operand], []) if name in (*FUNCTIONS, "ln"):
            return name.replace("ln", "log"), by_python(operand)
    raise ValueError


def joined(name, *operands):
    """Write `-1/x` in one way: we count it as the inverse under a sign."""
    if name == "div" and operands[0] == ("neg", 1.0):
        return "neg", ("div", 1.0, operands[1])
    return ("div", 1.0, *operands) if name == "inv" else (name, *operands)


def by_us(tree):
    return joined(tree.symbol, *map(by_us, tree.operands)) if tree.operands else tree.symbol


def assert_parses_back(formula):
    again = parse(texts(formula)[0])
    assert again.codes.tolist() == formula.codes.tolist()
    assert again.constants.tolist() == formula.constants.tolist()


@fuzz(st.tuples(ANY, st.randoms(use_true_random=True)), quick=100, long=8000, outcomes=["read"])
def test_any_spelling_gives_pythons_tree_and_prints_back(example):
    text, random = example
    typed = re.sub(r"\*\*|\*|-|log", lambda x: random.choice([x[0], *SPELLINGS[x[0]][:2]]), text)
    formula = parse(re.sub(r"(?<=[0-9]e) - ", "-", typed))
    assert by_us(tree_at(formula)) == by_python(ast.parse(text, mode="eval").body)
    assert_parses_back(formula)


PIECES = [*"()+-*/^.,e 019aD_[j", "", "**", "phi", "exp", "ln(", "e999", "x" * 900, "9" * 900]


@fuzz(mutations(formulas(SMALL, 5), PIECES), quick=200, long=20_000)
def test_a_damaged_formula_is_read_as_python_reads_it_or_refused(text):
    formula, refusal = attempt(parse, text)
    plain = " ".join(text.translate(str.maketrans("−–×·⋅∗", "--****")).replace("^", "**").split())
    try:
        with warnings.catch_warnings(action="ignore"):
            plain = re.sub(r"(?<![\w.])0+(?=[0-9])", "", plain)  # Python has no number 007
            expected = by_python(ast.parse(plain, mode="eval").body)
    except (SyntaxError, ValueError, OverflowError):
        expected = None
    if refusal:
        assert re.search(r", at (character \d+|its end): |is empty|both a and phi", refusal)
        is_only_pythons = re.search(r"[^ -~]|[_,#\\]|0[xob]|\((exp|log|ln|sin|cos)\)", plain, re.I)
        assert expected is None or is_only_pythons or re.search("range|both", refusal)
        return "refused"
    assert by_us(tree_at(formula)) == expected
    assert_parses_back(formula)


WRAPPERS = ["-{}", "({})", "a**{}", "a*-{}", "a**-{}", "exp({})", "1/({})", "(-a + {})", "+{}"]
LAYERS = st.lists(st.tuples(st.sampled_from(WRAPPERS), st.integers(1, 110)), min_size=1, max_size=3)


@fuzz(LAYERS, quick=60, long=3000)
def test_a_deep_formula_prints_back_or_names_its_limit(layers):
    text = "D"
    for wrapper, count in layers:
        for _ in range(count):
            text = wrapper.format(text)
    formula, refusal = attempt(parse, text)
    if refusal:
        assert re.search("more than 100 levels|the limit is 500", refusal)
        return "refused"
    assert_parses_back(formula)


@fuzz(formulas(SMALL, 6), quick=100, long=8000, outcomes=["read", "undefined"])
def test_what_parses_has_the_value_that_mpmath_gives(text):
    grid, point = (0.013, 0.37, 0.83), (0.61, 1.7, -2.3)
    status, found = evaluated(text, *point, grid=np.array(grid))
    try:
        expected = oracle.values(text, grid, point)
    except (oracle.Undefined, oracle.OutOfReach):
        return "undefined"
    if status != DEFINED:
        return "not of one sign"
    for value, scale, exact in zip(found.value, found.log_scale, expected, strict=False):
        if not math.isnan(value):  # the evaluator says so where under four digits are left
            size = float(oracle.mp.log(abs(exact)))
            assert np.sign(value) == oracle.mp.sign(exact)
            assert math.isclose(math.log(abs(value)) + scale, size, rel_tol=1e-6, abs_tol=1e-3)
