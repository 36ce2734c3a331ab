"""What a user installs holds the whole package, though some of its folders are links."""

import os
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]


def build(target, source, folder):
    command = [sys.executable, "-m", "hatchling", "build", "-t", target, "-d", folder]
    subprocess.run(command, cwd=source, check=True, capture_output=True)
    return next(folder.iterdir())


def files(folder):
    return {
        str(Path(parent, name).relative_to(folder.parent))
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if not name.endswith(".pyc")
    }


@pytest.mark.parametrize("through_sdist", [False, True])
def test_the_wheel_holds_every_file_of_the_package(tmp_path, through_sdist):
    source = ROOT
    if through_sdist:  # as `python -m build` makes it
        with tarfile.open(build("sdist", ROOT, tmp_path / "sdist")) as sdist:
            sdist.extractall(tmp_path / "unpacked", filter="data")
        source = next((tmp_path / "unpacked").iterdir())
        for name in ("class_templates", "enumerations", "grammar"):  # the manual links to them
            assert files(source / name) == files(ROOT / name)
    with zipfile.ZipFile(build("wheel", source, tmp_path / "wheel")) as wheel:
        packed = {name for name in wheel.namelist() if ".dist-info/" not in name}
    assert "cosmogen_esr/class_templates/hooks.toml" in packed
    assert packed == files(ROOT / "cosmogen_esr")


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
