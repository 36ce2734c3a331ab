"""Permutations are one model, collapsed formulas are their smaller model, and none is lost."""

import random
from contextlib import suppress
from itertools import pairwise, permutations

import numpy as np
import pytest

from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import (
    canonical_fingerprints,
    independent_parameters,
    viable_masks,
)
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.expressions.space import JOINT_SAMPLE_COUNTS, Prior, sample_values, space_for
from tests.expressions import oracle
from tests.expressions.checks import FINE_GRID, POINTS, agree, history, model_history
from tests.expressions.spaces import (
    DOMAIN,
    EITHER_SIGN,
    EOS_GRAMMAR,
    POSITIVE,
    catalogue,
    find,
    grammar_with,
    space_of,
    texts,
)

PAIR, TRIPLE, UNLIKE = (EITHER_SIGN,) * 2, (EITHER_SIGN,) * 3, (POSITIVE, EITHER_SIGN)
ROOT = (*oracle.UNARY, "sqrt({})")
SETTINGS = {
    "two": (EOS_GRAMMAR, PAIR, oracle.Alphabet(("a", "D", "D2"), ROOT)),
    "unlike": (EOS_GRAMMAR, UNLIKE, oracle.Alphabet(("a", "D", "D2"), ROOT)),
    "three": (grammar_with(parameters=3), TRIPLE, oracle.Alphabet(("a", *oracle.NAMES))),
}
SCAN = np.union1d(np.geomspace(1e-9, 1e9, 120), np.linspace(0.03, 3.1, 40))


def pairs(up_to_factor, max_complexity=8, priors=PAIR):
    space = space_of(priors, up_to_factor)
    return catalogue(max_complexity, space, EOS_GRAMMAR), space


def spelling(text, models, space):
    return texts(models.formulas[find(text, models, space)])[0]


def test_one_free_parameter_has_the_samples_that_it_has_alone():
    fixed = Prior(2, 2, logarithmic=False)
    samples = space_for(DOMAIN, [fixed, POSITIVE], True).samples
    assert samples.tolist() == [[2, value] for value in sample_values(*POSITIVE)]
    assert space_for(DOMAIN, [], True).samples.shape == (1, 0)


@pytest.mark.parametrize(
    ("priors", "count"), [(PAIR, 2), (UNLIKE, 1), (TRIPLE, 6), ((*UNLIKE, POSITIVE), 2)]
)
def test_only_parameters_with_one_prior_are_exchanged(priors, count):
    space = space_of(priors, True)
    assert len(space.symmetries) == len(space.thinned(128).symmetries) == count
    assert all(len(set(sample)) == len(priors) for sample in space.samples.tolist())


@pytest.mark.parametrize(
    ("text", "plain", "up_to_factor"),
    [
        ("1", 0, 0),
        ("D", 1, 0),
        ("D*a", 1, 0),
        ("a + D/D", 0, 0),
        ("(D - D)*a", 0, 0),
        ("D*D2*a", 1, 0),
        ("a**D*a**D2", 1, 1),
        ("D + D2*a", 2, 1),
        ("D + D2*(1 - a)", 2, 1),
        ("0*D + 2.5*D3*a", 1, 0),
        ("sqrt(D*a)*sqrt(D2)", 1, 0),
        ("exp(a + D) + D2*exp(a)", 1, 0),
        ("(D*a + D2)/(D3*a + D)", 2, 2),
        ("D + D2*a + D3*a**2", 3, 2),
        ("D*sin(D2*a + D3)", 3, 2),
        ("a + D*sin(D2)**2 + D*cos(D2)**2 + a*D3*D", 2, 1),
        ("a + exp(-exp(exp(exp(D))))", 1, 1),
    ],
)
def test_independent_parameters(text, plain, up_to_factor):
    found = [independent_parameters(parse(text), mode).tolist() for mode in (False, True)]
    assert found == [[plain], [up_to_factor]]


def test_a_fixed_parameter_is_not_counted():
    assert independent_parameters(parse("D + D2*a"), False, fixed_mask=0b10).tolist() == [1]


