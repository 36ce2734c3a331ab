"""Whole campaigns on mock data, whose true model is known."""

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.data import planted
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign

SEEN = DENSE_GRID > 1 / 3


def error_of_w(campaign):
    """Return the error on w(a) that w0wa has on these data."""
    settings, formula = baseline(campaign, "w0waCDM")
    engine = fast_engine(settings, coverage_of(settings))
    names = ["D", "D2", *settings.parameters.fitted]
    fisher = engine.fisher_matrix(formula, point_of(settings, engine.fit(formula)), names)
    slopes = np.column_stack([np.ones(SEEN.sum()), 1 - DENSE_GRID[SEEN]])
    return np.sqrt(((slopes @ np.linalg.inv(fisher)[:2, :2]) * slopes).sum(axis=1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula", "values"),
    [
        ("desi", "(a + D)/a**D", "D=0.45"),
        ("desi", "a*a + D**a", "D=0.3"),
        ("desi", "D - a*a*a", "D=5"),
        ("desi-eos", "D + a*a*D2", "D=-1.25, D2=0.5"),
        ("desi-eos", "D*a**(D2 + a)", "D=-0.85, D2=-0.6"),
    ],
)
def test_the_shortest_description_of_precise_mocks_is_the_planted_history(
    name, formula, values, tmp_path
):
    mock = f'mock={{formula="{formula}", parameters={{{values}}}, noise=true, error_scale=0.02}}'
    catalogue = cosmogen_esr.run(name, tmp_path, until="screen", overrides=[mock])
    campaign, [winner], truth = (
        load_campaign(name, [mock]),
        catalogue.top(1),
        catalogue.find(formula),
    )
    assert (truth.complexity, truth.at_edge) == (9, [])
    fitted = model_at(campaign.ansatz, parse(winner.formula), winner.parameters)[0].w
    misses = np.abs(fitted - planted(campaign, campaign.mock)[0].w)[SEEN] / error_of_w(campaign)
    print(f"{formula}: {winner.formula} wins, with w off by at most {misses.max():.1f}σ")
    assert misses.max() < 3
    assert winner.complexity <= truth.complexity
    assert winner.description_length <= truth.description_length


def assert_lambda_cdm_wins(name, folder, *overrides):
    [winner] = cosmogen_esr.run(name, folder, until="screen", overrides=overrides).top(1)
    assert (winner.n_parameters, winner.derived["w0"], winner.derived["wa"]) == (0, -1, 0)
    assert winner.description_length == winner.chi2 / 2


def test_lambda_cdm_wins_on_its_own_mocks_of_the_background(tmp_path):
    assert_lambda_cdm_wins("background", tmp_path, "mock.noise=true", "max_complexity=7")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "error_scale"), [("desi", 1), ("desi", 0.02), ("desi-eos", 0.02)])
def test_lambda_cdm_wins_on_its_own_mocks(name, error_scale, tmp_path):
    assert_lambda_cdm_wins(name, tmp_path, f"mock={{noise=true, error_scale={error_scale}}}")


def test_the_baselines_see_the_same_mock_when_its_parameters_are_fixed_ones():
    campaign = load_campaign("background", ["parameters.D=1.5", 'mock.formula="a + D3"'])
    settings, _ = baseline(campaign, "w0waCDM")
    ours, theirs = (planted(x, x.mock)[0].density for x in (campaign, settings))
    np.testing.assert_array_equal(ours, theirs)
