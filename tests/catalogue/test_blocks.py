"""What a catalogue answers does not depend on how many rows are read at a time."""

import h5py
import numpy as np
import pytest

from cosmogen_esr import as_csv, open_catalogue
from cosmogen_esr.catalogue.band import band_of
from cosmogen_esr.inference import blocks
from cosmogen_esr.report import exports, population
from tests.catalogue.samples import change_header, made_up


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


def test_a_snapshot_says_that_it_holds_only_some_models(tmp_path):
    change_header(made_up(tmp_path, unfinished="screen"), "counts", models=9000, pending=2000)
    snapshot = open_catalogue(tmp_path)
    assert "2,000 models had no fit yet and it holds only 7 of the 9,000" in snapshot.unfinished
    assert "holds only some of its models" in snapshot.why_absent("D*a")


def test_failures_are_counted_whole_and_listed_in_part(tmp_path, monkeypatch):
    with h5py.File(made_up(tmp_path) / "catalogue.h5", "r+") as file:
        file["models/status"][1:4] = 3
    monkeypatch.setattr("cosmogen_esr.catalogue.catalogue.LISTED_FAILURES", 2)
    info = open_catalogue(tmp_path).info()
    assert ([row.id for row in info["failures"]], info["failure_count"]) == ([5, 6], 3)
