import threading
from functools import partial

import pytest

from cosmogen_esr.campaign.pool import local_pool


def test_jobs_are_made_lazily_and_each_is_answered_once():
    made = []

    def jobs():
        for number in range(500):
            made.append(number)
            yield number, partial(pow, number, 2)

    with local_pool(3) as pool:
        results = {}
        for key, square in pool.run(jobs()):
            assert len(made) <= len(results) + 6
            results[key] = square
    assert results == {number: number**2 for number in range(500)}


def test_a_worker_gets_its_next_job_while_the_caller_is_busy():
    started = threading.Event()
    with local_pool(1) as pool:
        results = pool.run([(0, int), (1, started.set)])
        next(results)
        assert started.wait(30)


def test_after_an_error_no_job_starts_and_the_running_ones_are_yielded():
    has_failed, started, finished = threading.Event(), [], []

    def job(number):
        started.append(number)
        if number == 1:
            threading.Timer(0.1, has_failed.set).start()
            raise ValueError("broken")
        has_failed.wait(30)

    with local_pool(2) as pool, pytest.raises(ValueError, match="broken"):
        finished.extend(key for key, _ in pool.run((n, partial(job, n)) for n in range(9)))
    assert (sorted(started), finished) == ([0, 1], [0])
