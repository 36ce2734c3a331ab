import random
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import Space, fingerprints, sample_values
from tests.expressions import oracle
from tests.expressions.spaces import DOMAIN, FLUID, GRAMMAR, catalogue, find, texts


def assert_is_prefix(part, whole):
    count = len(part.formulas)
    assert texts(part.formulas) == texts(whole.formulas[:count])
    assert part.fingerprint.tolist() == whole.fingerprint[:count].tolist()
    assert part.family.tolist() == whole.family[:count].tolist()


def test_complexity_10_has_about_51000_models_in_order(models):
    assert 50_000 < len(models.formulas) < 52_000
    assert models.trees == sum(oracle.tree_count(nodes) for nodes in range(1, 9))
    assert (np.diff(models.formulas.complexity) >= 0).all()
    assert (fingerprints(models.formulas, FLUID) == models.fingerprint).all()


@pytest.mark.parametrize("max_complexity", range(3, 10))
def test_a_higher_limit_only_appends(models, max_complexity):
    part = catalogue(max_complexity, FLUID)
    assert len(part.formulas) == np.count_nonzero(models.formulas.complexity <= max_complexity)
    assert_is_prefix(part, models)


def test_partitions_change_nothing():
    whole = catalogue(9, FLUID)
    partitioned = enumerate_models(GRAMMAR, 9, FLUID, partition_size=1000)
    assert (partitioned.functions, len(partitioned.family)) == (whole.functions, len(whole.family))
    assert_is_prefix(partitioned, whole)


def test_natural_spellings_are_kept(models):
    natural = {"a - D", "D*a - log(D*a)", "1/a", "a**D", "exp(-a)", "exp(-1/a)", "exp(D*a)"}
    assert natural <= set(texts(models.formulas))


@pytest.mark.parametrize("text", ["1/(exp(a) - a)", "log(exp(a) - a - a)", "1/(a*a - a + D)"])
def test_a_tree_that_intervals_cannot_prove_viable_is_kept(models, text):
    assert find(text, models) is not None


def test_a_narrow_window_of_the_parameter_is_kept(models):
    assert find("log(log(a) + 1/log(log(D)))", models) is not None  # e < D < 2.98


def test_masks_of_any_width_agree():
    values = np.array([[0.3], [2.0]])
    few = enumerate_models(GRAMMAR, 8, Space(DOMAIN, values, True))
    many = enumerate_models(GRAMMAR, 8, Space(DOMAIN, np.repeat(values, 75, axis=0), True))
    assert texts(few.formulas) == texts(many.formulas)


def test_one_negative_sample_keeps_only_what_is_real_there():
    found = texts(enumerate_models(GRAMMAR, 6, Space(DOMAIN, np.array([[-0.5]]), True)).formulas)
    grid = np.geomspace(*DOMAIN, 40).tolist()
    assert {"a - D", "(-D)**a"} <= set(found)
    for text in found:
        with suppress(oracle.OutOfReach):
            assert oracle.is_viable(text, grid, -0.5), text


def test_sums_of_two_parameters_are_counted_as_by_hand():
    grammar = Grammar(operators=("add",), parameters=("D", "D2"))
    space = Space(DOMAIN, np.array([[0.3, 1.7]]), up_to_factor=False)
    # Multisets of one, two and three of the three leaves.
    assert len(enumerate_models(grammar, 7, space).formulas) == 3 + 6 + 10


def test_a_grammar_without_parameters_needs_no_sample_columns():
    grammar = Grammar(operators=("mul",), parameters=())
    found = enumerate_models(grammar, 7, Space(DOMAIN, np.empty((1, 0)), True))
    assert texts(found.formulas) == ["a", "a*a", "a*a*a"]


def test_progress_rises_to_its_total():
    calls = []
    found = enumerate_models(GRAMMAR, 6, FLUID, lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1] == (found.trees, found.trees)


@pytest.mark.parametrize(
    ("max_complexity", "message"),
    [(2, "simplest formula has complexity 3"), (22, "cannot fit"), (10**9, "cannot fit")],
)
def test_an_impossible_complexity_is_refused(max_complexity, message):
    with pytest.raises(InputError, match=message):
        enumerate_models(GRAMMAR, max_complexity, FLUID)


@pytest.mark.parametrize(
    "members",
    [
        ("a + D", "a - D", "a - exp(D)", "a + log(D)", "D*a + exp(D)", "a + D + D"),
        ("D**a", "exp(D*a)", "exp(a/D)", "exp(a*log(D)*D)"),
        ("a**D", "a**(-D)", "a**exp(1/D)"),
    ],
)
def test_reparametrisations_are_one_family(models, members):
    ids = [find(text, models) for text in members]
    assert set(models.family[ids]) == {ids[0]}


def test_other_models_are_not(models):
    others = ["a + D", "a + 1", "D + exp(a)", "a**D", "a*a", "log(a + D)", "a + D*exp(a)"]
    assert len({models.family[find(text, models)] for text in others}) == len(others)


def test_a_family_is_named_by_its_first_member(models):
    assert (models.family <= np.arange(len(models.family))).all()
    assert (models.family[models.family] == models.family).all()


def _w(text, a, parameter):
    try:
        return oracle.equation_of_state(text, a, parameter)
    except (oracle.Undefined, oracle.OutOfReach):
        return None


def _reaches(head, member, parameter):
    """Whether some value of the head's D gives the member's w at three values of a."""
    targets = {a: _w(member, a, parameter) for a in (0.61, 0.23, 0.93)}
    if None in targets.values():
        return False
    sizes = np.union1d(np.geomspace(1e-4, 1e4, 40), np.linspace(0.03, 3.1, 40))
    scan = [(x, _w(head, 0.61, x)) for x in np.concatenate([-sizes[::-1], sizes]).tolist()]
    gaps = [(x, w - targets[0.61]) for x, w in scan if w is not None]
    for (low, below), (high, above) in pairwise(gaps):
        if below * above < 0:
            with suppress(TypeError, ZeroDivisionError):  # The root finder left the domain.
                root = oracle.mp.findroot(
                    lambda x: _w(head, 0.61, x) - targets[0.61],
                    (low, high),
                    solver="anderson",
                    tol=1e-30,
                    verify=False,
                )
                if all(
                    abs(_w(head, a, root) - w) < 1e-9 * (1 + abs(w)) for a, w in targets.items()
                ):
                    return True
    return False


@pytest.mark.parametrize("count", [25, pytest.param(400, marks=pytest.mark.slow)])
def test_a_member_is_its_familys_head_at_another_value_of_the_parameter(models, count):
    spellings = texts(models.formulas)
    members = np.flatnonzero(models.family != np.arange(len(spellings))).tolist()
    unexplained = []
    for member in random.Random(0).sample(members, count):
        pair = spellings[models.family[member]], spellings[member]
        parameters = (1.37, 0.47, 3.3, 0.11, 0.83, 17.0, 0.03, -0.47, -1.37, -3.3)
        if not any(_reaches(*pair, parameter) for parameter in parameters):
            unexplained.append(pair)
    # The scan cannot follow a tower such as D**exp(exp(D)).
    assert len(unexplained) <= count // 100
    assert not _reaches("a + D", "D + exp(a)", 1.37)


@pytest.mark.slow
def test_eight_times_as_many_samples_find_almost_no_further_model(models):
    dense = Space(DOMAIN, sample_values(1e-5, 1e3, True, 1024)[:, None], True)
    more = enumerate_models(GRAMMAR, 10, dense)
    assert np.isin(more.fingerprint, models.fingerprint, invert=True).sum() <= 5
