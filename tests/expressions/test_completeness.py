"""No model is lost, and few are there twice, by the mpmath oracle."""

import random
from collections import defaultdict
from contextlib import suppress
from functools import cache

import numpy as np
import pytest

from tests.expressions import oracle
from tests.expressions.spaces import FLUID, GRAMMAR, PLAIN, SIGNED, catalogue, find, texts

GRID = (1e-5, 1e-4, 1e-3, 0.004, 0.015, 0.04, 0.1, 0.17, 0.25, 0.35, 0.45, 0.55, 0.7, 0.85, 0.97, 1)
FINE_GRID = tuple(np.union1d(np.geomspace(1e-5, 1, 300), np.linspace(0.01, 1, 300)).tolist())
POINTS = (0.013, 0.77)

ON_SAMPLES = (FLUID, FLUID.samples[::14, 0].tolist())
OFF_SAMPLES = (FLUID, [3e-5, 0.02, 0.3, 0.6, 0.95, 1.2, 2.5, 9.0, 700.0])
SIGNED_PRIOR = (SIGNED, [-2.9, -1.6, -0.8, -0.2, 0.1, 0.7, 1.3, 2.8])
PLAIN_EQUALITY = (PLAIN, [-2.2, -0.6, 0.4, 1.9])
SETTINGS = {
    "on-samples": ON_SAMPLES,
    "off-samples": OFF_SAMPLES,
    "signed": SIGNED_PRIOR,
    "plain": PLAIN_EQUALITY,
}


def history(text, parameter, space, grid=GRID):
    """Return what identifies a model (w, or else f) at two points, or None if it is not viable."""
    try:
        if not space.up_to_factor:
            oracle.values(text, grid, parameter)
            return oracle.values(text, POINTS, parameter)
        if oracle.is_viable(text, grid, parameter):
            return [oracle.equation_of_state(text, a, parameter) for a in POINTS]
    except oracle.Undefined:
        pass
    return None


model_history = cache(history)


def agree(one, other):
    pairs = zip(one, other, strict=True) if one and other else [(0, 1)]
    return all(abs(x - y) <= 1e-12 * (1 + abs(x)) for x, y in pairs)


def lost_trees(nodes, sample, space, parameters, grammar=GRAMMAR, alphabet=oracle.PAPER):
    """Return the (tree, D) that no model of at most its size stands for, and the number tried."""
    models = catalogue(nodes + 2, space, grammar)
    spellings = texts(models.formulas)
    lost, tried = [], 0
    for tree in oracle.raw_trees(nodes, sample, alphabet):
        histories = {}
        for parameter in parameters:
            with suppress(oracle.OutOfReach):
                if found := history(tree, parameter, space):
                    histories[parameter] = found
        row = find(tree, models, space) if histories else None
        for parameter, expected in histories.items():
            with suppress(oracle.OutOfReach):
                kept = row is not None and model_history(spellings[row], parameter, space)
                tried += 1
                # The coarse grid can miss a pair of zeros, so a loss is checked on the fine one.
                if not agree(expected, kept) and history(tree, parameter, space, FINE_GRID):
                    lost.append((tree, parameter, row is not None and spellings[row]))
    return lost, tried


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize(
    ("nodes", "sample"),
    [
        *((nodes, None) for nodes in (1, 2, 3, 4)),
        *((nodes, 100) for nodes in (5, 6, 7, 8)),
        *(pytest.param(nodes, None, marks=pytest.mark.slow) for nodes in (5, 6)),
        *(pytest.param(nodes, 3000, marks=pytest.mark.slow) for nodes in (7, 8)),
    ],
)
def test_every_viable_raw_tree_is_found_with_the_same_history(
    nodes, sample, setting, record_property
):
    lost, tried = lost_trees(nodes, sample, *SETTINGS[setting])
    record_property("viable pairs of a tree and a value of D", tried)
    assert lost == []
    assert tried >= (sample or oracle.tree_count(nodes))


def duplicates(max_complexity, sample):
    """Return those of a sample of models that another model equals wherever they are viable."""
    spellings = texts(catalogue(max_complexity, FLUID).formulas)
    alike = defaultdict(set)
    keys = defaultdict(list)
    for text in spellings:
        for parameter in (0.23, 1.37, 4.1):
            with suppress(oracle.Undefined, oracle.OutOfReach):
                w = oracle.equation_of_state(text, 0.61, parameter)
                key = (parameter, oracle.mp.nstr(w + 2, 30))
                alike[key].add(text)
                keys[text].append(key)

    def covers(other, text):
        for parameter in FLUID.samples[:, 0].tolist():
            with suppress(oracle.OutOfReach):
                own = model_history(text, parameter, FLUID)
                if own and not agree(own, model_history(other, parameter, FLUID)):
                    return False
        return True

    row = {text: index for index, text in enumerate(spellings)}
    found = []
    for text in random.Random(0).sample(spellings, sample):
        rivals = set.intersection(*(alike[key] for key in keys[text])) if keys[text] else set()
        earlier = sorted((other for other in rivals if row[other] < row[text]), key=row.get)
        found += [(text, other) for other in earlier[:3] if covers(other, text)][:1]
    return found


@pytest.mark.parametrize(
    ("max_complexity", "sample"), [(8, 1600), pytest.param(10, 10_000, marks=pytest.mark.slow)]
)
def test_under_one_percent_of_models_are_duplicates(max_complexity, sample, record_property):
    found = duplicates(max_complexity, sample)
    record_property("duplicates", len(found))
    assert len(found) < 0.01 * sample
