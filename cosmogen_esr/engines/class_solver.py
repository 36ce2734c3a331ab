"""One run of our CLASS: its input, its child process, and the observables that it gives."""

import hashlib
import json
import math
import pickle
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from filelock import FileLock

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.cache import cache_path, read_checked, write_checked
from cosmogen_esr.cosmology import parameters
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.history import History
from cosmogen_esr.cosmology.parameters import Cosmology
from cosmogen_esr.engines.children import (
    CrashError,
    child_environment,
    raise_if_signalled,
    too_slow,
)
from cosmogen_esr.engines.class_build import TEMPLATES, class_identity, ensure_class
from cosmogen_esr.engines.class_child import REFUSED, STARTED
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.likelihoods.curves import LIGHT_SPEED, curves_from
from cosmogen_esr.likelihoods.observables import MULTIPOLES, ROOTS, SPECTRA_SIZE, Scalars
from cosmogen_esr.processes import run_child

ClassInput = dict[str, str | float]
CLASS_NAMES = {"logA": "ln_A_s_1e10"}
"""The parameters that CLASS knows by another name."""
_LIGHTEST = 1e-6  # eV; CLASS takes a mass of 0 for one that was not given
_BACKGROUND_TIMES = 40_000  # CLASS's default, evenly spaced in ln a
_MOST_SLIP = 1e-4  # in ln δ_cdm, over one step between those
_FOR_SPECTRA = ("lensing", "l_max_scalars", "non_linear")


def shared_input(perturbations: str, neutrino_mass: float, with_spectra: bool = True) -> ClassInput:
    """Return the part of CLASS's input that depends on neither the model nor the point."""
    lines = (TEMPLATES / "class.ini").read_text(encoding="utf-8").splitlines()
    pairs = (line.split(" = ") for line in lines if not line.startswith("#"))
    settings: ClassInput = {key: value.strip() for key, value in pairs}
    settings |= {"T_cmb": parameters.T_CMB, "N_ur": parameters.N_UR, "N_ncdm": 1}
    settings |= {"m_ncdm": max(neutrino_mass, _LIGHTEST), "T_ncdm": parameters.NEUTRINO_TEMPERATURE}
    if not with_spectra:
        settings = {key: x for key, x in settings.items() if key not in _FOR_SPECTRA}
        settings["output"] = "mPk"
    if perturbations == "none":  # "no perturbations" depends on the gauge
        settings |= {"fld_perturbations": "no", "gauge": "newtonian"}
    return settings


def table_input(history: History, cosmology: Cosmology[float], neutrino_mass: float) -> ClassInput:
    """Return the keys that our patches read, or raise `ModelError`."""
    history = history.at(cosmology, neutrino_mass)
    nodes = np.column_stack(
        [np.log(DENSE_GRID), np.log(history.density), history.w, history.w_slope]
    )
    nodes[-1, :2] = 0  # today, free of rounding
    table = {f"fld_table_{i}": ",".join(map(repr, node)) for i, node in enumerate(nodes.tolist())}
    split = _split_input(history, cosmology) if history.is_split else {}
    return {**split, "fld_table_size": len(nodes), **table}


def _split_input(history: History, cosmology: Cosmology[float]) -> ClassInput:
    """CLASS interpolates the exchange, so one that is abrupt needs more times, or σ₈ is off."""
    w, dark = history.w, cosmology.h**2 - cosmology.omega_b - cosmology.omega_cdm
    cdm = cosmology.omega_cdm / dark / DENSE_GRID**3 + (1 + w) * history.density
    rate = (3 * w * (1 + w) - history.w_slope) * history.density / cdm  # Q/(Hρ_cdm)
    times, step = np.linspace(math.log(DENSE_GRID[0]), 0, _BACKGROUND_TIMES, retstep=True)
    slip = np.abs(np.diff(np.interp(times, np.log(DENSE_GRID), rate))).max() * step
    finer = {"background_Nloga": 10 * _BACKGROUND_TIMES} if slip > _MOST_SLIP else {}
    return {"fld_coupled": "yes", **finer}


def class_input(history: History, cosmology: Cosmology[float], shared: ClassInput) -> ClassInput:
    point = {CLASS_NAMES.get(name, name): value for name, value in cosmology._asdict().items()}
    del point["A_planck"]
    return shared | point | table_input(history, cosmology, float(shared["m_ncdm"]))


