"""A user's own measurements: the columns z, quantity, value and error."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.likelihoods.measurements import Measurements
from cosmogen_esr.likelihoods.observables import CURVES, MAX_REDSHIFT
from cosmogen_esr.likelihoods.own_covariance import read_covariance
from cosmogen_esr.likelihoods.sheets import (
    DELIMITERS,
    MAX_TITLE,
    Sheet,
    as_number,
    cells,
    is_comment,
)
from cosmogen_esr.settings.data import MAX_BYTES, DataEntry

MAX_ROWS = 100_000
_COLUMNS = ("z", "quantity", "value", "error")
_QUANTITIES = {name.lower(): name for name in CURVES}
_DEFINED_TODAY = ("H", "DH_over_rs", "fsigma8")
_LEAST_REDSHIFT = 1e-9  # of a distance, which must not round to 0
_LARGEST = 1e12  # of a value, an error and an error's inverse, so that no χ² overflows


class _Row(NamedTuple):
    z: float
    quantity: str
    value: float
    error: float  # NaN if the covariance alone gives it


def read_own_table(entry: DataEntry) -> Measurements:
    sheet = Sheet(str(entry.file), entry.file_sha256, MAX_BYTES["file"])
    rows = list(islice(_rows(sheet, has_covariance=entry.covariance is not None), MAX_ROWS + 1))
    if not rows:
        raise InputError(f"{sheet.file} has no measurements below its header.")
    if len(rows) > MAX_ROWS:
        raise InputError(f"{sheet.file} has more than the limit of {MAX_ROWS:,} measurements.")
    sheet.check_commas()
    z, quantity, value, error = (np.array(column) for column in zip(*rows, strict=True))
    shares_offset = (quantity == "mu") & entry.free_offset
    if entry.free_offset and shares_offset.sum() < 2:
        raise InputError(f"free_offset needs at least two rows of mu, which {sheet.file} lacks.")
    covariance = error**2
    if entry.covariance is not None:
        matrix = Sheet(entry.covariance, entry.covariance_sha256, MAX_BYTES["covariance"])
        covariance = read_covariance(matrix, error)
    return Measurements(z, quantity, value, covariance, shares_offset)


def _rows(sheet: Sheet, has_covariance: bool) -> Iterator[_Row]:
    header_row, delimiter, names = _header(sheet, _COLUMNS[:-1] if has_covariance else _COLUMNS)
    needs_errors = None if has_covariance else True  # or else the first row decides for all
    last = max(place for place, name in enumerate(names) if name in _COLUMNS)
    short_row, can_shift = None, False
    for row, line in sheet.lines():
        found = cells(line, delimiter)
        if row == header_row or is_comment(line):
            continue
        by_name = dict(zip(names, found, strict=False))
        if row < header_row:
            if by_name.get("quantity", "").lower() in _QUANTITIES and _has_numbers(by_name):
                raise sheet.fault(row, f"a measurement is above the header of row {header_row}.")
            continue
        if len(found) > len(names) and not found[len(names)].startswith("#"):
            hint = " With decimal commas, separate the cells by semicolons." * (delimiter == ",")
            raise sheet.fault(row, f"{len(found)} cells, but the header has {len(names)}.{hint}")
        if delimiter == " ":  # it cannot mark an empty cell, so a later number takes its place
            short_row = short_row or (row if len(found) < len(names) else None)
            can_shift |= any(np.isfinite(as_number(x)) for x in found[last + 1 : len(names)])
            if short_row and can_shift:
                raise sheet.fault(short_row, "a cell is missing, and spaces do not show which.")
        if needs_errors is None:
            needs_errors = bool(by_name.get("error"))
        yield _row(sheet, row, by_name, needs_errors)


def _has_numbers(by_name: dict[str, str]) -> bool:
    return all(np.isfinite(as_number(by_name.get(column, ""))) for column in ("z", "value"))


def _header(sheet: Sheet, needed: tuple[str, ...]) -> tuple[int, str, list[str]]:
    """Return the row, the delimiter and the names of the line that names the most columns."""
    readings: dict[tuple[int, bool, int], tuple[int, str, list[str]]] = {}
    for row, line in islice(sheet.lines(), MAX_TITLE):
        for delimiter in DELIMITERS:
            names = [name.lower() for name in cells(line.lstrip("# "), delimiter)]
            merit = len(set(names) & set(_COLUMNS)), not is_comment(line), -len(names)
            readings.setdefault(merit, (row, delimiter, names))
    if not readings:
        raise InputError(f"{sheet.file} is empty.")
    row, delimiter, names = readings[max(readings)]
    if delimiter == "\t" and set(names) <= set(_COLUMNS):
        delimiter = " "  # with no notes to split, tabs and spaces may be mixed
    for column in _COLUMNS:
        if names.count(column) > 1:
            raise sheet.fault(row, f'two columns are named "{column}".')
        if column in needed and column not in names:
            raise sheet.fault(
                row, f'no column is named "{column}". The header needs {", ".join(needed)}.'
            )
    return row, delimiter, names


def _row(sheet: Sheet, row: int, by_name: dict[str, str], needs_error: bool) -> _Row:
    z_cell, name, value_cell, error_cell = (by_name.get(column, "") for column in _COLUMNS)
    z = sheet.number(row, "z", z_cell)
    quantity = _QUANTITIES.get(name.lower())
    if quantity is None:
        raise sheet.fault(row, unknown_name("quantity", name, CURVES))
    if not 0 <= z <= MAX_REDSHIFT:
        raise sheet.fault(row, f"z must lie between 0 and {MAX_REDSHIFT:g}, not at {z:g}.")
    if z < _LEAST_REDSHIFT and quantity not in _DEFINED_TODAY:
        raise sheet.fault(row, f"{quantity} needs z above 0, from {_LEAST_REDSHIFT:g}.")
    value = sheet.number(row, "value", value_cell)
    if abs(value) > _LARGEST:
        raise sheet.fault(row, f"value {value:g} is beyond the limit of {_LARGEST:g}.")
    if not needs_error:
        if error_cell:
            raise sheet.fault(row, "it has an error, and the first row has none. Give all or none.")
        return _Row(z, quantity, value, np.nan)
    error = sheet.number(row, "error", error_cell)
    if not 1 / _LARGEST <= error <= _LARGEST:
        limits = f"from {1 / _LARGEST:g} to {_LARGEST:g}"
        raise sheet.fault(row, f"error must be positive, {limits}, not {error:g}.")
    return _Row(z, quantity, value, error)
