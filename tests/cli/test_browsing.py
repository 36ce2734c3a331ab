import json
import os
import subprocess
import sys

import pytest

from tests.catalogue.samples import FORMAT_1, HOSTILE, UNIFORM, change_header, made_up


@pytest.fixture
def eos(tmp_path):
    return made_up(tmp_path / "eos")


def ids(rows):
    return [row["id"] for row in rows]


def test_format_1_is_read_whole_with_null_for_what_it_lacks(as_json):
    rows, info = as_json("top", FORMAT_1, "--all", "-n", 100), as_json("info", FORMAT_1)
    best = rows[0]
    assert (info["format"], len(rows)) == (1, info["counts"]["screened"])
    assert (best["formula"], best["engine"]) == ("a - D", "class")
    assert best["delta_chi2"] == pytest.approx(-36.42, abs=0.005)  # as that version printed it
    assert (best["description_length"], best["log_evidence"], best["errors"]) == (None, None, {})
    [baseline] = info["baselines"]
    assert baseline["rank"] == ids(as_json("top", FORMAT_1)).index(1) + 1  # `D` is ΛCDM


@pytest.mark.parametrize("by", ["description_length", "log_evidence"])
def test_ranking_by_a_missing_column_names_it(cli, by):
    status, _, error = cli("top", FORMAT_1, "--by", by)
    assert status == 2
    assert f"does not store {by}" in error


def test_each_ranking_puts_its_best_first(as_json, eos):
    assert ids(as_json("top", eos)) == [11, 2, 12, 40, 5]
    assert ids(as_json("top", eos, "--by", "log_evidence")) == [40, 11, 2, 12, 5]
    assert ids(as_json("top", eos, "--by", "chi2", "--all")) == [12, 40, 11, 5, 6, 2]


def test_a_row_has_its_prior_errors_checks_and_parents(as_json, eos):
    rows = {row["id"]: row for row in as_json("top", eos)}
    assert rows[12]["prior"] == {"D": UNIFORM, "D2": UNIFORM}
    assert rows[12]["errors"] == {"D": 0.25, "D2": 0.25, "h": 0.0625}
    assert (rows[12]["check"], rows[40]["check"]) == ({"pantheon-plus": 24}, {})
    assert (rows[12]["delta_chi2"], rows[40]["delta_chi2"]) == (-12, pytest.approx(-10.2))
    assert (rows[40]["generation"], rows[40]["parents"]) == (3, [11])
    assert (rows[2]["prior"], rows[2]["generation"], rows[2]["parents"]) == ({}, None, [])


def test_an_evidence_is_printed_with_its_prior(cli, eos):
    output = cli("top", eos, "--by", "log_evidence")[1]
    assert "over the viable part of the prior: D and D2 uniform in [-3, 3]." in output
    assert "ln Z = -52.50 (prior: D uniform in [-3, 3]; 50% of it is viable)" in output


def test_baselines_have_the_ranks_that_they_would_take(cli, as_json, eos):
    info = as_json("info", eos)
    ranks = {row["name"]: row["rank"] for row in info["baselines"]}
    assert ranks == {"ΛCDM": 2, "wCDM": 5, "w0waCDM": 6}
    assert info["baseline"] == info["baselines"][0]
    assert "w0waCDM: χ² = 88.00 (class), Δχ² = -12.00" in cli("top", eos)[1]


def test_a_leaderboard_says_when_unfitted_data_exclude_its_winner(cli, eos):
    output = cli("top", eos)[1]
    assert (
        "exclude the best model, D/a: its χ² is worse than ΛCDM's by 16 on pantheon-plus" in output
    )
    assert "They exclude 2 of the 3 rows that were checked" in output


@pytest.mark.parametrize(
    ("settings", "caution"),
    [
        ({"mock": {"formula": None}}, "These are mock data, made from ΛCDM."),
        ({"mock": {"formula": "D*a"}}, "These are mock data, made from the formula D*a."),
        ({"parameters": {"h": 0.6727}}, "h is fixed"),
    ],
)
def test_a_leaderboard_says_when_its_settings_make_it_no_finding(cli, eos, settings, caution):
    commands = [("top", eos), ("export", eos, "--format", "latex")]
    assert not any(caution[:10] in cli(*command)[1] for command in commands)
    change_header(eos, "campaign", **settings)
    assert caution in cli(*commands[0])[1]
    assert caution[:10] in cli(*commands[1])[1]


def test_pareto_has_a_front_for_each_number_of_parameters(cli, as_json, eos):
    assert ids(as_json("pareto", eos)) == [5, 6, 11, 12, 40]
    assert ids(as_json("pareto", eos, "--parameters", 0)) == [2]
    assert ids(as_json("pareto", eos, "--parameters", 3)) == []
    titles = [line for line in cli("pareto", eos)[1].splitlines() if line.startswith("With")]
    assert titles == ["With 0 parameters:", "With 1 parameter:", "With 2 parameters:"]


