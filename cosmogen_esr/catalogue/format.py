"""The format of the catalogue, which `docs/catalogue.md` describes: writing it and opening it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import replacing, user_path
from cosmogen_esr.catalogue.residuals import ResidualsOf, write_residuals
from cosmogen_esr.catalogue.results import Results
from cosmogen_esr.engines.columns import ENGINES, Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference.ranking import place_of

FORMAT = 2
FILE_NAME = "catalogue.h5"
ORIGINS = ("enumerated", "evolved")
LABELS = {
    "status": tuple(status.name.lower() for status in Status),
    "engine": ENGINES,
    "origin": ORIGINS,
}
"""The columns that are HDF5 enumerations, and what their numbers mean."""
_PROGRAM = "cosmogen-esr"
_CHUNK_ROWS = 16384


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


def write_catalogue(
    path: Path,
    header: Header,
    models: Results,
    baselines: Results,
    residuals_of: ResidualsOf | None = None,
) -> None:
    """Replace the file whole, so that a reader or a kill never meets half of one."""
    by, ranks = header.campaign["rank_by"], {}
    if not header.unfinished:  # it can take seconds, which no reader should have to spend
        ranks["rank"] = place_of(baselines.columns, models.columns, by)
    with replacing(path) as temporary, h5py.File(temporary, "w", locking=False) as file:
        file.attrs.update(program=_PROGRAM, format=FORMAT)
        file.attrs.update({name: json.dumps(value) for name, value in asdict(header).items()})
        file["reasons"] = np.array(models.reasons, h5py.string_dtype())
        _write_table(file.create_group("models", track_order=True), models.columns)
        _write_table(file.create_group("baselines", track_order=True), baselines.columns | ranks)
        if residuals_of:
            group = file.create_group("residuals")
            write_residuals(group, models.columns, baselines.columns, by, residuals_of)


def _write_table(group: Any, table: Columns) -> None:
    for name, column in table.items():
        parent = name.rpartition("/")[0]
        if parent and parent not in group:
            group.create_group(parent, track_order=True)
        codes = {label: code for code, label in enumerate(LABELS.get(name, ()))}
        dtype = h5py.enum_dtype(codes, basetype=np.uint8) if codes else column.dtype
        chunks = (min(len(column), _CHUNK_ROWS), *column.shape[1:])
        storage = {"chunks": chunks, "fletcher32": True} if len(column) else {}
        group.create_dataset(name, data=column, dtype=dtype, **storage)


@contextmanager
def readable(file: Any) -> Iterator[None]:
    """Blame the file for whatever h5py or JSON raise while its structure is read."""
    try:
        yield
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{file.filename} is damaged: {error}.") from None


def open_file(path: Path) -> Any:
    """Open a catalogue, given the file or its run folder, or say why it is none."""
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
        if str(file.attrs.get("program")) != _PROGRAM:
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
