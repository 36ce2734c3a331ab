"""An enumeration whose files are damaged between one start and the next."""

import shutil
from itertools import count

import pytest

from cosmogen_esr.campaign import enumerating
from cosmogen_esr.campaign.enumerating import enumerate_stage, is_enumerated
from cosmogen_esr.progress import no_progress
from tests.campaign.test_enumerating import DyingPool, Killed, assert_is_whole, campaign_to

EVER = 10**6


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(enumerating, "default_partition_size", lambda space: 100)


def killed_once(campaign, folder, has_come):
    """Return the scratch folder of an enumeration that was killed when it first held this file."""

    def progress(*_):
        if list(folder.glob(f"*/{has_come}")):
            raise Killed

    with pytest.raises(Killed):
        enumerate_stage(campaign, folder, DyingPool(EVER), progress)
    return next(folder.iterdir())


def assert_resumes(campaign, folder):
    assert_is_whole(enumerate_stage(campaign, folder, DyingPool(EVER), no_progress), campaign)


@pytest.mark.parametrize("name", ["journal", "functions.exact", "4.routes", "4.routes.edges"])
def test_a_damaged_file_of_an_unfinished_enumeration_changes_nothing(tmp_path, damage, name):
    damage(killed_once(campaign_to(6), tmp_path, "4.routes") / name)
    assert_resumes(campaign_to(6), tmp_path)


def test_a_table_that_was_purged_is_not_taken_for_zeros(tmp_path):
    (killed_once(campaign_to(6), tmp_path, "4.routes") / "canonical").unlink()
    assert_resumes(campaign_to(6), tmp_path)


@pytest.mark.parametrize("name", ["family", "models.codes", "counts.json"])
def test_a_damaged_file_of_a_finished_enumeration_changes_nothing(tmp_path, damage, name):
    enumerate_stage(campaign_to(5), tmp_path, DyingPool(EVER), no_progress)
    damage(next(tmp_path.glob(f"*/{name}")))
    assert_resumes(campaign_to(5), tmp_path)


def test_a_changed_count_loses_no_model(tmp_path):
    enumerate_stage(campaign_to(5), tmp_path, DyingPool(EVER), no_progress)
    [summary] = tmp_path.glob("*/counts.json")
    counts, rest = summary.read_bytes().split(b"]", 1)
    summary.write_bytes(counts[:-1] + bytes([counts[-1] ^ 1]) + b"]" + rest)
    assert_resumes(campaign_to(5), tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "max_complexity"), [("tensions", 6), ("desi-eos", 5)])
def test_no_damaged_file_at_any_moment_changes_anything(tmp_path, damage, name, max_complexity):
    campaign, killed, tried = campaign_to(max_complexity, name), tmp_path / "killed", 0
    for moment in count():
        try:
            enumerate_stage(campaign, killed, DyingPool(23), no_progress)
        except Killed:
            for file in sorted(killed.glob("*/*"))[moment % 3 :: 3]:
                copy = shutil.copytree(killed, tmp_path / "copy")
                damage(copy / file.relative_to(killed))
                assert_resumes(campaign, copy)
                shutil.rmtree(copy)
                tried += 1
        if is_enumerated(campaign, killed):
            break
    print(f"{tried} damaged files")
    assert tried > 5
