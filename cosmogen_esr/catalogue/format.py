"""The format of the catalogue, which `docs/catalogue.md` describes, and how to open it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import user_path
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.errors import InputError

FORMAT = 2
FILE_NAME = "catalogue.h5"
ORIGINS = ("enumerated", "evolved")
LABELS = {
    "status": tuple(status.name.lower() for status in Status),
    "engine": ENGINES,
    "origin": ORIGINS,
}
"""The columns that are HDF5 enumerations, and what their numbers mean."""
PROGRAM = "cosmogen-esr"


@dataclass(frozen=True)
class Header:
    """The file's attributes, each stored as JSON."""

    campaign: dict[str, Any]
    provenance: dict[str, Any]
    counts: dict[str, int]
    seconds: dict[str, float]
    ranks: int
    unfinished: str | None = None
    """The stage that the run was in, or about to start, when it wrote the file."""


@contextmanager
def readable(file: Any) -> Iterator[None]:
    """Blame the file for whatever h5py or JSON raise while its structure is read."""
    try:
        yield
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{file.filename} is damaged: {error}.") from None


def open_file(path: Path) -> Any:
    """Open a catalogue, given the file or its run folder, or say why it is none."""
    import h5py  # which a single fit, though it makes a row, need not wait for

    path = user_path(path)
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise InputError(f"there is no catalogue {path}. `cosmogen-esr run` writes one.")
    try:
        if not h5py.is_hdf5(path):
            raise InputError(f"{path} is not a catalogue: it is not an HDF5 file.")
        file = h5py.File(path, "r")
    except OSError as error:
        raise InputError(f"cannot read the catalogue {path}: {error}.") from None
    with readable(file):
        if str(file.attrs.get("program")) != PROGRAM:
            raise InputError(f"{path} is not a catalogue: it is another program's HDF5 file.")
        if file.attrs["format"] > FORMAT:
            raise InputError(
                f"{path} has format {file.attrs['format']}, and this release reads up to {FORMAT}. "
                "Upgrade cosmogen-esr."
            )
    return file


def read_header(file: Any) -> Header:
    stored = [field.name for field in fields(Header) if field.name in file.attrs]
    return Header(**{name: json.loads(file.attrs[name]) for name in stored})
