import numpy as np
import pytest

from cosmogen_esr.catalogue.band import band_of


def test_each_family_counts_once_by_evidence_and_code_length():
    # Ten spellings of one family, and two other families.
    w = np.array([-1.2] * 10 + [-1.0, -0.8])
    models = {
        "status": np.ones(12),
        "ranked": np.ones(12, bool),
        "family": np.array([0] * 10 + [10, 11]),
        "w": np.column_stack([w, w - 1]),
        "log_evidence": -500 + np.log([1] * 10 + [16, 3]),
        "description_length_terms/structure": np.log([2] * 9 + [1, 2, 1]),
        "description_length_terms/constants": np.log([1] * 11 + [3]),
    }
    band = band_of(models)
    assert (band.best, band.share) == (10, pytest.approx(0.8))
    assert band.w[:, 0].tolist() == [-1.2, -1, -1, -1, -0.8]
    assert band.effective_count == pytest.approx(1 / 0.66)


def test_there_is_no_band_without_evidences(fluid):
    assert band_of(fluid.models) is None
