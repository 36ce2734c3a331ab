"""What is known of each data set without opening it. `cosmogen-esr data` needs only this."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class DataSet:
    description: str
    citation: str
    references: list[str]  # keys of references.bib
    kind: Literal["spectra", "redshifts", "number", "shear"]
    measures: list[str]  # data that share one of these cannot be fitted together
    reader: str  # module:function; it returns `Measurements`, a shear `Survey` or a `Likelihood`
    arguments: list[str | float] = field(default_factory=list)  # the reader's, before the files
    files: dict[str, str] = field(default_factory=dict)  # path in the carrier: SHA-256
    in_montepython: bool = False  # its carrier is MontePython's checkout, and not the wheel

    @property
    def bibtex(self) -> dict[str, str]:
        """The entries, by key."""
        entries = _text_of("references.bib").strip().split("\n\n")
        by_key = {entry[entry.index("{") + 1 : entry.index(",")]: entry for entry in entries}
        return {key: by_key[key] for key in self.references}


def _text_of(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


REGISTRY = {
    name: DataSet(**keys) for name, keys in tomllib.loads(_text_of("data_sets.toml")).items()
}
