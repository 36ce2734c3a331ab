"""Whether catalogues answer one question, so that their χ² and their models can be compared."""

import json
from collections.abc import Sequence
from typing import Any

from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.differences import differences

_SEARCH = {"max_complexity", "refine", "evolve", "screen", "confirm", "montepython", "seed"}
"""The settings that decide which models are fitted and by what, but not what a fit means."""
_REPORTING = {"note", "check", "rank_by", "class_time_limit"}


def check_comparable(catalogues: Sequence[Catalogue], names: Sequence[str]) -> None:
    first = _question(catalogues[0])
    for catalogue, name in zip(catalogues[1:], names[1:], strict=True):
        found = differences(first, _question(catalogue))
        # A difference in the list of data explains that in their contents.
        named = [key for key in found if not ("data" in found and key.startswith("contents."))]
        if named:
            texts = ("{} is {} and {}".format(key, *map(json.dumps, found[key])) for key in named)
            raise InputError(
                f"{names[0]} and {name} cannot be compared: {'; '.join(texts)}. "
                "`cosmogen-esr rescore` refits a catalogue's best models with other settings."
            )


def _question(catalogue: Catalogue) -> dict[str, Any]:
    campaign = catalogue.campaign
    question = campaign.model_dump(mode="json", exclude=_SEARCH | _REPORTING)
    question["data"] = sorted(map(_wherever_it_lies, question["data"]), key=json.dumps)
    files = catalogue.header.provenance["data"]
    named = (entry if isinstance(entry, str) else entry.name for entry in campaign.data)
    question["contents"] = {name: files[name]["sha256"] for name in named if name in files}
    if campaign.mock and campaign.mock.noise:
        question["seed"] = campaign.seed  # it draws the noise
    if campaign.montepython.changes_likelihood:
        changes = {"likelihoods", "nuisance", "class_arguments"}
        question["montepython"] = campaign.montepython.model_dump(mode="json", include=changes)
    return question


def _wherever_it_lies(entry: str | dict[str, Any]) -> str | dict[str, Any]:
    """A user's file is known by its checksum."""
    if isinstance(entry, str):
        return entry
    return {
        key: x for key, x in entry.items() if x is not None and key not in ("file", "covariance")
    }
