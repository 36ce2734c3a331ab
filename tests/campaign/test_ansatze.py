"""`quintessence` and `coupled` through the stages and the commands, with the fast engine."""

import json

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.reader import load_campaign
from tests.support import full

SMALL = ["max_complexity=5", "refine={generations=1, offspring=6}", "confirm.top=0"]
# A formula that is enumerated, another spelling of it, and one of another ansatz.
FORMULAS = {
    "quintessence": ("phi**D", "D*exp(D*log(phi))", "a*D"),
    "coupled": ("D*a", "exp(log(a))*D", "phi*D"),
}


@pytest.fixture(scope="module", params=FORMULAS)
def run(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return request.param, folder, cosmogen_esr.run(request.param, folder, overrides=SMALL)


def test_a_run_holds_lambda_cdm_and_finds_a_model_however_it_is_spelled(run):
    name, _, catalogue = run
    formula, spelling, foreign = FORMULAS[name]
    assert catalogue.find(spelling).id == catalogue.find(formula).id
    constant = catalogue.find("D/D" if name == "quintessence" else "a - a")
    assert constant.n_parameters == 0
    expected = cosmogen_esr.fit("1", "desi", engine="fast")
    assert constant.chi2 == pytest.approx(expected.chi2, abs=1e-3)
    assert constant.description_length == constant.chi2 / 2
    assert catalogue.header.counts["evolved"] > 0
    with pytest.raises(InputError, match="is written in"):
        catalogue.find(foreign)


def test_a_row_s_history_and_chi2_are_those_of_its_own_point(run):
    name, _, catalogue = run
    row = catalogue.find(FORMULAS[name][0])
    again = cosmogen_esr.evaluate(row.formula, name, row.parameters, engine="fast")
    assert again.chi2 == pytest.approx(row.chi2, abs=1e-6)
    row = catalogue.find("1/phi" if name == "quintessence" else "a*D")
    assert row.w(1.0) == pytest.approx(row.derived["w0"], abs=1e-4)
    a = np.array([0.5, 0.5001])
    assert np.diff(np.log(row.rho(a))) / np.diff(np.log(a)) == pytest.approx(
        -3 * (1 + row.w(0.5)), abs=1e-3
    )
    with pytest.raises(InputError, match="no closed form"):
        row.sympy("w")


def test_the_commands_browse_it(run, cli, tmp_path):
    name, folder, _ = run
    formula, _, foreign = FORMULAS[name]
    status, output, _ = cli("show", folder, formula, "--json")
    assert (status, json.loads(output)["ansatz"], json.loads(output)["w_of_a"]) == (0, name, None)
    status, output, _ = cli("top", folder, "--all", "--contains", formula, "--json")
    assert status == 0 and formula in output
    status, _, message = cli("top", folder, "--contains", foreign)
    assert status != 0 and "is written in" in message


@pytest.mark.parametrize(
    ("formula", "count", "has_start"),
    [("exp(-D*phi)", 1, False), ("1/phi", 1, True), ("phi + D", 1, True), ("D - phi*phi", 2, True)],
)
def test_the_start_counts_unless_it_drops_out(formula, count, has_start):
    row = cosmogen_esr.fit(formula, "quintessence", engine="fast")
    assert row.n_parameters == count
    assert ("phi_i" in row.parameters) == ("phi_i" in row.prior) == has_start


def test_a_coupling_changes_the_matter_density_and_a_constant_one_has_a_fluid_s_distances():
    row = cosmogen_esr.evaluate("D", "coupled", full(D=-0.3), engine="fast")
    fluid = cosmogen_esr.evaluate("a**D", "desi", full(D=0.3), engine="fast")
    assert row.chi2_by_data["desi-dr2"] == pytest.approx(fluid.chi2_by_data["desi-dr2"])
    gained = 0.1 * (1 - fluid.derived["Omega_m"])
    assert row.derived["Omega_m"] == pytest.approx(fluid.derived["Omega_m"] + gained, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "override", "message"),
    [
        ("coupled", "perturbations=none", "cannot have perturbations"),
        ("desi", "parameters.phi_i=1", "needs ansatz"),
        ("desi", "grammar=cosmogen-phi", "needs ansatz"),
        ("quintessence", "parameters.D3=1", "no D3"),
    ],
)
def test_settings_that_do_not_fit_the_ansatz_are_refused(name, override, message):
    with pytest.raises(InputError, match=message):
        load_campaign(name, [override])


def test_any_campaign_can_take_a_field():
    campaign = load_campaign("background", ["ansatz=quintessence"])
    assert (campaign.grammar.variable, campaign.pretest.w_limits[1]) == ("phi", 1)
    assert campaign.parameters.bounds("phi_i") == (0.1, 5)


def test_cosmic_shear_refuses_a_coupling():
    with pytest.raises(InputError, match="dark matter is conserved"):
        cosmogen_esr.fit("D", "kv450", overrides=["ansatz=coupled", "perturbations=ppf"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula", "values"),
    [
        ("quintessence", "exp(D*phi)", "D=1.3"),
        ("quintessence", "D - phi*phi", "D=1.5, phi_i=0.4"),
        ("coupled", "D*a*a", "D=-1.2"),
    ],
)
def test_a_planted_formula_is_recovered_from_precise_mocks(name, formula, values, tmp_path):
    mock = f'mock={{formula="{formula}", parameters={{{values}}}, noise=true, error_scale=0.02}}'
    overrides = [mock, "max_complexity=7"]
    catalogue = cosmogen_esr.run(name, tmp_path, until="screen", overrides=overrides)
    [winner], truth, a = catalogue.top(1), catalogue.find(formula), np.linspace(1 / 3, 1, 20)
    miss = np.abs(winner.w(a) - truth.w(a)).max()
    print(f"{formula}: {winner.formula} wins, off in w by {miss:.4f}; {truth.own_parameters}")
    for key, value in load_campaign(name, overrides).mock.parameters.items():
        assert abs(truth.parameters[key] - value) < 4 * truth.errors[key]
    assert winner.complexity <= truth.complexity
    assert miss < 0.01
