import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.evolution.neighbours import mutants
from cosmogen_esr.evolution.simplifying import simplified
from cosmogen_esr.evolution.trees import Genetics, seeded
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.identity import fingerprints, viable_masks
from cosmogen_esr.expressions.parsing import parse
from tests.evolution.toy import RICH, formulas_of
from tests.expressions import oracle
from tests.expressions.spaces import FLUID, GRAMMAR, PLAIN, texts

ONLY_BINARY, ONLY_UNARY = Grammar(operators=("add",)), Grammar(operators=("exp",))


@given(st.sampled_from([GRAMMAR, RICH, ONLY_BINARY, ONLY_UNARY]), st.integers(1, 20), st.integers())
def test_every_bred_tree_is_a_formula_of_its_grammar(grammar, nodes, seed):
    genetics = Genetics(grammar)
    with seeded(seed):
        first, second = genetics.random(nodes), genetics.random(nodes)
        before = list(first)
        trees = [first, genetics.mate(first, second), *(m(first) for m in genetics.mutations)]
    assert len(first) <= nodes
    assert first == before
    formulas = Formulas(genetics.codes(trees, 48), np.array(grammar.constants))
    assert [genetics.tree(row) for row in formulas.codes] == trees
    assert [parse(text).complexity[0] - 2 for text in texts(formulas)] == list(map(len, trees))


def test_seeding_repeats_its_draws_and_leaves_the_callers_generator_alone():
    random.seed(5)
    expected = random.random()
    random.seed(5)
    draws = []
    for key in (1, 1, 2):
        with seeded(key):
            draws.append(random.random())
    assert random.random() == expected
    assert draws[0] == draws[1] != draws[2]


def test_the_listed_neighbours_are_what_deap_makes_by_point_insert_and_shrink():
    genetics, formula = Genetics(GRAMMAR), formulas_of(["a - log(D/a)"])
    tree = genetics.tree(formula.codes[0])
    with seeded(0):
        trees = [mutate(tree) for mutate in genetics.mutations[:3] for _ in range(4000)]
    listed = np.vstack([formula.codes, *(c[:, :16] for _, c in mutants(formula.codes, GRAMMAR))])
    drawn = genetics.codes(trees, 16)
    assert set(texts(Formulas(listed))) <= set(texts(Formulas(drawn)))
    # Of `x + D` and `D + x`, only one is listed.
    assert set(fingerprints(Formulas(listed), PLAIN)) == set(fingerprints(Formulas(drawn), PLAIN))


@pytest.mark.parametrize(
    ("text", "as_fluid", "as_function"),
    [
        ("a + D - D", "a", "a"),
        ("exp(log(a + D))**D", "(a + D)**D", "(a + D)**D"),
        ("-(D*(a - 1/(1/D)))", "a - D", "-(D*(a - D))"),
        ("D*a - log(D*a)", "D*a - log(D*a)", "D*a - log(D*a)"),
    ],
)
def test_simplifying_drops_idle_nodes(text, as_fluid, as_function):
    assert texts(simplified(parse(text), up_to_factor=True)) == [as_fluid]
    assert texts(simplified(parse(text), up_to_factor=False)) == [as_function]


def test_a_simplified_formula_has_the_same_w_in_mpmath_and_no_smaller_domain():
    formulas = formulas_of(list(oracle.raw_trees(8, sample=300)))
    shorter = simplified(formulas, up_to_factor=True)
    changed = np.flatnonzero(shorter.complexity < formulas.complexity)
    assert not (viable_masks(formulas, FLUID) & ~viable_masks(shorter, FLUID)).any()
    checked = 0
    for before, after in zip(texts(formulas[changed]), texts(shorter[changed]), strict=True):
        try:
            expected = oracle.equation_of_state(before, 0.6, 1.7)
        except (oracle.Undefined, oracle.OutOfReach, ZeroDivisionError):
            continue
        assert float(oracle.equation_of_state(after, 0.6, 1.7)) == pytest.approx(float(expected))
        checked += 1
    assert checked > 50
