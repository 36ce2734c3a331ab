"""The readers of campaigns, grammars and `--set`."""

import json
import re
import tomllib
from functools import reduce

from hypothesis import strategies as st

from cosmogen_esr.cache import PACKAGE
from cosmogen_esr.expressions.grammar import load_grammar
from cosmogen_esr.expressions.operators import OPERATORS
from cosmogen_esr.likelihoods.registry import data_names
from cosmogen_esr.settings.reader import campaign_from, load_campaign
from tests.fuzzing.harness import attempt, fuzz, mutations


def prior(low, middle, high, scales=("linear",)):
    ends = {"min": st.floats(low, middle), "max": st.floats(middle + 1e-3, high)}
    return st.floats(middle, high) | st.fixed_dictionaries(
        ends | {"scale": st.sampled_from(scales)}
    )


OPERATOR_NAMES = st.sets(st.sampled_from([x.name for x in OPERATORS])).map(lambda x: [*x, "exp"])
VALID = {
    "note": st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0\ufffd")),
    "ansatz": st.sampled_from(["fluid", "eos", "coupled"]),
    "max_complexity": st.integers(3, 40),
    "seed": st.integers(0, 2**63 - 1),
    "check": st.just(["union3"]),
    "neutrino_mass": st.floats(0, 2),
    "parameters.D": prior(1e-30, 1, 1e6, ("linear", "log")),
    "parameters.D2": prior(-1e12, 0, 1e12),
    "parameters.h": prior(0.2, 0.6, 2),
    "pretest.w_range": st.tuples(st.floats(-9, -1), st.integers(0, 1)).map(list),
    "screen.engine": st.sampled_from(["fast", "class"]),
    "confirm.top": st.integers(0, 10**6),
    "refine.max_complexity": st.integers(3, 40),
    "mock.noise": st.booleans(),
    "mock.parameters.h": st.floats(0.6, 0.8),
    "montepython.class_arguments.k_pivot": st.floats(0.01, 1),
    "grammar.parameters": st.sampled_from([[], ["D"], ["D", "D2"]]),
    "grammar.constants": st.sets(st.floats(1e-9, 1e9), max_size=4).map(sorted),
    "grammar.max_depth": st.integers(1, 40),
    "grammar.nesting.exp": st.integers(1, 40),
}
REQUIRED = {"data": st.just(["sh0es", "bbn"]), "grammar.operators": OPERATOR_NAMES}
SETTINGS = st.fixed_dictionaries(REQUIRED, optional=VALID)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
NEWLINES = st.sampled_from(["\n", "\r\n", "\r"])


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(x)}" for key, x in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml, value))}]"
    if isinstance(value, float):
        return repr(value)
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def as_tables(settings):
    """Return TOML with a [table] for each dotted key."""
    tables = {"": ""}
    for key, value in settings.items():
        table, _, name = key.rpartition(".")
        tables[table] = tables.get(table, "") + f"{name} = {toml(value)}  # é\n"
    return "".join(f"[{name}]\n" * bool(name) + lines for name, lines in tables.items())


def holds(stored, given):
    """Whether a given value arrived. A table gains its defaults."""
    if isinstance(given, dict):
        stored = {"name": stored} if isinstance(stored, str) else stored
        return all(holds(stored[key], value) for key, value in given.items())
    if isinstance(given, list):
        return len(stored) == len(given) and all(map(holds, stored, given))
    if isinstance(given, bool | str) or isinstance(stored, bool):
        return stored == given and type(stored) is type(given)
    return stored in (given, float(given))


def stored_at(campaign, key):
    return reduce(dict.get, key.split("."), campaign.model_dump(mode="json"))


def usable(path, *overrides):
    """Load a campaign, and take the first steps of any command with it."""
    campaign = load_campaign(path, overrides)
    data_names(campaign)
    stored = json.loads(json.dumps(campaign.model_dump(mode="json"), allow_nan=False))
    assert campaign_from(stored, [], path) == campaign
    return campaign


@fuzz(st.tuples(SETTINGS, ENCODINGS, NEWLINES), quick=50, long=4000, outcomes=["read"])
def test_a_file_and_overrides_give_one_campaign_with_every_value(example, tmp_path):
    settings, encoding, newline = example
    (path := tmp_path / "c.toml").write_text(as_tables(settings), encoding, newline=newline)
    campaign = usable(path)
    assert set(campaign.grammar.operators) == set(settings["grammar.operators"])
    for key in settings.keys() - {"grammar.operators"}:
        assert holds(stored_at(campaign, key), settings[key])
    campaign.space()

    own = {key[8:]: x for key, x in settings.items() if key.startswith("grammar.")}
    (tmp_path / "g.toml").write_text(as_tables(own), encoding, newline=newline)
    assert load_grammar(tmp_path / "g.toml") == campaign.grammar
    path.write_text("")
    assert usable(path, *(f"{key}={toml(x)}" for key, x in settings.items())) == campaign


