"""Where reports, tables and figures are written."""

from collections.abc import Iterable
from pathlib import Path

from cosmogen_esr.cache import replacing, user_path
from cosmogen_esr.errors import InputError

PAGE_NAME = "report.html"
"""That of the page in a run's folder."""


def output_folder(path: str | Path) -> Path:
    folder = user_path(path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to the folder {folder}: {error.strerror}.") from None
    return folder


def output_file(path: str | Path) -> Path:
    """Make room for a file, refusing to replace a folder or a catalogue."""
    file = user_path(path)
    if file.is_dir() or file.suffix == ".h5":
        raise InputError(f"{file} is a folder or a catalogue. Choose another --output.")
    output_folder(file.parent)
    return file


def write_text(file: Path, pieces: Iterable[str]) -> Path:
    with (
        replacing(file) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as opened,
    ):
        opened.writelines(pieces)
    return file
