"""MontePython's inputs, chains and failures. Tests of the real one need MONTEPYTHON_PATH."""

import ast
import os
import subprocess
from pathlib import Path

import getdist
import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.engines.montepython.chains import best_step
from cosmogen_esr.engines.montepython.checkout import find_checkout
from cosmogen_esr.engines.montepython.inputs import own_data, plan_chain, reconciled, write_inputs
from cosmogen_esr.errors import CosmogenError, InputError, ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign
from cosmogen_esr.settings.schema import MontePython
from tests.support import COMMAND, PAPER_MODEL, PAPER_POINT, full, mpirun

CHECKOUT = os.environ.get("MONTEPYTHON_PATH")
needs_checkout = pytest.mark.skipif(not CHECKOUT, reason="MONTEPYTHON_PATH is not set")


def assignments(path):
    """Return what a .param or .conf file assigns, read as MontePython does: cut at any `#`."""
    lines = (line.split("#")[0].partition(" = ") for line in path.read_text().splitlines())
    return {target: ast.literal_eval(value) for target, _, value in lines if value.strip()}


@pytest.fixture
def stand_in(tmp_path):
    """A checkout with one likelihood, whose MontePython.py is whatever a test writes."""
    root = tmp_path / "check out"
    files = {
        "montepython/MontePython.py": "",
        "montepython/mcmc.py": "get_new_position = None",
        "montepython/likelihoods/shear/__init__.py": "",
        "montepython/likelihoods/shear/shear.data": (
            "shear.data_directory = data.path['data'] + '/SHEAR/'\n"
            "shear.use_nuisance = ['A_IA', 'bias']\n"
        ),
        "input/shear.param": (
            "data.experiments=['shear']\n"
            "data.parameters['A_IA'] = [0.5, -6, 6, 1, 1, 'nuisance']\n"
            "data.parameters['bias'] = [1, -1, -1, 0.1, 1e-3, 'nuisance']  # scaled; no bounds\n"
        ),
        "data/SHEAR/xi.txt": "1",
        "data/other.txt": "2",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def test_inputs_start_at_the_point_with_the_fisher_matrix_as_proposal(fast, tensions, tmp_path):
    formula, point = parse(PAPER_MODEL), full(**PAPER_POINT)
    write_inputs(tmp_path, plan_chain(formula, point, fast), tensions, fast.data)
    written = assignments(tmp_path / "model.param")
    assert written["data.parameters['log10_D']"][:3] == pytest.approx([np.log10(0.4072), -5, 3])
    assert written["data.parameters['n_s']"][::3] == [0.9649, 0]
    assert written["data.cosmo_arguments['cosmogen_formula']"] == PAPER_MODEL
    assert (written["cosmogen.sets"], written["data.N"]) == (list(tensions.data), 1200)
    # One standard deviation of h, with the others held, raises χ² by 1.
    step = np.linalg.inv(np.loadtxt(tmp_path / "proposal.covmat"))[0, 0] ** -0.5
    chi2 = [fast.evaluate(formula, point | {"h": point["h"] + x})["chi2"] for x in (-step, 0, step)]
    assert (chi2[0] + chi2[2]) / 2 - chi2[1] == pytest.approx(1, abs=0.05)


def test_a_start_that_is_rounded_over_a_bound_is_put_on_it(fast, tensions, tmp_path):
    """MontePython would refuse it, and begin at a random jump."""
    plan = plan_chain(parse(PAPER_MODEL), full(D=1e-5 * (1 - 1e-12), h=0.9 + 1e-15), fast)
    write_inputs(tmp_path, plan, tensions, fast.data)
    written = assignments(tmp_path / "model.param")
    assert [written[f"data.parameters['{name}']"][0] for name in ("log10_D", "h")] == [-5, 0.9]


@pytest.mark.parametrize(("asked", "used"), [("hmcode", "hmcode"), ("", "halofit")])
def test_a_likelihood_can_change_the_non_linear_spectrum_but_not_switch_it_off(asked, used):
    assert reconciled({"non_linear": "halofit", "non linear": asked})["non_linear"] == used


@pytest.mark.parametrize("command", ["evaluate", "fit", "sample"])
def test_no_default_engine_leaves_out_a_likelihood(cli, tmp_path, command):
    options = ["--campaign", "tensions", "--set", 'montepython.likelihoods=["sh0es"]']
    options += ["--output", tmp_path] * (command == "sample")
    status, _, error = cli(command, "a", *options)
    assert status == 2 and "Give --engine montepython" in error


def test_likelihoods_bring_their_nuisance_parameters_and_a_copy_of_their_data(stand_in, tmp_path):
    awkward = "it's #1\nimport os"
    overrides = [
        f"montepython.path={stand_in}",
        'montepython.likelihoods=["shear"]',
        "montepython.nuisance.A_IA={min=0, max=2}",
        r'montepython.class_arguments.note="it\u0027s #1\nimport os"',
    ]
    folder = cosmogen_esr.export("a - D", "tensions", tmp_path / "out", overrides=overrides)
    written = assignments(folder / "model.param")
    assert written["data.experiments"] == ["shear", "cosmogen"]
    assert written["data.parameters['A_IA']"][:3] == [1, 0, 2]
    assert written["data.parameters['bias']"] == [1, None, None, 0.1, 1e-3, "nuisance"]
    assert written["data.cosmo_arguments['note']"] == awkward
    assert not (folder / "data/SHEAR/xi.txt").resolve().is_relative_to(stand_in)
    assert (folder / "data/other.txt").read_text() == "2"


@needs_checkout
@pytest.mark.parametrize(
    ("likelihood", "count"), [("Planck_highl_TTTEEE", 46), ("Planck_lowl_TT", 0)]
)
def test_clik_likelihoods_bring_their_nuisance_parameters(likelihood, count):
    """Full plik has 47, and Commander one. That one, A_planck, is the campaign's."""
    settings = MontePython(path=CHECKOUT, likelihoods=[likelihood])
    assert len(find_checkout(settings).nuisance_parameters()) == count


def test_plancks_official_likelihoods_replace_ours():
    official = 'montepython.likelihoods=["Planck_highl_TTTEEE", "Planck_lowl_TT"]'
    assert own_data(load_campaign("tensions", [official])) == [
        "planck-lowe",
        "sh0es",
        "kids1000-s8",
    ]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("montepython.path=/", "has no montepython/MontePython.py"),
        ('montepython.likelihoods=["sheer"]', 'Did you mean "shear"'),
        ("montepython.nuisance.A_AI=1", "has A_AI"),
        ('montepython.nuisance.A_IA={min=1, max=2, scale="log"}', "no scale"),
    ],
)
def test_a_wrong_setting_is_refused_before_any_work(stand_in, tmp_path, setting, message):
    overrides = [f"montepython.path={stand_in}", setting]
    with pytest.raises(InputError, match=message):
        cosmogen_esr.run("tensions-montepython", tmp_path / "run", overrides=overrides)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        (
            "3  1e+30\t0.6\t9\n2  497.5\t0.71\t8\n# a remark\n1  497.9\t0.72\t7\n",
            {"h": 0.71, "S8": 8},
        ),
        ("12  1e+30\t0.6\t9\n", "never left"),
        ("2  497.5\t0.71\t8\n1  497.9\t0.7", "cut short"),
        ("", "no chain"),
    ],
)
def test_a_chain_gives_its_best_step_or_the_cause(tmp_path, chain, expected):
    (tmp_path / "2027-01-01_9_.paramnames").write_text("h \t h \nS8 \t S8 \n")
    (tmp_path / "2027-01-01_9__1.txt").write_text(chain)
    if isinstance(expected, dict):
        assert best_step(tmp_path) == expected
    else:
        with pytest.raises(ModelError, match=expected):
            best_step(tmp_path)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("raise KeyError('clik')", "stopped: KeyError: 'clik'"),
        ("import os; os.kill(os.getpid(), 11)", "crashed with SIGSEGV"),
        ("import time; time.sleep(60)", "did not finish in 2 s"),
        ("open(__file__ + '.log', 'w')", "never written to"),
    ],
)
def test_a_broken_chain_gives_the_cause_and_its_log(stand_in, script, message):
    (stand_in / "montepython" / "MontePython.py").write_text(script)
    overrides, before = (
        [f"montepython.path={stand_in}", "class_time_limit=2"],
        set(stand_in.rglob("*")),
    )
    with pytest.raises(CosmogenError, match=message) as raised:
        cosmogen_esr.evaluate(
            PAPER_MODEL, "tensions", PAPER_POINT, engine="montepython", overrides=overrides
        )
    assert Path(str(raised.value).rpartition("; see ")[2].rstrip(".")).is_file()
    assert set(stand_in.rglob("*")) == before


