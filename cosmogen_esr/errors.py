"""The exception types, and the wording of an unknown name."""

from collections.abc import Iterable
from difflib import get_close_matches


class CosmogenError(Exception):
    """A failure that its message explains in full, so it needs no traceback."""


class InputError(CosmogenError):
    """Something that the user gave, or must install, is wrong. The command exits with 2."""


class ModelError(CosmogenError):
    """An engine could not compute one model. A campaign records the reason and goes on."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the message for a name that is not among `known`, suggesting the nearest."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f'unknown {kind} "{name}". Did you mean "{by_lower_case[nearest[0]]}"?'
    return f'unknown {kind} "{name}". Choose from: {", ".join(by_lower_case.values())}.'
