"""`sample` and `tension`. The quick tests have two parameters, and a stand-in for CLASS."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.special import logsumexp

import cosmogen_esr
from cosmogen_esr.campaign import drawing, preparing, sampling
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.engines import class_engine
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.montepython.engine import MontePythonEngine
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference import nested
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign
from tests.support import COMMAND, PAPER_MODEL, engine_of, full, mpirun

# Viable for D > 7/6, which is 37% of the prior, and where h follows D along the CMB's ridge.
FORMULA = "D - a"
SMALL = ["parameters.omega_cdm=0.12", 'data=["planck-lite", "desi-dr2"]']
QUICK = {"live_points": 200, "samples": 2000}
OPTIONS = ["--live-points", 200, "--samples", 2000, *(x for y in SMALL for x in ("--set", y))]
sample = partial(cosmogen_esr.sample, FORMULA, "tensions", overrides=SMALL, **QUICK)


@pytest.fixture(scope="module")
def posterior(tmp_path_factory):
    return sample(tmp_path_factory.mktemp("sample"), engine="fast")


@pytest.fixture
def folder(posterior, tmp_path):
    """A copy of the finished sample."""
    return shutil.copytree(posterior.folder, tmp_path / "copy")


@pytest.fixture(autouse=True)
def no_build(monkeypatch, request):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(preparing, "build_class", lambda progress: None)


def integrated(formula, overrides, **axes):
    """Return ln Z, and the mean of each axis, by the midpoint rule on a grid."""
    grid = dict(zip(axes, (x.ravel() for x in np.meshgrid(*axes.values())), strict=True))
    engine = engine_of("tensions", *overrides)
    fixed = {
        name: np.full(len(grid["h"]), x) for name, x in engine.campaign.parameters.fixed.items()
    }
    found = engine.evaluate_many(parse(formula), fixed | grid)
    ln_likelihood = -found["chi2"][found["viable"]] / 2
    weights = np.exp(ln_likelihood - logsumexp(ln_likelihood))
    means = {name: weights @ x[found["viable"]] for name, x in grid.items()}
    return logsumexp(ln_likelihood) - np.log(len(ln_likelihood)), means


def midpoints(low, high, count):
    return low + (high - low) * (np.arange(count) + 0.5) / count


def test_a_fixed_amplitude_is_said_to_narrow_s8(posterior):
    assert any(note.startswith("logA is fixed") for note in posterior.notes)


def test_evidence_and_means_agree_with_direct_integration(posterior):
    h = midpoints(0.55, 0.9, 500)
    ln_z, means = integrated(FORMULA, SMALL, h=h, D=10 ** midpoints(-5, 3, 120))
    assert posterior.log_evidence == pytest.approx(ln_z, abs=0.1)
    assert posterior.mean["h"] == pytest.approx(means["h"], abs=0.1 * posterior.std["h"])
    assert posterior.viable_fraction == pytest.approx((3 - np.log10(7 / 6)) / 8, abs=1e-3)
    lambda_cdm = integrated("1", SMALL, h=h)[0]
    assert posterior.log_bayes_factor == pytest.approx(ln_z - lambda_cdm, abs=0.1)
    fit = cosmogen_esr.fit(FORMULA, "tensions", engine="fast", overrides=SMALL)
    assert posterior.log_evidence == pytest.approx(fit.log_evidence, abs=0.2)


def test_getdist_reads_the_chains_with_their_ranges_and_each_row_is_a_true_point(posterior):
    chains = posterior.chains()
    assert chains.getParamNames().getRunningNames() == ["log10_D", "h"]
    assert (chains.getLower("log10_D"), chains.getUpper("h")) == (-5, 0.9)
    for name in ("log10_D", "H0", "S8", "w0"):
        assert chains.mean(name) == pytest.approx(posterior.mean[name])
        assert chains.std(name) == pytest.approx(posterior.std[name], rel=1e-5)
    point = full(D=chains["D"][7], h=chains["h"][7], omega_cdm=0.12)
    row = engine_of("tensions", *SMALL).evaluate(parse(FORMULA), point)
    assert 2 * chains.loglikes[7] == pytest.approx(row["chi2"][0], abs=1e-4)


def test_the_command_prints_the_table_and_json_and_refuses_other_settings(cli, posterior, folder):
    command = ["sample", FORMULA, "--campaign", "tensions", "--output", folder, *OPTIONS]
    status, out, _ = cli(*command, "--engine", "fast")
    assert status == 0 and "ΛCDM" in out and f"ln B = {posterior.log_bayes_factor:+.2f}" in out
    printed = json.loads(cli(*command, "--class-calls", 0, "--json")[1])
    for key in ("log_evidence", "log_evidence_error", "mean", "std"):
        assert printed[key] == getattr(posterior, key)
    assert {"D", "h", "H0", "Omega_m", "sigma8", "S8"} <= printed["mean"].keys()
    assert r"$H_0$ & $" in (folder / "table.tex").read_text()
    for more, message in [
        (["--set", "seed=1"], "seed was 0 and is now 1"),
        (["--engine", "fast", "--class-calls", 3], "needs --engine class"),
        (["--class-calls", -1], "from 0 to"),
        (["--engine", "montepython"], "montepython.path"),
    ]:
        status, out, err = cli(*command, *more)
        assert (status, out) == (2, "") and message in err


@pytest.mark.parametrize(
    ("formula", "setting", "message"),
    [
        ("log(-D)", "seed=0", "no model anywhere"),
        ("a", "parameters={}", "nothing to sample"),
        ("a +", "seed=0", "a +"),
    ],
)
def test_what_cannot_be_sampled_is_refused(cli, tmp_path, formula, setting, message):
    arguments = "--campaign", "tensions", "--output", tmp_path, "--set", setting
    status, _, err = cli("sample", formula, *arguments, "--engine", "fast")
    assert status == 2 and message in err


def test_a_stopped_sample_resumes_to_the_same_chain_on_any_pool(posterior, tmp_path, monkeypatch):
    monkeypatch.setattr(nested, "CHECKPOINT_SECONDS", 0)
    options = sampling.Options("fast", None, extension_runs=100, chains=4, **QUICK)
    run = partial(sampling.sample, FORMULA, load_campaign("tensions", SMALL), tmp_path, options)
    batches = []

    def stop(task, done, total):
        batches.append(done)
        if len(batches) == 6:
            raise KeyboardInterrupt

    with local_pool(1) as pool, pytest.raises(KeyboardInterrupt):
        run(pool, stop)
    assert list(tmp_path.glob("units/sample/*.h5"))
    monkeypatch.undo()
    shutil.copytree(posterior.baseline.folder, tmp_path / "lcdm")
    with local_pool(3) as pool:
        resumed = run(pool, no_progress)
    assert replace(resumed, folder=posterior.folder, baseline=posterior.baseline) == posterior


def test_class_reweights_both_models_and_a_longer_check_keeps_its_runs(
    posterior, folder, fast, monkeypatch
):
    """The fast engine, with 3 added to its χ², stands in for CLASS."""
    calls = []

    def solve(self, history, cosmology):
        calls.append(cosmology)
        if calls[0] is cosmology:
            raise ModelError("out of luck")
        return fast.observables(history, cosmology)

    def chi2(likelihoods, observables):
        return chi2_of_observables(likelihoods, observables) + 3 / len(likelihoods)

    monkeypatch.setattr(ClassSolver, "__call__", solve)
    monkeypatch.setattr(class_engine, "chi2_of_observables", chi2)
    first = sample(folder, class_calls=3)
    assert (first.engine, first.class_check.failed) == ("class", 1)
    assert any("CLASS failed at 1 of 3" in note for note in first.notes)
    assert first.log_evidence == pytest.approx(posterior.log_evidence - 1.5)
    assert first.log_bayes_factor == pytest.approx(posterior.log_bayes_factor)
    assert first.mean == pytest.approx(posterior.mean)
    second = sample(folder, class_calls=4)
    assert len(calls) == 2 * 4 + 1 and second.class_check.failed == 0
    assert cosmogen_esr.open_posterior(folder) == second


def test_a_posterior_that_leaves_the_calibration_extends_it(fast, tmp_path, monkeypatch):
    """S8 alone leaves h and omega_cdm a wide range. The shipped response stands in for CLASS."""
    calls = []

    def solver(history, cosmology):
        calls.append(cosmology)
        return fast.observables(history, cosmology)

    monkeypatch.setattr(drawing, "class_solver", lambda campaign: solver)
    overrides = ['data=["kids1000-s8"]', "check=[]", "parameters.h={min=0.4, max=1.0}"]
    target = Target(load_campaign("tensions", overrides), parse("1"))
    options = sampling.Options("fast", None, 100, 500, 20, 4)
    with local_pool(1) as pool:
        place = drawing.Workplace(tmp_path, pool, no_progress)
        before = sampling._posterior(target, replace(options, extension_runs=0), place)
        after = sampling._posterior(target, options, place)
    assert before.outside_calibration > 0.1 and "--extension-runs" in " ".join(before.notes)
    assert after.outside_calibration < 0.01 and 0 < after.extension_runs == len(calls) <= 20
    assert after.log_evidence == pytest.approx(before.log_evidence, abs=0.2)


def test_montepythons_chains_replace_the_draws_and_give_the_evidence(
    posterior, folder, monkeypatch
):
    def launch(self, plan, number):
        """Write a chain whose χ² is the fast engine's plus 4."""
        chain = self.folder / "chain"
        chain.mkdir(parents=True)
        names = ["log10_D", "h", "H0", "Omega_m", "sigma8", "S8", "r_drag"]
        names += ["chi2_planck_lite", "chi2_desi_dr2"]
        (chain / "x_.paramnames").write_text("\n".join(names))
        rows = []
        for count, step in [(3, 0), (1, 4e-4)]:
            h, d = plan.start["h"] + step, plan.start.get("D", 1) + step
            cost = self.guide.evaluate(plan.formula, plan.start | {"h": h, "D": d})["chi2"][0] / 2
            rows.append([count, cost + 2, np.log10(d), h, 100 * h, *[1] * 6])
        np.savetxt(chain / "x__1.txt", rows)
        starts.append((number, plan.start["h"]))

    starts = []
    monkeypatch.setattr(MontePythonEngine, "_launch", launch)
    monkeypatch.setattr(preparing, "find_checkout", lambda settings: None)
    state = json.loads((folder / "sample.json").read_text())
    state |= {"sampler": "montepython", "montepython": load_campaign("tensions").montepython}
    (folder / "sample.json").write_text(json.dumps(state, default=lambda x: x.model_dump()))
    found = sample(folder, engine="montepython", chains=2)
    assert found.log_evidence == pytest.approx(posterior.log_evidence - 2)
    assert found.log_bayes_factor == pytest.approx(posterior.log_bayes_factor)
    assert sorted(number for number, _ in starts) == [1, 1, 2, 2]
    assert found.mean["H0"] == pytest.approx(100 * np.mean([h for _, h in starts[:2]]) + 0.01)
    assert found.r_minus_1 > 1 and "not converged" in " ".join(found.notes)
    assert len(list(folder.glob("chain_*.txt"))) == 2


