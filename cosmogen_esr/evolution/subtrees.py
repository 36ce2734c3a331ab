"""The subtrees of many formulas at once: finding them, and putting others in their place."""

import numpy as np

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.expressions.operators import ARITY, PADDING
from cosmogen_esr.expressions.postfix import Codes


def sizes(codes: Codes) -> IntArray:
    """Return the number of nodes in each row."""
    return np.asarray((codes != PADDING).sum(axis=1))


def starts(codes: Codes) -> IntArray:
    """Return where the subtree that ends at each node begins."""
    rows = np.arange(len(codes))
    start = np.zeros(codes.shape, np.int64)
    for node, arity in enumerate(ARITY[codes].T):
        first = np.full(len(codes), node)
        for operand in range(2):
            first = np.where(arity > operand, start[rows, first - 1], first)
        start[:, node] = first
    return start


def spans(codes: Codes, first: IntArray, last: IntArray) -> BoolArray:
    """Return which nodes of each row lie from `first` to `last`."""
    nodes = np.arange(codes.shape[1])
    return (nodes >= first[:, None]) & (nodes <= last[:, None])


def packed(codes: Codes, kept: BoolArray) -> Codes:
    """Return the rows with only the kept nodes, and no padding between them."""
    kept = kept & (codes != PADDING)
    result = np.zeros_like(codes)
    result[np.arange(codes.shape[1]) < kept.sum(axis=1)[:, None]] = codes[kept]
    return result


def hoisted(codes: Codes, outer: IntArray, inner: IntArray) -> Codes:
    """Return the rows with the subtree that ends at `outer` replaced by that at `inner`."""
    start, rows = starts(codes), np.arange(len(codes))
    removed = spans(codes, start[rows, outer], outer) & ~spans(codes, start[rows, inner], inner)
    return packed(codes, ~removed)


def every_subtree(codes: Codes) -> Codes:
    """Return a row for the subtree at each node, in the order of `codes[codes != PADDING]`."""
    rows, last = np.nonzero(codes != PADDING)
    return packed(codes[rows], spans(codes, starts(codes)[rows, last], last))
