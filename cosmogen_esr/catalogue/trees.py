"""A formula as a tree, for the few models that people look at. Nothing here is compiled."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from cosmogen_esr.expressions import operators
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse

OPERATOR_CODES = {row.name: row.code for row in operators.OPERATORS}
LEAF_CODES = {operators.VARIABLE_NAME: operators.VARIABLE} | {
    name: code for code, name in enumerate(operators.PARAMETER_NAMES, operators.FIRST_PARAMETER)
}
_NAMES = {code: name for name, code in (OPERATOR_CODES | LEAF_CODES).items()}
_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pow": "**", "neg": "-", "inv": "1/"}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
    "neg": operator.neg,
    "inv": lambda x: 1 / x,
    "square": lambda x: x**2,
    "cube": lambda x: x**3,
}


class Tree(NamedTuple):
    """An operator's name and its operands; or a leaf, which is a name or a number."""

    symbol: str | float
    operands: tuple["Tree", ...] = ()

    def nodes(self) -> Iterator["Tree"]:
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += node.operands


def tree_of(text: str) -> Tree:
    """Return the tree of a formula, from the codes that our own parser gives."""
    return tree_at(parse(text))


def tree_at(formula: Formulas) -> Tree:
    """Return the tree of a batch's first row."""
    stack: list[Tree] = []
    names = _NAMES | {operators.VARIABLE: formula.variable}
    for code in filter(None, formula.codes[0].tolist()):
        if code >= operators.FIRST_CONSTANT:
            stack.append(Tree(float(formula.constants[code - operators.FIRST_CONSTANT])))
        else:
            first = len(stack) - operators.ARITY[code]
            stack[first:] = [Tree(names[code], tuple(stack[first:]))]
    return stack[0]


def operation(name: str, library: Any) -> Callable[..., Any]:
    """Return an operator as a function. `library` is NumPy or SymPy, whose names are ours."""
    return _ARITHMETIC.get(name) or getattr(library, name)


def drawing(tree: Tree) -> list[str]:
    """Return the lines of a picture of the tree."""
    symbol = tree.symbol
    lines = [f"{symbol:g}" if isinstance(symbol, float) else _SIGNS.get(symbol, symbol)]
    for index, operand in enumerate(tree.operands, 1):
        branch, stem = ("└─ ", "   ") if index == len(tree.operands) else ("├─ ", "│  ")
        first, *rest = drawing(operand)
        lines += [branch + first, *(stem + line for line in rest)]
    return lines
