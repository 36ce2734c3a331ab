import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions import budget
from cosmogen_esr.expressions.budget import estimate
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.grammar import Grammar
from tests.expressions.spaces import FLUID, GRAMMAR, PLAIN, grammar_with

# From docs/enumeration.md.
MODELS_TO_COMPLEXITY_12 = 1_629_894


def test_the_papers_grammar_is_foreseen_two_sizes_ahead():
    expected = estimate(GRAMMAR, 12, FLUID)
    assert 2 / 3 < expected.models / MODELS_TO_COMPLEXITY_12 < 3 / 2


@pytest.mark.parametrize(
    ("grammar", "max_complexity"),
    [
        (Grammar(operators=("add", "mul")), 17),
        (Grammar(operators=("exp", "sin")), 12),
        (Grammar(operators=("neg",)), 40),
        (grammar_with(parameters=0, constants=[1]), 9),
        (grammar_with(nesting={"exp log": 1, "pow": 1}), 9),
    ],
)
def test_other_grammars_are_foreseen_within_a_factor_of_two(grammar, max_complexity, monkeypatch):
    monkeypatch.setattr(budget, "_PILOT_CANDIDATES", 1500)
    found = len(enumerate_models(grammar, max_complexity, PLAIN).family)
    assert 1 / 2 < estimate(grammar, max_complexity, PLAIN).models / found < 2


def test_a_grammar_with_many_trees_but_few_functions_is_not_refused():
    # The sums of at most 19 terms, each a or D.
    assert estimate(Grammar(operators=("add",)), 40, PLAIN).models == sum(range(2, 21))


def test_what_cannot_fit_is_refused_with_the_complexity_that_can(monkeypatch):
    monkeypatch.setattr(budget, "memory", lambda: 2 * 10**9)
    with pytest.raises(InputError, match=r"cannot fit in memory.*Use 13 or less"):
        estimate(GRAMMAR, 14, FLUID)


def test_complexity_14_fits_in_16_gigabytes(monkeypatch):
    monkeypatch.setattr(budget, "memory", lambda: 16 * 10**9)
    assert estimate(GRAMMAR, 14, FLUID).disk < 10**10
