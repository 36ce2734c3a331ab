"""What only a large run meets, brought about in a small one by making every piece tiny."""

import shutil
from types import SimpleNamespace

import h5py
import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign import blocks, known, shortlist, writing
from cosmogen_esr.campaign.refining import generation_sizes
from cosmogen_esr.campaign.units import UnitStore
from cosmogen_esr.catalogue import assembly, chunks
from cosmogen_esr.engines.columns import failure
from cosmogen_esr.errors import InputError
from tests.support import assert_same_catalogue, contents


def make_pieces_tiny(monkeypatch):
    monkeypatch.setattr(blocks, "SMALLEST_BLOCK", 50)
    monkeypatch.setattr(blocks, "LARGEST_BLOCK", 50)
    monkeypatch.setattr(known, "_FILE_ROWS", 120)
    monkeypatch.setattr(assembly, "_CHUNKS_OF_A_PIECE", 3)
    for module in (assembly, chunks):
        monkeypatch.setattr(module, "CHUNK_ROWS", 64)


def assert_same_but_for_rounding(first, second):
    """A matrix product may round otherwise in a batch of another size."""
    first, second = contents(first), contents(second)
    assert first.keys() == second.keys()
    for name, column in first.items():
        if isinstance(column, np.ndarray) and column.dtype.kind == "f":
            np.testing.assert_allclose(column, second[name], rtol=1e-6, atol=1e-6, err_msg=name)
        else:
            np.testing.assert_array_equal(column, second[name], err_msg=name)


@pytest.mark.parametrize("by", ["score", pytest.param("chi2", marks=pytest.mark.slow)])
def test_workers_find_the_contenders_that_the_whole_table_has(stand_in, tmp_path, monkeypatch, by):
    settings = ["max_complexity=7", "refine.generations=0", "confirm.top=4", f"rank_by={by}"]

    def error(text, w0):
        return None if len(text) == 9 else -3.0 * (w0 < -1.3) + 0.4 * (len(text) % 5)

    whole = stand_in(error)
    cosmogen_esr.run("tensions", tmp_path / "whole", overrides=settings)
    make_pieces_tiny(monkeypatch)
    monkeypatch.setattr(shortlist, "_GROUP_ROWS", 50)
    pieced = stand_in(error)
    catalogue = cosmogen_esr.run("tensions", tmp_path / "pieced", overrides=settings)
    assert sorted(pieced) == sorted(whole)
    assert {row.engine for row in [*catalogue.top(4), *catalogue.pareto()]} == {"class"}
    assert any(row.corrected for row in catalogue.top(300, fold=False))
    assert_same_but_for_rounding(tmp_path / "whole", tmp_path / "pieced")


def test_refining_finds_the_known_models_in_any_file_of_its_index(tmp_path, monkeypatch):
    settings = ["max_complexity=7", "refine.generations=1", "refine.offspring=100"]
    cosmogen_esr.run("tensions", tmp_path / "whole", until="refine", overrides=settings)
    monkeypatch.setattr(known, "_FILE_ROWS", 20)
    cosmogen_esr.run("tensions", tmp_path / "pieced", until="refine", overrides=settings)
    assert_same_catalogue(tmp_path / "whole", tmp_path / "pieced")
    assert not (tmp_path / "pieced/units/index").exists()


def test_a_snapshot_is_bounded_and_holds_the_best_so_far(screened, stand_in, tmp_path, monkeypatch):
    def interrupt(*_):
        raise InterruptedError

    stand_in(interrupt)
    make_pieces_tiny(monkeypatch)
    monkeypatch.setattr(writing, "_SNAPSHOT_ROWS", 60)
    with pytest.raises(InterruptedError):
        cosmogen_esr.run(
            "tensions", tmp_path, overrides=["max_complexity=7", "refine.generations=0"]
        )
    part, whole = map(cosmogen_esr.open_catalogue, (tmp_path, screened))
    assert part.header.counts == whole.header.counts
    assert len(part.models["id"]) < whole.header.counts["models"] / 2
    assert "holds only" in part.unfinished
    assert part.top(1)[0].id == whole.top(1)[0].id
    assert [row.chi2 for row in part.pareto()] == pytest.approx([x.chi2 for x in whole.pareto()])


def test_plain_h5py_detects_damage_in_a_chunk_that_a_worker_wrote(screened, tmp_path):
    path = shutil.copy(screened / "catalogue.h5", tmp_path)
    with h5py.File(path) as file:
        place = file["models/w"].id.get_chunk_info(0).byte_offset
    data = bytearray((screened / "catalogue.h5").read_bytes())
    data[place + 1000] ^= 1
    (tmp_path / "catalogue.h5").write_bytes(data)
    with h5py.File(path) as file, pytest.raises(OSError, match="read"):
        file["models/w"][:]


def test_only_a_slow_engines_failure_is_tried_again(tmp_path):
    store = UnitStore(tmp_path)
    for engine in ("fast", "class"):
        store.save(engine, failure(engine, "it broke"))
    assert store.finished("fast", retries=True)["reason"].tolist() == [b"it broke"]
    assert store.finished("class", retries=True) is None
    assert store.finished("class", retries=False) is not None


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: bytes(len(x)), lambda x: x[:-1]])
def test_a_unit_that_a_power_cut_tore_is_not_done(tmp_path, damage):
    store = UnitStore(tmp_path)
    store.save("0", {"w": np.ones((3, 2))})
    (tmp_path / "0.unit").write_bytes(damage((tmp_path / "0.unit").read_bytes()))
    assert store.load("0") is None


def test_refining_takes_no_longer_in_a_larger_catalogue(tensions):
    assert generation_sizes(tensions, 40_000) == [400] * 20
    assert generation_sizes(tensions, 55_000_000) == generation_sizes(tensions, 100_000)


def test_a_run_with_no_room_on_the_disk_is_refused_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=2 * 10**8))
    with pytest.raises(InputError, match=r"cannot fit on the disk.*has room for 0\.2 GB"):
        cosmogen_esr.run("tensions", tmp_path / "run", overrides=["max_complexity=12"])
    assert not (tmp_path / "run").exists()