WORDS = ["", "~x", "/", "log", "phi", "sh0es", "min", "max", "name", "file", "D", "a.b", "x" * 5000]
TEXTS = st.sampled_from(WORDS) | st.text(max_size=4)
VALUES = st.recursive(
    st.booleans() | st.integers(-2, 50) | st.integers() | st.floats() | TEXTS,
    lambda part: st.lists(part, max_size=3) | st.dictionaries(TEXTS, part, max_size=2),
    max_leaves=4,
)
KEYS = [*VALID, *REQUIRED, "grammar", "parameters", "mock", "mock.formula", "parameters.D.min"]
KEYS += ["parameters.D.max", "parameters.phi_i", "evolve.models", "montepython.nuisance.x"]
KEYS += ["montepython.path", "montepython.likelihoods", "grammar.variable", "grammar.nesting"]
REWRITTEN = ("grammar", "montepython.path")  # to a canonical form


NEARLY = st.sampled_from([*VALID]).flatmap(lambda key: st.tuples(st.just(key), VALID[key] | VALUES))


@fuzz(NEARLY | st.tuples(st.sampled_from(KEYS), VALUES), quick=200, long=15_000)
def test_any_value_arrives_unchanged_or_is_refused_by_its_key(example):
    key, value = example
    campaign, refusal = attempt(usable, PACKAGE / "enumerations/desi.toml", f"{key}={toml(value)}")
    if refusal:
        assert re.search(f"{key.partition('.')[0]}|data|dark energy", refusal)
        return "refused"
    assert key.startswith(REWRITTEN) or holds(stored_at(campaign, key), value)
    if key.startswith("parameters"):
        campaign.space()


PIECES = [*"[]{}\"'=.,#-_ 019e", "", "\n", "\n[mock]\n", "inf", "9" * 5000, "[" * 500, "a." * 2000]
ASSIGNMENTS = ["confirm.top=5", 'data=["bbn", {name="union3", z_max=1}]', "screen.engine=class"]
ASSIGNMENTS += ["parameters.D={min=-3, max=3}", "grammar=cosmogen-eos", "grammar.constants=[1]"]


@fuzz(mutations(st.sampled_from(ASSIGNMENTS), PIECES), quick=200, long=12_000)
def test_a_damaged_override_changes_only_its_key_or_is_refused(assignment):
    path = PACKAGE / "enumerations/desi.toml"
    campaign, refusal = attempt(usable, path, assignment)
    if refusal:
        assert re.search("--set|grammar|data|File name too long", refusal)
        return "refused"
    before = load_campaign(path)
    assert all(key in assignment for key, value in campaign if value != getattr(before, key))


def without_comments(path):
    return re.sub(r"(?m) *#.*", "", path.read_text(encoding="utf-8"))


CAMPAIGNS = [without_comments(path) for path in sorted(PACKAGE.glob("enumerations/*.toml"))]
GRAMMAR = 'operators = ["add", "exp"]\nconstants = [0.5, 2]\nmax_depth = 9\n[nesting]\nexp = 1\n'


def as_python_reads(text):
    """Return nothing for what only TOML 1.1 allows."""
    try:
        return tomllib.loads(re.sub("\r\n?", "\n", text))
    except tomllib.TOMLDecodeError:
        return {}


@fuzz(mutations(st.sampled_from(CAMPAIGNS), PIECES), quick=200, long=12_000)
def test_a_damaged_campaign_holds_what_it_says_or_is_refused(text, tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(text.encode())
    campaign, refusal = attempt(usable, path)
    if refusal:
        assert re.search("mine.toml|grammar|data set|File name too long", refusal)
        assert "not valid TOML" not in refusal or re.search(r"line \d+, column", refusal)
        return "refused"
    given = {key: x for key, x in as_python_reads(text).items() if key != "grammar"}
    assert holds(campaign.model_dump(mode="json"), given)


@fuzz(mutations(st.just(GRAMMAR), PIECES), quick=200, long=15_000)
def test_a_damaged_grammar_holds_what_it_says_or_is_refused(text, tmp_path):
    (path := tmp_path / "mine.toml").write_bytes(text.encode())
    grammar, refusal = attempt(load_grammar, path)
    if refusal:
        assert "mine.toml" in refusal
        return "refused"
    if given := as_python_reads(text):
        assert set(grammar.operators) == set(given["operators"])
        assert set(grammar.constants) == set(map(float, given.get("constants", ())))
        assert grammar.max_depth == given.get("max_depth")
        assert [*grammar.nesting.values()] == [*given.get("nesting", {}).values()]
