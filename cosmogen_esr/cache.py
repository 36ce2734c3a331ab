"""Where things are kept, and how a file is written so that a kill or damage cannot mislead."""

import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from cosmogen_esr.errors import InputError

PACKAGE = Path(__file__).parent


def user_path(text: str | Path) -> Path:
    """Return a path with `~` expanded. Unlike pathlib, leave a name such as `~draft` as it is."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def cache_path(*parts: str) -> Path:
    """Return a place in the cache, which `COSMOGEN_ESR_CACHE` moves."""
    root = os.environ.get("COSMOGEN_ESR_CACHE") or user_cache_path("cosmogen-esr")
    return user_path(root).absolute().joinpath(*parts)


def cache_folder(*parts: str) -> Path:
    """Return a folder of the cache, creating it if needed."""
    folder = cache_path(*parts)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot create the cache folder {folder}: {error.strerror}. "
            "Set COSMOGEN_ESR_CACHE to a folder that you can write to."
        ) from None
    return folder


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the file in the error of a write, which the system leaves out."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or ".partial" in str(error.filename)):
            error.filename = str(path)
        raise


@contextmanager
def replacing(path: Path, *, is_durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path that then becomes `path`, so that a kill leaves no half file.

    Unless `is_durable`, it waits for no disk, and a power cut may tear the file.
    """
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    with writing(path):
        try:
            yield temporary
            if is_durable:
                with temporary.open("rb") as written:
                    os.fsync(written.fileno())
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def write_checked(path: Path, content: bytes) -> None:
    """Write a file with a checksum, for `read_checked`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, is_durable=False) as temporary:
        temporary.write_bytes(_checksum(content) + content)


def read_checked(path: Path) -> bytes | None:
    """Return what `write_checked` was given, unless the file is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[4:] if stored[:4] == _checksum(stored[4:]) else None


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content, 1).to_bytes(4)  # from 1, so that a file of zeros fails
