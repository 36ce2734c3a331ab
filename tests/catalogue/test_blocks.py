"""What a catalogue answers does not depend on how many rows are read at a time."""

import numpy as np
import pytest

from cosmogen_esr import as_csv, open_catalogue
from cosmogen_esr.catalogue.band import band_of
from cosmogen_esr.inference import blocks
from cosmogen_esr.report import exports, population


def answers(catalogue):
    [best] = catalogue.top(1)
    band, plane = band_of(catalogue.models), population.plane(catalogue, best, "w0", "wa")
    return [
        catalogue.top(None, where="w0 < -0.5 or status == 'rejected'", contains="a"),
        catalogue.top(None, fold=False),
        catalogue.fronts(),
        catalogue.ties(best.id),
        catalogue.show(5).relatives,
        band and (band.best, round(band.share, 9), band.w.tolist()),
        plane.axes[0].collections[0].get_offsets().tolist(),
    ]


@pytest.mark.parametrize("name", ["fluid", "eos"])
def test_small_blocks_give_the_same_answers_and_keep_no_wide_column(name, request, monkeypatch):
    path = request.getfixturevalue(name).path
    expected = answers(open_catalogue(path))
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 2 if name == "eos" else 16)
    catalogue = open_catalogue(path)
    assert answers(catalogue) == expected
    assert all(column.itemsize == column.ndim == 1 for column in catalogue.models._read.values())


@pytest.mark.parametrize("rows", [0, 12, 25])
def test_csv_in_pieces_is_the_whole_table(fluid, rows, monkeypatch):
    monkeypatch.setattr(exports, "_READ_AT_ONCE", 12)
    monkeypatch.setattr(exports, "_WRITTEN_AT_ONCE", 5)
    order = np.arange(rows)[::-1]
    assert "".join(exports.csv_pieces(fluid, order)) == as_csv(fluid.frame_at(order))
