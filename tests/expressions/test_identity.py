import numpy as np
import pytest

from cosmogen_esr.expressions.identity import best_match, find_row, sample_values
from cosmogen_esr.expressions.parsing import parse
from tests.expressions.checks import fingerprint
from tests.expressions.spaces import FLUID, PLAIN, find, texts


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("1", "D"),
        ("2*a", "a"),
        ("a**2", "a*a"),
        ("a + 1", "a + D/D"),
        ("a**-1", "1/a"),
        ("a**0.5", "a**(D/(D + D))"),
        ("a + 0.1", "10*a + 1"),
        ("a + 1e-30*D", "2*a + 2e-30*D"),
        ("(a + D)**2 + 1", "a*a + 2*a*D + D**2 + 1"),
        ("exp(2*a + D) + a", "exp(D)*exp(a)**2 + exp(log(a))"),
        ("exp(-a) + D", "1/exp(a) + D"),
        ("D*a - log(D*a)", "log(a) + log(D) - a*D"),
    ],
)
def test_spellings_of_one_model_share_a_fingerprint(one, other):
    assert fingerprint(one) == fingerprint(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [("a + D", "a - D"), ("a + D", "a + D2"), ("a", "a + exp(-exp(exp(exp(exp(D)))))")],
)
def test_different_models_do_not(one, other):
    assert fingerprint(one) != fingerprint(other)


def test_a_factor_counts_under_plain_equality():
    assert fingerprint("2*a", PLAIN) == fingerprint("a + a", PLAIN) != fingerprint("a", PLAIN)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("1", "D"),
        ("log(D) + log(a) - a*D", "D*a - log(D*a)"),
        ("3*(D - a)", "a - D"),
        ("a + D2", "a + D"),
        ("D*a + D2", "a + D"),
        ("log(D - a)", "log(D - a)"),
        ("exp(log(a)) + D", "a + D"),
        ("log(a*a + a*D) - log(a)", "log(a + D)"),
    ],
)
def test_a_formula_is_found_however_it_is_spelled(models, typed, stored):
    assert texts(models.formulas[find(typed, models)]) == [stored]


@pytest.mark.parametrize("text", ["log(a)", "log(-a)", "a + 1.0001", "a**D + D2", "a**0.37"])
def test_a_formula_that_is_no_model_is_not_found(models, text):
    assert find(text, models) is None


def test_a_tower_that_is_known_at_one_node_only_is_no_match(models):
    assert find("a - log(a*(D - 0.5)) + 0.3", models) is None


def test_a_missed_identity_is_sought_only_among_the_plausible_rows(models):
    text = "log(a*a + a*D) - log(a)"
    row = find(text, models)
    catalogue = parse(text), models.formulas, models.fingerprint, FLUID
    assert find_row(*catalogue, lambda _: np.array([3, row])) == row
    assert find_row(*catalogue, lambda _: np.array([3])) is None


def test_a_model_that_shares_its_fingerprint_is_found_as_itself(models):
    _, group, sizes = np.unique(models.fingerprint, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(sizes[group] > 1)[::5]
    assert len(rows) > 50
    assert [find(text, models) for text in texts(models.formulas[rows])] == rows.tolist()


def test_the_same_fingerprint_on_another_domain_is_no_match():
    assert fingerprint("a + log(log(D))") == fingerprint("a + log(-log(D))")
    assert best_match(parse("a + log(log(D))"), parse("a + log(-log(D))"), FLUID) is None


@pytest.mark.parametrize(
    ("low", "high", "logarithmic"),
    [(1e-5, 1e3, True), (-3, 3, False), (0, 1, False), (1e4, 1e9, True), (-2, -1, False)],
)
def test_samples_span_the_prior_and_avoid_round_numbers(low, high, logarithmic):
    values = sample_values(low, high, logarithmic)
    edges = np.array([low, *values, high])
    gaps = np.diff(np.log(edges) if logarithmic else edges)
    assert 0 < gaps.min() <= gaps.max() < gaps.sum() / 40
    assert not np.isclose(values[:, None], [-2, -1, 0, 0.5, 1, 2], rtol=0, atol=1e-7).any()
