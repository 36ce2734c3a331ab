import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.campaign.conftest import stand_in  # noqa: F401


def flipped(content):
    changed = bytearray(content)
    changed[len(changed) // 2] ^= 1
    return changed


DAMAGES = {"empty": lambda _: b"", "cut": lambda x: x[: len(x) // 2], "flipped": flipped}


@pytest.fixture(params=DAMAGES)
def damage(request):
    """Damage a file, in each way in turn."""
    return lambda path: path.write_bytes(DAMAGES[request.param](path.read_bytes()))


@pytest.fixture
def mount():
    with ExitStack() as stack:

        def mount(folder, *options):
            folder.mkdir(exist_ok=True)
            if subprocess.run(["mount", *options, folder], capture_output=True).returncode:
                pytest.skip("needs the right to mount a file system")
            stack.callback(subprocess.run, ["umount", "--lazy", folder], check=True)
            return folder

        yield mount


class Disk:
    """A small file system."""

    def __init__(self, path):
        self.path, self._ballast = path, path / "ballast"

    def fill(self, but=0):
        self.clear()
        status = os.statvfs(self.path)
        with self._ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, status.f_bavail * status.f_frsize - but)

    def clear(self):
        self._ballast.unlink(missing_ok=True)

    def protect(self):
        """Make it read-only, which binds root too."""
        subprocess.run(["mount", "-o", "remount,ro", self.path], check=True)


@pytest.fixture
def disk(mount, tmp_path):
    return Disk(mount(tmp_path / "disk", "-t", "tmpfs", "-o", "size=16m", "tmpfs"))
