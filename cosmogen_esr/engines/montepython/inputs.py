"""Write the folder from which MontePython runs one model."""

import math
import os
import pickle
import re
import shlex
import sys
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cosmology.parameters import LIMITS, NAMES
from cosmogen_esr.cosmology.space import OWN_NAMES
from cosmogen_esr.engines.class_build import CLASS_VERSION
from cosmogen_esr.engines.class_solver import CLASS_NAMES, shared_input
from cosmogen_esr.engines.data import Data
from cosmogen_esr.engines.fast import DERIVED_SCALARS, FastEngine
from cosmogen_esr.engines.montepython.checkout import Parameter, find_checkout
from cosmogen_esr.engines.protocol import Point, parameter_names
from cosmogen_esr.engines.templates import write_template
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.likelihoods.likelihood import Likelihood
from cosmogen_esr.likelihoods.registry import data_names, replaced_by_montepython
from cosmogen_esr.settings.schema import Campaign

ADAPTER = "cosmogen"
LOG = "log10_"
"""Goes before the name of a formula's parameter that is sampled in its logarithm."""
PREPARED = "data.pickle"
LAUNCHER = (sys.executable, "-P", "-m", "cosmogen_esr.engines.montepython.launcher")
CHAIN_FOLDER = "chain"

_PRIOR_IN_STEPS = 16  # no step is longer than this share of the prior, however flat χ² is


@dataclass(frozen=True)
class ChainPlan:
    """Where a chain starts, and how it moves."""

    formula: Formulas
    start: Point
    varying: dict[str, tuple[float, float]]  # the bounds, under the names that the chain uses
    covariance: FloatArray
    is_fit: bool  # or else the chain is only its start


def plan_point(formula: Formulas, point: Point) -> ChainPlan:
    # With nothing varying, MontePython fails on derived parameters. So h varies, by jumps of 0.
    return ChainPlan(formula, point, {"h": LIMITS.h}, np.full((1, 1), 1e-4), is_fit=False)


def plan_chain(formula: Formulas, start: Point, guide: FastEngine) -> ChainPlan:
    """Take the proposal from the fast engine's Fisher matrix at the start."""
    parameters = guide.campaign.parameters
    varying = {name: parameters.bounds(name) for name in parameters.fitted}
    names, stretch = list(varying), np.ones(len(varying))
    for name in parameter_names(formula):
        low, high, logarithmic = parameters.prior(name)
        if low < high:
            names.append(name)
            ends = (math.log10(low), math.log10(high)) if logarithmic else (low, high)
            varying[LOG * logarithmic + name] = ends
            stretch = np.append(stretch, start[name] * math.log(10) if logarithmic else 1)
    if not varying:
        return plan_point(formula, start)
    fisher = guide.fisher_matrix(formula, start, names) * np.outer(stretch, stretch)
    widths = np.array([high - low for low, high in varying.values()])
    covariance = np.linalg.inv(fisher + np.diag((_PRIOR_IN_STEPS / widths) ** 2))
    return ChainPlan(formula, start, varying, covariance, is_fit=True)


