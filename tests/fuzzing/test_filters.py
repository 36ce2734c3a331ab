"""The filter parser, against a loop over rows."""

import math
import operator
import re

import numpy as np
import pytest
from hypothesis import strategies as st

from cosmogen_esr import open_catalogue
from tests.catalogue.samples import made_up
from tests.fuzzing.harness import attempt, fuzz, mutations

DATA = "my bao.v2.csv"
UNKNOWN = 0.5  # in Kleene's logic
NUMBERS = {
    "complexity": lambda row: row.complexity,
    "id": lambda row: row.id,
    "delta_chi2": lambda row: row.delta_chi2,
    "D": lambda row: row.parameters.get("D"),
    "parameters.D2": lambda row: row.parameters.get("D2"),
    "errors.D": lambda row: row.errors.get("D"),
    "H0": lambda row: row.derived.get("H0"),
    "check.pantheon_plus": lambda row: row.check.get("pantheon-plus"),
    f"chi2_by_data['{DATA}']": lambda row: row.chi2_by_data.get(DATA),
    **{text: lambda _, x=float(text): x for text in ("0", "1", "5", "70", ".5", "1e3")},
}
FACTS = {
    "status == 'ok'": lambda row: row.status == "ok",
    '"class" != engine': lambda row: row.engine != "class",
    "origin in ('evolved',)": lambda row: row.origin == "evolved",
    "'D2' not in formula": lambda row: "D2" not in row.formula,
    "'early' in reason": lambda row: "early" in (row.reason or ""),
    "at_edge": lambda row: bool(row.at_edge),
    "id in [5, 12]": lambda row: row.id in (5, 12),
}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
SIGNS = {"<": operator.lt, "≤": operator.le, ">=": operator.ge, "==": operator.eq}
SIGNS |= {"!=": operator.ne, ">": operator.gt}


def column(name):
    return name, lambda row: np.float64(
        math.nan if NUMBERS[name](row) is None else NUMBERS[name](row)
    )


def applied(spelling, function, *parts):
    """A part is its text and its value for a row."""
    texts, values = zip(*parts, strict=True)
    return spelling.format(*texts), lambda row: function(*(value(row) for value in values))


def compared(sign):
    return lambda x, y: UNKNOWN if np.isnan([x, y]).any() else float(SIGNS[sign](x, y))


def operations(table, *parts):
    return st.builds(lambda x, *own: applied(*x, *own), st.sampled_from([*table.items()]), *parts)


NUMBER = st.recursive(
    st.sampled_from(list(NUMBERS)).map(column),
    lambda part: (
        operations({f"({{}} {x} {{}})": f for x, f in ARITHMETIC.items()}, part, part)
        | operations({"abs({})": abs, "(−{})": operator.neg, "({}**2)": lambda x: x**2}, part)
    ),
    max_leaves=3,
)
BETWEEN = {"{} < {} <= {}": lambda x, y, z: min(compared("<")(x, y), compared("≤")(y, z))}
CONDITION = st.recursive(
    operations({f"{{}} {sign} {{}}": compared(sign) for sign in SIGNS}, NUMBER, NUMBER)
    | operations(BETWEEN, NUMBER, NUMBER, NUMBER)
    | st.sampled_from([*FACTS.items()]),
    lambda part: (
        operations({"({} and {})": min, "({}\nor {})": max}, part, part)
        | operations({"(not {})": lambda x: 1 - x}, part)
    ),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    return open_catalogue(made_up(tmp_path_factory.mktemp("filtered"), data=DATA))


@pytest.fixture(scope="module")
def rows(catalogue):
    return catalogue.rows(catalogue.models["id"])


def ids(catalogue, where):
    found = catalogue.order(fold=False, where=where)
    return sorted(catalogue.models["id"][found].tolist())


@fuzz(CONDITION, quick=100, long=6000, outcomes=["none", "some"])
def test_a_filter_selects_what_a_loop_over_rows_does(condition, catalogue, rows):
    where, truth = condition
    with np.errstate(all="ignore"):
        expected = [row.id for row in rows if truth(row) == 1]
    assert ids(catalogue, f"{where} and status != 'pending'") == expected
    return "some" if expected else "none"


PIECES = [*"()[]'\".,:=<!&|^%#_ 1jef{", "", " in ", " not ", " is ", " if ", "**", "()", "9**9**9"]
PIECES += ["H0", "formula", "status", "trusted", "zeroed", "x" * 900, "9" * 400, "'\\d'", "1or"]
SAMPLES = [*FACTS, *(f"{name} > 1" for name in NUMBERS), "trusted and abs(w0 + 1) < 0.1"]


@fuzz(mutations(st.sampled_from(SAMPLES), PIECES), quick=300, long=25_000)
def test_a_damaged_filter_is_refused_or_shares_no_row_with_its_opposite(where, catalogue):
    found, refusal = attempt(ids, catalogue, where)
    if refusal:
        assert refusal.startswith('filter "')
        if advice := re.search(r'unknown column .*Did you mean "(.*)"\?', refusal):
            problem = attempt(ids, catalogue, f"{advice[1]} == 0")[1]
            assert problem is None or "not a number" in problem
        return "refused"
    assert not set(found) & set(attempt(ids, catalogue, f"not ({where})")[0] or ())
