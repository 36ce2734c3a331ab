"""The files that users name: refused at once if they cannot be what is asked for, and decoded."""

import stat
from pathlib import Path

import webencodings

from cosmogen_esr.errors import InputError, shown

_LONGEST_PATH = 400  # in a message


def read_file(kind: str, path: Path, limit: int) -> bytes:
    """Return a file of up to `limit` bytes. A pipe is never opened, since that could hang."""
    name = shown(str(path), _LONGEST_PATH)
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            what = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
            raise InputError(f"there is no {kind} file {name}: that is {what}.")
        if status.st_size > limit:
            size = f"{limit // 10**6} MB" if limit >= 10**6 else f"{limit // 1000} kB"
            raise InputError(f"{name} is larger than the limit of {size} for a {kind} file.")
        return path.read_bytes()
    except (FileNotFoundError, ValueError):  # the second, for a character that no path can hold
        raise InputError(f"there is no {kind} file {name}.") from None
    except OSError as error:
        raise InputError(f"cannot read {name}: {error.strerror}.") from None


def text_of(content: bytes, source: str) -> str:
    """Decode UTF-8, or what a byte-order mark says. A letter of another encoding becomes U+FFFD."""
    text: str = webencodings.decode(content, "utf-8")[0]
    if "\0" in text:
        raise InputError(f"{source} is not a text file in UTF-8. Save it as one, in CSV or TOML.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
