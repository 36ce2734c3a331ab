"""How the library reports progress without printing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Is told a task's name, how much of it is done, and its size (0 if it has none)."""


def no_progress(task: str, done: int, total: int) -> None:
    """Report nothing."""
