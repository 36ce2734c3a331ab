import json

import pytest

from tests.catalogue.samples import FORMAT_1, UNIFORM, made_up


@pytest.fixture
def eos(tmp_path):
    return made_up(tmp_path / "eos")


@pytest.fixture
def as_json(cli):
    def run(*arguments):
        status, output, _ = cli(*arguments, "--json")
        assert status == 0
        return json.loads(output, parse_constant=pytest.fail)

    return run


def ids(rows):
    return [row["id"] for row in rows]


@pytest.mark.parametrize(
    "command", [["info"], ["top"], ["top", "--all"], ["pareto"], ["find", "a"]]
)
@pytest.mark.parametrize("form", [[], ["--json"]])
def test_every_command_opens_format_1(cli, command, form):
    status, output, error = cli(command[0], FORMAT_1, *command[1:], *form)
    assert (status, error) == (0, "")
    assert output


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