@pytest.mark.parametrize("up_to_factor", [False, True])
@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=pytest.mark.slow)])
def test_the_rank_of_random_trees_is_that_of_their_jacobian(up_to_factor, count, record_property):
    alphabet = oracle.Alphabet(("a", "2", *oracle.NAMES), (*ROOT, "sin({})", "square({})"))
    excess = []
    for tree in oracle.raw_trees(9, count, alphabet):
        with suppress(oracle.Undefined, oracle.OutOfReach):
            expected = oracle.rank(tree, (1.37, 0.59, 2.23), up_to_factor)
            excess.append(independent_parameters(parse(tree), up_to_factor)[0] - expected)
    record_property("ranks too high", f"{np.count_nonzero(excess)} of {len(excess)}")
    assert len(excess) > count / 3
    assert min(excess) == 0
    assert np.count_nonzero(excess) <= len(excess) // 200


@pytest.mark.parametrize(
    ("typed", "plain", "up_to_factor"),
    [
        ("D*D2*a", "D*a", "a"),
        ("(D + D2)*a", "D*a", "a"),
        ("D*a + D2*a", "D*a", "a"),
        ("a**D*a**D2", "a**D", "a**D"),
        ("exp(D)*a/exp(D2)", "D*a", "a"),
        ("D*a + D2", "D + D2*a", "a + D"),
        ("D3*a + D2 + D", "D + D2*a", "a + D"),
        ("log(D*D2**a)", "log(D*D2**a)", "a + log(D)"),
        ("D2/sqrt(a)", "D/sqrt(a)", "1/sqrt(a)"),
        ("D*D2*a**-0.5", "D/sqrt(a)", "1/sqrt(a)"),
        ("D2*a**D", "D*a**D2", "a**D"),
    ],
)
def test_a_permuted_or_collapsed_formula_finds_its_model(typed, plain, up_to_factor):
    assert [spelling(typed, *pairs(mode)) for mode in (False, True)] == [plain, up_to_factor]


@pytest.mark.parametrize("up_to_factor", [False, True])
def test_rows_use_the_first_names_and_need_every_one(up_to_factor):
    models, space = pairs(up_to_factor)
    formulas = models.formulas
    both = formulas[formulas.parameter_mask > 1]
    assert len(both) > 200
    assert all(text.find("D") < text.find("D2") for text in texts(both))
    assert set(independent_parameters(both, up_to_factor).tolist()) == {2}
    assert (canonical_fingerprints(formulas, space) == models.fingerprint).all()


@pytest.mark.parametrize("up_to_factor", [False, True])
def test_the_mirror_image_of_a_row_is_that_row(up_to_factor):
    models, space = pairs(up_to_factor)
    for row in np.flatnonzero(models.formulas.parameter_mask > 1)[::9].tolist():
        text = texts(models.formulas[row])[0]
        mirrored = text.replace("D2", "#").replace("D", "D2").replace("#", "D")
        assert find(mirrored, models, space) == row, text


def test_polynomials_of_two_parameters_are_counted_as_by_hand():
    grammar = Grammar(operators=("add", "mul"), parameters=2)
    found = enumerate_models(grammar, 7, space_of(PAIR, False)).formulas
    assert texts(found[found.parameter_mask > 1]) == ["D + D2*a", "D*(a + D2)"]


def test_parameters_with_different_priors_are_different_models_of_one_family():
    models, space = pairs(False, 7, UNLIKE)
    rows = [find(text, models, space) for text in ("a**D", "a**D2", "D*a**D2", "D2*a**D")]
    assert len(set(rows)) == 4
    assert models.family[rows].tolist() == [rows[0]] * 2 + [min(rows[2:])] * 2


def test_a_fixed_parameter_is_a_number_and_collapses_nothing():
    models, space = pairs(False, 7, (EITHER_SIGN, Prior(2, 2, False)))
    assert len({find(text, models, space) for text in ("D*a", "D2*a", "D*D2*a")}) == 3


def test_linear_histories_are_one_family():
    models, space = pairs(False)
    linear = ("D + D2*a", "D - D2*a", "D*(a + D2)", "(a - D)/D2", "D + a*exp(D2)")
    assert len({models.family[find(text, models, space)] for text in linear}) == 1
    others = ("D + D2*a", "a + D", "D*a", "D + D2/a", "D*a**D2", "D/(a + D2)")
    assert len({models.family[find(text, models, space)] for text in others}) == len(others)


def test_neither_partitions_nor_a_higher_limit_change_a_row():
    whole, space = pairs(False)
    part = enumerate_models(EOS_GRAMMAR, 7, space, partition_size=300)
    assert texts(part.formulas) == texts(whole.formulas[whole.formulas.complexity <= 7])
    assert part.family.tolist() == whole.family[: len(part.family)].tolist()


