import shutil

import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import data_names, ensure_files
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
