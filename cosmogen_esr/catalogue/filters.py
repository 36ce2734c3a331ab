"""Conditions such as `complexity <= 9 and H0 > 71`. They are parsed, and never run as code."""

import ast
import keyword
import operator
import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, NamedTuple, NoReturn

import numpy as np

from cosmogen_esr.arrays import BoolArray
from cosmogen_esr.catalogue.values import Flags, Labels, Value, public_name
from cosmogen_esr.engines.columns import EDGE_BITS
from cosmogen_esr.errors import InputError, shown, unknown_name

MAX_LENGTH = 1000
MAX_NESTING = 50
_EXAMPLE = 'Write one such as "complexity <= 9 and H0 > 71".'
_PASTED = str.maketrans({"≤": "<=", "≥": ">=", "≠": "!="}) | str.maketrans(
    "−–×‘’“”\n\r\u00a0", "--*''\"\"   "
)

_Function = Callable[..., Any]
_ARITHMETIC: dict[type, _Function] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_COMPARISONS: dict[type, _Function] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
}
_NEGATIONS = {ast.NotEq: ast.Eq, ast.NotIn: ast.In}


class _Truth(NamedTuple):
    """Where a condition holds, and where it fails. With an unknown number, it does neither."""

    holds: Any
    fails: Any

    @classmethod
    def of(cls, holds: Any, is_known: Any = True) -> "_Truth":
        return cls(holds & is_known, np.logical_not(holds) & is_known)

    def __invert__(self) -> "_Truth":
        return _Truth(self.fails, self.holds)

    def __and__(self, other: "_Truth") -> "_Truth":
        return _Truth(self.holds & other.holds, self.fails | other.fails)

    def __or__(self, other: "_Truth") -> "_Truth":
        return ~(~self & ~other)


def _typable(name: str) -> str:
    """Return a column's name as a filter can hold it. That of a user's table can be anything."""
    plain, (group, _, member) = re.sub(r"[^\w.]", "_", name), name.partition(".")
    if all(x.isidentifier() and not keyword.iskeyword(x) for x in plain.split(".")):
        return plain
    return f"{group}[{member!r}]"


def _quoted(node: ast.expr) -> str:
    return shown(ast.unparse(node))


