"""A grammar: the leaves and operators that formulas are built from. It does not import Numba."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, field_validator

from cosmogen_esr.errors import unknown_name
from cosmogen_esr.expressions.operators import (
    FIRST_PARAMETER,
    OPERATORS,
    PARAMETER_NAMES,
    VARIABLE,
    VARIABLE_NAME,
    Operator,
)
from cosmogen_esr.expressions.toml_files import read_toml, validated


class Grammar(BaseModel):
    """The contents of a grammar file. The order in which it lists operators does not matter."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    variable: str = VARIABLE_NAME
    parameters: tuple[str, ...] = PARAMETER_NAMES[:1]
    operators: tuple[str, ...]

    @field_validator("variable")
    @classmethod
    def _known_variable(cls, name: str) -> str:
        if name != VARIABLE_NAME:
            raise ValueError(unknown_name("variable", name, [VARIABLE_NAME]))
        return name

    @field_validator("parameters")
    @classmethod
    def _parameters_in_order(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if names != PARAMETER_NAMES[: len(names)]:
            raise ValueError(f"the names must be the first of {', '.join(PARAMETER_NAMES)}.")
        return names

    @field_validator("operators")
    @classmethod
    def _known_operators(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        known = [operator.name for operator in OPERATORS]
        if not names:
            raise ValueError(f"the list is empty. Choose from: {', '.join(known)}.")
        for name in names:
            if name not in known:
                raise ValueError(unknown_name("operator", name, known))
        return tuple(name for name in known if name in names)

    @property
    def leaf_codes(self) -> list[int]:
        """The codes of the variable and the parameters."""
        return [VARIABLE, *range(FIRST_PARAMETER, FIRST_PARAMETER + len(self.parameters))]

    @property
    def chosen_operators(self) -> list[Operator]:
        """The operators, in the enumerator's order of preference."""
        return [operator for operator in OPERATORS if operator.name in self.operators]


def load_grammar(path: Path) -> Grammar:
    """Return the grammar in a TOML file."""
    return validated(Grammar, read_toml(path), str(path))
