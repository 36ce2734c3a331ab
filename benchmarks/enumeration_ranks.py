"""A campaign's enumeration in the pool: its units, its serial share, and how far it would scale.

Run it alone, or under mpirun. The checksum must be the same with any number of workers.
"""

import argparse
import hashlib
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from cosmogen_esr.campaign.enumerating import enumerate_stage
from cosmogen_esr.campaign.pool import open_pool
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign


def measured(job):
    """Return a job's result, its CPU time, and its worker's private memory afterwards."""
    start = time.thread_time()
    result, memory = job(), psutil.Process().memory_info()
    return result, time.thread_time() - start, memory.rss - memory.shared


class Stopwatch:
    """A pool that notes the CPU time of each unit of each phase, and the peak of the files."""

    def __init__(self, pool, folder):
        self.pool, self.folder, self.phases, self.private, self.disk = pool, folder, [], 0, 0

    def run(self, jobs):
        self.phases.append([])
        timed_jobs = ((key, partial(measured, job)) for key, job in jobs)
        for key, (result, seconds, private) in self.pool.run(timed_jobs):
            self.phases[-1].append(seconds)
            self.private = max(self.private, private)
            yield key, result
        if len(self.phases[-1]) > 1:
            size = sum(512 * path.stat().st_blocks for path in self.folder.glob("*/*"))
            self.disk = max(self.disk, size)


def report(campaign, pool, folder):
    watch, start, own_start = Stopwatch(pool, folder), time.perf_counter(), time.thread_time()
    found = enumerate_stage(campaign, folder, watch, no_progress)
    wall, coordinator = time.perf_counter() - start, time.thread_time() - own_start
    checksum, families = hashlib.sha256(), 0
    for first in range(0, len(found), 2**16):
        models = found.read(first, first + 2**16)
        families += np.count_nonzero(models["family"] == first + np.arange(len(models["family"])))
        for column in models.values():
            checksum.update(column)
    work, units = sum(map(sum, watch.phases)), sum(map(len, watch.phases))
    alone = sum(phase[0] for phase in watch.phases if len(phase) == 1)
    print(f"{found.functions} functions, {len(found)} models, {families} families", end=", ")
    print(f"checksum {checksum.hexdigest()[:12]}")
    print(f"{len(pool)} workers: {wall:.1f} s, {work:.1f} CPU-s", end=", ")
    print(f"{work / len(found) * 1e6:.1f} µs a model")
    print(f"{units} units in {len(watch.phases)} phases; those of one unit take {alone:.2f} CPU-s")
    print(f"the last of them, which joins families, takes {sum(watch.phases[-1]):.3f} CPU-s")
    print(f"the coordinator takes {coordinator:.2f} CPU-s")
    print(f"private memory between units {watch.private / 1e9:.2f} GB", end=", ")
    print(f"files at most {watch.disk / 1e9:.2f} GB")
    for workers in (2, 16, 128):
        # No phase ends before its longest unit, and the coordinator is taken to overlap nothing.
        span = sum(max([sum(phase) / workers, *phase]) for phase in watch.phases) + coordinator
        print(f"by these times, {workers} workers would gain {(work + coordinator) / span:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign")
    parser.add_argument("max_complexity", type=int)
    options = parser.parse_args()
    campaign = load_campaign(options.campaign)
    campaign = campaign.model_copy(update={"max_complexity": options.max_complexity})
    enumerate_models(campaign.grammar, 6, campaign.space())  # Every rank loads the kernels.
    with open_pool() as pool:
        if pool is not None:
            with tempfile.TemporaryDirectory(dir=".") as folder:
                report(campaign, pool, Path(folder))


if __name__ == "__main__":
    main()
