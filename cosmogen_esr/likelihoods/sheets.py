"""A user's text file as rows of cells, however a spreadsheet saved it or a person typed it."""

import csv
import hashlib
import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import webencodings

from cosmogen_esr.errors import InputError

DELIMITERS = (";", "\t", "|", " ", ",")
# A spreadsheet's #DIV/0! or #N/A, in any language, is no comment: its row must not vanish.
_COMMENT = re.compile(r'[\s"]*#(?![^\sa-z,;]{3,}[!?]|N/?[A-Z]\b)')
_BLANK = '"' + "".join(DELIMITERS)
_PLAIN = str.maketrans("−–\u00a0\u202f", "--  ")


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
        return math.nan if "_" in cell else float(cell.replace(",", "."))
    except ValueError:
        return math.nan


class Sheet:
    """Rows are counted from 1, as an editor or a spreadsheet shows them."""

    def __init__(self, file: str, digest: str | None) -> None:
        self.file = file
        self._decimal_marks: dict[str, tuple[int, str]] = {}
        try:
            content = Path(file).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}.") from None
        if digest and hashlib.sha256(content).hexdigest() != digest:
            raise InputError(f"{file} has changed since the campaign was read.")
        # Only titles and notes can hold letters that another encoding would change.
        self._text: bytes = webencodings.decode(content, "utf-8")[0].translate(_PLAIN).encode()
        if b"\0" in self._text:
            raise InputError(f"{file} is not a text file. Save it as CSV, in UTF-8.")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the rows that hold more than delimiters."""
        for row, ended in enumerate(io.TextIOWrapper(io.BytesIO(self._text), "utf-8"), start=1):
            if (line := ended.rstrip("\n")).strip(_BLANK):
                yield row, line

    def fault(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.file}, row {row}: {cause}")

    def number(self, row: int, what: str, cell: str) -> float:
        """Return a cell's value. A file has one decimal mark, so none can be for thousands."""
        value = as_number(cell)
        if not math.isfinite(value):
            cause = f'"{cell[:40]}" is not a number' if cell else "is missing"
            raise self.fault(row, f"{what} {cause}.")
        mark = "," if "," in cell else "." if "." in cell else ""
        if mark and mark not in self._decimal_marks:
            for other_row, other in self._decimal_marks.values():
                raise self.fault(
                    row,
                    f'"{cell}" and "{other}" in row {other_row} have different decimal marks. '
                    "Use one of them, and no separator of thousands.",
                )
            self._decimal_marks[mark] = row, cell
        return value
