import numpy as np
import pytest

from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import fingerprints
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.spaces import FLUID, PLAIN, catalogue, find, grammar_with, texts

OPERATORS = ("add", "sub", "mul", "exp", "log")
ALPHABET = oracle.Alphabet(unary=("exp({})", "log({})"), binary=oracle.BINARY[:3])
LIMITS = {
    "exp": ({"nesting": {"exp": 1}}, {("exp",): 1}),
    "group": ({"nesting": {"exp, log": 1, "mul": 1}}, {("exp", "log"): 1, ("Mult",): 1}),
    "sums": ({"nesting": {"add": 1, "sub": 2}}, {("Add",): 1, ("Sub",): 2}),
    "depth": ({"max_depth": 4}, {None: 3}),
}


def keeps_to(text, limits):
    return all(oracle.deepest(text, names) <= most for names, most in limits.items())


@pytest.mark.parametrize("name", LIMITS)
def test_within_limits_agrees_with_a_walk_of_the_tree(name):
    settings, limits = LIMITS[name]
    trees = [tree for n in (1, 6, 9) for tree in oracle.raw_trees(n, 200, ALPHABET)]
    rows = [parse(tree).codes[0] for tree in trees]
    formulas = Formulas(np.array([np.pad(row, (0, 9 - len(row))) for row in rows]))
    expected = [keeps_to(tree, limits) for tree in trees]
    assert 10 < sum(expected) < len(trees) - 10
    assert Grammar(operators=OPERATORS, **settings).within_limits(formulas).tolist() == expected


@pytest.mark.parametrize("name", LIMITS)
@pytest.mark.parametrize("nodes", [6, pytest.param(8, marks=pytest.mark.slow)])
def test_limits_lose_no_model_that_has_a_spelling_within_them(name, nodes):
    settings, limits = LIMITS[name]
    models = enumerate_models(Grammar(operators=OPERATORS, **settings), nodes + 2, PLAIN)
    unlimited = catalogue(nodes + 2, PLAIN, Grammar(operators=OPERATORS))
    assert all(keeps_to(text, limits) for text in texts(models.formulas))
    assert len(models.family) < len(unlimited.family)
    kept = set(models.fingerprint.tolist())
    for tree in oracle.raw_trees(nodes, alphabet=ALPHABET):
        if keeps_to(tree, limits) and fingerprints(parse(tree), PLAIN)[0] not in kept:
            assert (find(tree, models, PLAIN) is None) == (find(tree, unlimited, PLAIN) is None)


def test_a_longer_but_shallower_spelling_stays_a_building_block():
    # exp(a + a) is the smaller, but only exp(a)*exp(a) may go inside another sum.
    grammar = Grammar(operators=("add", "mul", "exp"), nesting={"add": 1})
    models = enumerate_models(grammar, 9, PLAIN)
    assert find("exp(2*a) + D", models, PLAIN) is not None
    assert texts(models.formulas[find("exp(2*a)", models, PLAIN)]) == ["exp(a + a)"]


def test_limits_that_bind_nothing_change_nothing():
    limited = enumerate_models(grammar_with(nesting={"exp": 9}, max_depth=30), 7, FLUID)
    assert sorted(limited.fingerprint) == sorted(catalogue(7, FLUID).fingerprint)
