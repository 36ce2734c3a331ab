import pytest

import cosmogen_esr
from cosmogen_esr import InputError
from tests.catalogue.samples import made_up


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
        ("engine\u00a0== “class” and status == ‘ok’", [2, 11, 12]),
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


@pytest.mark.parametrize("data", ["my bao.v2.csv", "2024.csv", "bao.in"])
def test_the_name_suggested_for_a_users_table_can_be_typed(tmp_path, data):
    catalogue = cosmogen_esr.open_catalogue(made_up(tmp_path, data=data))
    with pytest.raises(InputError) as refusal:
        catalogue.top(where=f"chi2_by_data['{data}x'] < 79")
    suggested = str(refusal.value).split('"')[-2]
    assert matching(catalogue, f"{suggested} < 79") == [12]


def test_a_filter_reads_one_data_sets_difference_from_lambda_cdm(screened):
    catalogue = cosmogen_esr.open_catalogue(screened)
    rows = catalogue.top(1000, fold=False)
    expected = [row.id for row in rows if row.delta_chi2_by_data["sh0es"] < -20]
    found = catalogue.top(1000, fold=False, where="delta_chi2_by_data.sh0es < -20")
    assert [row.id for row in found] == expected != []
