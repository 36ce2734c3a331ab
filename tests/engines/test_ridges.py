"""Fits that end on a narrow ridge, or against a wall in the cosmological parameters."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import qmc

from cosmogen_esr.cosmology.background import NODES
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.parameters import NEUTRINO_MASS
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from tests.engines.brute_force import profiled, ridge_minimum
from tests.support import engine_of

FIXED = ("parameters.h=0.675", "parameters.omega_cdm=0.119", "parameters.omega_b=0.0224")


@pytest.mark.parametrize(
    ("text", "d", "start"),
    [
        ("(phi/exp(phi))**D", 100, 0.99999721),  # on a hilltop
        ("exp((D - phi)**phi)", 7.40499648, 4.05344442),  # on one that no trial sees
        ("exp(-log(D)**phi)", 1.00000167, 0.28219586),  # where a valley closes in on D = 1
    ],
)
def test_a_fit_is_no_worse_than_a_known_point_on_a_ridge(text, d, start):
    engine, formula = engine_of("quintessence"), parse(text)
    known = profiled(engine, formula, np.array([[d, np.nan, start]]))
    assert engine.fit(formula)["chi2"] < known + 0.05 < engine.fit(parse("phi"))["chi2"] - 1


@pytest.mark.parametrize(
    ("name", "text", "overrides"),
    [
        ("coupled", "(D + a*a)**D", []),
        ("quintessence", "phi**0.08", ["parameters.phi_i=0.19"]),
    ],
    ids=["no dark matter is left", "the field reaches a singularity"],
)
def test_a_fit_follows_a_wall_to_its_best_point(name, text, overrides):
    engine, formula = engine_of(name, *overrides), parse(text)
    fit, (x, y) = engine.fit(formula), 0.004 * (qmc.Sobol(2, rng=0).random(512).T - 0.5)
    points = {key: np.full(len(x), value) for key, value in point_of(engine.campaign, fit).items()}
    points["h"], points["omega_cdm"] = points["h"] * (1 + x), points["omega_cdm"] * (1 + y)
    with np.errstate(invalid="ignore"):
        chi2 = engine.evaluate_many(formula, points)["chi2"]
    assert 0.4 < np.isfinite(chi2).mean() < 0.6
    assert fit["chi2"] < np.nanmin(chi2) + 0.01


@pytest.mark.parametrize("text", ["1/(phi - D**phi)", "(D - phi)**exp(phi)", "log(D - phi)/phi"])
def test_an_abrupt_fall_has_the_history_that_class_is_given_and_pays_for_its_digits(text):
    engine, formula = engine_of("quintessence"), parse(text)
    fit = engine.fit(formula)
    history, cosmology = model_at("quintessence", formula, point_of(engine.campaign, fit))
    packed = history.at(cosmology, NEUTRINO_MASS).density[np.searchsorted(DENSE_GRID, NODES)]
    observables = engine.observables(replace(history, at_background_nodes=packed), cosmology)
    expected = chi2_of_observables(list(engine.data.fitted.values()), observables).sum()
    assert fit["chi2"] == pytest.approx(expected, abs=0.1)
    assert fit["description_length_terms/parameters"] > 8


def test_a_wall_does_not_inflate_the_evidence():
    """Its cosmological parameters are as well measured as any model's."""
    engine = engine_of("quintessence")
    walled, plain = engine.fit(parse("phi**D")), engine.fit(parse("phi"))
    assert walled["errors/omega_b"] == pytest.approx(plain["errors/omega_b"], rel=0.1)
    assert walled["log_evidence"] == pytest.approx(plain["log_evidence"], abs=3)


@pytest.mark.slow
def test_a_field_s_evidence_is_the_mean_likelihood_over_the_viable_prior():
    engine = engine_of("background", "ansatz=quintessence", *FIXED)
    (d_low, d_high, _), _, (low, high, _) = engine.campaign.parameters.priors
    x, y = qmc.Sobol(2, rng=3).random(2**14).T
    values = np.column_stack([d_low * (d_high / d_low) ** x, x * np.nan, low + y * (high - low)])
    for text in (
        *("phi**D", "D - phi*phi", "D + log(phi)", "exp(D/phi)/phi", "D - phi/exp(phi)"),
        *("D**exp(phi)", "log(D - phi)/phi", "1/(D - exp(phi))", "(phi + D)**log(phi)", "phi + D"),
    ):
        chi2, fit = profiled(engine, parse(text), values), engine.fit(parse(text))
        viable = np.isfinite(chi2)
        expected = logsumexp(-chi2[viable] / 2) - np.log(viable.sum())
        print(f"{text:24} {fit['log_evidence'].item() - expected:6.2f}")
        assert fit["log_evidence"] == pytest.approx(expected, abs=0.25)
        assert fit["viable_fraction"] == pytest.approx(viable.mean(), abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("text", ["D*phi - phi**D2", "D2 + exp(D*phi)/phi"])
def test_brute_force_finds_no_better_fit_of_three_parameters(text):
    engine, formula = engine_of("quintessence"), parse(text)
    assert engine.fit(formula)["chi2"] < ridge_minimum(engine, formula) + 0.1
