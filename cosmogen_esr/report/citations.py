"""The papers behind the codes and the data that a run used."""

import re
from pathlib import Path

from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.likelihoods.data_sets import REGISTRY

_CODES = {
    "CosmoGen": ("Castelão & Tereno 2026 (arXiv:2509.15453)", ["Castelao:2026"]),
    "CLASS": (
        "Lesgourgues 2011 (arXiv:1104.2932); Blas, Lesgourgues & Tram 2011 (arXiv:1104.2933)",
        ["Lesgourgues:2011", "Blas:2011"],
    ),
    "MontePython": (
        "Audren et al. 2013 (arXiv:1210.7183); Brinckmann & Lesgourgues 2019 (arXiv:1804.07261)",
        ["Audren:2013", "Brinckmann:2019"],
    ),
    "description length": (
        "Bartlett, Desmond & Ferreira 2024 (arXiv:2211.11461)",
        ["Bartlett:2024"],
    ),
    "DEAP": ("Fortin et al. 2012", ["Fortin:2012"]),
}


def _codes_used(catalogue: Catalogue) -> list[str]:
    """CLASS is always among them: the fast engine is calibrated on it."""
    campaign = catalogue.header.campaign
    engines = [
        campaign["screen"]["engine"],
        campaign["confirm"]["top"] and campaign["confirm"]["engine"],
    ]
    is_used = {
        "MontePython": "montepython" in engines,
        "description length": "description_length" in catalogue.models,
        "DEAP": catalogue.header.counts.get("proposals", 0) > 0,
    }
    return [name for name in _CODES if is_used.get(name, True)]


def credits(catalogue: Catalogue) -> list[tuple[str, str]]:
    """Return each code and data set with its citation."""
    codes = [(name, _CODES[name][0]) for name in _codes_used(catalogue)]
    return codes + [
        (name, x["citation"]) for name, x in catalogue.header.provenance["data"].items()
    ]


def bibtex_entries(catalogue: Catalogue) -> dict[str, str]:
    """Return the entries by key. Format 1 stored none, so its data are looked up by name."""
    text = Path(__file__).with_name("codes.bib").read_text(encoding="utf-8")
    known = {key: entry for entry, key in re.findall(r"(@\w+\{(.+?),.*?\n\})", text, re.DOTALL)}
    entries = {k: known[k] for name in _codes_used(catalogue) for k in _CODES[name][1]}
    for name, source in catalogue.header.provenance["data"].items():
        entries |= source.get("bibtex", REGISTRY[name].bibtex if name in REGISTRY else {})
    return entries
