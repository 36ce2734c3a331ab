"""A grammar: the leaves and operators that formulas are built from. It does not import Numba."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from cosmogen_esr.arrays import BoolArray
from cosmogen_esr.errors import shown, unknown_name
from cosmogen_esr.expressions.formulas import VARIABLE_NAMES, Formulas
from cosmogen_esr.expressions.nesting import Limit, keeps_to
from cosmogen_esr.expressions.operators import (
    FIRST_CONSTANT,
    FIRST_PARAMETER,
    OPERATORS,
    PARAMETER_NAMES,
    VARIABLE,
    VARIABLE_NAME,
    Operator,
)
from cosmogen_esr.expressions.toml_files import read_toml
from cosmogen_esr.expressions.validation import Number, Table, validated

MAX_CONSTANTS = 32
MAX_DEPTH = 40

_CODES = {operator.name: operator.code for operator in OPERATORS}
_Depth = Annotated[int, Field(strict=True, le=MAX_DEPTH)]


class Grammar(Table):
    """The contents of a grammar file. The order in which it lists things does not matter."""

    variable: str = VARIABLE_NAME
    parameters: tuple[str, ...] = PARAMETER_NAMES[:1]
    operators: tuple[str, ...]
    constants: tuple[Number, ...] = ()
    """Ascending. Constant i has the code `FIRST_CONSTANT + i`."""
    nesting: dict[str, _Depth] = Field(default_factory=dict)
    """For one or several operators, how many of them may lie on a path from the root to a leaf."""
    max_depth: Annotated[_Depth, Field(ge=1)] | None = None
    """The most nodes on such a path."""

    @field_validator("variable")
    @classmethod
    def _known_variable(cls, name: str) -> str:
        if name not in VARIABLE_NAMES:
            raise ValueError(unknown_name("variable", name, VARIABLE_NAMES))
        return name

    @field_validator("parameters", mode="before")
    @classmethod
    def _names_of_a_count(cls, given: object) -> object:
        if isinstance(given, list | tuple):
            return given
        if type(given) is not int or not 0 <= given <= len(PARAMETER_NAMES):
            raise ValueError(
                f"give a whole number from 0 to {len(PARAMETER_NAMES)}, or a list of names such "
                f'as ["D", "D2"], not {str(given)[:20]!r}.'
            )
        return PARAMETER_NAMES[:given]

    @field_validator("parameters")
    @classmethod
    def _parameters_in_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if names != PARAMETER_NAMES[: len(names)]:
            raise ValueError(f"the names must be the first of {', '.join(PARAMETER_NAMES)}.")
        return names

    @field_validator("operators")
    @classmethod
    def _known_operators(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names:
            raise ValueError(f"the list is empty. Choose from: {', '.join(_CODES)}.")
        return _in_order(names)

    @field_validator("constants")
    @classmethod
    def _few_and_not_negative(cls, numbers: tuple[float, ...]) -> tuple[float, ...]:
        distinct = sorted({number + 0.0 for number in numbers})
        if len(distinct) > MAX_CONSTANTS:
            raise ValueError(
                f"there are {len(distinct)} numbers, and the limit is {MAX_CONSTANTS}."
            )
        if distinct and distinct[0] < 0:
            raise ValueError(
                f"{distinct[0]:g} is negative. A minus sign is a node: list {-distinct[0]:g}, "
                'and the operator "neg".'
            )
        return tuple(distinct)

    @field_validator("nesting")
    @classmethod
    def _known_groups(cls, nesting: dict[str, int]) -> dict[str, int]:
        groups: dict[str, int] = {}
        for key, most in nesting.items():
            group = " ".join(_in_order(tuple(key.replace(",", " ").split() or [key])))
            if most < 1:
                raise ValueError(
                    f'"{shown(key)}" is {most}, and the least is 1, which allows no nesting. '
                    "To forbid an operator, leave it out of operators."
                )
            groups[group] = min(most, groups.get(group, most))
        return dict(sorted(groups.items()))

    @model_validator(mode="after")
    def _limits_name_chosen_operators(self) -> Self:
        for name in " ".join(self.nesting).split():
            if name not in self.operators:
                raise ValueError(f'nesting limits "{name}", which is not in operators.')
        return self

    @property
    def leaf_codes(self) -> list[int]:
        """The codes of the variable, the constants and the parameters."""
        return [
            VARIABLE,
            *range(FIRST_CONSTANT, FIRST_CONSTANT + len(self.constants)),
            *range(FIRST_PARAMETER, FIRST_PARAMETER + len(self.parameters)),
        ]

    @property
    def chosen_operators(self) -> list[Operator]:
        """The operators, in the enumerator's order of preference."""
        return [operator for operator in OPERATORS if operator.name in self.operators]

    @property
    def limits(self) -> list[Limit]:
        """The limits on nesting, and that on depth."""
        limits = [
            Limit(tuple(_CODES[name] for name in group.split()), most)
            for group, most in self.nesting.items()
        ]
        if self.max_depth is not None:
            limits.append(Limit(tuple(_CODES.values()), self.max_depth - 1))
        return limits

    def within_limits(self, formulas: Formulas) -> BoolArray:
        """Return whether each formula, as it is spelled, keeps to `nesting` and `max_depth`."""
        return keeps_to(formulas.codes, self.limits)


def _in_order(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return these operators once each, in the enumerator's order."""
    for name in names:
        if name not in _CODES:
            raise ValueError(unknown_name("operator", name, list(_CODES)))
    return tuple(name for name in _CODES if name in names)


def load_grammar(path: Path) -> Grammar:
    """Return the grammar in a TOML file."""
    return validated(Grammar, read_toml("grammar", path), str(path))
