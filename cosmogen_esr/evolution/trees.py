"""Formulas as DEAP's trees, and the random changes that breed them.

A tree only arranges codes. It is never compiled or evaluated as Python.
"""

import random
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from deap import gp

from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.operators import PADDING
from cosmogen_esr.expressions.postfix import Codes

Tree = list[Any]
"""DEAP's nodes in prefix order, which is a row of postfix codes read backwards.

So a tree is its formula's mirror image, which makes no difference to DEAP's operators.
"""

_GRAFT_HEIGHT = 2
# DEAP never changes a root, so f hangs from a stem meanwhile, as it does from the paper's A / f.
_STEM = gp.Primitive("stem", [object], object)
_GENERATOR = threading.Lock()


@contextmanager
def seeded(*key: object) -> Iterator[None]:
    """Lend DEAP the global generator, started from `key`, and then put back the caller's state."""
    with _GENERATOR:
        state = random.getstate()
        random.seed(repr(key))
        try:
            yield
        finally:
            random.setstate(state)


class Genetics:
    """Makes, mutates and mates the trees of one grammar. It never changes a tree that it gets."""

    def __init__(self, grammar: Grammar) -> None:
        self._set = gp.PrimitiveSet("f", 0)
        for code in grammar.leaf_codes:
            self._set.addTerminal(code, name=str(code))
        for operator in grammar.chosen_operators:
            self._set.addPrimitive(None, len(operator.operands), name=str(operator.code))
        self._nodes = {int(name): node for name, node in self._set.mapping.items()}
        self._codes = {node.name: code for code, node in self._nodes.items()}
        self.mutations: list[Callable[[Tree], Tree]] = [
            self.point,
            self.insert,
            self.shrink,
            self.subtree,
        ]

    def tree(self, row: Codes) -> Tree:
        return [self._nodes[code] for code in reversed(row.tolist()) if code != PADDING]

    def codes(self, trees: Sequence[Tree], width: int) -> Codes:
        """Return a row for each tree. None may have more than `width` nodes."""
        rows = (bytes([self._codes[node.name] for node in reversed(tree)]) for tree in trees)
        padded = bytearray().join(row.ljust(width, bytes([PADDING])) for row in rows)
        return np.frombuffer(padded, np.uint8).reshape(len(trees), width)

    def random(self, nodes: int) -> Tree:
        """Return a tree of up to so many nodes, by Koza's ramped half-and-half."""
        tallest = nodes.bit_length()  # a full binary tree fits if it is two levels lower
        while len(tree := gp.genHalfAndHalf(self._set, max(tallest - 2, 0), tallest)) > nodes:
            pass
        return list(tree)

    def point(self, tree: Tree) -> Tree:
        """Replace a symbol by one with as many operands."""
        return list(gp.mutNodeReplacement(_on_stem(tree), self._set)[0][1:])

    def insert(self, tree: Tree) -> Tree:
        """Put a subtree under a new operator, whose other operand is a leaf."""
        return list(gp.mutInsert(gp.PrimitiveTree(tree), self._set)[0])

    def shrink(self, tree: Tree) -> Tree:
        """Replace an operator by one of its operands."""
        return list(gp.mutShrink(_on_stem(tree))[0][1:])

    def subtree(self, tree: Tree) -> Tree:
        """Replace a subtree by a small random one."""
        graft = partial(gp.genGrow, min_=0, max_=_GRAFT_HEIGHT)
        return list(gp.mutUniform(gp.PrimitiveTree(tree), graft, self._set)[0])

    def mate(self, first: Tree, second: Tree) -> Tree:
        """Replace a subtree of the first by one of the second."""
        return list(gp.cxOnePoint(_on_stem(first), _on_stem(second))[0][1:])


def _on_stem(tree: Tree) -> Any:
    return gp.PrimitiveTree([_STEM, *tree])
