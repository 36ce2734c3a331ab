"""What the child processes that run CLASS have in common."""

import os
import signal

from cosmogen_esr.errors import ModelError

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def child_environment(threads: int) -> dict[str, str]:
    """Return ours, with CLASS kept to its share of the cores."""
    return os.environ | {"OMP_NUM_THREADS": str(threads), "OPENBLAS_NUM_THREADS": "1"}


def raise_if_signalled(what: str, status: int, time_limit: float) -> None:
    """Explain a child's end by a signal. Its own alarm is how it keeps to the time limit."""
    if status == -signal.SIGALRM:
        raise ModelError(f"{what} did not finish in {time_limit:g} s (class_time_limit)")
    if -status in _STOPS:  # no fault of the model's
        raise InterruptedError(f"{what} was stopped by {signal.Signals(-status).name}")
    if status < 0:
        raise ModelError(f"{what} crashed with {signal.Signals(-status).name}")
