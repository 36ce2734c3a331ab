from cosmogen_esr.cache import PACKAGE
from cosmogen_esr.settings.reader import load_campaign


def test_what_is_left_out_is_plancks_or_the_default(tmp_path):
    (tmp_path / "c.toml").write_text('data = ["sh0es"]')
    campaign = load_campaign(tmp_path / "c.toml")
    assert (campaign.parameters.h, campaign.parameters.fitted) == (0.6727, ())
    assert (campaign.perturbations, campaign.pretest.negligible) == ("ppf", 1e-3)


def test_overrides_take_toml_values_and_bare_words():
    overrides = [
        "parameters.D.min=0.1",
        "parameters.h = 0.7",
        "screen.engine=class",
        'rank_by="chi2"',
    ]
    campaign = load_campaign("tensions", overrides)
    assert campaign.parameters.prior("D") == (0.1, 1e3, True)
    assert (campaign.parameters.h, campaign.screen.engine, campaign.rank_by) == (
        0.7,
        "class",
        "chi2",
    )


def test_paths_start_at_the_file_or_for_an_override_at_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "é b").mkdir()
    (tmp_path / "é b" / "g.toml").write_text('operators = ["add"]')
    (tmp_path / "g.toml").write_text('operators = ["mul"]')
    (tmp_path / "é b" / "c.toml").write_text(
        'grammar="g.toml"\ndata=["sh0es"]\nmontepython.path="mp"'
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    campaign = load_campaign("~/é b/c.toml")
    assert campaign.grammar.operators == ("add",)
    assert campaign.montepython.path == str(tmp_path / "é b" / "mp")
    assert load_campaign("~/é b/c.toml", ["grammar=g.toml"]).grammar.operators == ("mul",)


def test_a_file_saved_on_windows_reads_the_same(tmp_path, tensions):
    text = (PACKAGE / "enumerations" / "tensions.toml").read_text(encoding="utf-8")
    (tmp_path / "c.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_campaign(tmp_path / "c.toml") == tensions


def test_the_montepython_campaign_is_tensions_but_for_confirmation(tensions):
    other = load_campaign("tensions-montepython")
    assert (
        other.model_copy(update={"confirm": tensions.confirm}).model_dump() == tensions.model_dump()
    )
