"""Our CLASS and our likelihoods, in the shapes that MontePython expects."""

import pickle
from pathlib import Path
from typing import Any

import classy
import numpy as np

from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.class_child import outputs_of
from cosmogen_esr.engines.class_solver import observables_from, table_input
from cosmogen_esr.engines.fast import DERIVED_SCALARS
from cosmogen_esr.engines.montepython.inputs import (
    ADAPTER,
    PREPARED,
    chi2_column,
    reconciled,
    without_logarithms,
)
from cosmogen_esr.engines.protocol import formula_values, parameter_names
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.curves import curves_from
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables
from cosmogen_esr.likelihoods.observables import ROOTS, SIZE, position
from cosmogen_esr.likelihoods.registry import load_likelihood

_OF_CLOSURE = ("h", "omega_b", "omega_cdm")


class FormulaClass(classy.Class):  # type: ignore[misc]
    """CLASS, taking a formula and its parameters in place of the fluid's table."""

    _fault = ""

    def set(self, *dictionaries: dict[str, Any], **more: Any) -> Any:
        # Here and not in `compute`, which every accessor calls again.
        arguments = dict(*dictionaries, **more)
        if "cosmogen_formula" not in arguments:
            return super().set(arguments)
        formula = parse(arguments.pop("cosmogen_formula"))
        low, high = map(float, arguments.pop("cosmogen_w_limits").split())
        ansatz = arguments.pop("cosmogen_ansatz", "fluid")
        arguments = without_logarithms(arguments)
        point = {name: arguments.pop(name) for name in parameter_names(formula)}
        try:
            history = history_of(ansatz, formula, formula_values(formula, point), (low, high))
            cosmology = PLANCK._replace(**{name: float(arguments[name]) for name in _OF_CLOSURE})
            table = table_input(history, cosmology, float(arguments["m_ncdm"]))
        except ModelError as error:
            self._fault = f"at {point}, {error}"
            return None
        self._fault = ""
        return super().set(reconciled(arguments) | table)

    def compute(self, *arguments: Any, **options: Any) -> None:
        if self._fault:
            raise classy.CosmoComputationError(self._fault)
        super().compute(*arguments, **options)


class CampaignData:
    """The one likelihood through which a campaign's data sets reach MontePython."""

    name = ADAPTER

    def __init__(self, path: str, data: Any, command_line: Any) -> None:
        self.nuisance = ["A_planck"]
        self._names = getattr(data, ADAPTER).sets
        prepared = pickle.loads(Path(PREPARED).read_bytes()) if Path(PREPARED).exists() else {}
        self._likelihoods = [prepared.get(name) or load_likelihood(name) for name in self._names]

    @property
    def need_update(self) -> bool:
        """Always, since it also records the χ² of the other likelihoods."""
        return True

    @need_update.setter
    def need_update(self, _: bool) -> None:
        pass

    def loglkl(self, cosmo: Any, data: Any) -> float:
        a_planck = data.mcmc_parameters["A_planck"]
        try:
            observables = observables_from(
                outputs_of(cosmo), a_planck["current"] * a_planck["scale"]
            )
        except ModelError:
            return float(data.boundary_loglike)
        chi2 = chi2_of_observables(self._likelihoods, observables) if self._names else np.empty(0)
        data.derived_lkl = {
            **getattr(data, "derived_lkl", {}),
            **{name: observables[position(name)] for name in DERIVED_SCALARS},
            **{
                chi2_column(name, is_ours=True): x
                for name, x in zip(self._names, chi2, strict=True)
            },
            **{
                chi2_column(name, is_ours=False): -2 * float(np.sum(other.backup_value))
                for name, other in data.lkl.items()
                if other is not self
            },
        }
        return -float(chi2.sum()) / 2


def warm_up() -> None:
    """Load or compile the kernels, before the time limit of a step applies."""
    history_of("coupled", parse("a/9"), np.empty(0)).at(PLANCK, 0.0)
    parameter_names(parse("phi"))
    chi2_of_observables([load_likelihood("sh0es")], np.zeros(SIZE))
    curves_from(ROOTS, ROOTS, ROOTS, 1.0)
