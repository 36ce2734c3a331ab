"""Every formula that one point, insert or shrink mutation makes of another."""

from collections.abc import Iterator

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.matching import widened
from cosmogen_esr.evolution.subtrees import hoisted, starts
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.operators import ARITY, PADDING
from cosmogen_esr.expressions.postfix import Codes

Mutants = Iterator[tuple[IntArray, Codes]]
"""Batches of mutants, each with the rows that they come from."""


def mutants(codes: Codes, grammar: Grammar) -> Mutants:
    """Leave out the subtree mutation, which leads from anywhere to anywhere."""
    codes = widened(codes, codes.shape[1] + 2)
    rows, nodes = np.nonzero(codes != PADDING)
    for mutation in (_points, _inserts, _shrinks):
        for places, changed in mutation(codes[rows], nodes, grammar):
            yield rows[places], changed


def _points(codes: Codes, nodes: IntArray, grammar: Grammar) -> Mutants:
    old = codes[np.arange(len(codes)), nodes]
    for symbol in [*grammar.leaf_codes, *(operator.code for operator in grammar.chosen_operators)]:
        places = np.flatnonzero((ARITY[old] == ARITY[symbol]) & (old != symbol))
        changed = codes[places]
        changed[np.arange(len(places)), nodes[places]] = symbol
        yield places, changed


def _inserts(codes: Codes, nodes: IntArray, grammar: Grammar) -> Mutants:
    places = np.arange(len(codes))
    first = starts(codes)[places, nodes]
    for operator in grammar.chosen_operators:
        above = _with_node(codes, nodes + 1, operator.code)
        if len(operator.operands) == 1:
            yield places, above
            continue
        for leaf in grammar.leaf_codes:
            yield places, _with_node(above, nodes + 1, leaf)
            if not operator.commutes:
                yield places, _with_node(above, first, leaf)


def _shrinks(codes: Codes, nodes: IntArray, _grammar: Grammar) -> Mutants:
    arity = ARITY[codes[np.arange(len(codes)), nodes]]
    places = np.flatnonzero(arity > 0)
    yield places, hoisted(codes[places], nodes[places], nodes[places] - 1)
    places = np.flatnonzero(arity == 2)
    left = starts(codes)[places, nodes[places] - 1] - 1
    yield places, hoisted(codes[places], nodes[places], left)


def _with_node(codes: Codes, place: IntArray, code: int) -> Codes:
    """Put a code before each row's `place`. The rows must have padding to spare."""
    changed = np.where(np.arange(codes.shape[1]) < place[:, None], codes, np.roll(codes, 1, axis=1))
    changed[np.arange(len(codes)), place] = code
    return changed
