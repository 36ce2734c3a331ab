"""sqrt, square, cube, sin, cos and tanh; and numbers in a grammar."""

import math
from contextlib import suppress

import numba
import numpy as np
import pytest

from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.evaluation import CROSSES_ZERO, DEFINED, NOT_REAL, POLE
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.operators import OPERATORS
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.checks import (
    PLAIN_EQUALITY,
    SIGNED_PRIOR,
    WIDE_GRID,
    assert_matches_mpmath,
    evaluated,
    fingerprint,
    lost_trees,
)
from tests.expressions.oracle import mp
from tests.expressions.spaces import PLAIN, SIGNED, catalogue, find, grammar_with, texts

EVERYTHING = grammar_with(operators=[operator.name for operator in OPERATORS], constants=[1, 2])
ALPHABET = oracle.Alphabet(("a", "D", "1", "2"), (*oracle.UNARY, *oracle.FURTHER))
# This constant is -5e-56. It cancels to nothing, which the evaluator counts as a zero.
BEYOND_ROUNDING = "log(tanh(cube(square(2))))"


def test_sin_cos_and_expm1_are_good_to_a_few_units_in_the_last_place():
    three = numba.njit(lambda x: (*elementary.sin_and_cos(x), elementary.expm1(x % 5)))
    generator = np.random.default_rng(0)
    for x in (generator.choice([-1, 1], 2000) * 10 ** generator.uniform(-9, 6, 2000)).tolist():
        for found, exact in zip(three(x), (mp.sin(x), mp.cos(x), mp.expm1(x % 5)), strict=True):
            assert abs(found - exact) <= 4 * math.ulp(found)


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("D/sqrt(a)", -0.84),
        ("sqrt(exp(-D/a))", 2),
        ("sqrt(a**D + a)", 900),
        ("square(a - D)", 2),
        ("cube(a - D)/cube(cube(cube(a)))", 2),
        ("sin(D*a)", 3),
        ("sin(exp(-1/a))", 1),
        ("2 + cos(D*log(a))", 7),
        ("cos(exp(-1/a))", 1),
        ("tanh(D*a)", -3),
        ("tanh(exp(-1/a))", 1),
        ("a + tanh(exp(D/a))", 1),
        ("2 + tanh(D*log(a))", 0.3),
    ],
)
def test_values_and_derivatives_match_mpmath(text, parameter):
    status, workspace = evaluated(text, parameter)
    assert status == DEFINED
    assert_matches_mpmath(text, parameter, workspace, range(len(WIDE_GRID)), 1e-9)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("sqrt(1 - a)", CROSSES_ZERO),
        ("sqrt(-log(a))", CROSSES_ZERO),
        ("sqrt(a - a)", CROSSES_ZERO),
        ("D + sqrt(1 - a)", DEFINED),
        ("D + sqrt(exp(1) - exp(a))", DEFINED),
        ("D + sqrt(square(a - D))", DEFINED),
        ("1/sqrt(1 - a)", POLE),
        ("1/sqrt(square(a - D))", POLE),
        ("1/tanh(a - D)", POLE),
        ("log(sqrt(1 - a))", NOT_REAL),
        ("sqrt(a - D)", NOT_REAL),
        ("sqrt(0.999999 - a)", NOT_REAL),
        ("sqrt(-D)", NOT_REAL),
        ("square(a - D)", CROSSES_ZERO),
        ("cos(2*a)", CROSSES_ZERO),
    ],
)
def test_status(text, status):
    assert evaluated(text, 0.3)[0] == status


@pytest.mark.parametrize(
    ("text", "slope"),
    [("sqrt(1 - a)**2", -1), ("(1 - a)*sqrt(1 - a)", 0), ("sqrt(square(1 - a))", -1)],
)
def test_a_root_at_its_zero_keeps_the_slope_of_what_is_built_on_it(text, slope):
    _, workspace = evaluated(f"1 + {text}")
    assert (workspace.value[-1], workspace.first[-1]) == pytest.approx((1, slope), abs=1e-7)


