"""Every key of a campaign, with its default and its limits."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from cosmogen_esr.cosmology.parameters import LIMITS, NAMES, NEUTRINO_MASS, PLANCK
from cosmogen_esr.cosmology.space import (
    ANSATZE,
    FIELD_PARAMETERS,
    OWN_NAMES,
    SPLIT,
    START,
    START_AXIS,
    AnsatzName,
    model_space,
)
from cosmogen_esr.errors import unknown_name
from cosmogen_esr.expressions.formulas import FIELD_NAME, Formulas
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.expressions.operators import PARAMETER_NAMES, VARIABLE_NAME
from cosmogen_esr.expressions.space import Prior, Space
from cosmogen_esr.expressions.validation import Count, Number, Table
from cosmogen_esr.settings.choices import EngineName, Perturbations, Ranking
from cosmogen_esr.settings.data import DataEntries, no_repeats
from cosmogen_esr.settings.evolution import Evolve, Refine

CLASS_TIME_LIMIT = 120.0  # seconds; a run takes about 4
_NARROWEST = 1e-9  # a prior, as a share of its ends
ALIGNMENT = "A_IA"
"""The amplitude of intrinsic alignments, which only cosmic shear depends on."""


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"the lower end ({ends[0]:g}) must be below the upper ({ends[1]:g}).")
    return ends


Interval = Annotated[tuple[Number, Number], AfterValidator(_rising)]
Names = Annotated[tuple[str, ...], AfterValidator(no_repeats)]


class Range(Table):
    """The prior of a fitted parameter."""

    min: Annotated[Number, Field(ge=-1e12)]
    max: Annotated[Number, Field(le=1e12)]
    scale: Literal["linear", "log"] = "linear"

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.min >= self.max:
            raise ValueError(f"min ({self.min:g}) must be below max ({self.max:g}).")
        if self.max - self.min < max(_NARROWEST * max(-self.min, self.max), 1e-30):
            raise ValueError("min and max are too close to fit between. Give one number to fix it.")
        if self.scale == "log" and self.min < 1e-30:
            raise ValueError(f'scale = "log" needs a positive min, from 1e-30, not {self.min:g}.')
        return self


def check_limits(name: str, value: float) -> None:
    low, high = getattr(LIMITS, name)
    if not low <= value <= high:
        raise ValueError(f"{name} must lie between {low:g} and {high:g}, not at {value:g}.")


_START_PRIOR = Range(min=0.1, max=5)


class Parameters(Table):
    D: Range | Number = Range(min=1e-5, max=1e3, scale="log")
    D2: Range | Number | None = None  # as D
    D3: Range | Number | None = None
    phi_i: Range | Number | None = Field(default=None, exclude_if=lambda prior: prior is None)
    h: Range | Number = PLANCK.h
    omega_cdm: Range | Number = PLANCK.omega_cdm
    omega_b: Range | Number = PLANCK.omega_b
    n_s: Range | Number = PLANCK.n_s
    tau_reio: Range | Number = PLANCK.tau_reio
    logA: Range | Number = PLANCK.logA
    A_planck: Range | Number = PLANCK.A_planck
    A_IA: Range | Number = 1.0

    def prior(self, name: str) -> Prior:
        """Return a parameter's prior, whose ends are equal if it is fixed."""
        given = self.D if getattr(self, name) is None else getattr(self, name)
        if isinstance(given, Range):
            return Prior(given.min, given.max, given.scale == "log")
        return Prior(given, given, logarithmic=False)

    def bounds(self, name: str) -> tuple[float, float]:
        return self.prior(name)[:2]

    @property
    def own(self) -> tuple[str, ...]:
        """The parameters that a model can have besides the cosmology's."""
        return PARAMETER_NAMES if self.phi_i is None else FIELD_PARAMETERS

    @property
    def priors(self) -> tuple[Prior, ...]:
        return tuple(map(self.prior, self.own))

    @property
    def fixed(self) -> dict[str, float]:
        ends = {name: self.bounds(name) for name in (*self.own, *NAMES)}
        return {name: low for name, (low, high) in ends.items() if low == high}

    @property
    def fitted(self) -> tuple[str, ...]:
        """The cosmological parameters that are fitted."""
        return tuple(name for name in NAMES if isinstance(getattr(self, name), Range))

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in NAMES:
            for end in self.bounds(name):
                check_limits(name, end)
        if (
            self.bounds("omega_b")[0] + self.bounds("omega_cdm")[0]
            > 0.99 * self.bounds("h")[1] ** 2
        ):
            raise ValueError("omega_b + omega_cdm reaches h², which leaves no dark energy.")
        return self


class Mock(Table):
    """The model whose prediction replaces the data."""

    formula: Annotated[str, Field(min_length=1)] | None = None  # ΛCDM
    ansatz: AnsatzName | None = None  # the campaign's
    parameters: dict[str, Number] = Field(default_factory=dict)
    noise: StrictBool = False
    error_scale: Annotated[Number, Field(ge=1e-3, le=1e3)] = 1.0

    @field_validator("parameters")
    @classmethod
    def _known_parameters(cls, values: dict[str, float]) -> dict[str, float]:
        for name, value in values.items():
            if name in NAMES:
                check_limits(name, value)
            elif name not in OWN_NAMES:
                raise ValueError(unknown_name("parameter", name, (*OWN_NAMES, *NAMES)))
        return values


