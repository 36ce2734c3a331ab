import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.files import parsed_once
from cosmogen_esr.likelihoods.measurements import Measurements
from cosmogen_esr.likelihoods.registry import REGISTRY, data_names, ensure_files
from cosmogen_esr.settings.reader import load_campaign


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Planck's low-ℓ files as a user would have them, and an empty cache."""
    shutil.copytree(ensure_files("planck-lowt")[0].parent, tmp_path / "mes données" / "low_ell")
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    return tmp_path / "mes données"


def test_a_damaged_cached_file_is_replaced(folder):
    cached = ensure_files("planck-lowt", folder)[0]
    whole = cached.read_bytes()
    cached.write_bytes(whole[:40])
    assert ensure_files("planck-lowt", folder)[0].read_bytes() == whole


def test_a_file_with_other_contents_is_not_taken(folder):
    (folder / "low_ell" / "blmin_low_ell.dat").write_text("1\n15\n")
    with pytest.raises(InputError, match="SHA-256"):
        ensure_files("planck-lowt", folder)


def test_fitting_the_calibration_brings_its_prior():
    fitted = load_campaign("tensions", ["parameters.A_planck={min=0.9, max=1.1}"])
    assert "planck-calibration" in data_names(fitted)
    assert "planck-calibration" not in data_names(load_campaign("tensions"))


def test_files_of_one_name_are_kept_apart(tmp_path, monkeypatch):
    source = ensure_files("planck-lensing")[0].parent
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))
    assert len({file.read_bytes() for file in ensure_files("planck-lensing", source)}) == 21


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b.replace(b"\xf8?", b"\xf9?")]
)
def test_a_data_set_is_parsed_again_only_if_its_copy_is_damaged(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))
    calls, x = [], np.array([1.5])

    def parse():
        calls.append(1)
        return Measurements(x, np.array(["H"]), x, x, np.array([False]))

    assert parsed_once("union3", parse) == parsed_once("union3", parse) and len(calls) == 1
    (copy,) = (tmp_path / "data" / "union3").iterdir()
    copy.write_bytes(damage(copy.read_bytes()))
    assert parsed_once("union3", parse).value == 1.5 and len(calls) == 2


def test_the_command_lists_every_data_set_with_its_credit(cli):
    status, text, _ = cli("data")
    listed = json.loads(cli("data", "--json")[1])
    assert status == 0 and [entry["name"] for entry in listed] == list(REGISTRY)
    for entry in listed:
        assert entry["name"] in text and entry["citation"] in text and entry["bibtex"]
        assert all(bib.count("{") == bib.count("}") for bib in entry["bibtex"].values())


def test_listing_loads_no_numba_and_touches_no_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path / "cache"))
    command = [sys.executable, "-X", "importtime", "-m", "cosmogen_esr", "data"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numba" not in imports and not (tmp_path / "cache").exists()
