import contextlib
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosmogen_esr
from cosmogen_esr import InputError


def matching(catalogue, where):
    return catalogue.frame(where).index.tolist()


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("complexity <= 5 and H0 > 70", [2, 5, 6]),
        ("complexity ≤ 3", [5]),
        ("88 < chi2 <= 92", [11, 40]),
        ("-delta_chi2 > 10 or n_parameters == 0", [2, 12, 40]),
        ("abs(w0 + 1) < 0.1**2", [2]),
        ("abs(D / errors.D) > 4", [12, 40]),
        ("parameters.h*140 > 99.5 and derived.H0 > 0", [2]),
        ("check.pantheon_plus > 9", [11, 12]),
        ("chi2_by_data['desi-dr2'] < 79", [12]),
        ("engine == 'class' and 'ok' == status", [2, 11, 12]),
        ("origin != 'enumerated' and generation == 3", [40]),
        ("id in (5, 7, 41)", [5, 41]),
        ("status not in ['ok', 'failed']", [41]),
        ("'early' in reason", [41]),
        ("'D2' in formula or formula == '-D'", [6, 12]),
        ("trusted and not at_edge and 'D' not in zeroed and id < 6", [2, 5]),
        ("D2 != 1", [12]),  # an unknown number meets no condition, nor its opposite
        ("not D2 > 1", [12]),
        ("1 > 2", []),
    ],
)
def test_a_filter_selects_what_it_says(eos, where, expected):
    assert matching(eos, where) == expected


SIGNS = {"<": operator.lt, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
GETTERS = {
    "complexity": lambda row: row.complexity,
    "D": lambda row: row.parameters.get("D"),
    "delta_chi2": lambda row: row.delta_chi2,
    "n_parameters": lambda row: row.n_parameters,
}


def comparison(name, sign, number):
    def truth(row):
        value = GETTERS[name](row)
        return 0.5 if value is None else float(SIGNS[sign](value, number))

    return f"{name} {sign} {number}", truth


def compound(parts):
    """Kleene's logic, with 0.5 for unknown."""

    def joined(word, join):
        return st.tuples(parts, parts).map(
            lambda x: (f"({x[0][0]}) {word} ({x[1][0]})", lambda r: join(x[0][1](r), x[1][1](r)))
        )

    negated = parts.map(lambda x: (f"not ({x[0]})", lambda row: 1 - x[1](row)))
    return joined("and", min) | joined("or", max) | negated


COMPARISON = st.builds(
    comparison, st.sampled_from(list(GETTERS)), st.sampled_from(list(SIGNS)), st.integers(-1, 6)
)


@pytest.fixture(scope="module")
def rows(fluid):
    return fluid.rows(fluid.models["id"])


@given(st.recursive(COMPARISON, compound, max_leaves=5))
def test_filters_agree_with_a_loop_over_rows(fluid, rows, condition):
    where, truth = condition
    found = fluid.order(None, fold=False, where=f"({where}) and status != 'pending'")
    assert sorted(found) == [row.id for row in rows if truth(row) == 1]


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("h0 > 71", 'Did you mean "H0"'),
        ("complexity = 5", '"=="'),
        ("engine == class", "quotes"),
        ("engine == 'clas'", 'Did you mean "class"'),
        ("status == 1", "not a number"),
        ("H0 == 'high'", "cannot be compared"),
        ("'H' in at_edge", 'Did you mean "h"'),
        ("H0", "not true or false"),
        ("", "not a condition"),
        ("H0 > 70 & S8 < 1", "cannot be used"),
        ("H0 is None", "use <"),
        ("__import__('os').getcwd() == 1", "cannot be used"),
        ("H0.__class__ == 1", "unknown column"),
        ("[x for x in H0] == 1", "cannot be used"),
        ("H0 > " + "9" * 400, "cannot be used"),
        ("-" * 900 + "H0 > 1", "nested more than 50"),
        ("(" * 400 + "H0 > 1" + ")" * 400, "not a condition"),
        ("H0 > 1 or " * 200 + "H0 > 1", "limit is 1000"),
    ],
)
def test_a_bad_filter_is_refused_with_the_cause(eos, where, message):
    with pytest.raises(InputError, match=message):
        eos.top(where=where)


def test_a_tower_of_powers_is_only_infinite(eos):
    assert len(matching(eos, "complexity < 9**9**9**9")) == 7


WORDS = "H0 D status at_edge formula trusted errors . ( ) [ ] , 1 'D' < == in not and abs - ** \0"


@given(st.lists(st.sampled_from(WORDS.split(" ")), max_size=6).map(" ".join) | st.text())
def test_any_text_gives_rows_or_a_message(eos, where):
    with contextlib.suppress(InputError):
        assert set(eos.order(where=where)) <= set(range(7))


def test_a_filter_reads_one_data_sets_difference_from_lambda_cdm(screened):
    catalogue = cosmogen_esr.open_catalogue(screened)
    rows = catalogue.top(1000, fold=False)
    expected = [row.id for row in rows if row.delta_chi2_by_data["sh0es"] < -20]
    found = catalogue.top(1000, fold=False, where="delta_chi2_by_data.sh0es < -20")
    assert [row.id for row in found] == expected != []