def test_tension_is_the_distance_of_the_means_over_their_combined_error(cli, folder):
    for path, mean, std in [(folder, 0.83, 0.03), (folder / "lcdm", 0.73, 0.04)]:
        written = json.loads((path / "posterior.json").read_text())
        written["mean"]["S8"], written["std"]["S8"] = mean, std
        (path / "posterior.json").write_text(json.dumps(written))
    assert cosmogen_esr.tension(folder, folder / "lcdm", "S8").sigma == pytest.approx(2)
    status, out, err = cli("tension", folder, folder / "lcdm", "--in", "S8", "H0", "--json")
    assert status == 0 and "not independent" in err
    assert [x["parameter"] for x in json.loads(out)] == ["S8", "H0"]
    assert "0.830 ± 0.030" in cli("tension", folder, folder / "lcdm", "--in", "S8")[1]
    for arguments, message in [
        ([folder, "--in", "s8"], 'Did you mean "S8"'),
        ([folder / "lcdm", "--in", "D"], "neither fitted nor derived"),
        ([folder / "units"], "no posterior.json"),
    ]:
        status, _, err = cli("tension", folder, *arguments)
        assert status == 2 and message in err


def test_a_tension_in_what_a_posterior_assumes_is_given_only_on_request(posterior):
    """It fixes logA, and ΛCDM fixes w0."""
    pair = posterior, posterior.baseline
    listed = [x.parameter for x in cosmogen_esr.tensions(*pair)]
    assert "H0" in listed and not {"S8", "sigma8", "w0"} & set(listed)
    assert "tension in S8 is too large" in cosmogen_esr.tension(*pair, "S8").notes[0]
    assert "w0 is fixed" in cosmogen_esr.tension(*pair, "w0").notes[0]