def without_logarithms(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return a chain's values, with the formula's parameters under their own names."""
    own = {LOG + name: name for name in OWN_NAMES}
    return {own.get(name, name): 10**x if name in own else x for name, x in values.items()}


def reconciled(arguments: dict[str, Any]) -> dict[str, Any]:
    """Let what a likelihood asks of CLASS win, where CLASS would refuse both it and our setting."""
    if method := arguments.pop("non linear", "").strip():  # an empty one needs none, but we do
        arguments["non_linear"] = method
    if "hmcode" in arguments.get("non_linear", "").lower():
        # Later versions take w from CLASS's w0_fld, which a table leaves at -1.
        arguments.setdefault("hmcode_version", "2015")
    if "P_k_max_h/Mpc" in arguments and "P_k_max_1/Mpc" in arguments:
        asked = float(arguments.pop("P_k_max_h/Mpc")) * arguments["h"]
        arguments["P_k_max_1/Mpc"] = max(asked, float(arguments["P_k_max_1/Mpc"]))
    return arguments


def own_data(campaign: Campaign) -> list[str]:
    """Return the campaign's data sets that the chains use."""
    replaced = replaced_by_montepython(campaign)
    return [name for name in data_names(campaign) if name not in replaced]


def chi2_column(name: str, is_ours: bool) -> str:
    if not is_ours:
        return f"chi2_mp_{name}"
    is_plain = re.fullmatch("[a-z0-9-]+", name)  # a user's file may have any name
    return f"chi2_{name.replace('-', '_')}" if is_plain else f"chi2_{zlib.crc32(name.encode()):08x}"


def chi2_columns(campaign: Campaign) -> dict[str, str]:
    """Return the chain's column for each key of `chi2_by_data`."""
    columns = {name: chi2_column(name, is_ours=True) for name in own_data(campaign)}
    for name in campaign.montepython.likelihoods:
        columns[f"montepython-{name}" if name in data_names(campaign) else name] = chi2_column(
            name, is_ours=False
        )
    return columns


def _parameters(plan: ChainPlan, campaign: Campaign) -> dict[str, Parameter]:
    start = {name: plan.start[name] for name in (*parameter_names(plan.formula), *NAMES)}
    logarithms = {
        LOG + name: math.log10(start.pop(name)) for name in [*start] if LOG + name in plan.varying
    }
    start = logarithms | start
    if plan.is_fit:  # rounded over a bound, the chain would begin at a jump from it
        start |= {name: float(np.clip(start[name], *ends)) for name, ends in plan.varying.items()}
    steps = dict(zip(plan.varying, np.sqrt(np.diag(plan.covariance)).tolist(), strict=True))
    parameters = {
        CLASS_NAMES.get(name, name): Parameter(
            float(value),
            low=plan.varying[name][0] if name in steps else None,
            high=plan.varying[name][1] if name in steps else None,
            step=steps.get(name, 0.0),
            role="nuisance" if name == "A_planck" else "cosmo",
        )
        for name, value in start.items()
    }
    if campaign.montepython.likelihoods:
        for name, nuisance in find_checkout(campaign.montepython).nuisance_parameters().items():
            parameters[name] = nuisance if plan.is_fit else nuisance._replace(step=0.0)
    recorded = (*DERIVED_SCALARS, *chi2_columns(campaign).values())
    return parameters | dict.fromkeys(recorded, Parameter(0.0, role="derived_lkl"))


def _quoted(value: object) -> str:
    """Return a Python literal that survives MontePython, which cuts a line at any `#`."""
    return ascii(value).replace("#", r"\x23")


def _assignments(target: str, values: Mapping[str, object]) -> str:
    return "\n".join(
        f"{target}[{_quoted(key)}] = {_quoted(value)}" for key, value in values.items()
    )


def run_arguments(plan: ChainPlan) -> list[str]:
    """Return MontePython's command line, for a process that starts in the model's folder."""
    arguments = ["run", "-p", "model.param", "--conf", "model.conf", "-o", CHAIN_FOLDER]
    arguments += ["--update", "0"]  # keep the proposal, so that the chain is Markovian
    return arguments + (["-c", "proposal.covmat"] if plan.is_fit else ["-f", "0"])


def write_inputs(folder: Path, plan: ChainPlan, campaign: Campaign, data: Data) -> None:
    settings = campaign.montepython
    parameters = {name: list(entry) for name, entry in _parameters(plan, campaign).items()}
    w_limits = campaign.pretest.w_limits if plan.is_fit else (-math.inf, math.inf)
    class_arguments = shared_input(campaign.perturbations, campaign.neutrino_mass)
    class_arguments |= settings.class_arguments
    folder.mkdir(parents=True, exist_ok=True)
    write_template(
        "montepython.param",
        folder / "model.param",
        experiments=_quoted([*settings.likelihoods, ADAPTER]),
        sets=_quoted(own_data(campaign)),
        parameters=_assignments("data.parameters", parameters),
        formula=_quoted(plan.formula.text()[0].decode()),
        ansatz=_quoted(campaign.ansatz),
        w_limits=_quoted("{!r} {!r}".format(*w_limits)),
        class_arguments=_assignments("data.cosmo_arguments", class_arguments),
        steps=str(settings.steps),
    )
    if prepared := _prepared(campaign, data):
        (folder / PREPARED).write_bytes(pickle.dumps(prepared))
    paths = {"clik": settings.clik + os.sep} if settings.clik else {}
    if settings.likelihoods:
        find_checkout(settings).mirror_data(folder / "data")
        paths["data"] = "data"
    write_template("montepython.conf", folder / "model.conf", paths=_assignments("path", paths))
    write_template(
        "run_montepython.sh",
        folder / "run_montepython.sh",
        checkout=shlex.quote(settings.path or ""),
        command=shlex.join(LAUNCHER),
        arguments=shlex.join(run_arguments(plan)),
    )
    if plan.is_fit:
        header = ", ".join(CLASS_NAMES.get(name, name) for name in plan.varying)
        np.savetxt(folder / "proposal.covmat", plan.covariance, header=header)
    _write_class_stand_in(folder / "class_stand_in")


def _prepared(campaign: Campaign, data: Data) -> dict[str, Likelihood]:
    """Return the likelihoods that a name alone does not give: cuts, a user's tables and mocks."""
    special = {entry.label for entry in campaign.data if not isinstance(entry, str)}
    return {name: x for name, x in data.fitted.items() if campaign.mock or name in special}


def _write_class_stand_in(folder: Path) -> None:
    for part in ("main", "include", "python/build"):
        (folder / part).mkdir(parents=True)
    (folder / "main" / "class.c").touch()
    (folder / "include" / "common.h").write_text(f'#define _VERSION_ "v{CLASS_VERSION}"\n')
