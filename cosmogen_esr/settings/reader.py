"""From a campaign file and `--set` overrides to a `Campaign`."""

import copy
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import user_path
from cosmogen_esr.expressions.grammar import load_grammar
from cosmogen_esr.expressions.toml_files import find_toml, read_toml
from cosmogen_esr.expressions.validation import validated
from cosmogen_esr.settings.data import MAX_BYTES
from cosmogen_esr.settings.overrides import parse_override, put
from cosmogen_esr.settings.schema import Campaign
from cosmogen_esr.user_files import read_file


def load_campaign(name: str | Path, overrides: Sequence[str] = ()) -> Campaign:
    """Read a campaign: a path, or the name of a bundled one. Overrides are `KEY=VALUE`.

    A relative path starts at the file's folder or, in an override, at the working folder.
    """
    path = find_toml("campaign", str(name), "enumerations")
    return campaign_from(read_toml("campaign", path), overrides, path)


def campaign_from(settings: dict[str, Any], overrides: Sequence[str], path: Path) -> Campaign:
    """Return the campaign of these settings, which were read from `path`."""
    settings, overridden = copy.deepcopy(settings), set[str]()

    def start(key: str) -> Path:
        return Path() if overridden & {key, key.partition(".")[0]} else path.parent

    for parts, value in map(parse_override, overrides):
        if parts[0] == "grammar" and parts[1:]:  # the file's other keys stay
            _open_grammar(settings, start("grammar"))
        put(settings, parts, value)
        overridden.add(".".join(parts))
    if "data" in overridden and "note" not in overridden:
        settings.pop("note", None)  # it speaks of the file's data
    _open_grammar(settings, start("grammar"))
    montepython = settings.get("montepython")
    for key in ("path", "clik"):
        if isinstance(montepython, dict) and isinstance(montepython.get(key), str):
            folder = start(f"montepython.{key}") / user_path(montepython[key])
            montepython[key] = os.path.realpath(folder)  # pathlib's raises at a loop of links
    for key in ("data", "check"):
        for entry in settings[key] if isinstance(settings.get(key), list) else []:
            if isinstance(entry, dict):
                _pin_files(entry, start(key))
    return validated(Campaign, settings, f"{path.name} with --set" if overrides else path.name)


def _open_grammar(settings: dict[str, Any], start: Path) -> None:
    """Replace a grammar's name by its contents."""
    if isinstance(name := settings.get("grammar", "cosmogen"), str):
        grammar = load_grammar(find_toml("grammar", name, "grammar", start))
        settings["grammar"] = grammar.model_dump()


def _pin_files(entry: dict[str, Any], start: Path) -> None:
    """Give a user's files their absolute paths, and the hashes of what they hold now."""
    for key, limit in MAX_BYTES.items():
        entry.pop(f"{key}_sha256", None)
        if isinstance(entry.get(key), str):
            path = start / user_path(entry[key])
            entry[f"{key}_sha256"] = hashlib.sha256(read_file("data", path, limit)).hexdigest()
            entry[key] = str(path.parent.resolve() / path.name)  # a link keeps its name, the label