@pytest.mark.parametrize(("other", "overlaps"), [("union3", True), ("desi-dr2", False)])
def test_a_tension_between_overlapping_data_says_so(posterior, other, overlaps):
    pair = (replace(posterior, data=[name]) for name in ("pantheon-plus", other))
    notes = cosmogen_esr.tension(*pair, "H0").notes
    assert ["pantheon-plus and union3" in note for note in notes] == [True] * overlaps


@pytest.mark.slow
def test_mpirun_gives_the_same_chain(posterior, tmp_path):
    command = ["sample", FORMULA, "--campaign", "tensions", "--output", tmp_path, *OPTIONS]
    command += ["--engine", "fast", "--json"]
    done = subprocess.run([*mpirun(2), *COMMAND, *map(str, command)], capture_output=True)
    assert json.loads(done.stdout)["mean"] == posterior.mean


# Planck 2018 VI, Table 2, TT,TE,EE+lowE.
PUBLISHED = {
    "omega_b": (0.02236, 0.00015),
    "omega_cdm": (0.1202, 0.0014),
    "tau_reio": (0.054, 0.008),
    "logA": (3.045, 0.016),
    "n_s": (0.9649, 0.0044),
    "H0": (67.27, 0.60),
    "S8": (0.834, 0.016),
}


