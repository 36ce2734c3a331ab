import math
import os
import subprocess
import sys
from contextlib import suppress

import numba
import numpy as np
import pytest

from cosmogen_esr.expressions import elementary
from cosmogen_esr.expressions.evaluation import (
    CROSSES_ZERO,
    DEFINED,
    NOT_REAL,
    POLE,
    evaluate,
    load,
    new_workspace,
)
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.checks import WIDE_GRID, assert_matches_mpmath, evaluated
from tests.expressions.oracle import mp
from tests.expressions.spaces import texts


def test_exp_and_log_are_good_to_two_units_in_the_last_place():
    both = numba.njit(lambda x, y: (elementary.exp(x), elementary.log(y)))
    generator = np.random.default_rng(0)
    for x in np.concatenate([generator.uniform(-700, 700, 1000), generator.normal(0, 0.4, 2000)]):
        y = math.exp(x)
        for found, exact in zip(both(x, y), (mp.exp(x), mp.log(y)), strict=True):
            assert abs(found - exact) <= 2 * math.ulp(found)
    assert both(0.0, 1.0) == (1, 0)
    assert np.isnan(both(math.nan, math.nan)).all()


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("D*a - log(D*a)", 0.4072),
        ("1", 1),
        ("1/exp(1/a)", 1),
        ("exp(1/a)", 1),
        ("a**D", 1000),
        ("a**D + a**(D + 1)", 1000),
        ("exp(exp(D))*a", 30),
        ("a + exp(exp(D))", 30),
        ("D + exp(-1/a)", 1e-5),
        ("(a - D)**3", 2),
        ("(a - D)**(-2)", 2),
        ("(a - D)**(D/D + D/D)", 2.5),
        ("(-a)**101", 1),
        ("D + log(a)**2", 0.1),
        ("1e200*a*1e200 + 1e-200", 1),
        ("a**0.5/(D + a)", 1e-5),
    ],
)
def test_values_and_derivatives_match_mpmath(text, parameter):
    status, workspace = evaluated(text, parameter)
    assert status == DEFINED
    assert_matches_mpmath(text, parameter, workspace, range(len(WIDE_GRID)), 1e-9)


def test_the_logarithm_of_an_overflow_is_finite():
    status, workspace = evaluated("log(exp(D/a) + a)", 3)
    assert status == DEFINED
    assert not workspace.log_scale.any()
    assert workspace.value[:40] == pytest.approx(3 / WIDE_GRID[:40], rel=1e-14)
    assert workspace.first[:40] == pytest.approx(-3 / WIDE_GRID[:40], rel=1e-14)


def test_a_grid_of_several_blocks_matches_mpmath():
    text = "exp(D/a)/(a + D) + a**D"
    _, workspace = evaluated(text, 0.3, grid=np.geomspace(1e-8, 1, 193))
    assert_matches_mpmath(text, 0.3, workspace, range(193), 1e-9)


@pytest.mark.parametrize("parameter", [1e-3, 0.43, 1.9, 37.0])
def test_random_models_match_mpmath_in_status_and_value(models, parameter):
    grid = np.geomspace(1e-5, 1, 12)
    compared = 0
    for text in texts(models.formulas[:: 150 + int(parameter)]):
        status, workspace = evaluated(text, parameter, grid=grid)
        known = ~np.isnan(workspace.value) | (status >= POLE)
        with suppress(oracle.OutOfReach):
            viable = oracle.is_viable(text, grid.tolist(), parameter)
            assert (status == DEFINED) == viable or not known.all(), text
            if viable and known.all():
                assert_matches_mpmath(text, parameter, workspace, (3, 9, 10), 1e-4)
                compared += 1
    assert compared > 150


@pytest.mark.parametrize(
    ("text", "log_scale"), [("exp(exp(1/a))", math.inf), ("1/exp(exp(1/a))", -math.inf)]
)
def test_a_tower_has_an_infinite_scale_and_is_still_defined(text, log_scale):
    status, workspace = evaluated(text)
    assert (status, workspace.log_scale[0]) == (DEFINED, log_scale)
    assert_matches_mpmath(text, 1, workspace, (-2, -1), 1e-9)


def test_a_vanishing_tower_leaves_the_other_term():
    status, workspace = evaluated("a + exp(-exp(1/a))")
    assert (status, workspace.value[0], workspace.first[0]) == (DEFINED, 1e-14, 1e-14)


