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
from cosmogen_esr.cli.failures import of_the_system, unexpected
from cosmogen_esr.cli.stopping import (
    KEPT,
    exit_at_once,
    is_awaited,
    is_first_rank,
    is_stopping,
    let_the_first_rank_speak,
    stop_on_signals,
)
from cosmogen_esr.errors import CosmogenError, InputError

_POOLED = (["run"], ["rescore"], ["evolve"], ["calibrate"], ["sample"], ["significance"])


def _fail(message: object, status: int, is_pooled: bool) -> NoReturn:
    if is_stopping():
        exit_at_once()
    is_stranding = is_pooled and is_awaited() and not isinstance(message, CycloptsError)
    if is_pooled and not is_first_rank():  # one message is enough
        if is_stranding:
            let_the_first_rank_speak()
        elif status == 2:  # every rank meets a wrong option or a wrong MPI
            sys.exit(0)  # any other status would have mpirun kill the rank that speaks
    display.note(f"cosmogen-esr: {message}")
    if is_stranding:
        exit_at_once()
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    is_ours = arguments is None  # the process
    is_pooled = list(sys.argv[1:2] if arguments is None else arguments[:1]) in _POOLED
    if is_ours and not is_pooled:
        # Imports make many objects and no garbage. Searching them is a fifth of a short command.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has Greek letters
    try:
        if is_ours:
            stop_on_signals(can_resume=is_pooled)
        _carry_out(arguments, is_pooled)
    except KeyboardInterrupt:
        if not is_ours:
            raise
        exit_at_once()
    except Exception as error:
        if not (is_ours and (is_pooled or is_stopping())) or sys.flags.dev_mode:
            raise
        _fail(f"{unexpected(error)} {KEPT}", 1, is_pooled)


def _carry_out(arguments: Sequence[str] | None, is_pooled: bool) -> None:
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
        command(*bound.args, **bound.kwargs)
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        _fail(error, 2, is_pooled)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except CosmogenError as error:
        _fail(error, 1, is_pooled)
    except OSError as error:
        _fail(" ".join([of_the_system(error), *[KEPT] * is_pooled]), 1, is_pooled)
