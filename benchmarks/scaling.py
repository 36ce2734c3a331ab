"""How a run scales: the cost of sending a unit, the serial share, and two ranks against one.

Usage: python benchmarks/scaling.py [PART ...] [KEY=VALUE ...]

The parts are `dispatch`, `serial` and `ranks`; all by default. The settings override `tensions`.
"""

import heapq
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cosmogen_esr import open_catalogue
from cosmogen_esr.campaign import stages
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.pool import Pool, open_pool
from cosmogen_esr.campaign.screening import screen
from cosmogen_esr.progress import no_progress
from cosmogen_esr.report.page import write_report
from cosmogen_esr.settings.reader import load_campaign

MPIRUN = Path(sys.executable).with_name("mpirun")
SEARCH = ("enumerate", "pretest", "screen")
UNITS = 3000


def answer(shelf, block, stage):
    """Take what a unit of the screen takes, and give what it gives, with no work between."""
    return block.summary


def dispatch(folder):
    """Under mpirun: send a real run's largest block again and again."""

    def time_it(context, population):
        job = partial(answer, population.shelf, population.blocks[-1], "screen")
        others, start = Pool(context.pool._workers[1:]), time.process_time()
        for _ in others.run((number, job) for number in range(UNITS)):
            pass
        cost = (time.process_time() - start) / UNITS
        print(f"the first rank spends {1e6 * cost:.0f} µs on a unit: {1 / cost:,.0f} a second")

    def screen_and_time(context, population):
        screen(context, population)
        time_it(context, population)

    stages.screen = screen_and_time
    with open_pool() as pool:
        if pool is not None:
            campaign = load_campaign("tensions", ["max_complexity=7"])
            stages.run(campaign, folder, "screen", pool, no_progress)


class TracingPool(Pool):
    """One worker, which notes the CPU time of each job."""

    def __init__(self):
        super().__init__([None])
        self.rounds = []

    def run(self, jobs):
        self.rounds.append(times := [])
        for key, job in jobs:
            start = time.process_time()
            result = job()
            times.append(time.process_time() - start)
            yield key, result


def finish_time(times, workers):
    """Return how long some jobs take if each goes to the next free worker."""
    free_at = [0.0] * workers
    for seconds in times:
        heapq.heapreplace(free_at, free_at[0] + seconds)
    return max(free_at)


def serial(folder, settings):
    pool, total, rounds = TracingPool(), defaultdict(float), defaultdict(list)

    @contextmanager
    def timing(_, stage):
        start, pool.rounds = time.process_time(), rounds[stage]
        yield
        total[stage] += time.process_time() - start

    RunFolder.timing = timing
    campaign = load_campaign("tensions", settings)
    path = stages.run(campaign, folder, "refine", pool, no_progress)
    with timing(None, "report"):
        write_report(catalogue := open_catalogue(path), folder / "report.html")
    models = catalogue.header.counts["models"]
    del total["prepare"], total["confirm"]
    print(f"{models:,} models; CPU time, and the efficiency on 2, 16 and 128 ranks")
    print(f"{'':10}{'in all':>8}{'serial':>9}{'µs a model':>12}{'units':>7}{'longest':>9}")
    for stage, seconds in total.items():
        units = [seconds for times in rounds[stage] for seconds in times]
        alone = seconds - sum(units)
        spans = {n: alone + sum(finish_time(x, n) for x in rounds[stage]) for n in (2, 16, 128)}
        print(
            f"{stage:10}{seconds:6.2f} s{alone:7.2f} s{1e6 * seconds / models:12.1f}"
            f"{len(units):7}{max(units, default=0):7.2f} s",
            *(f"{seconds / n / span:5.0%}" for n, span in spans.items()),
        )


def ranks(folder, settings):
    """Compare the wall times that the runs record, which leave out starting Python."""
    seconds = {}
    for count in (1, 2):
        output = folder / str(count)
        command = [MPIRUN, "-n", str(count), sys.executable, "-m", "cosmogen_esr", "run"]
        command += ["tensions", "--output", output, "--until", "screen", "--json"]
        command += [f"--set={setting}" for setting in settings]
        info = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        seconds[count] = sum(info["seconds"][stage] for stage in SEARCH)
        parts = ", ".join(f"{stage} {info['seconds'][stage]:.1f} s" for stage in SEARCH)
        print(f"{count} rank(s), {info['counts']['models']:,} models: {parts}", flush=True)
    print(f"two ranks are {seconds[1] / seconds[2]:.2f} times as fast as one")


def main(arguments, folder):
    settings = ["max_complexity=11", *(word for word in arguments if "=" in word)]
    parts = [word for word in arguments if "=" not in word] or ["dispatch", "serial", "ranks"]
    if "dispatch" in parts:
        command = [MPIRUN, "-n", "3", sys.executable, __file__, "--under-mpirun", folder / "sent"]
        subprocess.run(command, check=True)
    if "ranks" in parts:
        ranks(folder, settings)
    if "serial" in parts:
        serial(folder / "traced", settings)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--under-mpirun"]:
        dispatch(Path(sys.argv[2]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            main(sys.argv[1:], Path(temporary))
