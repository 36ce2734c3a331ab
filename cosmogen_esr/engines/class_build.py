"""Build CLASS once, from the `classy` source with our patch, into the cache."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

from filelock import FileLock

from cosmogen_esr.cache import PACKAGE, cache_folder
from cosmogen_esr.downloads import Archive
from cosmogen_esr.errors import CosmogenError, InputError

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


def class_identity() -> str:
    """Return CLASS's version and a hash of our patch."""
    patch = hashlib.sha256(b"".join(path.read_bytes() for path in (*_PATCHES, _FLUID_TABLE)))
    return f"{CLASS_VERSION}-{patch.hexdigest()[:12]}"


def class_folder() -> Path:
    """Return where our build belongs. It holds the `classy` package and the `class` program."""
    return cache_folder("class") / f"{class_identity()}-{sysconfig.get_config_var('SOABI')}"


def check_tools() -> None:
    """Refuse at once if CLASS is not built and cannot be."""
    if class_folder().exists():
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
    """Return the folder of our build, making it first if needed."""
    target = class_folder()
    if not target.exists():
        check_tools()
        with FileLock(f"{target}.lock"):
            if not target.exists():
                _build(SOURCE.get(source), target)
    return target


def _build(archive: Path, target: Path) -> None:
    # Not in the cache: CLASS's Makefile breaks on a path with spaces.
    with tempfile.TemporaryDirectory(prefix="cosmogen-class-") as scratch:
        shutil.unpack_archive(archive, scratch)
        tree = Path(scratch, SOURCE.file_name.removesuffix(".tar.gz"))
        _patch(tree)
        _compile(tree, Path(f"{target}.log"))
        staged = Path(f"{target}.partial")
        shutil.rmtree(staged, ignore_errors=True)
        shutil.copytree(tree / "python-build", staged)
        shutil.copy(tree / "class", staged)
        staged.rename(target)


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
    environment = os.environ | {"CFLAGS": "-O0 -g0", "CXXFLAGS": "-O0 -g0", "MAKEFLAGS": ""}
    steps = (
        ["make", f"-j{os.cpu_count()}", "class", f"PYTHON={sys.executable}"],
        [sys.executable, "setup.py", "build", "--build-lib", "python-build"],
    )
    with log.open("w") as output:
        for step in steps:
            build = subprocess.run(
                step,
                cwd=tree,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            if build.returncode:
                raise InputError(
                    f"CLASS did not compile. It needs working C and C++ compilers, make and "
                    f"Python's headers (Debian: python3-dev). The compiler's output is in {log}."
                )