def test_an_exported_row_runs_in_the_class_program(cli, screened, tmp_path):
    row, folder = cosmogen_esr.open_catalogue(screened).top(1)[0], tmp_path / "my #1 model"
    assert cli("export", screened, row.id, "--output", folder)[0] == 0
    printed = subprocess.run([folder / "run_class.sh"], capture_output=True, text=True, check=True)
    sigma8 = float(printed.stdout.partition("sigma8=")[2].split()[0])
    assert sigma8 == pytest.approx(row.derived["sigma8"], abs=1e-3)
    assert list((folder / "output").glob("*cl_lensed.dat"))
    assert cli("export", screened, row.id, "--output", folder)[0] == 2


def git_status():
    command = ["git", "-C", CHECKOUT, "status", "--ignored", "--short"]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.fixture
def real():
    """Settings for the real checkout, which must come out of the test as it went in."""
    before = git_status()
    yield [f"montepython.path={CHECKOUT}"]
    assert git_status() == before


def run_on_two_ranks(campaign, folder, settings):
    options = [part for setting in settings for part in ("--set", setting)]
    subprocess.run(
        [*mpirun(2), *COMMAND, "run", campaign, "--output", folder, *options], check=True
    )
    return cosmogen_esr.open_catalogue(folder)


@needs_checkout
@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "point"),
    [
        (PAPER_MODEL, PAPER_POINT),
        ("a - D", {"D": 2.1, "h": 0.734, "omega_cdm": 0.119, "A_planck": 1.001}),
        ("exp(D/a)", {"D": 0.44, "h": 0.737, "omega_cdm": 0.1192, "logA": 3.04}),
    ],
)
def test_montepython_and_class_agree_at_a_point(real, text, point):
    ours, theirs = (
        cosmogen_esr.evaluate(text, "tensions", point, engine=engine, overrides=real)
        for engine in ("class", "montepython")
    )
    print(f"{text}: {ours.chi2:.4f} {theirs.chi2:.4f}")
    assert theirs.engine == "montepython"
    assert theirs.chi2 == pytest.approx(ours.chi2, abs=0.01)
    assert theirs.derived == pytest.approx(ours.derived, rel=1e-5)


