"""The entries of a campaign's `data` and `check`."""

import math
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StrictBool, model_validator

from cosmogen_esr.errors import shown
from cosmogen_esr.expressions.validation import Number, Table

MAX_BYTES = {"file": 16_000_000, "covariance": 128_000_000}

Redshift = Annotated[Number, Field(ge=0)]


class DataEntry(Table):
    """A data set of the registry or a user's table, and the redshifts to keep of it."""

    name: str | None = None
    file: str | None = None
    covariance: str | None = None
    free_offset: StrictBool = False
    z_min: Redshift | None = None
    z_max: Redshift | None = None
    # The reader fills these in, so that other contents make another campaign.
    file_sha256: str | None = None
    covariance_sha256: str | None = None

    @property
    def label(self) -> str:
        """The name under which results list it."""
        return Path(self.file).name if self.file else self.name or ""

    @property
    def redshifts(self) -> tuple[float, float]:
        """The ends of the cut, which are both kept."""
        return self.z_min or 0.0, math.inf if self.z_max is None else self.z_max

    @property
    def uncut(self) -> Self:
        return self.model_copy(update={"z_min": None, "z_max": None})

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.file is None):
            raise ValueError("give either name, for one of our data sets, or file, for your own.")
        if self.name is not None and (self.covariance is not None or self.free_offset):
            raise ValueError("covariance and free_offset go with file, not with name.")
        low, high = self.redshifts
        if low > high:
            raise ValueError(f"z_min ({low:g}) is above z_max ({high:g}).")
        return self


def no_repeats(names: tuple[str, ...]) -> tuple[str, ...]:
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'"{shown(name)}" is listed twice, and would be counted twice.')
    return names


def _plainest(entries: tuple[str | DataEntry, ...]) -> tuple[str | DataEntry, ...]:
    """Write `{ name = "x" }` as "x", so that one campaign has one spelling."""
    plain = tuple(
        entry.label
        if isinstance(entry, DataEntry) and entry == DataEntry(name=entry.label)
        else entry
        for entry in entries
    )
    no_repeats(tuple(entry for entry in plain if isinstance(entry, str)))
    return plain


DataEntries = Annotated[tuple[str | DataEntry, ...], AfterValidator(_plainest)]
