"""Run a command, and turn its errors into exit statuses."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import CycloptsError

from cosmogen_esr.cli import (  # noqa: F401  they add their commands
    browsing,
    chance,
    computing,
    display,
    evolving,
    illustrating,
    listing,
    publishing,
    sampling,
)
from cosmogen_esr.cli.app import app
from cosmogen_esr.cli.stopping import exit_at_once, is_first_rank, stop_on_signals
from cosmogen_esr.errors import CosmogenError, InputError

_POOLED = (["run"], ["rescore"], ["evolve"], ["calibrate"], ["sample"], ["significance"])


def _fail(message: object, status: int) -> NoReturn:
    # Under mpirun, every rank meets a wrong option or a wrong MPI. One message is enough.
    if not is_first_rank() and status == 2 and sys.argv[1:2] in _POOLED:
        sys.exit(0)  # any other status would have mpirun kill the rank that speaks
    display.note(f"cosmogen-esr: {message}")
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None and sys.argv[1:2] not in _POOLED:  # the process is ours, and short
        # Imports make many objects and no garbage. Searching them is a fifth of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if arguments is None:
        stop_on_signals(can_resume=sys.argv[1:2] in _POOLED)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has Greek letters
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        _fail(error, 2)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CosmogenError, OSError) as error:
        _fail(error, 1)
    except KeyboardInterrupt:
        if arguments is not None:  # the process is our caller's
            raise
        exit_at_once()
