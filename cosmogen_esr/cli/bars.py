"""Progress bars on standard error, with the time left."""

import os
import sys
from typing import TYPE_CHECKING, NoReturn, Self

if TYPE_CHECKING:
    from tqdm import tqdm


class ProgressBars:
    """A `Progress` callback. It also draws into the pipe that `mpirun` puts before the terminal."""

    def __init__(self) -> None:
        self._bar: tqdm[NoReturn] | None = None
        self._last: tuple[str, int, int] | None = None

    def __call__(self, task: str, done: int, total: int) -> None:
        try:
            self._draw(task, done, total)
        except OSError:  # a closed pipe or a full log is no reason to end a run
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())

    def _draw(self, task: str, done: int, total: int) -> None:
        from tqdm import tqdm  # not at the top, where every command would wait for it

        tqdm.monitor_interval = 0  # its thread would wait for ever for the lock of a failed draw
        if total == 0:
            tqdm.write(task, file=sys.stderr)
            return
        if (task, done, total) == self._last:  # a finished bar would be drawn again
            return
        self._last = task, done, total
        if self._bar is None:
            self._bar = tqdm(
                desc=f"{task:9}",
                initial=done,
                total=total,
                ncols=80,
                smoothing=0,
                miniters=1,
                mininterval=0.2 if sys.stderr.isatty() else 1,
                bar_format="{l_bar}{bar}| {n:,}/{total:,} [{elapsed}, {remaining} left]",
            )
        self._bar.update(done - self._bar.n)
        if done == total:
            self.__exit__()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
        self._bar = None
