import pytest

from cosmogen_esr.errors import InputError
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


def test_one_key_of_a_grammar_is_overridden_and_the_others_stay():
    whole = load_campaign("desi-eos").grammar
    grammar = load_campaign("desi-eos", ['grammar.operators=["add"]']).grammar
    assert (grammar.operators, grammar.parameters) == (("add",), ("D", "D2"))
    grammar = load_campaign("tensions", ["grammar=cosmogen-eos", "grammar.constants=[1]"]).grammar
    assert (grammar.operators, grammar.constants) == (whole.operators, (1,))


def test_a_quoted_part_of_a_key_loses_its_quotes():
    campaign = load_campaign("tensions", ['montepython.class_arguments."sBBN file"=x'])
    assert campaign.montepython.class_arguments == {"sBBN file": "x"}


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("seed=1\nmax_complexity=5", "a second key"),
        ("seed=9**9**9", "should be a whole number"),
        ("parameters.h=0,7", "such as 0.5"),
        ("parameters..h=0.7", "KEY=VALUE"),
        ("data=[“sh0es”]", "plain quotes"),
        ("note=caf\udce9", "not UTF-8"),
        pytest.param("seed=" + "9" * 5000, "limit of 2", id="digits"),
        pytest.param("x." * 2000 + "x=1", "nested more than 10", id="dots"),
        pytest.param("data=" + "[" * 2000, "nested more than 10", id="lists"),
        pytest.param("note=" + "x" * 10**5, "limit of 100,000", id="length"),
    ],
)
def test_a_bad_override_is_explained(assignment, message):
    with pytest.raises(InputError, match=message):
        load_campaign("tensions", [assignment])


def test_the_montepython_campaign_is_tensions_but_for_confirmation(tensions):
    other = load_campaign("tensions-montepython")
    assert (
        other.model_copy(update={"confirm": tensions.confirm}).model_dump() == tensions.model_dump()
    )
