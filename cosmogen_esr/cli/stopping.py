"""An orderly stop on SIGTERM or Ctrl-C. Files are replaced whole, so it need wait for nothing."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

KEPT = "Finished work is kept, and the same command resumes the run."
_STOPS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 5  # seconds to note the time and remove an unfinished catalogue
_received: list[int] = []


def is_first_rank() -> bool:
    names = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID")
    return next((os.environ[name] for name in names if name in os.environ), "0") == "0"


def is_stopping() -> bool:
    """A library may turn the `KeyboardInterrupt` into an error of its own."""
    return bool(_received)


def let_the_first_rank_speak() -> None:
    """Wait for the launcher to end this rank. If this one ended, it would kill the first."""
    time.sleep(2 * _GRACE)


def stop_on_signals(can_resume: bool) -> None:
    """Make a signal raise `KeyboardInterrupt` on the first rank, and end any other."""

    def stop(number: int, _: object) -> None:
        if _received:  # a launcher may pass on one that we also got
            return
        _received.append(number)
        is_worker = can_resume and not is_first_rank()
        if is_worker:
            let_the_first_rank_speak()
        words = [f"\ncosmogen-esr: stopped by {signal.Signals(number).name}.", *[KEPT] * can_resume]
        with suppress(OSError):  # not by sys.stderr, which may be drawing a bar at this moment
            os.write(2, f"{' '.join(words)}\n".encode())
        if is_worker:
            exit_at_once()
        # Python drops an exception that lands in a finaliser or a callback from C.
        sys.unraisablehook = lambda _: exit_at_once()
        signal.signal(signal.SIGALRM, lambda *_: exit_at_once())
        signal.alarm(_GRACE)
        raise KeyboardInterrupt

    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def exit_at_once() -> NoReturn:
    """A normal exit would wait for the workers' threads. Child processes end with this one."""
    if is_awaited():
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(1)


def is_awaited() -> bool:
    """Return whether other ranks may wait for this one to start MPI.

    MPICH's launcher lets them wait for ever if it exits, and ends them only if a signal kills it.
    """
    has_started = getattr(sys.modules.get("mpi4py.MPI"), "Is_initialized", bool)()
    return os.environ.get("PMI_SIZE", "1") != "1" and not has_started
