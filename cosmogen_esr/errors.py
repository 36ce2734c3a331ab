"""The exception types, and how messages quote what a user gave."""

from collections.abc import Iterable
from difflib import get_close_matches


class CosmogenError(Exception):
    """A failure that its message explains in full, so it needs no traceback."""


class InputError(CosmogenError):
    """Something that the user gave, or must install, is wrong. The command exits with 2."""


class ModelError(CosmogenError):
    """An engine could not compute one model. A campaign records the reason and goes on."""


def shown(text: str, length: int = 60) -> str:
    """Return a user's text as a message quotes it: short, on one line, and printable."""
    start = "".join(letter if letter.isprintable() else " " for letter in text[:length])
    return start + "..." * (len(text) > length)


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Return the message for a name that is not among `known`, suggesting the nearest."""
    name = shown(name)
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    if nearest:
        return f'unknown {kind} "{name}". Did you mean "{by_lower_case[nearest[0]]}"?'
    return f'unknown {kind} "{name}". Choose from: {", ".join(by_lower_case.values())}.'
