"""A user's text file as rows of cells, however a spreadsheet saved it or a person typed it."""

import csv
import hashlib
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

from cosmogen_esr.errors import InputError, shown
from cosmogen_esr.user_files import read_file, text_of

MAX_LINES = 5_000_000  # the largest covariance, with one entry in each, has 4 million
MAX_LINE_LENGTH = 100_000
MAX_TITLE = 200  # lines
DELIMITERS = (";", "\t", "|", " ", ",")
# A spreadsheet's #DIV/0! or #N/A, in any language, is no comment: its row must not vanish.
_COMMENT = re.compile(r'[\s"]*#(?![^\sa-z,;]{3,}[!?]|N/?[A-Z]\b)')
_BLANK = '"' + "".join(DELIMITERS)
_PLAIN = str.maketrans("−–\u00a0\u202f", "--  ", "\ufeff\u200b")
_FORTRAN = str.maketrans("dD", "ee")
_MIXED_MARKS = re.compile(r"[-+]?[0-9]{1,3}([., '][0-9]{3})+([.,][0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def cells(line: str, delimiter: str) -> list[str]:
    """Return a line's cells, up to the last that holds something."""
    if delimiter == " ":
        line = line.replace("\t", " ").strip()
    if '"' in line:
        try:
            parts = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:  # a cell of absurd length, which no caller accepts
            return [line]
    else:  # a covariance can have millions of lines, and a reader for each takes long
        parts = list(filter(None, line.split(" "))) if delimiter == " " else line.split(delimiter)
    found = list(map(str.strip, parts))
    while found and not found[-1]:
        found.pop()
    return found


def is_comment(line: str) -> bool:
    return "#" in line and _COMMENT.match(line) is not None


def as_number(cell: str) -> float:
    """Return a cell's value, or NaN if it has none."""
    try:
        plain = cell.translate(_FORTRAN) if "d" in cell or "D" in cell else cell
        return math.nan if "_" in cell else float(plain.replace(",", "."))
    except ValueError:
        return math.nan


class Sheet:
    """Rows are counted from 1, as an editor or a spreadsheet shows them."""

    def __init__(self, file: str, digest: str | None, limit: int) -> None:
        self.file = file
        self._decimal_marks: dict[str, tuple[int, str]] = {}
        self._has_decimal_comma = False  # beyond doubt
        content = read_file("data", Path(file), limit)
        if digest and hashlib.sha256(content).hexdigest() != digest:
            raise InputError(f"{file} has changed since the campaign was read.")
        # Only titles and notes can hold letters that another encoding would change.
        self._text = text_of(content, file).encode()
        if self._text.count(b"\n") > MAX_LINES:
            raise InputError(f"{file} has more than the limit of {MAX_LINES:,} lines.")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the rows that hold more than delimiters."""
        for row, ended in enumerate(io.TextIOWrapper(io.BytesIO(self._text), "utf-8"), start=1):
            if len(line := ended.rstrip("\n")) > MAX_LINE_LENGTH:
                raise self.fault(row, f"longer than the limit of {MAX_LINE_LENGTH:,} characters.")
            if (plain := line if line.isascii() else line.translate(_PLAIN)).strip(_BLANK):
                yield row, plain

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.file}, row {row}: {cause}")

    def number(self, row: int, what: str, cell: str) -> float:
        """Return a cell's value. A file has one decimal mark, so none can be for thousands."""
        value = as_number(cell)
        if not math.isfinite(value):
            cause = f'"{shown(cell, 40)}" is not a number' if cell else "is missing"
            if _MIXED_MARKS.fullmatch(cell):
                cause += ". Write it with no separator of thousands"
            elif cell.endswith('"'):
                cause += ". A cell cannot hold a line break"
            raise self.fault(row, f"{what} {cause}.")
        mark = "," if "," in cell else "." if "." in cell else ""
        if mark and mark not in self._decimal_marks:
            for other_row, other in self._decimal_marks.values():
                raise self.fault(
                    row,
                    f'"{shown(cell, 40)}" and "{other}" in row {other_row} have different decimal '
                    "marks. Use one of them, and no separator of thousands.",
                )
            self._decimal_marks[mark] = row, shown(cell, 40)
        if mark == "," and not self._has_decimal_comma:
            self._has_decimal_comma = not _GROUPED.fullmatch(cell)
        return value

    def check_commas(self) -> None:
        """Once all is read, refuse a file whose every comma could as well group thousands."""
        if "," in self._decimal_marks and not self._has_decimal_comma:
            row, cell = self._decimal_marks[","]
            readings = f"{cell.replace(',', '.')} or {cell.replace(',', '')}"
            raise self.fault(row, f'"{cell}" could be {readings}. Write it in one of these ways.')
