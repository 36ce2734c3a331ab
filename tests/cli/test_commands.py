import subprocess
import sys

import pytest

ROW_KEYS = {"id", "formula", "complexity", "status", "engine", "chi2", "delta_chi2", "score"}
ROW_KEYS |= {"chi2_fast", "chi2_by_data", "parameters", "derived", "at_edge", "family", "origin"}
FAST = ("--campaign", "tensions", "--engine", "fast")
AT = ("--at", "h=0.7", "omega_cdm=0.12")


def test_a_fit_is_a_row_that_evaluate_reproduces(as_json):
    row = as_json("fit", "-log(D*a)", *FAST)
    at = [f"{name}={value!r}" for name, value in row["parameters"].items()]
    again = as_json("evaluate", row["formula"], "--at", *at[:2], "--at", at[2], *FAST)
    assert row.keys() >= ROW_KEYS
    assert row["score"] == row["chi2"] + row["complexity"]
    assert row["chi2"] == pytest.approx(sum(row["chi2_by_data"].values()))
    assert (again["chi2"], again["delta_chi2"]) == (pytest.approx(row["chi2"]), None)


def test_evaluate_can_move_a_fixed_parameter(as_json):
    moved = as_json("evaluate", "1", *FAST, *AT, "n_s=0.97")
    assert (
        moved["chi2"]
        == as_json("evaluate", "1", *FAST, *AT, "--set", "parameters.n_s=0.97")["chi2"]
    )
    assert moved["chi2"] != as_json("evaluate", "1", *FAST, *AT)["chi2"]


def test_browsing_commands_give_the_promised_json(as_json, screened):
    info = as_json("info", screened)
    counts = info["counts"]
    assert counts["trees"] == 62 + 368 + 2832
    assert (
        counts["passed"]
        == counts["screened"]
        == counts["models"] - sum(info["rejections"].values())
    )
    assert info["seconds"].keys() >= {"enumerate", "pretest", "screen", "refine", "confirm"}
    assert (info["format"], info["baseline"]["delta_chi2"]) == (2, 0)
    every = as_json("top", screened, "-n", 1000, "--all", "--by", "chi2")
    assert [row["chi2"] for row in every] == sorted(row["chi2"] for row in every)
    assert len(every) == counts["screened"] > len(as_json("top", screened, "-n", 1000))
    assert [row["complexity"] for row in as_json("pareto", screened)] == [3, 4, 5, 6, 7]
    found, absent, rejected = as_json("find", screened, "-a + D", "exp(exp(a + D*a))", "exp(1/a)")
    assert (found["formula"], absent, rejected["status"]) == ("a - D", None, "rejected")
    assert rejected["reason"]


def test_a_run_ends_with_the_leaderboard_the_baseline_and_the_ties(cli, tmp_path):
    options = (
        "--set",
        "max_complexity=5",
        "--set",
        "confirm.top=1",
        "--set",
        "refine.generations=0",
    )
    status, output, _ = cli("run", "tensions", "--output", tmp_path, *options)
    first = output.splitlines()[3]
    assert status == 0
    assert "class" in first
    assert "ΛCDM: χ² = 1027." in output
    assert "with the best: χ² within 1 of 991." in output


def test_enumerating_and_browsing_need_no_compiler(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", "")
    run = ("run", "tensions", "--output", tmp_path / "run", "--set", "max_complexity=6")
    status, _, message = cli(*run)
    assert status == 2
    assert "C compiler" in message
    assert not (tmp_path / "run").exists()
    for until in ("enumerate", "pretest"):
        assert cli(*run, "--until", until)[0] == 0
        for command in (["info"], ["top"], ["pareto"], ["find", "a - D"]):
            assert cli(command[0], tmp_path / "run", *command[1:])[0] == 0


def test_browsing_does_not_load_numba(screened):
    code = (
        "import sys; from cosmogen_esr.cli import main; main(); assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, "top", screened], check=True, capture_output=True)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("max_complexty=5", 'Did you mean "max_complexity"'),
        ("parameters.omega_c=0.1", 'Did you mean "omega_cdm"'),
        ("parameters.h.mim=0.1", 'Did you mean "min"'),
        ('data=["planck-light"]', 'Did you mean "planck-lite"'),
        ('data=["sh0es", "sh0es"]', "twice"),
        ("data=[sh0es]", "quotes"),
        ("data=[]", "data"),
        ("parameters.h={min=0.9, max=0.6}", "must be below max"),
        ("parameters.h=70", "between 0.2 and 2"),
        ('parameters.h="0.7"', "without quotes"),
        ("parameters.h=nan", "finite"),
        ("parameters.D.min=-1", "positive"),
        ("parameters.omega_cdm=0.9", "no dark energy"),
        ("pretest.w_range=[0, -1]", "must be below"),
        ("max_complexity=2", "max_complexity"),
        ("max_complexity=30", "memory"),
        ("max_complexity", "KEY=VALUE"),
        ("screen.engine=camb", "'fast', 'class' or 'montepython'"),
        ("grammar=cosmogn", 'Did you mean "cosmogen"'),
        ("mock.formula=a - D", "must give it"),
        ("mock.parameters.D=2", "does not hold"),
        ("mock.parameters.H0=70", "unknown parameter"),
        ('mock={formula="a - D", parameters={D=0.5}}', "pole"),
        ("mock.error_scale=0", "error_scale"),
        ("neutrino_mass=-1", "neutrino_mass"),
        ("confirm.engine=montepython", "git clone"),
        ('montepython.likelihoods=["sh0es"]', "would be ignored"),
    ],
)
def test_a_bad_setting_is_one_message_before_any_work(cli, tmp_path, setting, message):
    status, output, error = cli("run", "tensions", "--output", tmp_path / "run", "--set", setting)
    assert (status, output, len(error.splitlines())) == (2, "", 1)
    assert message in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fit", "a +* D"), "*"),
        (("fit", "__import__('os')"), "__import__"),
        (("fit", "a - 0.5"), "pole"),
        (("evaluate", "a - D", *AT, "D=0.5"), "pole"),
        (("evaluate", "a - D", *AT), "--at D=VALUE"),
        (("evaluate", "a", *AT, "D=2"), "has no D"),
        (("evaluate", "a", *AT, "ns=1"), 'Did you mean "n_s"'),
        (("evaluate", "a", *AT, "h=0.6"), "twice"),
        (("evaluate", "a", *AT, "n_s=0,96"), "NAME=VALUE"),
        (("evaluate", "a - D", *AT, "D=nan"), "finite"),
        (("evaluate", "a**4", *AT), "early times"),
        (("evaluate", "a", "--at", "h=0.3", "omega_cdm=0.12"), "no dark energy"),
    ],
)
def test_a_bad_model_or_point_is_one_message(cli, arguments, message):
    status, output, error = cli(*arguments, "--campaign", "tensions")
    assert (status, output, len(error.splitlines())) == (2, "", 1)
    assert message in error
