"""Comparisons with the mpmath oracle that several test files make."""

import math
from contextlib import suppress
from functools import cache

import numpy as np
import pytest

from cosmogen_esr.expressions.evaluation import evaluate, load, new_workspace
from cosmogen_esr.expressions.identity import fingerprints
from cosmogen_esr.expressions.parsing import parse
from tests.expressions import oracle
from tests.expressions.oracle import mp
from tests.expressions.spaces import FLUID, GRAMMAR, PLAIN, SIGNED, catalogue, find, texts

GRID = (1e-5, 1e-4, 1e-3, 0.004, 0.015, 0.04, 0.1, 0.17, 0.25, 0.35, 0.45, 0.55, 0.7, 0.85, 0.97, 1)
FINE_GRID = tuple(np.union1d(np.geomspace(1e-5, 1, 300), np.linspace(0.01, 1, 300)).tolist())
POINTS = (0.013, 0.77)
SIGNED_PRIOR = (SIGNED, [-2.9, -1.6, -0.8, -0.2, 0.1, 0.7, 1.3, 2.8])
PLAIN_EQUALITY = (PLAIN, [-2.2, -0.6, 0.4, 1.9])
WIDE_GRID = np.geomspace(1e-14, 1, 50)


def evaluated(text, *parameters, grid=WIDE_GRID):
    formula = parse(text)
    workspace = new_workspace(grid, formula.codes.shape[1])
    load(formula.codes[0], formula.constants, workspace)
    return evaluate(np.array(parameters, float), 2, workspace), workspace


def assert_matches_mpmath(text, parameter, workspace, nodes, tolerance):
    for node in nodes:
        f, first, second = oracle.derivatives(text, workspace.grid[node], parameter)
        value, where = workspace.value[node], (text, parameter, node)
        assert np.sign(value) == mp.sign(f), where
        log_f = math.log(abs(value)) + workspace.log_scale[node]
        expected = float(mp.log(abs(f)))
        assert log_f == pytest.approx(expected, rel=tolerance, abs=tolerance), where
        growth = float(first / f)
        for found, exact in ((workspace.first, growth), (workspace.second, float(second / f))):
            size = 1 + abs(exact) + abs(growth)
            assert abs(found[node] / value - exact) <= tolerance * size, where


def fingerprint(text, space=FLUID):
    return fingerprints(parse(text), space)[0]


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
