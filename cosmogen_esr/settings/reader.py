"""From a campaign file and `--set` overrides to a `Campaign`."""

import copy
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import find_toml, user_path
from cosmogen_esr.downloads import sha256
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.grammar import load_grammar
from cosmogen_esr.expressions.toml_files import read_toml, validated
from cosmogen_esr.settings.data import MAX_BYTES
from cosmogen_esr.settings.schema import Campaign


def load_campaign(name: str | Path, overrides: Sequence[str] = ()) -> Campaign:
    """Read a campaign: a path, or the name of a bundled one. Overrides are `KEY=VALUE`.

    A relative path starts at the file's folder or, in an override, at the working folder.
    """
    path = find_toml("campaign", str(name), "enumerations")
    return campaign_from(read_toml(path), overrides, path)


def campaign_from(settings: dict[str, Any], overrides: Sequence[str], path: Path) -> Campaign:
    """Return the campaign of these settings, which were read from `path`."""
    settings = copy.deepcopy(settings)
    overridden = {_override(settings, assignment) for assignment in overrides}

    if "data" in overridden and "note" not in overridden:
        settings.pop("note", None)  # it speaks of the file's data

    def start(key: str) -> Path:
        return Path() if overridden & {key, key.partition(".")[0]} else path.parent

    grammar = settings.get("grammar", "cosmogen")
    if isinstance(grammar, str):
        grammar_file = find_toml("grammar", grammar, "grammar", start("grammar"))
        settings["grammar"] = load_grammar(grammar_file)
    montepython = settings.get("montepython")
    for key in ("path", "clik"):
        if isinstance(montepython, dict) and isinstance(montepython.get(key), str):
            folder = start(f"montepython.{key}") / user_path(montepython[key])
            montepython[key] = str(folder.resolve())
    for key in ("data", "check"):
        for entry in settings[key] if isinstance(settings.get(key), list) else []:
            if isinstance(entry, dict):
                _pin_files(entry, start(key))
    return validated(Campaign, settings, f"{path.name} with --set" if overrides else path.name)


def _pin_files(entry: dict[str, Any], start: Path) -> None:
    """Give a user's files their absolute paths, and the hashes of what they hold now."""
    for key, limit in MAX_BYTES.items():
        entry.pop(f"{key}_sha256", None)
        if not isinstance(entry.get(key), str):
            continue
        path = start / user_path(entry[key])
        try:
            if not path.is_file():
                raise InputError(f"there is no data file {path}.")
            if path.stat().st_size > limit:
                raise InputError(f"{path} is larger than the limit of {limit // 10**6} MB.")
            entry[f"{key}_sha256"] = sha256(path)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}.") from None
        entry[key] = str(path.parent.resolve() / path.name)  # a link keeps its name, the label


def _override(settings: dict[str, Any], assignment: str) -> str:
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals and text):
        raise InputError(f'--set takes KEY=VALUE, such as max_complexity=8, not "{assignment}".')
    *tables, last = key.split(".")
    for table in tables:
        if not isinstance(settings.get(table), dict):
            settings[table] = {}
        settings = settings[table]
    try:
        settings[last] = tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if text[0] in "[{\"'":
            raise InputError(
                f"--set {key}: {text[:60]} is not a TOML value. Names in a list need quotes, "
                """which a shell removes unless you write --set 'data=["sh0es"]'."""
            ) from None
        settings[last] = text  # a word whose quotes the shell has removed
    return key
