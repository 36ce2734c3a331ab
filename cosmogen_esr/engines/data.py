"""A campaign's likelihoods, real or mock."""

from collections.abc import Callable
from dataclasses import dataclass

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import NAMES, PLANCK, Cosmology
from cosmogen_esr.cosmology.space import ANSATZE, START, check_variable
from cosmogen_esr.engines.protocol import model_at, parameter_names
from cosmogen_esr.errors import InputError, ModelError
from cosmogen_esr.expressions.formulas import FIELD_NAME
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.mocks import mocked
from cosmogen_esr.likelihoods.observables import ROOTS, SPECTRA_SIZE, position
from cosmogen_esr.likelihoods.registry import checked_data, fitted_data
from cosmogen_esr.settings.schema import Campaign, Mock

Solver = Callable[[History, Cosmology[float]], FloatArray]
"""Gives the observables of one model at one point, or raises `ModelError`."""


def reads_spectra(likelihood: Likelihood) -> bool:
    return bool((likelihood.window.indices < SPECTRA_SIZE).any())


def reads_background_only(likelihood: Likelihood) -> bool:
    growth = position("fsigma8")
    of_growth = {position("sigma8"), position("S8"), *range(growth, growth + len(ROOTS))}
    return not reads_spectra(likelihood) and of_growth.isdisjoint(likelihood.window.indices)


@dataclass(frozen=True)
class Data:
    fitted: dict[str, Likelihood]
    checked: dict[str, Likelihood]

    @property
    def every(self) -> list[Likelihood]:
        return [*self.fitted.values(), *self.checked.values()]

    @property
    def needs_response(self) -> bool:
        """Whether the fast engine needs a calibration for them."""
        return not all(map(reads_background_only, self.every))


def real_data(campaign: Campaign) -> Data:
    return Data(fitted_data(campaign), checked_data(campaign))


def data_for(campaign: Campaign, solver: Solver) -> Data:
    """Return an engine's data. Each makes mocks with its own solver, so its errors cancel."""
    data, mock = real_data(campaign), campaign.mock
    if mock is None:
        return data
    observables = solver(*planted(campaign, mock))
    seed = campaign.seed if mock.noise else None
    fitted, checked = (
        {name: mocked(name, x, observables, seed, mock.error_scale) for name, x in part.items()}
        for part in (data.fitted, data.checked)
    )
    return Data(fitted, checked)


def planted(campaign: Campaign, mock: Mock) -> tuple[History, Cosmology[float]]:
    """Return the model behind mock data. What the table leaves out is fixed, or is Planck's."""
    ansatz = mock.ansatz or campaign.ansatz
    formula = parse(mock.formula or ANSATZE[ansatz].lambda_cdm)
    check_variable(ansatz, formula)
    own = parameter_names(formula)
    known = (*own, *NAMES, *[START] * (formula.variable == FIELD_NAME))
    point = PLANCK._asdict() | campaign.parameters.fixed | mock.parameters
    if unused := [name for name in mock.parameters if name not in known]:
        raise InputError(f"mock.parameters gives {unused[0]}, which mock.formula does not hold.")
    if missing := [name for name in own if name not in point]:
        raise InputError(f"mock.formula holds {missing[0]}, so mock.parameters must give it.")
    if point["omega_b"] + point["omega_cdm"] > 0.99 * point["h"] ** 2:
        raise InputError("in mock.parameters, omega_b + omega_cdm leaves no dark energy.")
    try:
        history, cosmology = model_at(ansatz, formula, point)
        history.at(cosmology, campaign.neutrino_mass)
        return history, cosmology
    except ModelError as error:
        raise InputError(f"mock.formula is no model at mock.parameters: {error}.") from None
