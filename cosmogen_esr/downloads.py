"""Archives from the package index, checked by hash and kept in the cache."""

import hashlib
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cosmogen_esr.cache import cache_folder, replacing
from cosmogen_esr.errors import InputError
from cosmogen_esr.processes import raise_if_stopped, run_child


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def find_by_hash(folder: Path, name: str, digest: str) -> Path | None:
    """Return a file of this name and content, anywhere under `folder`."""
    return next(
        (p for p in sorted(folder.rglob(name)) if p.is_file() and sha256(p) == digest), None
    )


@dataclass(frozen=True)
class Archive:
    requirement: str
    file_name: str
    sha256: str

    def get(self, source: Path | None = None) -> Path:
        """Return the archive in the cache, taking it from `source` or else the package index."""
        path = cache_folder("archives") / self.file_name
        if path.exists() and sha256(path) == self.sha256:
            return path
        with tempfile.TemporaryDirectory() as scratch:
            folder = source or self._download(Path(scratch))
            found = find_by_hash(folder, self.file_name, self.sha256)
            if found is None:
                where = source or "the package index"
                raise InputError(f"{where} has no {self.file_name} with SHA-256 {self.sha256}.")
            with replacing(path) as temporary:
                temporary.write_bytes(found.read_bytes())
        return path

    def _download(self, folder: Path) -> Path:
        form = "--only-binary" if self.file_name.endswith(".whl") else "--no-binary"
        command = [sys.executable, "-m", "pip", "download", self.requirement, form, ":all:"]
        command += ["--no-deps", "--no-build-isolation", "--no-input", "--dest", str(folder)]
        pip = run_child(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        raise_if_stopped("pip", pip.returncode)
        if pip.returncode:
            cause = pip.stderr.strip().rpartition("\n")[2]
            raise InputError(
                f"pip could not download {self.requirement} ({cause}). On a machine that is "
                f"offline, put {self.file_name} in a folder and run "
                "`cosmogen-esr install --from FOLDER`."
            )
        return folder