class Filter:
    """A condition on a catalogue's rows."""

    def __init__(self, text: str, values: Mapping[str, Value]) -> None:
        self._text, self._values = text, values
        self.names: set[str] = set()
        """The columns that it has read."""

    def mask(self) -> BoolArray:
        """Return the rows where it holds: one value, if it names no column."""
        if len(self._text) > MAX_LENGTH:
            self._refuse(f"it has {len(self._text)} characters, and the limit is {MAX_LENGTH}.")
        root = self._parsed(self._text.translate(_PASTED).strip())
        level, depth = [root], 0
        while level := [child for node in level for child in ast.iter_child_nodes(node)]:
            if (depth := depth + 1) > MAX_NESTING:
                self._refuse(f"it is nested more than {MAX_NESTING} levels deep.")
        with np.errstate(all="ignore"):
            return np.asarray(self._truth(root).holds)

    def _parsed(self, text: str) -> Any:
        try:
            return ast.parse(text, mode="eval").body
        except (SyntaxError, ValueError, MemoryError, RecursionError):
            if re.search(r"(?<![<>=!])=(?!=)", text):
                self._refuse('compare with "==", "<=" or ">=", not with "=".')
            if re.search(r"""(?<!["'])\bclass\b""", text):
                self._refuse("put a text in quotes, as in engine == 'class'.")
            self._refuse(f"this is not a condition. {_EXAMPLE}")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(f'filter "{shown(self._text)}": {cause}')

    def _truth(self, node: ast.expr) -> _Truth:
        match node:
            case ast.BoolOp(joint, parts):
                join = operator.and_ if isinstance(joint, ast.And) else operator.or_
                return reduce(join, map(self._truth, parts))
            case ast.UnaryOp(ast.Not(), part):
                return ~self._truth(part)
            case ast.Compare(first, signs, others):
                links = map(self._comparison, [first, *others], map(type, signs), others)
                return reduce(operator.and_, links)
        value = self._value(node)
        if isinstance(value, Flags):
            return _Truth.of(value.bits != 0)
        if isinstance(value, np.ndarray) and value.dtype == np.bool_:
            return _Truth.of(value)
        self._refuse(f"{_quoted(node)} is not true or false. {_EXAMPLE}")

    def _comparison(self, left: ast.expr, sign: type, right: ast.expr) -> _Truth:
        if sign in _NEGATIONS:
            return ~self._comparison(left, _NEGATIONS[sign], right)
        if sign is ast.In and isinstance(right, ast.Tuple | ast.List) and right.elts:
            return reduce(operator.or_, (self._comparison(left, ast.Eq, x) for x in right.elts))
        for text, column in ((left, right), (right, left))[: 1 if sign is ast.In else 2]:
            if isinstance(text, ast.Constant) and isinstance(text.value, str):
                return _Truth.of(self._text_match(text.value, sign, column))
        if sign not in _COMPARISONS:
            self._refuse("""use < <= == != >= >, or "in" as in 'D' in at_edge.""")
        x, y = self._number(left), self._number(right)
        return _Truth.of(_COMPARISONS[sign](x, y), ~(np.isnan(x) | np.isnan(y)))

    def _text_match(self, text: str, sign: type, node: ast.expr) -> Any:
        column, name = self._value(node), _quoted(node)
        if isinstance(column, Flags) and sign is ast.In:
            if text not in EDGE_BITS:
                self._refuse(unknown_name("parameter", text, EDGE_BITS))
            return (column.bits >> EDGE_BITS.index(text) & 1) == 1
        if isinstance(column, Labels) and sign in (ast.In, ast.Eq):
            if sign is ast.Eq and text not in column.texts:
                self._refuse(unknown_name(name, text, column.texts))
            is_match = [text in x if sign is ast.In else text == x for x in column.texts]
            return np.array(is_match)[column.codes]
        if isinstance(column, np.ndarray) and column.dtype.kind == "S":
            if sign is ast.In:
                return np.strings.find(column, text.encode(errors="replace")) >= 0
            if sign is ast.Eq:
                return column == text.encode(errors="replace")
        self._refuse(f"{name} cannot be compared with a text in this way.")

    def _number(self, node: ast.expr) -> Any:
        value = self._value(node)
        if isinstance(value, Labels | Flags) or value.dtype.kind == "S":
            name = _quoted(node)
            form = f"'D' in {name}" if isinstance(value, Flags) else f"{name} == 'text'"
            self._refuse(f"{name} is not a number. Compare it with a text in quotes: {form}.")
        return value.astype(np.float64, copy=False)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int(number) | float(number)) if abs(number) < 1e308:
                return np.float64(number)
            case ast.Name(name):
                return self._column(name)
            case ast.Attribute(ast.Name() | ast.Attribute()):
                return self._column(public_name(ast.unparse(node).replace(".", "/", 1)))
            case ast.Subscript(ast.Name(group), ast.Constant(str(name))):
                return self._column(public_name(f"{group}/{name}"))
            case ast.UnaryOp(sign, part) if type(sign) in _ARITHMETIC:
                return _ARITHMETIC[type(sign)](self._number(part))
            case ast.BinOp(left, sign, right) if type(sign) in _ARITHMETIC:
                return _ARITHMETIC[type(sign)](self._number(left), self._number(right))
            case ast.Call(ast.Name("abs"), [part], []):
                return np.abs(self._number(part))
        self._refuse(
            f"{_quoted(node)} cannot be used. A filter has columns, numbers, "
            '+ - * / **, abs(), comparisons, "and", "or" and "not".'
        )

    def _column(self, name: str) -> Value:
        known = {_typable(own): own for own in self._values} | {own: own for own in self._values}
        if name not in known:
            self._refuse(unknown_name("column", name, map(_typable, self._values)))
        self.names.add(known[name])
        return self._values[known[name]]
