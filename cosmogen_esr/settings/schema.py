"""Every key of a campaign, with its default and its limits."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cosmogen_esr.cosmology.parameters import LIMITS, NAMES, PLANCK
from cosmogen_esr.expressions.grammar import Grammar
from cosmogen_esr.settings.choices import EngineName, Perturbations, Ranking
from cosmogen_esr.settings.data import DataEntries, no_repeats
from cosmogen_esr.settings.tables import Count, Number, Table

CLASS_TIME_LIMIT = 120.0  # seconds; a run takes about 4


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"the lower end ({ends[0]:g}) must be below the upper ({ends[1]:g}).")
    return ends


def _one_parameter(grammar: Grammar) -> Grammar:
    if len(grammar.parameters) > 1:
        raise ValueError("a campaign fits one parameter, D, and this grammar has more.")
    return grammar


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
        if self.scale == "log" and self.min < 1e-30:
            raise ValueError(f'scale = "log" needs a positive min, from 1e-30, not {self.min:g}.')
        return self


def check_limits(name: str, value: float) -> None:
    low, high = getattr(LIMITS, name)
    if not low <= value <= high:
        raise ValueError(f"{name} must lie between {low:g} and {high:g}, not at {value:g}.")


class Parameters(Table):
    D: Range | Number = Range(min=1e-5, max=1e3, scale="log")
    h: Range | Number = PLANCK.h
    omega_cdm: Range | Number = PLANCK.omega_cdm
    omega_b: Range | Number = PLANCK.omega_b
    n_s: Range | Number = PLANCK.n_s
    tau_reio: Range | Number = PLANCK.tau_reio
    logA: Range | Number = PLANCK.logA
    A_planck: Range | Number = PLANCK.A_planck

    def bounds(self, name: str) -> tuple[float, float]:
        """Return the ends of a parameter's prior, which are equal if it is fixed."""
        prior = getattr(self, name)
        return (prior.min, prior.max) if isinstance(prior, Range) else (prior, prior)

    @property
    def formula_prior(self) -> tuple[float, float, bool]:
        """The ends of D's prior, and whether it is logarithmic."""
        return *self.bounds("D"), isinstance(self.D, Range) and self.D.scale == "log"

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


class Pretest(Table):
    w_range: Interval = (-1.5, 0.0)
    max_penalty: Annotated[Number, Field(ge=0)] = 100.0
    negligible: Annotated[Number, Field(ge=0, lt=1)] = 1e-3
    w_limits: Interval = (-3.0, 0.0)


class Screen(Table):
    engine: EngineName = "fast"


class Refine(Table):
    generations: Literal[0] = 0


class Confirm(Table):
    engine: Literal["class", "montepython"] = "class"
    top: Count = 20


class MontePython(Table):
    path: str | None = None
    steps: Annotated[Count, Field(ge=1)] = 1200
    start: Literal["fast", "pretest"] = "fast"
    likelihoods: Names = ()
    nuisance: dict[str, Range | Number] = Field(default_factory=dict)
    class_arguments: dict[str, str | int | float] = Field(default_factory=dict)
    clik: str | None = None

    @property
    def changes_likelihood(self) -> bool:
        return bool(self.likelihoods or self.class_arguments)

    @property
    def ranks_apart(self) -> bool:
        """Whether its χ² answers another question than the other engines' do."""
        return self.changes_likelihood or self.start != "fast"

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Campaign(Table):
    note: str = ""
    grammar: Annotated[Grammar, AfterValidator(_one_parameter)]
    ansatz: Literal["fluid"] = "fluid"
    max_complexity: Annotated[Count, Field(ge=3)] = 10
    data: Annotated[DataEntries, Field(min_length=1)]
    check: DataEntries = ()
    perturbations: Perturbations = "ppf"
    rank_by: Ranking = "score"
    seed: Count = 0
    class_time_limit: Annotated[Number, Field(gt=0, le=1e6)] = CLASS_TIME_LIMIT
    parameters: Parameters = Parameters()
    pretest: Pretest = Pretest()
    screen: Screen = Screen()
    refine: Refine = Refine()
    confirm: Confirm = Confirm()
    montepython: MontePython = MontePython()
