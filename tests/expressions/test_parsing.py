import ast

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.spaces import texts

TYPED = st.recursive(
    st.sampled_from(["a", "D", "D2", "D3", "1", "2", "0.5", "1e-30", "3.25e+40"]),
    lambda operand: st.one_of(
        st.builds(str.format, st.sampled_from(oracle.UNARY + oracle.FURTHER), operand),
        st.builds(str.format, st.sampled_from(oracle.BINARY), operand, operand),
    ),
    max_leaves=12,
)


@given(TYPED.filter(lambda text: "-(1/" not in text))
def test_python_reads_a_printed_formula_as_it_reads_the_typed_one(text):
    assert ast.dump(ast.parse(texts(parse(text))[0])) == ast.dump(ast.parse(text))


@pytest.mark.parametrize("text", ["-" * 100 + "a", "a**-" * 50 + "a"], ids=["signs", "powers"])
def test_the_printers_parentheses_do_not_take_a_formula_past_the_limit(text):
    assert parse(texts(parse(text))[0]).codes.tolist() == parse(text).codes.tolist()


def test_enumerated_models_parse_back_to_their_own_rows(models):
    formulas = models.formulas[::11]
    for text, row in zip(texts(formulas), formulas.codes, strict=True):
        assert parse(text).codes[0].tolist() == np.trim_zeros(row).tolist()


@pytest.mark.parametrize(
    ("typed", "printed", "complexity"),
    [
        ("D*a-log(D*a)", "D*a - log(D*a)", 10),
        ("  ((a)) ^ D\n", "a**D", 5),
        ("ln(a) − D", "log(a) - D", 6),
        ("1/a", "1/a", 4),
        ("1.0/a/D", "1/a/D", 6),
        ("exp(-(1/a))", "exp(-1/a)", 6),
        ("D*(1/a)", "D*(1/a)", 6),
        ("(1)/a", "(1)/a", 5),
        ("(-1)/a", "(-1)/a", 6),
        ("D / sqrt (a)", "D/sqrt(a)", 6),
        ("D*1/a", "D*1/a", 7),
        ("-a**2", "-a**2", 6),
        ("(-a)**2", "(-a)**2", 6),
        ("a**-D", "a**(-D)", 6),
        ("a**(a**D)", "a**a**D", 7),
        ("(a**a)**D", "(a**a)**D", 7),
        ("a-(D-a)", "a - (D - a)", 7),
        ("+a*.5e-3", "a*0.0005", 5),
    ],
)
def test_spelling_and_complexity(typed, printed, complexity):
    formula = parse(typed)
    assert texts(formula) == [printed]
    assert formula.complexity.tolist() == [complexity]


@pytest.mark.parametrize(("text", "count"), [("a", 0), ("a + D", 1), ("D2*a", 2), ("D3 + D", 3)])
def test_parameter_count_is_the_highest_parameter(text, count):
    assert parse(text).parameter_count.tolist() == [count]


@pytest.mark.parametrize(("text", "mask"), [("a + 2", 0), ("D2*a", 0b010), ("D3 + D", 0b101)])
def test_parameter_mask_has_a_bit_for_each_parameter(text, mask):
    assert parse(text).parameter_mask.tolist() == [mask]


def test_an_empty_batch_has_empty_columns():
    empty = Formulas(np.zeros((0, 4), np.uint8))
    assert len(empty) == len(empty.text()) == len(empty.complexity) == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" ", "is empty"),
        ("a +", "at its end: a number, a name or"),
        ("a * / D", 'character 5: a number, a name or "(" is missing before "/"'),
        ("2a", 'character 2: an operator is missing before "a"'),
        ("D(a)", 'an operator is missing before "("'),
        ("exp(a", 'character 4: this "(" is never closed'),
        ("a)", 'this ")" closes nothing'),
        ("exp a", '"exp" needs parentheses'),
        ("Exp(a)", 'unknown function "Exp". Did you mean "exp"?'),
        ("d*a", 'unknown name "d". Did you mean "D"?'),
        ("a + z", 'character 5: unknown name "z". Choose from: a, D'),
        ("0,5*a", '"," cannot be used'),
        ("a\u200b+D", '"U+200B" cannot be used'),
        ("a²", '"²" cannot be used'),
        ("1e999*a", "outside the range"),
        ("1e-999*a", "outside the range"),
        ("__import__('os')", 'unknown function "__import__"'),
        pytest.param("(" * 3000 + "a" + ")" * 3000, "nested more than 100", id="parentheses"),
        pytest.param("-" * 3000 + "a", "nested more than 100", id="signs"),
        pytest.param("a+" * 300 + "a", "601 nodes, and the limit is 500", id="nodes"),
        pytest.param("a+" * 10**6, "the limit is 10000", id="length"),
        pytest.param("+".join(map(str, range(200))), "200 different numbers", id="numbers"),
        pytest.param("x" * 9000 + "(a)", 'unknown function "xxx', id="long name"),
        pytest.param("a " + "1" * 9000, "an operator is missing", id="long number"),
    ],
)
def test_a_bad_formula_gets_one_line_with_the_cause(text, message):
    with pytest.raises(InputError) as refusal:
        parse(text)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)
    assert len(str(refusal.value)) < 250
