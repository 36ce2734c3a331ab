"""Infix text to postfix codes, with Python's precedence. Nothing is ever executed."""

import math
import re
from itertools import pairwise
from typing import NamedTuple, NoReturn

import numpy as np

from cosmogen_esr.errors import InputError, shown, unknown_name
from cosmogen_esr.expressions import operators
from cosmogen_esr.expressions.formulas import FIELD_NAME, Formulas
from cosmogen_esr.expressions.operators import ADD, DIV, FIRST_CONSTANT, INV, MUL, NEG, POW, SUB

MAX_LENGTH = 10_000
MAX_NESTING = 100
MAX_NODES = 500
MAX_NUMBERS = operators.CODE_COUNT - FIRST_CONSTANT

_LEAVES = {operators.VARIABLE_NAME: operators.VARIABLE} | {
    name: code for code, name in enumerate(operators.PARAMETER_NAMES, operators.FIRST_PARAMETER)
}
_FUNCTIONS = {
    name: operator.code
    for operator in operators.OPERATORS
    if operator.is_function
    for name in (operator.name, *operator.aliases)
}
_PASTED = str.maketrans("−–×·⋅∗", "--****")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[A-Za-z_][A-Za-z_0-9]*)"
    r"|(?P<symbol>\*\*|[-+*/^()])"
    r"|(?P<other>\S)"
)

_Postfix = list[int | float]
"""Codes, with each number still as a float."""


class _Token(NamedTuple):
    kind: str
    text: str
    start: int


def parse(text: str) -> Formulas:
    """Return the one formula in `text`, or raise an `InputError` that says what is wrong."""
    if not text.strip():
        raise InputError('the formula is empty. Write one such as "D*a - log(D*a)".')
    if len(text) > MAX_LENGTH:
        _refuse(text, f"it has {len(text)} characters, and the limit is {MAX_LENGTH}.")
    parser = _Parser(text)
    postfix = parser.formula()
    if len(postfix) > MAX_NODES:
        _refuse(text, f"it has {len(postfix)} nodes, and the limit is {MAX_NODES}.")
    numbers = list(dict.fromkeys(item for item in postfix if isinstance(item, float)))
    if len(numbers) > MAX_NUMBERS:
        _refuse(text, f"it has {len(numbers)} different numbers, and the limit is {MAX_NUMBERS}.")
    codes = [
        FIRST_CONSTANT + numbers.index(item) if isinstance(item, float) else item
        for item in postfix
    ]
    return Formulas(np.array([codes], np.uint8), np.array(numbers, np.float64), parser.variable)


def _refuse(text: str, cause: str, place: str = "") -> NoReturn:
    raise InputError(f'formula "{shown(text)}"{place}: {cause}')


def _is_bare_one(postfix: _Postfix, tokens: list[_Token]) -> bool:
    """Whether a numerator is `1` or `-1`, without parentheses: `1/x` is the unary inverse."""
    is_one = isinstance(postfix[0], float) and postfix[0] == 1 and postfix[1:3] in ([], [NEG])
    return is_one and all(token.text != "(" for token in tokens)


