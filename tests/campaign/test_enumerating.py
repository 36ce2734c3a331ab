import pickle

import numpy as np
import pytest

from cosmogen_esr.campaign import enumerating
from cosmogen_esr.campaign.enumerating import enumerate_stage, is_enumerated
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign


class Killed(Exception):
    pass


class DyingPool:
    """Runs pickled jobs, last first, and dies after one has written but before that is recorded."""

    def __init__(self, lifetime):
        self.lifetime, self.count = lifetime, 0

    def run(self, jobs):
        for key, job in reversed(list(jobs)):
            result = pickle.loads(pickle.dumps(job))()
            self.count += 1
            if self.count % self.lifetime == 0:
                raise Killed
            yield key, result


@pytest.fixture(autouse=True)
def small_partitions(monkeypatch):
    monkeypatch.setattr(enumerating, "default_partition_size", lambda space: 100)


def campaign_to(max_complexity, name="tensions"):
    return load_campaign(name).model_copy(update={"max_complexity": max_complexity})


def assert_is_whole(found, campaign):
    whole = enumerate_models(campaign.grammar, campaign.max_complexity, campaign.space())
    parts = [found.read(start, start + 70) for start in range(0, len(found), 70)]
    expected = {
        "codes": whole.formulas.codes,
        "fingerprint": whole.fingerprint,
        "family": whole.family,
    }
    for name, column in expected.items():
        assert np.concatenate([part[name] for part in parts]).tolist() == column.tolist()
    assert (found.trees, found.functions) == (whole.trees, whole.functions)
    assert list(found.counts) == np.bincount(whole.formulas.complexity)[3:].tolist()


def test_workers_and_partitions_change_nothing(tmp_path):
    campaign, calls = campaign_to(7), []
    with local_pool(3) as pool:
        found = enumerate_stage(campaign, tmp_path, pool, lambda *call: calls.append(call))
    assert_is_whole(pickle.loads(pickle.dumps(found)), campaign)
    assert calls == sorted(calls)
    assert calls[-1] == ("enumerate", found.trees, found.trees)


@pytest.mark.parametrize(("name", "max_complexity"), [("tensions", 6), ("desi-eos", 4)])
def test_a_kill_in_any_unit_loses_only_that_unit(tmp_path, name, max_complexity):
    campaign = campaign_to(max_complexity, name)
    unbroken, pool, kills = DyingPool(10**6), DyingPool(2), 0
    enumerate_stage(campaign, tmp_path / "unbroken", unbroken, no_progress)
    while not is_enumerated(campaign, tmp_path / "killed"):
        try:
            found = enumerate_stage(campaign, tmp_path / "killed", pool, no_progress)
        except Killed:
            kills += 1
    assert pool.count == unbroken.count + kills == 2 * unbroken.count - 1
    assert_is_whole(found, campaign)


def test_only_the_models_of_the_latest_complexity_are_left(tmp_path):
    for max_complexity in (5, 6):
        found = enumerate_stage(
            campaign_to(max_complexity), tmp_path, DyingPool(10**6), no_progress
        )
    assert enumerate_stage(campaign_to(6), tmp_path, DyingPool(1), no_progress) == found
    assert_is_whole(found, campaign_to(6))
    files = {path.name for path in tmp_path.glob("*/*")}
    assert files == {"counts.json", "models.codes", "canonical", "family"}
    assert len(list(tmp_path.iterdir())) == 1


def test_a_file_that_was_cut_short_is_an_error(tmp_path):
    found = enumerate_stage(campaign_to(5), tmp_path, DyingPool(10**6), no_progress)
    found.columns["family"].path.write_bytes(bytes(8))
    with pytest.raises(CosmogenError, match="cut short"):
        found.read(0, len(found))