@pytest.mark.parametrize(
    ("text", "parameter", "status"),
    [
        ("a - D", 0.3, CROSSES_ZERO),
        ("a - D", 1, CROSSES_ZERO),
        ("a - a", 1, CROSSES_ZERO),
        ("log(a)", 1, CROSSES_ZERO),
        ("(a - D)*(a - D)", 0.3, CROSSES_ZERO),
        ("(a - D)**2", 0.3, CROSSES_ZERO),
        ("a - 1 - log(a)", 1, CROSSES_ZERO),
        ("exp(D) - exp(D**a)", 997.3, CROSSES_ZERO),
        ("log(1/a) - exp(-D)", 730, CROSSES_ZERO),
        ("a - a**exp(exp(D))", 6, CROSSES_ZERO),
        ("1 + (a - D)*(a - D)", 0.3, DEFINED),
        ("D + (a - 1 - log(a))", 0.3, DEFINED),
        ("1/(a - D)", 0.3, POLE),
        ("1/(a - a*a)", 1, POLE),
        ("D + a/((a - D)*(a - D))", 0.3, POLE),
        ("(a - D)**(-2)", 0.3, POLE),
        ("a/D", 0, POLE),
        ("log(a - D)", 0.3, NOT_REAL),
        ("log(-a)", 1, NOT_REAL),
        ("log((a - D)**2)", 0.3, NOT_REAL),
        ("(a - D)**D", 1000, NOT_REAL),
        ("(-a)**0.5", 1, NOT_REAL),
        ("a**(log(D)/log(D))", -1, NOT_REAL),
    ],
)
def test_status(text, parameter, status):
    assert evaluated(text, parameter)[0] == status


@pytest.mark.parametrize(
    "text",
    ["exp(a*a) - a/a", "log(exp(a) - a)", "1/(exp(a*a) - 1)", "log(exp(a*a) - 1) - D"],
)
def test_cancellation_gives_leading_unknown_nodes_and_no_false_zero(text):
    status, workspace = evaluated(text, 5)
    unknown = np.isnan(workspace.value).sum()
    assert status == DEFINED
    assert 0 < unknown < 35
    assert_matches_mpmath(text, 5, workspace, range(unknown, len(WIDE_GRID)), 1e-3)


def test_cancelling_scales_give_no_false_zero():
    assert evaluated("exp(1/a + a) - exp(1/a)")[0] == DEFINED


@pytest.mark.parametrize("text", ["a*D/a", "exp(a)*exp(-a)", "log(D*a) - log(a)"])
def test_a_constant_in_disguise_has_a_derivative_of_exactly_zero(text):
    assert not evaluated(text, 0.3)[1].first.any()


def test_several_parameters_are_read_in_order():
    _, workspace = evaluated("D + D2*a**D3", 2, 3, 0.5)
    assert workspace.value == pytest.approx(2 + 3 * np.sqrt(WIDE_GRID), rel=1e-14)


def test_a_workspace_remembers_nothing_of_earlier_calls(models):
    formulas = models.formulas[::97]
    reused = new_workspace(WIDE_GRID, formulas.codes.shape[1])
    for text, row in zip(texts(formulas), formulas.codes, strict=True):
        load(row, formulas.constants, reused)
        evaluate(np.array([900.0]), 1, reused)
        status, fresh = evaluated(text, 0.7)
        assert evaluate(np.array([0.7]), 2, reused) == status
        if status < POLE:
            for field in ("value", "first", "second", "log_scale"):
                np.testing.assert_array_equal(getattr(reused, field), getattr(fresh, field))


def test_misuse_raises_and_does_not_overrun():
    formula = parse("D2 + a")
    with pytest.raises(ValueError, match="wider than the workspace"):
        load(formula.codes[0], formula.constants, new_workspace(WIDE_GRID, 2))
    with pytest.raises(ValueError, match="more parameters"):
        evaluated("D2 + a", 1.0)


def test_a_second_process_compiles_nothing():
    script = (
        "from numba.core import event\n"
        "from tests.expressions.spaces import FLUID, catalogue, find\n"
        "with event.install_recorder('numba:compile') as compiled:\n"
        "    models = catalogue(5, FLUID)\n"
        "    find(models.formulas.text()[4].decode(), models)\n"
        "print(len(compiled.buffer))"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    for _ in range(2):
        output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.strip() == "0"
