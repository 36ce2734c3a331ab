"""The script that stops a run before a batch system's time limit."""

import os
import subprocess
from pathlib import Path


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
        "srun --kill-on-bad-exit=1 cosmogen-esr run desi",
        "scancel --signal=TERM 7",
        "stopped",
        "scontrol requeue 7",
    ]
