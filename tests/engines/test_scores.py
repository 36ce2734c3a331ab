"""The description length and the evidence, against their definitions."""

import math
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

import cosmogen_esr
from cosmogen_esr.expressions.parsing import parse
from tests.engines.brute_force import profiled
from tests.support import engine_of, full

EOS = ("ansatz=eos", "parameters.D={min=-3, max=3}", 'data=["desi-dr2", "bbn", "union3"]')


def fit(text, *overrides, campaign="background"):
    return cosmogen_esr.fit(text, campaign, engine="fast", overrides=[*EOS, *overrides])


def parameter_term(row, name, step):
    """Take I from refits of the cosmological parameters, with the formula's held."""
    engine, names = engine_of("background", *EOS), [*row.prior]
    values = np.tile([row.parameters[own] for own in names], (3, 1))
    values[:, names.index(name)] += [-step, 0, step]
    information = profiled(engine, parse(row.formula), values) @ [1, -2, 1] / (2 * step**2)
    return math.log(information) / 2 + math.log(abs(row.parameters[name])) - math.log(3) / 2


def test_the_description_length_is_the_papers_sum():
    row = fit("D/sqrt(a**3 + 2*a)*D2**a", "parameters.D2=1")
    expected = {
        "likelihood": row.chi2 / 2,
        "structure": 14 * math.log(10),  # D, D2, a, 2, 3, +, *, /, ** and sqrt
        "constants": math.log(3 * 2),
        "parameters": parameter_term(row, "D", 0.01),
    }
    assert row.description_length_terms == pytest.approx(expected, abs=0.02)
    assert row.description_length == pytest.approx(sum(expected.values()), abs=0.02)


