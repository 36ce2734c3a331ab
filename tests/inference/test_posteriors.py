"""The statistics of `sample`, on distributions whose answers are known."""

import numpy as np
import pytest

from cosmogen_esr.engines.cube import Region
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.inference.draws import Draws
from cosmogen_esr.inference.region import viable_part
from cosmogen_esr.inference.reweighting import reweighted
from cosmogen_esr.inference.summary import statistics

WIDE = Prior(-50, 50, False)


def draws_of(points, priors):
    count = len(next(iter(points.values())))
    return Draws(priors, points, {"chi2": np.zeros(count)}, np.full(count, 1 / count), 0.0, 0.0)


@pytest.fixture(scope="module")
def normal():
    points = dict(zip("stuvwxy", np.random.default_rng(0).normal(size=(7, 5000)), strict=True))
    return draws_of(points, dict.fromkeys(points, WIDE))


@pytest.mark.parametrize("calls", [1, 2, 8])
def test_a_few_noisy_calls_move_the_evidence_and_hardly_the_weights(normal, calls):
    for seed in range(4):
        noise = np.random.default_rng(seed).normal(0, 0.3, calls)
        moved = reweighted(normal, normal.picked(calls, seed), 3 + noise)
        assert moved.log_evidence == pytest.approx(-1.5, abs=3 * moved.log_evidence_error)
        assert moved.effective_samples > 0.97 * normal.effective_samples
        assert max(abs(moved.mean(x) - normal.mean(x)) for x in normal.points.values()) < 0.1


def test_enough_calls_recover_a_true_shift(normal):
    """Adding x to χ² moves a unit Gaussian by −1/2, and multiplies its integral by exp(1/8)."""
    rows, x = normal.picked(40, 0), normal.points["x"]
    moved = reweighted(normal, rows, x[rows] + np.random.default_rng(1).normal(0, 0.2, 40))
    assert moved.mean(x) - normal.mean(x) == pytest.approx(-0.5, abs=0.06)
    assert moved.log_evidence == pytest.approx(1 / 8, abs=0.05)


def test_limits_hold_the_central_68_percent_and_a_cut_posterior_is_named():
    rng = np.random.default_rng(0)
    points = {"h": rng.normal(3, 2, 10**5), "D": 10 ** rng.exponential(1, 10**5)}
    found = statistics(draws_of(points, {"h": WIDE, "D": Prior(1, 1e30, True)}))
    assert [found["lower"]["h"], found["upper"]["h"]] == pytest.approx([1, 5], abs=0.03)
    assert found["upper"]["log10_D"] == pytest.approx(-np.log(0.1587), abs=0.03)
    assert found["at_edge"] == ["D"]


def test_a_narrow_viable_window_is_measured_and_a_single_point_is_refused():
    region = Region({"D": Prior(1e-5, 1e3, True), "h": WIDE}, {})
    found = viable_part(region, ["D"], lambda x: abs(np.log10(x["D"])) < 4e-6, {"D": 1.0})
    assert found.share_of_prior == pytest.approx(1e-6, rel=0.01)
    assert found.share > 0.05 and found.region.priors["h"] == WIDE
    with pytest.raises(InputError, match="too little of the prior"):
        viable_part(region, ["D"], lambda x: x["D"] == 1, {"D": 1.0})