@pytest.mark.slow
def test_lambda_cdm_on_planck_gives_the_published_means_and_widths(tmp_path):
    found = cosmogen_esr.sample("1", "planck", tmp_path, engine="fast")
    for name, (mean, std) in PUBLISHED.items():
        print(f"{name}: {(found.mean[name] - mean) / std:+.2f}σ, {found.std[name] / std:.2f} wide")
        assert found.mean[name] == pytest.approx(mean, abs=0.2 * std)
        assert found.std[name] == pytest.approx(std, rel=0.15)


@pytest.mark.slow
@pytest.mark.skipif("MONTEPYTHON_PATH" not in os.environ, reason="MONTEPYTHON_PATH is not set")
def test_real_chains_start_at_draws_and_give_an_evidence_near_the_fast_one(tmp_path):
    overrides = [f"montepython.path={os.environ['MONTEPYTHON_PATH']}", "montepython.steps=3"]
    run = partial(cosmogen_esr.sample, PAPER_MODEL, "tensions", overrides=overrides, **QUICK)
    found = run(tmp_path, engine="montepython", chains=2)
    fit = cosmogen_esr.fit(PAPER_MODEL, "tensions", engine="fast")
    print(found)
    assert found.log_evidence == pytest.approx(fit.log_evidence, abs=0.7)
    assert found.mean["H0"] == pytest.approx(100 * found.mean["h"], abs=1e-3)
    assert found.chains().mean("h") == pytest.approx(found.mean["h"])
