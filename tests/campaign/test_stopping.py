"""SIGTERM, as a batch system sends it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import cosmogen_esr
from tests.support import assert_same_catalogue, mpirun

SETTINGS = ["--until", "screen", "--set", "max_complexity=7"]
# The command, but for the largest unit of the screen, which waits for a child as if it were CLASS.
STALLING = """
import subprocess
from cosmogen_esr.campaign import jobs
from cosmogen_esr.cli import main

def engine_for(*settings, real=jobs.engine_for):
    engine = real(*settings)

    class Stalling:
        def fit(self, formulas):
            if len(formulas) > 100:
                subprocess.run(["sleep", "120"], check=True)
            return engine.fit(formulas)

    return Stalling()

jobs.engine_for = engine_for
main()
"""


@pytest.mark.parametrize(
    "launcher", [pytest.param([], marks=pytest.mark.slow), mpirun(2)], ids=["alone", "mpirun"]
)
def test_sigterm_keeps_the_units_leaves_no_child_and_resumes(screened, tmp_path, launcher):
    command = [*launcher, sys.executable, "-c", STALLING, "run", "tensions", "--output", tmp_path]
    process = psutil.Popen([*command, *SETTINGS], stderr=subprocess.PIPE, text=True)
    while not any(child.name() == "sleep" for child in process.children(recursive=True)):
        assert process.poll() is None, "the run ended before it could be stopped"
        time.sleep(0.05)
    children = process.children(recursive=True)
    finished = {file: file.stat().st_mtime_ns for file in tmp_path.glob("units/screen/[!.]*")}
    process.terminate()
    message = process.communicate(timeout=60)[1]
    assert process.returncode == 1
    assert message.count("stopped by SIGTERM. Finished work is kept") == 1
    assert "Traceback" not in message
    _, left = psutil.wait_procs(children, timeout=1)
    assert not [child for child in left if child.status() != psutil.STATUS_ZOMBIE]
    cosmogen_esr.run("tensions", tmp_path, until="screen", overrides=["max_complexity=7"])
    assert finished == {file: file.stat().st_mtime_ns for file in finished} != {}
    assert_same_catalogue(screened, tmp_path)


def test_the_slurm_script_stops_the_ranks_and_then_requeues(tmp_path):
    """Slurm's commands are stand-ins that note their calls. `srun` sends the warning itself."""
    stand_ins = {
        "srun": "trap 'echo stopped >> calls; exit 1' TERM; echo $$ > pid; sleep 0.2\n"
        "kill -USR1 $PPID; for _ in $(seq 200); do sleep 0.05; done",
        "scancel": "kill $(cat pid)",
        "scontrol": "",
    }
    for name, body in stand_ins.items():
        (tmp_path / name).write_text(f'#!/bin/sh\necho {name} "$@" >> calls\n{body}\n')
        (tmp_path / name).chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "SLURM_JOB_ID": "7"}
    script = Path(__file__).parents[2] / "examples/slurm.sh"
    subprocess.run([script, "desi"], cwd=tmp_path, env=environment, check=True, timeout=60)
    assert (tmp_path / "calls").read_text().splitlines() == [
        "srun cosmogen-esr run desi",
        "scancel --signal=TERM 7",
        "stopped",
        "scontrol requeue 7",
    ]