def test_viable_masks_count_samples_and_ignore_names():
    space = space_of(PAIR, False)
    one, other, nowhere = (
        viable_masks(parse(text), space) for text in ("D2*log(D - a)", "D*log(D2 - a)", "log(-a)")
    )
    assert one.tolist() == other.tolist()
    assert np.bitwise_count(one).sum() == np.count_nonzero(space.samples[:, 0] > 1)
    assert not nowhere.any()


def reaches(text, expected, space):
    """Whether a model with one parameter has this history at some real value of it."""

    def at(value):
        with suppress(oracle.OutOfReach):
            return history(text, (value,) * 3, space, POINTS)

    def gap(value):
        found = at(value)
        return found and (found[0] - expected[0]) + (found[1] - expected[1]) * 1.37

    scan = [(x, gap(x)) for x in np.concatenate([-SCAN[::-1], SCAN]).tolist()]
    for (low, below), (high, above) in pairwise(scan):
        if below is not None and above is not None and below * above <= 0:
            with suppress(TypeError, ZeroDivisionError):  # The root finder left the domain.
                root = oracle.mp.findroot(gap, (low, high), "bisect", 1e-25, verify=False)
                if agree(expected, at(root)):
                    return True
    return False


def lost_trees(nodes, sample, setting, up_to_factor):
    """Return the (tree, parameters) that no model of at most its size has, and the number tried."""
    grammar, priors, alphabet = SETTINGS[setting]
    space = space_of(priors, up_to_factor)
    models = catalogue(nodes + 2, space, grammar)
    spellings = texts(models.formulas)
    ranks = independent_parameters(models.formulas, up_to_factor)
    orders = [o for o in permutations(range(len(priors))) if tuple(priors[i] for i in o) == priors]
    generator = random.Random(nodes)
    lost, tried = [], 0
    for tree in oracle.raw_trees(nodes, sample, alphabet):
        for _ in range(3):
            point = tuple(generator.uniform(max(low, -3), min(high, 3)) for low, high, _ in priors)
            with suppress(oracle.OutOfReach):
                if not (expected := history(tree, point, space)):
                    continue
                tried += 1
                row = find(tree, models, space)
                if row is not None:
                    moved = (tuple(point[i] for i in order) for order in orders)
                    if any(agree(expected, model_history(spellings[row], x, space)) for x in moved):
                        continue
                    held = int(parse(tree).parameter_mask[0]).bit_count()
                    if ranks[row] < held > 1 and reached(spellings, models, row, expected, space):
                        continue
                if history(tree, point, space, FINE_GRID):
                    lost.append((tree, point, row is not None and spellings[row]))
    return lost, tried


def reached(spellings, models, row, expected, space):
    """Whether a smaller model, or one of the first of its family, has a collapsed one's history."""
    if models.formulas[row].parameter_mask[0].item().bit_count() > 1:
        return True  # Only a curve of one parameter is searched.
    family = np.flatnonzero(models.family == models.family[row])[:5]
    return any(reaches(spellings[member], expected, space) for member in (row, *family))


@pytest.mark.parametrize("up_to_factor", [False, True])
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(
    ("nodes", "sample"),
    [
        (5, 40),
        pytest.param(4, None, marks=pytest.mark.slow),
        *(pytest.param(nodes, 300, marks=pytest.mark.slow) for nodes in (5, 6, 7)),
    ],
)
def test_every_viable_raw_tree_is_found(nodes, sample, setting, up_to_factor, record_property):
    lost, tried = lost_trees(nodes, sample, setting, up_to_factor)
    record_property("viable pairs of a tree and a point", tried)
    assert lost == []
    assert tried >= (sample or 100)


@pytest.mark.slow
@pytest.mark.parametrize("up_to_factor", [False, True])
@pytest.mark.parametrize(("setting", "max_complexity"), [("two", 9), ("three", 8)])
def test_four_times_as_many_samples_find_almost_no_further_model(
    setting, max_complexity, up_to_factor, monkeypatch, record_property
):
    grammar, priors, _ = SETTINGS[setting]
    models = catalogue(max_complexity, space_of(priors, up_to_factor), grammar)
    monkeypatch.setitem(JOINT_SAMPLE_COUNTS, len(priors), 4 * JOINT_SAMPLE_COUNTS[len(priors)])
    more = enumerate_models(grammar, max_complexity, space_for(DOMAIN, priors, up_to_factor))
    further = texts(more.formulas[np.isin(more.fingerprint, models.fingerprint, invert=True)])
    record_property("further models", further)
    assert len(further) <= len(models.family) // 2000
