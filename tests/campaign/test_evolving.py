import json
import subprocess

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign import writing
from cosmogen_esr.errors import InputError
from tests.campaign.test_resuming import kill_after
from tests.support import COMMAND, assert_same_catalogue, mpirun

SMALL = ["evolve.models=700", "evolve.offspring=100"]
TINY = ["evolve.models=18", "evolve.offspring=3", "evolve.tournament=2"]


def evolve(folder, *overrides, campaign="tensions", until="screen"):
    return cosmogen_esr.evolve(campaign, folder, until=until, overrides=overrides)


def test_evolve_writes_the_kind_of_catalogue_that_run_does(cli, screened, tmp_path):
    options = [part for setting in [*SMALL, "confirm.top=0"] for part in ("--set", setting)]
    status, output, _ = cli("evolve", "tensions", "--output", tmp_path, *options, "--json")
    assert (status, json.loads(output)["counts"]["screened"]) == (0, 700)
    own, truth = map(cosmogen_esr.open_catalogue, (tmp_path, screened))
    assert set(own.models) == {*truth.models, "generation", "parents"}
    assert [row.chi2 for row in own.baselines] == [row.chi2 for row in truth.baselines]
    small = own.rows_at(np.flatnonzero(own.models["complexity"] <= 7))
    assert len(small) > 50
    for row in small:
        twin = truth.find(row.formula)
        assert row.origin == "evolved"
        assert twin.complexity <= row.complexity
        assert row.chi2 is None or twin.chi2 < row.chi2 + 0.05  # its domain may be narrower


@pytest.mark.slow
def test_a_killed_search_resumes_on_other_ranks_to_the_same_catalogue(tmp_path):
    evolve(tmp_path / "whole", *SMALL)
    options = [part for setting in SMALL for part in ("--set", setting)]
    command = [*COMMAND, "evolve", "tensions", "--output", tmp_path / "killed", *options]
    command += ["--until", "screen"]
    kill_after([*mpirun(1), *command], tmp_path / "killed/units/evolve", 3)
    assert not (tmp_path / "killed/catalogue.h5").exists()
    subprocess.run([*mpirun(2), *command], capture_output=True, check=True)
    assert_same_catalogue(tmp_path / "whole", tmp_path / "killed")


@pytest.mark.parametrize("engine", ["fast", "class"])
def test_the_winners_end_up_in_the_slow_engine_either_way(stand_in, tmp_path, engine):
    fitted = stand_in(lambda *_: 0.1)
    catalogue = evolve(tmp_path, *TINY, f"screen.engine={engine}", "confirm.top=2", until="confirm")
    assert {row.engine for row in [*catalogue.top(2), catalogue.baseline]} == {"class"}
    assert catalogue.header.counts["confirmed"] == len(fitted) - 1
    assert (len(fitted) == 19) == (engine == "class")


def test_a_search_whose_fits_all_fail_stops_and_tries_them_again(stand_in, tmp_path):
    stand_in(lambda *_: None)
    assert evolve(tmp_path, *TINY, "screen.engine=class").header.counts["failed"] == 12
    stand_in(lambda *_: 0.0)
    counts = evolve(tmp_path, *TINY, "screen.engine=class").header.counts
    assert (counts["failed"], counts["screened"]) == (0, 18)


def test_a_resumed_search_keeps_the_failures_that_shaped_it(stand_in, tmp_path):
    stand_in(lambda text, _: None if len(text) % 5 == 1 else 0.0)
    first = evolve(tmp_path, *TINY, "screen.engine=class")
    fitted = stand_in(lambda *_: 0.0)
    again = evolve(tmp_path, *TINY, "screen.engine=class")
    assert again.header.counts == first.header.counts
    assert again.header.counts["failed"] > 0
    assert fitted == ["1"]  # ΛCDM is no part of the search


def test_a_running_search_can_be_browsed(tmp_path, monkeypatch):
    def interrupt(task, done, _):
        if task == "evolve" and done > 12:
            raise InterruptedError

    monkeypatch.setattr(writing, "_INTERVAL", 0)
    monkeypatch.setattr(writing, "_WORK_PER_WRITING", 0)
    with pytest.raises(InterruptedError):
        cosmogen_esr.evolve("tensions", tmp_path, overrides=TINY, progress=interrupt)
    catalogue = cosmogen_esr.open_catalogue(tmp_path)
    assert "evolve stage" in catalogue.unfinished
    assert len(catalogue.top(100, fold=False)) == 12


def test_evolve_fits_two_parameters_of_an_equation_of_state(tmp_path):
    catalogue = evolve(tmp_path, "evolve.models=80", "evolve.offspring=10", campaign="desi-eos")
    rows = catalogue.top(80, fold=False)
    assert {row.n_parameters for row in rows} == {0, 1, 2}
    assert all(catalogue.find(row.formula).id == row.id for row in rows[:10])


def test_a_runs_folder_is_not_taken_for_a_search(screened):
    with pytest.raises(InputError, match="other settings"):
        evolve(screened, "max_complexity=7")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("evolve.initial=100", "must be larger than offspring"),
        ("evolve.max_complexity=41", "40"),
        ("evolve.mating=2", "evolve.mating"),
        ("evolve.tournamnet=3", "tournament"),
        ("evolve={models=100000, offspring=1}", "10,000 generations"),
    ],
)
def test_bad_settings_are_refused_before_any_work(cli, tmp_path, setting, message):
    status, _, error = cli("evolve", "tensions", "--output", tmp_path / "run", "--set", setting)
    assert status == 2
    assert message in error
    assert not (tmp_path / "run").exists()