def _spectra(outputs: Mapping[str, Any]) -> FloatArray:
    if "tt" not in outputs:
        return np.zeros(SPECTRA_SIZE)
    ell = MULTIPOLES * (MULTIPOLES + 1.0)
    micro_kelvin = (parameters.T_CMB * 1e6) ** 2
    spectra = [outputs[name][MULTIPOLES] * ell * micro_kelvin for name in ("tt", "te", "ee")]
    spectra.append(outputs["pp"][MULTIPOLES] * ell**2)
    return np.concatenate([spectrum / (2 * math.pi) for spectrum in spectra])


def _curves(outputs: Mapping[str, Any]) -> FloatArray:
    from scipy.interpolate import CubicSpline  # slow to load, and the fast engine needs none

    fsigma8 = outputs["sigma8"] * outputs["growth"] * outputs["growth_rate"]
    table = np.column_stack([LIGHT_SPEED * outputs["H"], outputs["distance"], fsigma8])
    hubble, distance, fsigma8 = CubicSpline((1 + outputs["z"]) ** -0.5, table)(ROOTS).T
    return curves_from(hubble, distance, fsigma8, outputs["r_drag"])


def observables_from(outputs: Mapping[str, Any], a_planck: float) -> FloatArray:
    """Return the vector of observables, given `class_child.outputs_of`."""
    if not all(np.isfinite(output).all() for output in outputs.values()):
        raise ModelError("CLASS returned numbers that are not finite")
    scalars = Scalars(
        H0=100 * outputs["h"],
        Omega_m=outputs["Omega_m"],
        sigma8=outputs["sigma8"],
        S8=outputs["sigma8"] * math.sqrt(outputs["Omega_m"] / 0.3),
        r_drag=outputs["r_drag"],
        A_planck=a_planck,
        omega_b=outputs["omega_b"],
    )
    return np.concatenate([_spectra(outputs) / a_planck**2, scalars, _curves(outputs)])


@dataclass(frozen=True)
class ClassSolver:
    shared: ClassInput
    time_limit: float  # seconds for each run
    threads: int = 1

    def __call__(self, history: History, cosmology: Cosmology[float]) -> FloatArray:
        outputs = self.run(class_input(history, cosmology, self.shared))
        return observables_from(outputs, cosmology.A_planck)

    def cached(self, history: History, cosmology: Cosmology[float]) -> FloatArray:
        """Solve a model that every worker needs, once for all of them."""
        recipe = class_identity(), class_input(history, cosmology, self.shared), cosmology
        path = cache_path("mocks", hashlib.sha256(repr(recipe).encode()).hexdigest())
        with ExitStack() as stack:
            with suppress(OSError):  # if the cache is read-only or full, each solves it
                stack.enter_context(FileLock(path.with_suffix(".lock")))
            if (stored := read_checked(path)) is None:
                stored = self(history, cosmology).tobytes()
                with suppress(OSError):
                    write_checked(path, stored)
        return np.frombuffer(stored).copy()

    def run(self, settings: ClassInput) -> dict[str, Any]:
        child = self._child(settings)
        if child.returncode == -signal.SIGKILL:  # from outside, as when a node is out of memory
            child = self._child(settings)
        raise_if_signalled("CLASS", child.returncode, self.time_limit)
        if child.returncode == 0 and (answer := child.stdout.removeprefix(STARTED)):
            return dict(pickle.loads(answer))
        message = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if child.returncode == REFUSED:
            raise ModelError(f"CLASS: {message}")
        if child.stdout.startswith(STARTED):
            raise CrashError(f"CLASS exited with status {child.returncode}: {message}")
        raise CosmogenError(f"CLASS did not start: {message}")

    def _child(self, settings: ClassInput) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-P", "-m", "cosmogen_esr.engines.class_child"]
        try:
            return run_child(
                [*command, str(ensure_class())],
                input=json.dumps(settings).encode(),
                capture_output=True,
                env=child_environment(self.threads),
                timeout=self.time_limit,
            )
        except subprocess.TimeoutExpired:
            raise too_slow("CLASS", self.time_limit) from None