@needs_checkout
@pytest.mark.slow
@pytest.mark.parametrize("mock", [[], ["mock.noise=true"]], ids=["real", "mock"])
def test_montepython_has_every_kind_of_data_and_several_parameters(real, mock, tmp_path):
    (table := tmp_path / "my #1 données.csv").write_text(
        "z,quantity,value,error\n1,fsigma8,0.4,0.1"
    )
    special = f'{{name="union3", z_max=1}}, {{file="{table}"}}'
    data = f'data=["planck-lensing", "bbn", "desi-dr2", {special}]'
    overrides = [*real, *mock, data, 'parameters.D2={min=0.01, max=3, scale="log"}']
    point = full(D=-1.3, D2=0.5)
    ours, theirs = (
        cosmogen_esr.evaluate("D + D2*a", "desi-eos", point, engine=engine, overrides=overrides)
        for engine in ("class", "montepython")
    )
    assert theirs.chi2_by_data == pytest.approx(ours.chi2_by_data, abs=0.01)
    if not mock:
        overrides.append("montepython.steps=2")
        chain, fast = (
            cosmogen_esr.fit("D + D2*a", "desi-eos", engine=engine, overrides=overrides)
            for engine in ("montepython", "fast")
        )
        assert chain.parameters["D2"] == pytest.approx(fast.parameters["D2"], rel=0.5)
        assert chain.description_length == pytest.approx(fast.description_length, abs=0.5)