def test_commands_warn_of_an_unfinished_catalogue(cli, tmp_path):
    folder = made_up(tmp_path, unfinished="confirm")
    for command in ("info", "top", "pareto"):
        status, output, error = cli(command, folder, "--json")
        assert (status, bool(json.loads(output))) == (0, True)
        assert "unfinished: its run had reached the confirm stage" in error


def test_format_1_gains_the_number_of_parameters(as_json):
    counts = {
        row["formula"]: row["n_parameters"] for row in as_json("top", FORMAT_1, "--all", "-n", 99)
    }
    assert [counts[formula] for formula in ("D", "1/a", "a - D", "D**a")] == [0, 0, 1, 1]


def test_a_filter_comes_before_the_fold(cli, as_json, eos):
    assert ids(as_json("top", eos, "--where", "D > 0")) == [40, 6]  # 6 is the twin of 5
    assert ids(as_json("top", eos, "--contains", "D*a", "--contains", "log")) == [40]
    assert ids(as_json("top", eos, "--where", "status != 'ok'")) == [41]
    assert "No fitted model matches." in cli("top", eos, "--where", "H0 > 99")[1]


def test_show_gives_a_model_in_full(cli, as_json, eos):
    output = cli("show", FORMAT_1, 26)[1]
    for fact in (
        "-a*exp(a)/(3*(D - exp(a))) - 1",
        "sh0es = 0.37 (-26.53)",
        "18: D + exp(a)",
        "└─ exp",
    ):
        assert fact in output
    assert "D = -1.60 ± 0.25" in cli("show", eos, 12)[1]
    assert "rejected: w is positive at early times" in cli("show", eos, 41)[1]
    shown = as_json("show", eos, 5)
    assert (shown["w_of_a"], shown["relatives"], shown["chi2"]) == ("D", {"6": "-D"}, 99)
    status, _, error = cli("show", eos, 7)
    assert (status, "ids run from 2 to 41, with gaps" in error) == (2, True)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("D*a - log(D*a)", "too complex, at 10 where the search ended at 6"),
        ("a + 0.37", "outside the grammar, which has no constant 0.37"),
        ("sin(a) - D2", "outside the grammar, which has no D2 or sin"),
        ("log(-a)", "nowhere defined"),
        ("log(a) + a", "nowhere defined"),
    ],
)
def test_find_says_why_a_formula_is_absent(cli, formula, cause):
    assert cause in cli("find", FORMAT_1, formula)[1]
    status, output, error = cli("find", FORMAT_1, formula, "--json")
    assert (status, json.loads(output), cause in error) == (0, [None], True)


def test_a_note_cannot_command_the_terminal(cli, tmp_path):
    for command in ("top", "info"):
        output = cli(command, made_up(tmp_path, note=f"[bold]{HOSTILE}"))[1]
        assert "[bold]=1+1 <script>" in output
        assert "\x1b" not in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("export", "--output", "x.txt"), "FILE.csv"),
        (("export", 5, "--output", "x.csv"), "--where"),
        (("export", 5), "--output"),
        (("export", "--format", "bibtex", "-n", 3), "whole run"),
        (("export", "--format", "latex", "--where", "H0 > 99"), "from 1 to"),
        (("report", "--output", "eos/catalogue.h5"), "a catalogue"),
        (("report", "--output", "eos"), "a folder"),
        (("figures", 41, "--output", "x"), "rejected"),
        (("top", "--contains", "log(a"), "never closed"),
    ],
)
def test_a_wrong_request_is_one_message(cli, eos, monkeypatch, arguments, message):
    monkeypatch.chdir(eos.parent)
    status, output, error = cli(arguments[0], eos, *arguments[1:])
    assert (status, output, len(error.splitlines())) == (2, "", 1)
    assert message in error
    assert [path.name for path in eos.parent.iterdir()] == ["eos"]


HEAVY = "numba mpi4py classy pandas"


@pytest.mark.parametrize(
    ("arguments", "unloaded"),
    [
        (["--help"], f"{HEAVY} sympy matplotlib numpy pydantic"),
        (["info", FORMAT_1], f"{HEAVY} sympy matplotlib"),
        (
            ["top", FORMAT_1, "--where", "H0 > 71", "--contains", "log(a)"],
            f"{HEAVY} sympy matplotlib",
        ),
        (["show", FORMAT_1, 5], f"{HEAVY} matplotlib"),
        (["report", FORMAT_1, "--output", "page.html"], HEAVY),
    ],
)
def test_a_command_loads_only_what_it_needs_and_no_data(tmp_path, arguments, unloaded):
    code = "import sys; from cosmogen_esr.cli import main; main(); print(*sys.modules)"
    bare = os.environ | {"COSMOGEN_ESR_CACHE": str(tmp_path / "cache")}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(
        command, check=True, capture_output=True, text=True, env=bare, cwd=tmp_path
    )
    assert not set(done.stdout.splitlines()[-1].split()) & set(unloaded.split())
    assert not (tmp_path / "cache").exists()
