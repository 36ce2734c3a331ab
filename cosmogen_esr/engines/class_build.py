"""Build CLASS once, from the `classy` source with our patch, into the cache."""

import errno
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
import zlib
from pathlib import Path

from filelock import FileLock

from cosmogen_esr.cache import (
    PACKAGE,
    cache_folder,
    cache_path,
    read_checked,
    write_checked,
    writing,
)
from cosmogen_esr.downloads import Archive
from cosmogen_esr.errors import CosmogenError, InputError
from cosmogen_esr.processes import raise_if_stopped, run_child

CLASS_VERSION = "3.4.5"
SOURCE = Archive(
    f"classy=={CLASS_VERSION}.0",
    f"classy-{CLASS_VERSION}.0.tar.gz",
    "f971a2c85f769acd18f637ac12636fe18244563fa8a9d769838981ddd08babda",
)
TEMPLATES = PACKAGE / "class_templates"
# Each TOML file is a patch. The others build on the fluid's, so that comes first.
_PATCHES = sorted(TEMPLATES.glob("*.toml"), key=lambda path: (path.stem != "hooks", path))
_FLUID_TABLE = TEMPLATES / "fluid_table.c"
_SEAL = "checksum"


def class_identity() -> str:
    """Return CLASS's version and a hash of our patch."""
    patch = hashlib.sha256(b"".join(path.read_bytes() for path in (*_PATCHES, _FLUID_TABLE)))
    return f"{CLASS_VERSION}-{patch.hexdigest()[:12]}"


def class_folder() -> Path:
    """Return where our build belongs. It holds the `classy` package and the `class` program."""
    return cache_path("class", f"{class_identity()}-{sysconfig.get_config_var('SOABI')}")


def is_built() -> bool:
    """Return whether our build is there and undamaged. That takes a hundredth of a CLASS run."""
    folder = class_folder()
    try:
        return read_checked(folder / _SEAL) == _checksums(folder)
    except FileNotFoundError:  # another process is replacing it
        return False


def seal(folder: Path) -> None:
    write_checked(folder / _SEAL, _checksums(folder))


def _checksums(folder: Path) -> bytes:
    files = (path for path in _files(folder) if path.name != _SEAL)
    return repr([(str(x), zlib.crc32((folder / x).read_bytes())) for x in files]).encode()


def _files(folder: Path) -> list[Path]:
    paths = (path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file())
    return sorted(path for path in paths if "__pycache__" not in path.parts)


def check_tools() -> None:
    """Refuse at once if CLASS is not built and cannot be."""
    if is_built():
        return
    needed = {
        "a C compiler": os.environ.get("CC") or "cc",
        "a C++ compiler": os.environ.get("CXX") or "c++",
        "make": "make",
    }
    missing = [
        f"{tool} (`{command}`)"
        for tool, command in needed.items()
        if shutil.which(shlex.split(command)[0]) is None
    ]
    if missing:
        raise InputError(
            f"building CLASS needs {' and '.join(missing)}, which is not on PATH. "
            "Install it (Debian: build-essential), or name your compilers in CC and CXX."
        )


def ensure_class(source: Path | None = None) -> Path:
    """Return the folder of our build, making it first if it is missing or damaged."""
    target = class_folder()
    if not is_built():
        check_tools()
        with FileLock(cache_folder("class") / f"{target.name}.lock"):
            if not is_built():
                _build(SOURCE.get(source), target)
    return target


def _build(archive: Path, target: Path) -> None:
    # Not in the cache: CLASS's Makefile breaks on a path with spaces.
    prefix = f"cosmogen-class-{zlib.crc32(bytes(target)):08x}-"
    for killed in Path(tempfile.gettempdir()).glob(f"{prefix}*"):  # we hold this build's lock
        shutil.rmtree(killed, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as scratch:
        tree = Path(scratch, SOURCE.file_name.removesuffix(".tar.gz"))
        with writing(tree):
            shutil.unpack_archive(archive, scratch)
            _patch(tree)
        _compile(tree, Path(f"{target}.log"))
        built = tree / "python-build"
        (tree / "class").rename(built / "class")
        _install(built, target)


def _install(built: Path, target: Path) -> None:
    """Copy a build into the cache. It counts only once it is sealed."""
    shutil.rmtree(target, ignore_errors=True)
    for name in _files(built):
        with writing(target / name):
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes((built / name).read_bytes())
            shutil.copymode(built / name, target / name)
    seal(target)


def _patch(tree: Path) -> None:
    shutil.copyfile(_FLUID_TABLE, tree / "source" / _FLUID_TABLE.name)
    patches = (tomllib.loads(path.read_text(encoding="utf-8")) for path in _PATCHES)
    for hook in (hook for patch in patches for hook in patch["hook"]):
        path = tree / hook["file"]
        code, text = path.read_text(encoding="utf-8"), hook["text"]
        if code.count(text) != hook.get("times", 1):
            raise CosmogenError(f"our patch does not fit CLASS's {hook['file']} at {text!r}.")
        path.write_text(code.replace(text, hook["with"].replace("{}", text)), encoding="utf-8")


def _compile(tree: Path, log: Path) -> None:
    # The wrapper does no arithmetic, and compiles several times faster unoptimised.
    flags = {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0", "MAKEFLAGS": ""}
    environment = os.environ | flags | {"TMPDIR": str(tree.parent), "LC_MESSAGES": "C"}
    steps = (
        ["make", f"-j{os.cpu_count()}", "class", f"PYTHON={sys.executable}"],
        [sys.executable, "setup.py", "build", "--build-lib", "python-build"],
    )
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    output = b""
    for step in steps:
        build = run_child(step, cwd=tree, env=environment, **streams)
        raise_if_stopped("the build of CLASS", build.returncode)
        output += build.stdout
        with writing(log):
            log.write_bytes(output)
        if not build.returncode:
            continue
        for number in (errno.ENOSPC, errno.EDQUOT):
            if os.strerror(number).encode() in build.stdout:
                raise OSError(number, os.strerror(number), str(tree))
        raise InputError(
            f"CLASS did not compile. It needs working C and C++ compilers, make and "
            f"Python's headers (Debian: python3-dev). The compiler's output is in {log}."
        )
