"""A run's folder on a disk that fills up, or with a file that is damaged."""

import pickle
import shutil

import pytest

from cosmogen_esr.campaign import known, writing
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.units import UnitStore
from cosmogen_esr.catalogue.results import taken
from cosmogen_esr.report import page
from tests.faults.conftest import flipped
from tests.support import assert_same_catalogue

SETTINGS = ["max_complexity=6", "confirm.top=1", "refine.generations=1", "refine.offspring=16"]
PAGE = 4096


@pytest.fixture
def run(cli, stand_in, monkeypatch):
    stand_in(lambda *_: 0.1)
    monkeypatch.setattr(page, "write_report", lambda _, file: page.write_text(file, ["a page"]))
    options = [part for setting in SETTINGS for part in ("--set", setting)]
    return lambda folder: cli("run", "tensions", "--output", folder, *options)


@pytest.fixture
def whole(run, tmp_path_factory):
    folder = tmp_path_factory.getbasetemp() / "undisturbed"
    assert folder.exists() or run(folder)[0] == 0
    return folder


def units_of(folder):
    return {path: path.stat().st_mtime_ns for path in folder.glob("units/*/*.unit")}


def assert_stopped_by_a_full_disk(outcome, folder, file):
    status, _, messages = outcome
    assert (status, messages.count("cosmogen-esr:")) == (1, 1)
    assert f"cosmogen-esr: {folder / file}" in messages
    assert "No space left on device. Make room there. Finished work is kept" in messages
    assert not list(folder.rglob("*.partial*"))


def filling(disk, real, stage, pages):
    def fill_first(*arguments, **options):
        if stage is None or stage in arguments:
            disk.fill(but=pages * PAGE)
        return real(*arguments, **options)

    return fill_first


def test_a_disk_that_fills_in_each_stage_is_one_message_and_the_run_resumes(
    run, whole, disk, monkeypatch
):
    folder, finished = disk.path / "run", {}
    for owner, name, stage, pages, file in (
        (RunFolder, "_save_state", None, 0, ".run.checked"),
        (RunFolder, "timing", "enumerate", 12, "units/enumerate"),
        (RunFolder, "timing", "pretest", 1, "units/pretest"),
        (RunFolder, "timing", "screen", 5, "units/screen"),
        (known, "_sort", None, 0, "units/index"),
        (known, "_look_up", None, 0, "units/refine"),
        (writing.Writer, "snapshot", "confirm", 3, "catalogue.h5"),
        (RunFolder, "timing", "confirm", 5, "units/confirm"),
        (RunFolder, "timing", "catalogue", 3, "catalogue.h5"),
        (page, "write_report", None, 0, "report.html"),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(owner, name, filling(disk, getattr(owner, name), stage, pages))
            assert_stopped_by_a_full_disk(run(folder), folder, file)
        disk.clear()
        assert finished.items() <= units_of(folder).items()
        finished = units_of(folder)
    assert run(folder)[0] == 0
    assert finished == units_of(folder)
    assert_same_catalogue(whole, folder)


@pytest.mark.parametrize("step", [40, pytest.param(1, marks=pytest.mark.slow)])
def test_a_catalogue_stays_wherever_its_successor_runs_out_of_room(
    run, whole, disk, monkeypatch, step
):
    """HDF5 lays it out, the workers fill it, and HDF5 adds to it."""
    folder = shutil.copytree(whole, disk.path / "run")
    before = (folder / "catalogue.h5").read_bytes()

    def write_catalogue(path, *arguments, real=writing.write_catalogue):
        real(spare := disk.path / "spare.h5", *arguments)
        pages = spare.stat().st_blocks * 512 // PAGE
        for room in range(pages - 1, -1, -step):
            disk.fill(but=room * PAGE)
            with pytest.raises(OSError, match=r"No space left on device: .*catalogue\.h5"):
                real(path, *arguments)
        disk.clear()
        assert pages > 40

    monkeypatch.setattr(writing, "write_catalogue", write_catalogue)
    assert run(folder)[0] == 0
    assert (disk.path / "spare.h5").exists()
    assert (folder / "catalogue.h5").read_bytes() == before
    assert not list(folder.glob(".*.partial*"))


FILES = [f"units/{stage}/*.unit" for stage in ("pretest", "screen", "refine", "confirm")]
FILES += ["run.json", "catalogue.h5"]


@pytest.mark.parametrize(
    "patterns",
    [FILES, *(pytest.param([x], marks=pytest.mark.slow) for x in (*FILES, ".run.checked"))],
    ids=lambda patterns: patterns[0] if len(patterns) == 1 else "all",
)
def test_a_damaged_file_is_made_again(run, whole, tmp_path, damage, patterns):
    folder = shutil.copytree(whole, tmp_path / "run")
    damaged = [min(folder.glob(pattern)) for pattern in patterns]
    sound = {path: when for path, when in units_of(folder).items() if path not in damaged}
    for path in damaged:
        damage(path)
    assert run(folder)[0] == 0
    assert sound.items() <= units_of(folder).items()
    assert_same_catalogue(whole, folder)


@pytest.mark.parametrize(
    ("pattern", "before"), [("screen/0.unit", "catalogue"), ("enumerate/*/models.codes", "screen")]
)
def test_damage_during_a_run_is_one_message(run, whole, tmp_path, monkeypatch, pattern, before):
    def damaging(folder, stage, real=RunFolder.timing):
        if stage == before:
            [file] = tmp_path.glob(f"units/{pattern}")
            file.write_bytes(flipped(file.read_bytes()))
        return real(folder, stage)

    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "timing", damaging)
        status, _, messages = run(tmp_path)
    assert (status, messages.count("cosmogen-esr:"), messages.count("is damaged")) == (1, 1, 1)
    assert run(tmp_path)[0] == 0
    assert_same_catalogue(whole, tmp_path)


def test_a_screen_of_other_rows_than_the_pretest_left_is_done_again(run, whole, tmp_path):
    store = UnitStore.of(shutil.copytree(whole, tmp_path / "run"), "screen")
    name = max(filter(str.isdecimal, store.names()), key=int)
    store.save(name, taken(store.load(name), slice(1)))
    assert run(tmp_path / "run")[0] == 0
    assert_same_catalogue(whole, tmp_path / "run")


def test_a_finished_catalogue_is_neither_opened_nor_replaced_by_a_snapshot(
    run, whole, tmp_path, monkeypatch
):
    def stopping(folder, stage, real=RunFolder.timing):
        if stage == "catalogue":
            raise InterruptedError
        return real(folder, stage)

    folder = shutil.copytree(whole, tmp_path / "run")
    (folder / "catalogue.h5").write_bytes(b"whatever it holds")
    monkeypatch.setattr(RunFolder, "timing", stopping)
    assert run(folder)[0] == 1
    assert (folder / "catalogue.h5").read_bytes() == b"whatever it holds"


def test_the_file_that_did_not_fit_is_still_named_on_another_rank(disk):
    disk.fill()
    with pytest.raises(OSError) as raised:
        UnitStore(disk.path).save("0", {})
    assert pickle.loads(pickle.dumps(raised.value)).filename == str(disk.path / "0.unit")
