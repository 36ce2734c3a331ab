"""The entries of a campaign's `data` and `check`."""

from typing import Annotated

from pydantic import AfterValidator


def no_repeats(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'"{name}" is listed twice, and would be counted twice.')
    return names


DataEntries = Annotated[tuple[str, ...], AfterValidator(no_repeats)]
