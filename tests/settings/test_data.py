import hashlib
import json
from pathlib import Path

import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.reader import campaign_from, load_campaign
from cosmogen_esr.settings.schema import Campaign


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "é b").mkdir()
    (tmp_path / "é b" / "mine.csv").write_text("beside the campaign")
    (tmp_path / "é b" / "mine.cov").write_text("1")
    (tmp_path / "mine.csv").write_text("in the working folder")
    (tmp_path / "é b" / "c.toml").write_text(
        'data = ["bbn", { name = "sh0es" }, { name = "union3", z_max = 1 },'
        '{ file = "mine.csv", covariance = "mine.cov" }]\ncheck = [{ file = "mine.csv" }]'
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path / "é b"


def test_entries_survive_json_and_a_plain_name_stays_a_string(folder):
    campaign = load_campaign(folder / "c.toml")
    stored = json.loads(json.dumps(campaign.model_dump(mode="json")))
    assert stored["data"][:2] == ["bbn", "sh0es"]
    assert {Campaign.model_validate(stored), campaign_from(stored, [], Path("x"))} == {campaign}


def test_a_path_starts_at_the_file_or_for_an_override_at_the_working_folder(folder):
    campaign = load_campaign(folder / "c.toml", ['data=[{file="mine.csv"}]'])
    assert campaign.data[0].file == str(folder.parent / "mine.csv")
    assert campaign.check[0].file == str(folder / "mine.csv")


@pytest.mark.parametrize(("key", "name"), [("file", "mine.csv"), ("covariance", "mine.cov")])
def test_a_stored_campaign_is_hashed_afresh(folder, key, name):
    stored = load_campaign(folder / "c.toml").model_dump(mode="json")
    (folder / name).write_text("edited")
    entry = campaign_from(stored, [], Path("catalogue.h5")).data[3]
    assert getattr(entry, f"{key}_sha256") == hashlib.sha256(b"edited").hexdigest()


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('{ name = "union3", zmin = 1 }', 'unknown key "zmin". Did you mean "z_min"'),
        ('{ name = "union3", z_min = 2, z_max = 1 }', r"z_min \(2\) is above z_max \(1\)"),
        ('{ name = "union3", z_min = -1 }', "z_min = -1"),
        ('{ name = "union3", z_min = "1" }', "should be a number"),
        ('{ name = "union3", file = "mine.csv" }', "either name"),
        ("{ z_min = 1 }", "either name"),
        ('{ name = "union3", free_offset = true }', "go with file"),
        ('{ file = "absent.csv" }', "there is no data file absent.csv"),
        ('{ file = "é b" }', "there is no data file"),
        ('{ file = "mine.csv", covariance = "" }', "there is no data file"),
        ("{ file = 1 }", "file = 1"),
    ],
)
def test_a_bad_entry_is_explained(folder, entry, message):
    with pytest.raises(InputError, match=message):
        load_campaign("tensions", [f"data=[{entry}]"])
