"""The command, for tests that kill it: it notes its stages, and cuts its work into many units.

| variable | effect |
|---|---|
| TRACE | the file of notes |
| HOLD | it waits at the end of this stage, so that a late kill cannot miss it |
| REAL | CLASS confirms, and not a stand-in |
| REPORT | it writes the web page |
| BREAK | where to raise an exception |
"""

import os
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from cosmogen_esr import api
from cosmogen_esr.campaign import blocks, enumerating, jobs, pool, preparing, screening
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.cli import main
from cosmogen_esr.engines import class_build
from cosmogen_esr.engines.columns import ENGINES
from cosmogen_esr.processes import run_child

RANK = int(os.environ.get("PMI_RANK", "0"))


def note(event, stage):
    with Path(os.environ["TRACE"]).open("a") as trace:
        trace.write(f"{event} {stage} {time.time()}\n")


def end(stage):
    note("end", stage)
    while stage == os.environ.get("HOLD"):
        time.sleep(0.05)


def before(owner, name, action):
    real = getattr(owner, name)

    def wrapped(*arguments, **options):
        action(*arguments)
        return real(*arguments, **options)

    setattr(owner, name, wrapped)


@contextmanager
def timing(folder, stage, real=RunFolder.timing):
    if stage == "prepare":
        end("start")
    with real(folder, stage):
        note("begin", stage)
        yield
        end(stage)
    if stage == "catalogue":
        begin_report()


def fit_job(campaign, engine, formulas, chains, real=jobs.fit_job):
    """Stand in for CLASS with the fast engine, and a child whose own child would stay behind."""
    fit = real(campaign, "fast", formulas, chains)
    if engine == "class":
        run_child(["sh", "-c", "sleep 600 & sleep 0.1"], check=True)
        fit["engine"][:] = ENGINES.index("class")
    return fit


def begin_report():
    if "REPORT" not in os.environ:
        sys.modules["cosmogen_esr.report.page"] = SimpleNamespace(write_report=lambda *_: None)
        return
    note("begin", "report")
    from cosmogen_esr.report import page

    real = page.write_report
    page.write_report = lambda *arguments: (real(*arguments), end("report"))


def break_at(place):
    def fail(is_due=True):
        if is_due:
            raise ZeroDivisionError("a bug")

    is_worker = int(os.environ.get("PMI_SIZE", "1")) - 1 == RANK
    if place == "job":
        before(screening, "summary_of", lambda x, *_: fail(is_worker and x["id"][0] > 200))
    elif place == "coordinator":
        before(blocks.Block, "after", lambda block, *_: fail(block.start > 200))
    elif place == "server" and is_worker:
        from mpi4py.futures import _core

        before(_core, "server_exec", lambda *_: fail())
    elif place == "start":
        before(pool, "open_pool", lambda: fail(is_worker))


if __name__ == "__main__":
    blocks.SMALLEST_BLOCK = blocks.LARGEST_BLOCK = 64
    enumerating.default_partition_size = lambda _: 1000
    RunFolder.timing = timing
    if "REAL" not in os.environ:
        jobs.fit_job, preparing._needs_class = fit_job, lambda *_: False
    if RANK == 0:
        before(api, "run", lambda *_: note("begin", "start"))
    before(class_build, "_build", lambda *_: note("begin", "build"))
    before(class_build, "seal", lambda *_: end("build"))
    break_at(os.environ.get("BREAK"))
    main()
