"""An exception in one rank ends all of them, with one message."""

import os
import subprocess

import pytest

from tests.faults.harness import Trial
from tests.support import COMMAND, assert_same_catalogue

SMALL = ["tensions", "--until", "screen", "--set", "max_complexity=8"]
slow = pytest.mark.slow


def assert_one_message(trial):
    [line] = [line for line in trial.messages.splitlines() if "cosmogen-esr:" in line]
    assert "unexpected ZeroDivisionError: a bug" in line
    assert "driver.py:" in line
    assert "Traceback" not in trial.messages


@pytest.mark.parametrize(
    ("place", "ranks"),
    [
        ("job", 2),
        pytest.param("coordinator", 0, marks=slow),
        pytest.param("job", 0, marks=slow),
        pytest.param("coordinator", 2, marks=slow),
    ],
)
def test_an_exception_is_one_message_and_finished_work_is_kept(tmp_path, place, ranks):
    trial = Trial(tmp_path, SMALL)
    assert trial.run(ranks, BREAK=place) == 1
    assert_one_message(trial)
    assert len(list(trial.folder.glob("units/pretest/*.unit"))) > 3


@slow
def test_a_run_resumes_after_an_exception_in_every_place(tmp_path):
    whole, broken = Trial(tmp_path / "whole", SMALL), Trial(tmp_path / "broken", SMALL)
    assert whole.run(0) == 0
    for place in ("start", "server", "job", "coordinator"):
        assert broken.run(2, BREAK=place) != 0
        assert_one_message(broken)
    broken.finish(2, whole)


@slow
def test_ranks_without_an_mpi_library_say_so_once(tmp_path):
    trial = Trial(tmp_path, SMALL)
    assert trial.run(2, MPI4PY_LIBMPI=str(tmp_path / "none.so")) != 0
    assert trial.messages.count("cosmogen-esr: mpi4py finds no MPI library") == 1


@slow
@pytest.mark.parametrize("log", ["closed", "full"])
def test_a_run_outlives_its_log(screened, tmp_path, log):
    reader, writer = os.pipe()
    os.close(reader)
    stream = writer if log == "closed" else os.open("/dev/full", os.O_WRONLY)
    command = [*COMMAND, "run", "tensions", "--output", tmp_path]
    command += ["--until", "screen", "--set", "max_complexity=7"]
    subprocess.run(command, stderr=stream, check=True, timeout=600)
    assert_same_catalogue(screened, tmp_path)