def test_the_sine_of_a_huge_number_is_unknown_but_bounded():
    assert np.isnan(evaluated("2 + sin(exp(1/a))")[1].value[0])
    assert evaluated("2 + a*sin(exp(1/a))")[1].value[0] == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sqrt(a + D)**2", "a + D"),
        ("square(sqrt(a))", "a"),
        ("sqrt(a)*sqrt(a) + D", "a + D"),
        ("sqrt(a)**-4", "1/(a*a)"),
        ("sqrt(D*a) + 1", "(a*D)**0.5 + sqrt(1) + sqrt(0)"),
        ("square(a + 1)", "a*a + 2*a + 1"),
        ("cube(a)", "a**3"),
        ("sin(-a)", "-sin(a)"),
        ("cos(D - a)", "cos(a - D)"),
        ("sin(a)**2", "1 - cos(a)**2"),
        ("sin(0) + cos(0) + tanh(0)", "1"),
        ("tanh(-a)", "(1 - exp(2*a))/(1 + exp(2*a))"),
        ("exp(cube(square(2))**2)", "exp(square(cube(square(2))))"),
        ("exp(a + 2)", "exp(a + 1)*exp(1)"),
    ],
)
def test_identities_share_a_fingerprint(one, other):
    assert fingerprint(one, PLAIN) == fingerprint(other, PLAIN)
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize("other", ["a + D", "a - D"])
def test_the_root_of_a_square_is_not_its_operand(other):
    assert fingerprint("a + sqrt(D*D)", PLAIN) != fingerprint(other, PLAIN)


def test_no_two_powers_of_two_share_a_fingerprint():
    # The prime is 2**61 - 1, so they could repeat.
    typed = [f"2**({n}/4)" if n % 4 else f"2**{n // 4}" for n in range(-300, 300)]
    typed += ["cube(cube(cube(cube(2))))", "sqrt(sqrt(sqrt(2)))"]
    assert len({fingerprint(text, PLAIN) for text in typed}) == len(typed)


def test_random_models_match_mpmath_in_status_and_value():
    grid = np.geomspace(1e-5, 1, 12)
    compared = 0
    for text in texts(catalogue(7, PLAIN, EVERYTHING).formulas[::29]):
        status, workspace = evaluated(text, 0.43, grid=grid)
        with suppress(oracle.OutOfReach):
            if status == DEFINED and not np.isnan(workspace.value).any():
                assert oracle.is_viable(text, grid.tolist(), 0.43), text
                assert_matches_mpmath(text, 0.43, workspace, (3, 9, 10), 1e-4)
                compared += 1
    assert compared > 300


@pytest.mark.parametrize("setting", [SIGNED_PRIOR, PLAIN_EQUALITY], ids=["signed", "plain"])
@pytest.mark.parametrize(
    ("nodes", "sample"),
    [(3, 150), (5, 100), *(pytest.param(n, 2000, marks=pytest.mark.slow) for n in (4, 5, 6))],
)
def test_every_viable_raw_tree_is_found(nodes, sample, setting):
    lost, tried = lost_trees(nodes, sample, *setting, EVERYTHING, ALPHABET)
    assert [tree for tree, *_ in lost if tree != BEYOND_ROUNDING] == []
    assert tried >= sample


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("2 + a", "a + 2"), ("D*a**0.5", "D*sqrt(a)"), ("0.5 + a", "a + 1/2"), ("sqrt(1 - a)",) * 2],
)
def test_a_typed_number_finds_a_catalogue_with_constants(typed, stored):
    models = catalogue(7, PLAIN, EVERYTHING)
    assert models.formulas.constants.tolist() == [1, 2]
    assert texts(models.formulas[find(typed, models, PLAIN)]) == [stored]


@pytest.mark.parametrize(
    "grammar", [EVERYTHING, Grammar(operators=("add", "div", "neg"), constants=(0.5, 1))]
)
def test_models_parse_back_to_their_own_text_and_complexity(grammar):
    formulas = enumerate_models(grammar, 6, SIGNED).formulas
    for text, complexity in zip(texts(formulas), formulas.complexity, strict=True):
        assert (texts(parse(text)), parse(text).complexity[0]) == ([text], complexity)
