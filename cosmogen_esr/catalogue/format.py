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
_OF_ANY_ROW = {"formula", "complexity", "status", "reason", "engine", "ranked", "chi2", "chi2_fast"}
_COLUMNS = {
    "models": _OF_ANY_ROW | {"id", "codes", "fingerprint", "family", "origin"},
    "baselines": _OF_ANY_ROW,
}
_KEYS = {
    "campaign": {"note", "grammar", "ansatz", "rank_by", "parameters", "screen", "confirm"},
    "provenance": {"data"},
    "counts": {"trees", "functions", "models", "screened", "confirmed"},
}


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
    except (AttributeError, KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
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
    header = Header(**{name: json.loads(file.attrs[name]) for name in stored})
    for name, keys in _KEYS.items():
        if missing := keys - getattr(header, name).keys():
            raise ValueError(f"the attribute {name} lacks {min(missing)}")
    return header


def check_tables(file: Any) -> None:
    """Open every column now. When it lists a group, h5py gives `None` for one that is damaged."""
    for title, needed in _COLUMNS.items():
        shapes = _shapes(file[title])
        if missing := needed - shapes.keys():
            raise ValueError(f"{title} lacks the column {min(missing)}")
        if len({shape[:1] for shape in shapes.values() if shape is not None}) > 1:
            raise ValueError(f"the columns of {title} differ in length")


def _shapes(group: Any) -> dict[str, tuple[int, ...] | None]:
    shapes: dict[str, tuple[int, ...] | None] = {}
    group.visititems(lambda name, member: shapes.update({name: getattr(member, "shape", None)}))
    return shapes