def test_each_of_two_parameters_is_paid_for():
    row = fit("D + D2*a")
    expected = parameter_term(row, "D", 0.01) + parameter_term(row, "D2", 0.01)
    assert row.description_length_terms["parameters"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize(
    ("ansatz", "text"), [("eos", "-1"), ("eos", "a/(-a)"), ("fluid", "D"), ("fluid", "2*a/a")]
)
def test_lambda_cdm_costs_nothing_however_it_is_spelled(ansatz, text):
    row = fit(text, f"ansatz={ansatz}")
    assert (row.n_parameters, row.description_length) == (0, row.chi2 / 2)


def mock(w):
    return f'mock={{formula="{w}", ansatz="eos"}}'


def test_a_small_parameter_is_set_to_zero_only_if_that_is_defined_and_shorter():
    zeroed = fit("D + D2*(1 - a)", mock("-0.9 - 0.05*(1 - a)"))
    without = fit("D", mock("-0.9 - 0.05*(1 - a)"))
    assert (zeroed.zeroed, zeroed.parameters["D2"]) == (["D2"], pytest.approx(-0.05, abs=0.02))
    for term in ("likelihood", "parameters"):
        assert zeroed.description_length_terms[term] == pytest.approx(
            without.description_length_terms[term], abs=0.01
        )
    undefined = fit("-1 + 0.01*a/D", mock("-1 + 0.01*a"))
    longer = fit("D*a - 1", mock("0.16*a - 1"))  # 2 to 3σ from zero
    assert 2 < longer.parameters["D"] / longer.errors["D"] < math.sqrt(12)
    for row in (undefined, longer):
        assert (row.zeroed, row.description_length_terms["parameters"]) == ([], math.log(2))


@pytest.mark.parametrize(
    ("text", "points"),
    [
        ("D", 3001),
        ("-D*D/a**0.3", 3001),
        ("log(D + a/9)", 3001),
        ("D + D2*a", 181),
        ("D*a**D2", 181),
    ],
)
def test_the_evidence_is_the_mean_likelihood_over_the_viable_prior(text, points):
    """With the cosmology fixed, so that a grid gives the whole integral."""
    fixed = (*EOS, "parameters.h=0.68", "parameters.omega_cdm=0.12", "parameters.omega_b=0.0222")
    fixed += ('mock={formula="-0.9", error_scale=4}',)
    engine, formula = engine_of("background", *fixed), parse(text)
    axis = np.linspace(-3, 3, points)
    chi2 = profiled(engine, formula, np.array([*product(axis, repeat=formula.parameter_count[0])]))
    viable, row = np.isfinite(chi2), engine.fit(formula)
    assert row["viable_fraction"] == pytest.approx(viable.mean(), abs=0.02)
    expected = logsumexp(-chi2[viable] / 2) - np.log(viable.sum())
    assert row["log_evidence"] == pytest.approx(expected, abs=0.1 if points > 1000 else 0.25)


@pytest.mark.parametrize("lowest_h", [0.6, 0.695], ids=["inside", "on a bound"])
def test_the_cosmological_parameters_enter_the_evidence_by_laplace(lowest_h):
    priors = [f"parameters.h={{min={lowest_h}, max=0.8}}", "parameters.omega_b=0.0222"]
    priors += ["parameters.omega_cdm={min=0.09, max=0.16}", 'data=["desi-dr2"]']
    engine, formula = engine_of("background", *priors), parse("1")
    cells = (np.arange(40) + 0.5) / 40
    start = max(lowest_h, 0.66)
    grid = product(start + (0.71 - start) * cells, 0.095 + 0.05 * cells)
    chi2 = [
        engine.evaluate(formula, full(h=h, omega_cdm=c, omega_b=0.0222))["chi2"] for h, c in grid
    ]
    share = (0.71 - start) / (0.8 - lowest_h) * 0.05 / 0.07
    expected = logsumexp(-np.array(chi2) / 2) + np.log(share / len(chi2))
    assert engine.fit(formula)["log_evidence"] == pytest.approx(expected, abs=0.1)


def test_a_parameter_that_the_data_do_not_see_changes_no_score_and_has_no_error():
    plain, free = fit("D"), fit("D", "parameters.n_s={min=0.9, max=1}")
    for name in ("chi2", "description_length", "log_evidence"):
        assert getattr(free, name) == pytest.approx(getattr(plain, name), abs=1e-3)
    assert free.errors.keys() == plain.errors.keys() == {"D", "h", "omega_cdm", "omega_b"}


def test_a_combination_that_the_data_leave_free_breaks_nothing():
    """BAO alone measure Ω_m and h·r_d, which are two of the three."""
    row = cosmogen_esr.fit("1", "background", engine="fast", overrides=['data=["desi-dr2"]'])
    assert row.chi2 == pytest.approx(10.27, abs=0.02)
    assert "omega_b" not in row.errors


def test_errors_are_plancks_published_ones():
    data = 'data=["planck-lite", "planck-lowt", "planck-lowe"]'
    errors = cosmogen_esr.fit("1", "desi", engine="fast", overrides=[data]).errors
    published = {"h": 0.006, "omega_cdm": 0.0014, "omega_b": 0.00015, "n_s": 0.0044}
    assert {name: errors[name] for name in published} == pytest.approx(published, rel=0.1)


def test_models_stop_at_one_place_along_a_flat_direction_so_that_their_evidences_compare():
    """Supernovae alone measure Ω_m and w. Their Bayes factor hardly depends on the others."""
    alone, priors = 'data=["union3"]', ("parameters.h=0.68", "parameters.omega_b=0.0222")
    free, held = (
        fit("D", alone, *more).log_evidence - fit("-1", alone, *more).log_evidence
        for more in ((), priors)
    )
    assert free == pytest.approx(held, abs=0.25)
    assert (fit("-1", alone).at_edge, fit("-1", alone).errors) == ([], {})


def test_a_fixed_parameter_can_spell_lambda_cdm():
    row = fit("D + 0*a", "parameters.D=-1")
    assert row.description_length == row.chi2 / 2


def test_a_slope_that_diverges_today_is_unknown():
    assert "wa" not in fit("D - sqrt(1 - a)").derived


@pytest.mark.parametrize("text", ["D + log(a)*log(a)", "D + a**(a - D)", "exp(D) + a**(-D)"])
def test_a_density_that_comes_from_nothing_just_before_today_is_not_counted_as_viable(text):
    engine = engine_of("background", 'parameters.D={min=1e-12, max=1e12, scale="log"}')
    chi2 = profiled(engine, parse(text), np.geomspace(1e-12, 1e12, 400)[:, None])
    expected = np.isfinite(chi2).mean()
    assert engine.fit(parse(text))["viable_fraction"] == pytest.approx(expected, abs=0.03)


@pytest.mark.parametrize("text", ["D**(exp(a + D)/a)", "D - 1/a + exp(a**(-D))"])
def test_a_density_that_rises_between_two_coarse_nodes_is_not_counted_as_viable(text):
    engine = engine_of("background")
    chi2 = profiled(engine, parse(text), np.geomspace(1e-5, 1e3, 400)[:, None])
    expected = np.isfinite(chi2).mean()
    assert engine.fit(parse(text))["viable_fraction"] == pytest.approx(expected, abs=0.01)
