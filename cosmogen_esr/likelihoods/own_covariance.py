"""The covariance of a user's own measurements."""

import math
from array import array
from collections.abc import Iterator
from itertools import chain, dropwhile, islice

import numpy as np
from scipy.linalg import inv
from scipy.linalg.lapack import dpotrf

from cosmogen_esr.arrays import FloatArray, IntArray
from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.sheets import (
    DELIMITERS,
    MAX_TITLE,
    Sheet,
    as_number,
    cells,
    is_comment,
)

MAX_SIZE = 2_000
_ASYMMETRY = 1e-3  # in the correlations; published matrices have some, from rounding
_ROUNDING = 0.1  # of a table's errors, which are often typed with few digits
_LEAST_PIVOT = 1e-6  # the share of an error that the rows before it must leave unexplained


def read_covariance(sheet: Sheet, errors: FloatArray) -> FloatArray:
    """Return the matrix for a table with these errors, which are NaN if it gives none."""
    if len(errors) > MAX_SIZE:
        raise InputError(
            f"{sheet.file}: a covariance is limited to {MAX_SIZE:,} measurements, and the table "
            f"has {len(errors):,}."
        )
    matrix, rows = _matrix(sheet, len(errors))
    sheet.check_commas()
    _check_is_covariance(sheet, matrix, rows)
    _check_against_errors(sheet, matrix, rows, errors)
    return (matrix + matrix.T) / 2


def _numbers_in(line: str, delimiter: str) -> int:
    """Count a line's cells if they are all numbers."""
    found = cells(line, delimiter)
    return len(found) * all(math.isfinite(as_number(cell)) for cell in found)


def _is_title(line: str) -> bool:
    """Whether, however the line is split, no more than half of it is numbers."""
    splits = ([math.isfinite(as_number(cell)) for cell in cells(line, d)] for d in DELIMITERS)
    return all(2 * sum(numbers) <= len(numbers) for numbers in splits)


def _cells_by_row(sheet: Sheet, size: int) -> Iterator[tuple[int, list[str]]]:
    """Split the lines below any title in the way that makes `size` numbers of the first."""
    lines = ((row, line) for row, line in sheet.lines() if not is_comment(line))
    body = dropwhile(lambda numbered: _is_title(numbered[1]), islice(lines, MAX_TITLE))
    if (first := next(body, None)) is None:
        raise InputError(f"{sheet.file} has no row of numbers in its first {MAX_TITLE} rows.")

    def merit(delimiter: str) -> tuple[bool, int, int, int]:
        count, found = _numbers_in(first[1], delimiter), cells(first[1], delimiter)
        return count == size, count, len(found), -len("".join(found))  # "2," is 2 and a gap

    delimiter = max(DELIMITERS, key=merit)
    return ((row, cells(line, delimiter)) for row, line in chain([first], lines))


def _matrix(sheet: Sheet, size: int) -> tuple[FloatArray, IntArray]:
    """Read a square, or its size and then one entry a row. Also return each entry's row."""
    expected = f"The table has {size} measurements, so the covariance must be {size} by {size}."
    entries, rows, width, whole = array("d"), array("q"), size, size**2
    for index, (row, found) in enumerate(_cells_by_row(sheet, size)):
        if index == 0 and found == [str(size)] and size > 1:
            width = 1
            continue
        for cell in found:
            entries.append(sheet.number(row, "an entry", cell))
        if len(found) != width:
            raise sheet.fault(row, f"its size is {len(found)}, not {width}. {expected}")
        if len(entries) > whole:
            raise sheet.fault(row, f"one row too many. {expected}")
        rows.append(row)
    if len(entries) < whole:
        raise sheet.fault(row, f"the matrix ends after {len(entries) // size} rows. {expected}")
    matrix = np.reshape(entries, (size, size))
    return matrix, np.broadcast_to(np.reshape(rows, (size, -1)), matrix.shape)


def _check_is_covariance(sheet: Sheet, matrix: FloatArray, rows: IntArray) -> None:
    variances = np.diag(matrix)
    for i in np.flatnonzero((variances < 1e-24) | (variances > 1e24)):
        cause = f"the variance must lie between 1e-24 and 1e+24, not at {variances[i]:g}"
        raise sheet.fault(rows[i, i], f"the covariance is not positive definite: {cause}.")
    correlation = matrix / np.sqrt(np.outer(variances, variances))
    for i, j in np.argwhere(np.abs(correlation - correlation.T) > _ASYMMETRY):
        raise sheet.fault(
            rows[i, j],
            f"the covariance is not symmetric: entry ({i + 1}, {j + 1}) is {matrix[i, j]:g}, "
            f"and ({j + 1}, {i + 1}) is {matrix[j, i]:g}.",
        )
    factor, failed_at = dpotrf((correlation + correlation.T) / 2, lower=True)
    for i in [failed_at - 1] if failed_at else np.flatnonzero(np.diag(factor) < _LEAST_PIVOT):
        raise sheet.fault(rows[i, i], "the covariance is not positive definite from this row on.")


def _check_against_errors(
    sheet: Sheet, matrix: FloatArray, rows: IntArray, errors: FloatArray
) -> None:
    """The covariance is the whole uncertainty, so it may exceed the errors but not fall short."""
    widths = np.sqrt(np.diag(matrix))
    if np.isnan(errors).all() or np.allclose(widths, errors, rtol=_ROUNDING, atol=0):
        return
    cure = "Give the total covariance or, if this is it, remove the table's error column."
    if np.allclose(widths, 1):
        raise sheet.fault(rows[0, 0], f"this looks like a matrix of correlations. {cure}")
    if np.allclose(np.sqrt(np.diag(inv(matrix))), errors, rtol=_ROUNDING, atol=0):
        raise sheet.fault(rows[0, 0], f"this looks like the inverse of the covariance. {cure}")
    for i in np.flatnonzero(widths < (1 - _ROUNDING) * errors):
        raise sheet.fault(
            rows[i, i],
            f"the variance gives an error of {widths[i]:g}, less than the table's "
            f"{errors[i]:g}. {cure}",
        )
