"""One line for an error that does not explain itself."""

import errno
import os
import re
import traceback
from pathlib import Path

from cosmogen_esr.cache import cache_path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_REFUSED = (errno.EROFS, errno.EACCES)


def of_the_system(error: OSError) -> str:
    if error.errno not in (*_NO_ROOM, *_REFUSED) or not error.filename:
        return f"{str(error).rstrip('.')}."
    path, cause = Path(os.fsdecode(error.filename)), os.strerror(error.errno)
    if path.is_relative_to(cache_path()):
        return (
            f"{path}: {cause}. Something in the cache is missing or damaged, and cannot be made. "
            "Set COSMOGEN_ESR_CACHE to a folder that has room, and that you can write to."
        )
    return f"{path}: {cause}.{' Make room there.' * (error.errno in _NO_ROOM)}"


def unexpected(error: Exception) -> str:
    """Name the line that raised it. mpi4py gives a worker's traceback as text, in the cause."""
    trace = "".join(traceback.format_exception(error.__cause__ or error))
    places = [f"{file}:{line}" for file, line in re.findall(r'File "(.+)", line (\d+)', trace)]
    hosts = re.findall(r"### Worker \d+ of \d+ (on .+)", trace)
    what = " ".join("".join(traceback.format_exception_only(error)).split())
    return (
        f"unexpected {what} ({' '.join(places[-1:] + hosts)}). PYTHONDEVMODE=1 shows the traceback."
    )
