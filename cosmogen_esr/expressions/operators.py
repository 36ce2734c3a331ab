"""The alphabet of formulas: each symbol's code, name, spelling and domain.

An operator is one row of `OPERATORS`, and its arithmetic is in `rules.py`. They are apart only so
that reading a grammar does not import Numba.
"""

from typing import NamedTuple

import numpy as np

# Codes are stored in catalogues: add new ones, and never renumber.
PADDING = 0
VARIABLE = 1
FIRST_PARAMETER = 2
ADD, SUB, MUL, DIV, POW, INV, EXP, LOG, NEG = range(16, 25)
SQRT, SQUARE, CUBE, SIN, COS, TANH = range(25, 31)
FIRST_CONSTANT = 64
CODE_COUNT = 256

# Leaves that only exact arithmetic knows, and that are never stored.
FIRST_POINT = 56
"""Four unrelated values of the variable, at which it does not vary."""
FIRST_VARYING = 60
"""The parameters again, each as the leaf that a slope is taken in."""

VARIABLE_NAME = "a"
PARAMETER_NAMES = ("D", "D2", "D3")

# How tightly a spelling binds.
SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 6)

# What a zero of an operand means for the result.
HARMLESS, ZERO_TOO, DIVIDES, MUST_BE_POSITIVE = range(4)

# The scales that a numeric rule can take its operands in: none, one for both, each its own, or
# one only where the operand is so small that the result equals it.
NO_SCALE, SHARED_SCALE, ANY_SCALE, TINY_SCALE = range(4)


class Operand(NamedTuple):
    """What an operator asks of one operand."""

    binding: int
    """An operand that binds less tightly than this is put in parentheses."""
    zero: int = HARMLESS


class Operator(NamedTuple):
    """One operator. Its `spelling` has a `{}` for each operand."""

    code: int
    name: str
    spelling: str
    binding: int
    operands: tuple[Operand, ...]
    scale: int = NO_SCALE
    commutes: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def is_function(self) -> bool:
        """Whether it is typed as `name(x)`."""
        return self.spelling == self.name + "({})"


_ANY = Operand(SUM)
_POSITIVE = Operand(SUM, MUST_BE_POSITIVE)
_SHARES_ZEROS = Operand(SUM, ZERO_TOO)
_TERM = Operand(PRODUCT)
_FIRST_FACTOR = Operand(PRODUCT, ZERO_TOO)
_FACTOR = Operand(POWER, ZERO_TOO)
_DIVISOR = Operand(POWER, DIVIDES)
_BASE = Operand(ATOM, MUST_BE_POSITIVE)
_EXPONENT = Operand(POWER)

# Among equal formulas of one size, the enumerator keeps the one whose last operator is first here.
OPERATORS = (
    Operator(ADD, "add", "{} + {}", SUM, (_ANY, _TERM), SHARED_SCALE, commutes=True),
    Operator(SUB, "sub", "{} - {}", SUM, (_ANY, _TERM), SHARED_SCALE),
    Operator(MUL, "mul", "{}*{}", PRODUCT, (_FIRST_FACTOR, _FACTOR), ANY_SCALE, commutes=True),
    Operator(DIV, "div", "{}/{}", PRODUCT, (_FIRST_FACTOR, _DIVISOR), ANY_SCALE),
    Operator(EXP, "exp", "exp({})", ATOM, (_ANY,)),
    Operator(POW, "pow", "{}**{}", POWER, (_BASE, _EXPONENT), ANY_SCALE),
    Operator(LOG, "log", "log({})", ATOM, (_POSITIVE,), ANY_SCALE, aliases=("ln",)),
    Operator(NEG, "neg", "-{}", SIGN, (_FACTOR,), ANY_SCALE),
    Operator(INV, "inv", "1/{}", PRODUCT, (_DIVISOR,), ANY_SCALE),
    Operator(SQRT, "sqrt", "sqrt({})", ATOM, (_SHARES_ZEROS,), ANY_SCALE),
    Operator(SQUARE, "square", "square({})", ATOM, (_SHARES_ZEROS,), ANY_SCALE),
    Operator(CUBE, "cube", "cube({})", ATOM, (_SHARES_ZEROS,), ANY_SCALE),
    Operator(SIN, "sin", "sin({})", ATOM, (_ANY,), TINY_SCALE),
    Operator(COS, "cos", "cos({})", ATOM, (_ANY,)),
    Operator(TANH, "tanh", "tanh({})", ATOM, (_SHARES_ZEROS,), TINY_SCALE),
)

# The same facts by code, as kernels read them. A lone operand fills both columns.
PARAMETER_BIT = np.zeros(CODE_COUNT, np.int64)
PARAMETER_BIT[FIRST_PARAMETER:][: len(PARAMETER_NAMES)] = 1 << np.arange(len(PARAMETER_NAMES))
ARITY = np.zeros(CODE_COUNT, np.int64)
SCALE = np.zeros(CODE_COUNT, np.int64)
COMMUTES = np.zeros(CODE_COUNT, np.bool_)
BINDING = np.full(CODE_COUNT, ATOM, np.int64)
OPERAND_BINDING = np.zeros((CODE_COUNT, 2), np.int64)
OPERAND_ZERO = np.zeros((CODE_COUNT, 2), np.int64)
for _operator in OPERATORS:
    ARITY[_operator.code] = len(_operator.operands)
    SCALE[_operator.code] = _operator.scale
    COMMUTES[_operator.code] = _operator.commutes
    BINDING[_operator.code] = _operator.binding
    OPERAND_BINDING[_operator.code] = [operand.binding for operand in _operator.operands]
    OPERAND_ZERO[_operator.code] = [operand.zero for operand in _operator.operands]