class _Parser:
    """Recursive descent, with one method for each level of precedence."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._nesting = 0
        matches = _TOKEN.finditer(text.translate(_PASTED))
        tokens = [_Token(str(match.lastgroup), match[0], match.start()) for match in matches]
        self._ahead = [_Token("end", "", len(text)), *reversed(tokens)]
        # The printer encloses signs, so they share a level: its text must parse back.
        self._enclosed_signs = {y for x, y in pairwise(tokens) if (x.text, y.text) == ("(", "-")}
        names = {token.text for token in tokens}
        if names >= {operators.VARIABLE_NAME, FIELD_NAME}:
            _refuse(text, f"it holds both a and {FIELD_NAME}, and a formula has one variable.")
        self.variable = FIELD_NAME if FIELD_NAME in names else operators.VARIABLE_NAME

    def formula(self) -> _Postfix:
        postfix = self._sum()
        token = self._ahead[-1]
        if token.text == ")":
            self._fail(token, 'this ")" closes nothing.')
        if token.kind != "end":
            self._fail_for_operator(token)
        return postfix

    def _take(self, *symbols: str) -> str | None:
        return self._ahead.pop().text if self._ahead[-1].text in symbols else None

    def _sum(self) -> _Postfix:
        postfix = self._product()
        while symbol := self._take("+", "-"):
            postfix += [*self._product(), ADD if symbol == "+" else SUB]
        return postfix

    def _product(self) -> _Postfix:
        opening = self._ahead[-2:]
        postfix = self._signed()
        while symbol := self._take("*", "/"):
            is_inverse = symbol == "/" and _is_bare_one(postfix, opening)
            factor = self._signed()
            if is_inverse:
                postfix = [*factor, INV, *postfix[1:]]
            else:
                postfix = [*postfix, *factor, MUL if symbol == "*" else DIV]
        return postfix

    def _signed(self) -> _Postfix:
        if self._nesting > MAX_NESTING:
            self._fail(self._ahead[-1], f"it is nested more than {MAX_NESTING} levels deep.")
        levels = self._ahead[-1] not in self._enclosed_signs
        self._nesting += levels
        if symbol := self._take("+", "-"):
            postfix = [*self._signed(), NEG] if symbol == "-" else self._signed()
        else:
            postfix = self._atom()
            if self._take("**", "^"):
                postfix += [*self._signed(), POW]
        self._nesting -= levels
        return postfix

    def _atom(self) -> _Postfix:
        token = self._ahead.pop()
        if token.kind == "number":
            return [self._number(token)]
        if token.text == "(":
            return self._enclosed(token)
        if token.text == self.variable:
            return [operators.VARIABLE]
        if token.text in _LEAVES:
            return [_LEAVES[token.text]]
        if token.text in _FUNCTIONS:
            opening = self._ahead.pop()
            if opening.text != "(":
                self._fail(token, f'"{token.text}" needs parentheses, as in "{token.text}(a)".')
            return [*self._enclosed(opening), _FUNCTIONS[token.text]]
        if token.kind == "name":
            if self._ahead[-1].text == "(":
                self._fail(token, unknown_name("function", token.text, _FUNCTIONS))
            self._fail(token, unknown_name("name", token.text, [*_LEAVES, FIELD_NAME, *_FUNCTIONS]))
        before = f' before "{token.text}"' if token.text else ""
        self._fail(token, f'a number, a name or "(" is missing{before}.')

    def _number(self, token: _Token) -> float:
        number = float(token.text)
        underflows = number == 0 and token.text.lower().partition("e")[0].strip("0.")
        if math.isinf(number) or underflows:
            self._fail(token, "this number is outside the range of floating point.")
        return number

    def _enclosed(self, opening: _Token) -> _Postfix:
        postfix = self._sum()
        token = self._ahead.pop()
        if token.kind == "end":
            self._fail(opening, 'this "(" is never closed.')
        if token.text != ")":
            self._fail_for_operator(token)
        return postfix

    def _fail_for_operator(self, token: _Token) -> NoReturn:
        name = shown(token.text, 20)
        self._fail(token, f'an operator is missing before "{name}". A product needs "*".')

    def _fail(self, token: _Token, cause: str) -> NoReturn:
        if token.kind == "other":
            letter = token.text if token.text.isprintable() else f"U+{ord(token.text):04X}"
            cause = (
                f'"{letter}" cannot be used. A formula has {", ".join(_LEAVES)}, numbers such as '
                f"0.5, + - * / **, round parentheses, and {', '.join(_FUNCTIONS)}."
            )
        place = "its end" if token.kind == "end" else f"character {token.start + 1}"
        _refuse(self._text, cause, f", at {place}")
