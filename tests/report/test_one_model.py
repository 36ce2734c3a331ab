"""`draw`: the paper's figures of any formula."""

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign import illustrating, preparing
from cosmogen_esr.engines.illustrations import WAVENUMBERS
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.inference.draws import Draws
from cosmogen_esr.inference.posterior import Posterior
from cosmogen_esr.inference.summary import statistics, write_chains, write_summary
from cosmogen_esr.likelihoods.observables import L_MAX
from tests.support import PAPER_MODEL


def curves(axes):
    return {x.get_label(): x.get_data() for x in axes.lines if "ΛCDM" not in x.get_label()}


def test_histories_follow_the_papers_equations_across_the_prior():
    made = cosmogen_esr.draw(PAPER_MODEL, "tensions", only=["rho", "w"])
    rho, w = (curves(made[name].axes[0]).values() for name in ("rho", "w"))
    for d, (a, density), (_, state) in zip([1e-5, 1e-3, 0.1, 10, 1e3], rho, w, strict=True):
        f = d * a - np.log(d * a)
        np.testing.assert_allclose(density, f[-1] / f)
        np.testing.assert_allclose(state, (d * a - 1) / (3 * f) - 1)


def test_default_curves_keep_to_where_the_model_is_viable():
    drawn = curves(cosmogen_esr.draw("D - a", "tensions", only=["w"])["w"].axes[0])
    assert len(drawn) == 5 and all(-3 <= w.min() <= w.max() <= 0 for _, w in drawn.values())
    assert len(curves(cosmogen_esr.draw("1 + a", "tensions", only=["w"])["w"].axes[0])) == 1


def test_the_tree_has_the_papers_ten_nodes(cli, tmp_path):
    texts = cosmogen_esr.draw(PAPER_MODEL, "tensions", only=["tree"])["tree"].axes[0].texts
    assert sorted(x.get_text().strip("$") for x in texts) == sorted([*"÷A−×Da×Da", "ln"])
    status, *_ = cli("draw", "-D", "--campaign", "desi-eos", "--output", tmp_path, "--only", "tree")
    assert status == 0 and (tmp_path / "tree.pdf").read_bytes().startswith(b"%PDF")


def test_spectra_are_set_against_lambda_cdm(monkeypatch):
    def stand_in(_solver, history, _cosmology):
        level = history.w[-1] ** 2
        return np.full(len(WAVENUMBERS), level), np.full(L_MAX - 1, level)

    monkeypatch.setattr(illustrating, "power_and_temperature", stand_in)
    monkeypatch.setattr(preparing, "build_class", lambda _: None)
    made = cosmogen_esr.draw("-D", "desi-eos", only=["power", "cmb"], vary={"D": [0.5, 2]})
    for name in ("power", "cmb"):
        percent = [line.get_ydata()[0] for line in made[name].axes[1].lines]
        assert percent == pytest.approx([0, -75, 300])


def test_the_hubble_diagram_states_the_fits_check():
    check = cosmogen_esr.fit(PAPER_MODEL, "tensions", engine="fast").check["pantheon-plus"]
    figure = cosmogen_esr.draw(PAPER_MODEL, "tensions", only=["modulus"])["modulus"]
    assert f"{check:+.1f}" in figure.axes[0].texts[0].get_text()


def made_up_posterior(folder, data, formula, baseline=None):
    folder.mkdir(parents=True)
    d, omega, s8 = np.random.default_rng(len(str(folder))).normal(0.3, 0.02, (3, 300))
    priors = {"D": Prior(0.01, 1, True)} if baseline else {}
    draws = Draws(
        priors=priors | {"omega_cdm": Prior(0, 1, False)},
        points={"D": d, "omega_cdm": omega},
        columns={"chi2": 0 * d, "derived/S8": s8, "derived/H0": 70 + 0 * d},
        weights=np.full(300, 1 / 300),
        log_evidence=0.0,
        log_evidence_error=0.1,
    )
    write_chains(draws, folder)
    counts = {"viable_fraction": 1, "evaluations": 1, "outside_calibration": 0, "extension_runs": 0}
    known = statistics(draws) | counts | {"folder": str(folder), "baseline": baseline}
    write_summary(posterior := Posterior(formula, "fluid", "fast", [data], **known))
    return posterior


def test_triangles_compare_models_and_then_data(cli, tmp_path):
    folders = [tmp_path / "first", tmp_path / "second"]
    for folder in folders:
        lambda_cdm = made_up_posterior(tmp_path / "waiting", folder.name, "1")
        made_up_posterior(folder, folder.name, PAPER_MODEL, lambda_cdm)
        (tmp_path / "waiting").rename(folder / "lcdm")
    made = cosmogen_esr.draw(PAPER_MODEL, "planck", only=["triangles"], posteriors=folders)
    panels = {name: len(figure.axes) for name, figure in made.items()}
    assert panels == {"triangle-1": 6, "triangle-2": 6, "tension-model": 1, "tension-lcdm": 1}
    with pytest.raises(cosmogen_esr.InputError, match="not of a"):
        cosmogen_esr.draw("a", "planck", posteriors=folders)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "tre"], 'Did you mean "tree"'),
        (["--only", "triangles"], "--posteriors"),
        (["--vary", "D=1;2"], "D=0.1,1"),
        (["--vary", "D2=1"], "no D2 to vary"),
        (["--vary", "D=2,0.5"], "no model at this point"),
        (["--at", "H0=70"], "unknown parameter"),
        (["--supernovae", "jla"], "unknown set of supernovae"),
    ],
)
def test_bad_input_is_refused_before_class_runs(cli, tmp_path, arguments, message):
    status, _, said = cli("draw", "D - a", "--campaign", "desi", "--output", tmp_path, *arguments)
    assert status == 2 and message in " ".join(said.split()) and not any(tmp_path.iterdir())