@needs_checkout
@pytest.mark.slow
@pytest.mark.parametrize("likelihood", ["bao_boss_dr12", "kv450_cf_likelihood_public"])
def test_a_stock_likelihood_responds_to_d(real, likelihood):
    overrides = [*real, f'montepython.likelihoods=["{likelihood}"]', "class_time_limit=600"]
    rows = [
        cosmogen_esr.evaluate(
            "a - D", "tensions", PAPER_POINT | {"D": d}, engine="montepython", overrides=overrides
        )
        for d in (1.5, 100)
    ]
    first, second = (row.chi2_by_data[likelihood] for row in rows)
    print(f"{likelihood}: {first:.2f} {second:.2f}")
    assert abs(first - second) > 1
    assert max(first, second) < 500


@needs_checkout
@pytest.mark.slow
def test_chains_confirm_a_campaign_and_other_tools_read_them(real, tmp_path):
    settings = [
        *real,
        "max_complexity=5",
        "montepython.steps=4",
        "refine.generations=0",
        'montepython.likelihoods=["sh0es"]',
    ]
    catalogue = run_on_two_ranks("tensions-montepython", tmp_path, settings)
    rows = catalogue.top(100, fold=False)
    assert len(rows) == catalogue.header.counts["confirmed"] >= 4
    for row in (*rows, catalogue.baseline):
        print(f"{row.formula:10} {row.chi2:.2f} {row.chi2_fast:.2f} {row.chi2_by_data}")
        assert row.engine == "montepython"
        stock = ((row.parameters["h"] - 0.7403) / 0.0142) ** 2
        assert row.chi2_by_data["montepython-sh0es"] == pytest.approx(stock, abs=1e-3)
        assert "sh0es" not in row.chi2_by_data
        assert row.delta_chi2 == pytest.approx(row.chi2 - catalogue.baseline.chi2)
    chain = tmp_path / "chains" / str(rows[0].id) / "chain"
    root = str(next(chain.glob("*.paramnames")).with_suffix(""))
    samples = getdist.loadMCSamples(root, no_cache=True)
    assert 2 * samples.loglikes.min() == pytest.approx(rows[0].chi2, abs=0.01)


@needs_checkout
@pytest.mark.slow
def test_chains_screen_a_campaign(real, tmp_path):
    settings = [*real, "max_complexity=5", "montepython.steps=2", "screen.engine=montepython"]
    settings.append("refine.generations=0")
    catalogue = run_on_two_ranks("tensions-montepython", tmp_path, settings)
    rows = catalogue.top(100, fold=False)
    assert len(rows) == catalogue.header.counts["passed"]
    assert {row.engine for row in rows} == {"montepython"}
    assert rows[0].chi2 == pytest.approx(rows[0].chi2_fast, abs=0.5)


@needs_checkout
@pytest.mark.slow
def test_an_export_runs_by_hand(real, tmp_path):
    overrides = [*real, "montepython.steps=2"]
    folder = cosmogen_esr.export(PAPER_MODEL, "tensions", tmp_path / "by hand", overrides=overrides)
    subprocess.run([folder / "run_montepython.sh"], check=True)
    assert best_step(folder / "chain")["H0"] == pytest.approx(72.07, abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula", "own"),
    [("quintessence", "phi**D", {"D": 1.5, "phi_i": 1.2}), ("coupled", "D*a", {"D": -1.0})],
)
def test_montepython_has_every_ansatz(real, name, formula, own):
    point, overrides = full(h=0.64, **own), [*real, 'data=["planck-lensing", "desi-dr2"]']
    ours, theirs = (
        cosmogen_esr.evaluate(formula, name, point, engine=engine, overrides=overrides)
        for engine in ("class", "montepython")
    )
    assert theirs.chi2_by_data == pytest.approx(ours.chi2_by_data, abs=0.01)
    assert theirs.derived == pytest.approx(ours.derived, rel=1e-5)