class Pretest(Table):
    w_range: Interval = (-1.5, 0.0)
    max_penalty: Annotated[Number, Field(ge=0)] = 100.0
    negligible: Annotated[Number, Field(ge=0, lt=1)] = 1e-3
    w_limits: Interval = (-3.0, 0.0)


class Screen(Table):
    engine: EngineName = "fast"


class Confirm(Table):
    engine: Literal["class", "montepython"] = "class"
    top: Count = 20


class MontePython(Table):
    path: str | None = None
    steps: Annotated[Count, Field(ge=1)] = 1200
    start: Literal["fast", "pretest"] = "fast"
    likelihoods: Names = ()
    nuisance: dict[str, Range | Number] = Field(default_factory=dict)
    class_arguments: dict[str, str | StrictInt | Number] = Field(default_factory=dict)
    clik: str | None = None

    @property
    def changes_likelihood(self) -> bool:
        return bool(self.likelihoods or self.class_arguments)

    @property
    def ranks_apart(self) -> bool:
        """Whether its χ² answers another question than the other engines' do."""
        return self.changes_likelihood or self.start != "fast"


class Campaign(Table):
    note: str = ""
    grammar: Grammar
    ansatz: AnsatzName = "fluid"
    max_complexity: Annotated[Count, Field(ge=3)] = 10
    data: Annotated[DataEntries, Field(min_length=1)]
    check: DataEntries = ()
    mock: Mock | None = None
    perturbations: Perturbations = "ppf"
    neutrino_mass: Annotated[Number, Field(ge=0, le=2)] = NEUTRINO_MASS  # eV
    rank_by: Ranking = "score"
    seed: Count = 0
    class_time_limit: Annotated[Number, Field(gt=0, le=1e6)] = CLASS_TIME_LIMIT
    parameters: Parameters = Parameters()
    pretest: Pretest = Pretest()
    screen: Screen = Screen()
    refine: Refine = Refine()
    evolve: Evolve = Evolve()
    confirm: Confirm = Confirm()
    montepython: MontePython = MontePython()

    def space(self) -> Space:
        """Return what makes two of the grammar's formulas one model."""
        priors = self.parameters.priors
        start = priors[START_AXIS] if self.grammar.variable == FIELD_NAME else None
        return model_space(self.ansatz, priors[: len(self.grammar.parameters)], start)

    @property
    def has_coupling(self) -> bool:
        """Whether dark matter exchanges energy, in the models or in the mock."""
        planted = self.mock.ansatz if self.mock else None
        return any(ANSATZE[name].kind == SPLIT for name in (self.ansatz, planted) if name)

    def formulas(self, codes: NDArray[np.uint8]) -> Formulas:
        """Return the formulas of a catalogue's `codes`."""
        return Formulas(codes, np.array(self.grammar.constants, float), self.grammar.variable)

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_ansatz(cls, given: Any) -> Any:
        name = given.get("ansatz") if isinstance(given, dict) else None
        ansatz = next((x for known, x in ANSATZE.items() if known == name), None)
        if ansatz is None:
            return given
        given, defaults = dict(given), dict[str, dict[str, Any]]()
        if ansatz.w_limits:
            defaults["pretest"] = dict.fromkeys(("w_range", "w_limits"), ansatz.w_limits)
        if ansatz.variable == FIELD_NAME:
            defaults["parameters"], grammar = {START: _START_PRIOR}, given.get("grammar")
            if isinstance(grammar, dict) and grammar.get("variable") in (None, VARIABLE_NAME):
                given["grammar"] = grammar | {"variable": FIELD_NAME}
        for table, values in defaults.items():
            if isinstance(given.setdefault(table, {}), dict):
                given[table] = values | given[table]
        return given

    @model_validator(mode="after")
    def _check_ansatz(self) -> Self:
        parameters, grammar = self.parameters, self.grammar
        if ANSATZE[self.ansatz].variable != FIELD_NAME:
            if grammar.variable == FIELD_NAME:
                raise ValueError(f'a grammar in {FIELD_NAME} needs ansatz = "quintessence".')
            if parameters.phi_i is not None:
                raise ValueError(f'parameters.{START} needs ansatz = "quintessence".')
        elif len(grammar.parameters) > START_AXIS or parameters.D3 is not None:
            raise ValueError(f"a potential can hold D and D2, but no D3: {START} takes its place.")
        if self.has_coupling and self.perturbations == "none":
            raise ValueError(
                'the ansatz "coupled" cannot have perturbations = "none": the exchange of energy '
                "fixes those of the vacuum."
            )
        return self

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.mock and self.montepython.likelihoods:
            raise ValueError("[mock] cannot replace the data of montepython.likelihoods.")
        return self
