"""What the child processes that run CLASS have in common."""

import os
import signal

from cosmogen_esr.errors import ModelError
from cosmogen_esr.processes import raise_if_stopped


class CrashError(ModelError):
    """CLASS gave no verdict on a model. The machine may be at fault, so another try may succeed."""


def child_environment(threads: int) -> dict[str, str]:
    """Return ours, with CLASS kept to its share of the cores."""
    return os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


def too_slow(what: str, time_limit: float) -> CrashError:
    return CrashError(f"{what} did not finish in {time_limit:g} s (class_time_limit)")


def raise_if_signalled(what: str, status: int, time_limit: float) -> None:
    """Explain a child's end by a signal. An alarm is its own, for the time limit."""
    if status == -signal.SIGALRM:
        raise too_slow(what, time_limit)
    raise_if_stopped(what, status)
    if status < 0:
        raise CrashError(f"{what} crashed with {signal.Signals(-status).name}")
