"""Where things are kept: the user's cache, and the folders that ship in the package."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from cosmogen_esr.errors import InputError, unknown_name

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


def find_toml(kind: str, name: str, bundled_in: str, start: Path = Path()) -> Path:
    """Return the TOML file that `name` means: a path from `start`, or a bundled file's name."""
    path = start / user_path(name)
    bundled = {file.stem: file for file in sorted((PACKAGE / bundled_in).glob("*.toml"))}
    if path.is_file():
        return path
    if name in bundled:
        return bundled[name]
    if path.suffix or os.sep in name:
        raise InputError(f"there is no {kind} file {path}.")
    raise InputError(unknown_name(kind, name, bundled))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that then becomes `path`, so that a kill leaves no half file."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.partial{path.suffix}")
    try:
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
