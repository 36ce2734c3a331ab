"""An orderly stop on SIGTERM or Ctrl-C. Files are replaced whole, so it need wait for nothing."""

import os
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from cosmogen_esr.cli import display

_STOPS = (signal.SIGINT, signal.SIGTERM)
_GRACE = 20  # seconds to remove an unfinished catalogue


def is_first_rank() -> bool:
    names = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK")
    return next((os.environ[name] for name in names if name in os.environ), "0") == "0"


def stop_on_signals(can_resume: bool) -> None:
    """Make a signal end the children, and raise `KeyboardInterrupt` on the first rank."""

    def stop(number: int, _: object) -> None:
        for other in _STOPS:
            signal.signal(other, lambda *_: None)  # a launcher may pass on one that we also got
        signal.alarm(_GRACE)
        _end_children()
        if can_resume and not is_first_rank():
            time.sleep(_GRACE / 2)  # once one rank ends, the launcher kills the one that speaks
        advice = " Finished work is kept, and the same command resumes the run." * can_resume
        display.note("")  # a bar may be on this line
        display.note(f"cosmogen-esr: stopped by {signal.Signals(number).name}.{advice}")
        if can_resume and not is_first_rank():
            exit_at_once()
        raise KeyboardInterrupt

    for number in _STOPS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)


def exit_at_once() -> NoReturn:
    """A normal exit would wait for the workers' threads."""
    _end_children()
    sys.stderr.flush()
    os._exit(1)


def _end_children() -> None:
    """SIGTERM tells the engines that it was no fault of the model's."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.terminate()
