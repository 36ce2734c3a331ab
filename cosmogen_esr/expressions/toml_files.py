"""A user's TOML: where it is, and its plain values, within limits."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any

import tomli

from cosmogen_esr.cache import PACKAGE, user_path
from cosmogen_esr.errors import InputError, shown, unknown_name
from cosmogen_esr.user_files import read_file, text_of

MAX_BYTES = 100_000
MAX_NESTING = 10
MAX_ITEMS = 200  # of one list or table
_INTEGERS = range(-(2**63), 2**63)  # TOML's own
_UNDECODED = re.compile(r"[\0\ud800-\udfff\ufffd]")
_TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep."
_TOO_LARGE = "holds a whole number beyond the limit of 2**63."


def find_toml(kind: str, name: str, bundled_in: str, start: Path = Path()) -> Path:
    """Return the file that `name` means: a path from `start`, or a bundled file's name."""
    path = start / user_path(name)
    bundled = {file.stem: file for file in sorted((PACKAGE / bundled_in).glob("*.toml"))}
    # Unlike pathlib's, these tests raise nothing. `read_toml` says what is wrong with a path.
    if name in bundled and not os.path.isfile(path):  # noqa: PTH113
        return bundled[name]
    if path.suffix or os.sep in name or (name and os.path.lexists(path)):
        return path
    raise InputError(unknown_name(kind, name, bundled))


def read_toml(kind: str, path: Path) -> dict[str, Any]:
    """Return the contents of a user's TOML file."""
    text = text_of(read_file(kind, path, MAX_BYTES), str(path))
    try:
        return parse_toml(text, str(path))
    except tomli.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {_explained(error)}") from None


def parse_toml(text: str, source: str) -> dict[str, Any]:
    """Refuse what passes a limit. Bad syntax is a `TOMLDecodeError`, for the caller to explain."""
    try:
        contents = tomli.loads(text)
    except tomli.TOMLDecodeError:
        raise
    except RecursionError:
        raise InputError(f"{source} {_TOO_DEEP}") from None
    except ValueError:  # Python's own limit on digits
        raise InputError(f"{source} {_TOO_LARGE}") from None
    check_values(contents, source)
    return contents


def check_values(value: object, source: str, depth: int = 0) -> None:
    """Refuse what is too deep or too large, and text that was not decoded."""
    if depth > MAX_NESTING:
        raise InputError(f"{source} {_TOO_DEEP}")
    if isinstance(value, int) and value not in _INTEGERS:
        raise InputError(f"{source} {_TOO_LARGE}")
    if isinstance(value, str) and _UNDECODED.search(value):  # in a comment, it does no harm
        raise InputError(f'{source} holds "{shown(value)}", which is not UTF-8 text.')
    if isinstance(value, list | dict):
        if len(value) > MAX_ITEMS:
            raise InputError(
                f"{source} has a list or table of {len(value):,} items, and the limit is "
                f"{MAX_ITEMS}."
            )
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_values(item, source, depth + 1)


def _explained(error: tomli.TOMLDecodeError) -> str:
    line = error.doc.split("\n")[error.lineno - 1]
    letter = error.doc[error.pos : error.pos + 1]
    cure = ""
    if not letter.isascii():
        cure = f" Type a plain character in place of the {unicodedata.name(letter, 'odd one')}."
    elif re.search(r"[0-9],[0-9]", line[max(error.colno - 4, 0) : error.colno + 2]):
        cure = " A number has a decimal point, and no commas."
    elif error.msg == "Invalid value":
        cure = " A text needs quotes, and a number is written as 0.5 or 1e-3."
    place = f"line {error.lineno}, column {error.colno}"
    return f"{shown(error.msg, 100)}, at {place}: `{shown(line.strip())}`.{cure}"
