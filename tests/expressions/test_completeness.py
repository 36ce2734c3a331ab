"""No model is lost, and few are there twice, by the mpmath oracle."""

import random
from collections import defaultdict
from contextlib import suppress

import pytest

from tests.expressions import oracle
from tests.expressions.checks import (
    PLAIN_EQUALITY,
    SIGNED_PRIOR,
    agree,
    lost_trees,
    model_history,
)
from tests.expressions.spaces import FLUID, catalogue, texts

ON_SAMPLES = (FLUID, FLUID.samples[::14, 0].tolist())
OFF_SAMPLES = (FLUID, [3e-5, 0.02, 0.3, 0.6, 0.95, 1.2, 2.5, 9.0, 700.0])
SETTINGS = {
    "on-samples": ON_SAMPLES,
    "off-samples": OFF_SAMPLES,
    "signed": SIGNED_PRIOR,
    "plain": PLAIN_EQUALITY,
}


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
