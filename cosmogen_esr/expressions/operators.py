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
FIRST_CONSTANT = 64
CODE_COUNT = 256

VARIABLE_NAME = "a"
PARAMETER_NAMES = ("D", "D2", "D3")

# How tightly a spelling binds.
SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 6)

# What a zero of an operand means for the result.
HARMLESS, ZERO_TOO, DIVIDES, MUST_BE_POSITIVE = range(4)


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
    commutes: bool = False
    aliases: tuple[str, ...] = ()

    @property
    def is_function(self) -> bool:
        """Whether it is typed as `name(x)`."""
        return self.spelling == self.name + "({})"


# Among equal formulas of one size, the enumerator keeps the one whose last operator is first here.
OPERATORS = (
    Operator(ADD, "add", "{} + {}", SUM, (Operand(SUM), Operand(PRODUCT)), commutes=True),
    Operator(SUB, "sub", "{} - {}", SUM, (Operand(SUM), Operand(PRODUCT))),
    Operator(
        MUL,
        "mul",
        "{}*{}",
        PRODUCT,
        (Operand(PRODUCT, ZERO_TOO), Operand(POWER, ZERO_TOO)),
        commutes=True,
    ),
    Operator(DIV, "div", "{}/{}", PRODUCT, (Operand(PRODUCT, ZERO_TOO), Operand(POWER, DIVIDES))),
    Operator(EXP, "exp", "exp({})", ATOM, (Operand(SUM),)),
    Operator(POW, "pow", "{}**{}", POWER, (Operand(ATOM, MUST_BE_POSITIVE), Operand(POWER))),
    Operator(LOG, "log", "log({})", ATOM, (Operand(SUM, MUST_BE_POSITIVE),), aliases=("ln",)),
    Operator(NEG, "neg", "-{}", SIGN, (Operand(POWER, ZERO_TOO),)),
    Operator(INV, "inv", "1/{}", PRODUCT, (Operand(POWER, DIVIDES),)),
)

# The same facts by code, as kernels read them. A lone operand fills both columns.
ARITY = np.zeros(CODE_COUNT, np.int64)
COMMUTES = np.zeros(CODE_COUNT, np.bool_)
BINDING = np.full(CODE_COUNT, ATOM, np.int64)
OPERAND_BINDING = np.zeros((CODE_COUNT, 2), np.int64)
OPERAND_ZERO = np.zeros((CODE_COUNT, 2), np.int64)
for _operator in OPERATORS:
    ARITY[_operator.code] = len(_operator.operands)
    COMMUTES[_operator.code] = _operator.commutes
    BINDING[_operator.code] = _operator.binding
    OPERAND_BINDING[_operator.code] = [operand.binding for operand in _operator.operands]
    OPERAND_ZERO[_operator.code] = [operand.zero for operand in _operator.operands]
