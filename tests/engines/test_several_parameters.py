import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cosmogen_esr
from cosmogen_esr.expressions.parsing import parse
from tests.engines.brute_force import cloud_minimum
from tests.support import engine_of

BACKGROUND = ('data=["desi-dr2", "bbn", "union3"]', "ansatz=eos", "parameters.D={min=-3, max=3}")


def fit(text, *overrides):
    return cosmogen_esr.fit(text, "background", engine="fast", overrides=[*BACKGROUND, *overrides])


@pytest.mark.parametrize(
    "text",
    [
        "D + D2*(1 - a)",
        "D*(a - 1/D2)",  # a curved valley
        "D*sin(D2*a) - 1",  # many valleys
        "D/a + D2",  # ends on the limit of w
        "log(D/(1/D2 - a))",
        "exp(D/a**D2) - D3",
    ],
)
def test_brute_force_finds_no_better_fit(text):
    engine, formula = engine_of("background", *BACKGROUND), parse(text)
    assert engine.fit(formula)["chi2"] < cloud_minimum(engine, formula) + 0.05


@settings(max_examples=20)
@given(st.floats(-1.3, -0.6), st.floats(-1.5, 0.4), st.permutations(["D", "D2", "D3"]))
def test_planted_parameters_are_found_under_any_names(w0, wa, names):
    mock = f'mock={{formula="D + D2*(1 - a)", parameters={{D={w0!r}, D2={wa!r}}}, error_scale=0.1}}'
    row = fit(f"{names[0]} + {names[1]}*(1 - a)", mock)
    assert row.chi2 < 0.01
    assert [row.parameters[name] for name in names[:2]] == pytest.approx([w0, wa], abs=0.01)


def test_a_fit_follows_an_oblique_edge_to_its_best_point():
    limits = "pretest.w_limits=[-1.02, 0]"  # w = D + D2 in the past, where the data want less
    on_edge, along = fit("D + D2*(1 - a)", limits), fit("D - (D + 1.02)*(1 - a)")
    assert on_edge.at_edge == ["D", "D2"]
    assert fit("D + D2*(1 - a)").chi2 + 1 < on_edge.chi2 < along.chi2 + 0.02


def test_parameters_that_collapse_count_as_the_smaller_model():
    collapsed, smaller = fit("D*D2/sqrt(a)"), fit("D/sqrt(a)")
    assert (collapsed.n_parameters, smaller.n_parameters) == (1, 1)
    assert collapsed.chi2 == pytest.approx(smaller.chi2, abs=0.01)
    assert collapsed.description_length_terms["parameters"] == pytest.approx(
        smaller.description_length_terms["parameters"], abs=0.05
    )


def test_each_parameter_keeps_to_its_own_prior():
    fixed = fit("D + D2*(1 - a)", "parameters.D2=-0.5")
    bounded = fit("D + D2*(1 - a)", 'parameters.D2={min=0.5, max=2, scale="log"}')
    assert (fixed.n_parameters, fixed.parameters["D2"]) == (1, -0.5)
    assert fixed.chi2 == pytest.approx(fit("D - 0.5*(1 - a)").chi2, abs=0.01)
    assert (bounded.parameters["D2"], "D2" in bounded.at_edge) == (pytest.approx(0.5), True)


@pytest.mark.parametrize("bound", [1e6, 1e9])
def test_a_prior_far_wider_than_the_viable_region_leaves_the_evidence_alone(bound):
    wide = fit("D + D2*(1 - a)", f"parameters.D={{min={-bound}, max={bound}}}")
    narrow = fit("D + D2*(1 - a)", "parameters.D={min=-5, max=5}")
    assert wide.log_evidence == pytest.approx(narrow.log_evidence, abs=0.25)


def test_a_fit_depends_on_no_other_model_in_its_batch():
    engine = engine_of("background", *BACKGROUND)
    texts = ["D + D2*a", "D - a**D2", "D*a + D", "D2 - D/a", "log(a*D)*D2"]
    rows = [parse(text).codes[0] for text in texts]
    formulas = engine.campaign.formulas(np.array([np.pad(x, (0, 9 - len(x))) for x in rows]))
    forward, backward = engine.fit(formulas), engine.fit(formulas[::-1])
    for name in ("parameters/D2", "chi2", "log_evidence", "description_length"):
        np.testing.assert_array_equal(forward[name], backward[name][::-1])


@pytest.mark.parametrize(
    ("supernovae", "published"), [([], -12.5), (["pantheon-plus"], -10.7), (["union3"], -17.4)]
)
def test_w0wa_improves_on_lambda_cdm_as_desi_found_with_the_cmb(supernovae, published):
    data = ["planck-lite", "planck-lowt", "planck-lowe", "planck-lensing", "desi-dr2", *supernovae]
    row = cosmogen_esr.fit("D + D2*(1 - a)", "desi-eos", engine="fast", overrides=[f"data={data}"])
    print(f"{supernovae}: {row.delta_chi2:.2f}")
    assert row.delta_chi2 == pytest.approx(published, abs=3)
