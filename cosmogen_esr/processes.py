"""Child processes that cannot outlive this one, however it ends."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# It leads a process group, and kills it when its input closes: the system does that if we die.
_GUARD = ("/bin/sh", "-c", "trap '' INT TERM HUP; read -r _; kill -s KILL -- -$$")
_groups: set[int] = set()


def run_child(command: Sequence[str], **options: Any) -> subprocess.CompletedProcess[Any]:
    """Do as `subprocess.run`, and leave none of the child's descendants behind."""
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as guard:
        _groups.add(guard.pid)
        try:
            return subprocess.run(command, process_group=guard.pid, **options)
        finally:
            _groups.discard(guard.pid)


def stop_children() -> None:
    """Pass on a Ctrl-C, which the terminal does not send to their process groups."""
    for group in list(_groups):
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGTERM)


def raise_if_stopped(what: str, status: int) -> None:
    """Raise if a child was asked to stop, which is no fault of its work."""
    if -status in _STOPS:
        raise InterruptedError(f"{what} was stopped by {signal.Signals(-status).name}")
