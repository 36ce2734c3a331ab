"""The child process that runs CLASS once: JSON on standard input, a pickle on standard output.

A crash, a hang or a leak in CLASS ends with this process, and costs one model at most.
"""

import json
import os
import pickle
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

REFUSED = 3
"""The exit status when CLASS itself reports that it cannot compute the model."""
STARTED = b"+"
"""Comes before the pickle, once CLASS is loaded: HyRec meets some errors by calling `exit`."""
_OF_THE_MACHINE = ("could not allocate", "could not open")
_LARGEST_REDSHIFT = 200
_BACKGROUND = {
    "z": "z",
    "H": "H [1/Mpc]",
    "distance": "comov. dist.",
    "growth": "gr.fac. D",
    "growth_rate": "gr.fac. f",
}


def import_classy(build: Path) -> ModuleType:
    """Import our build, and no other `classy` that is installed."""
    sys.path.insert(0, str(build))
    sys.dont_write_bytecode = True  # the build's checksums would not cover it
    import classy

    if not Path(classy.__file__).is_relative_to(build):
        sys.exit(f"the CLASS in {build} is damaged: delete that folder to have it rebuilt")
    return sys.modules["classy"]


def outputs_of(solver: Any) -> dict[str, Any]:
    """Return what the observables are made of, from a `classy.Class` that has computed."""
    scalars = {
        "h": solver.h,
        "Omega_m": solver.Omega_m,
        "omega_b": solver.omega_b,
        "sigma8": solver.sigma8,
        "r_drag": solver.rs_drag,
    }
    table = solver.get_background()
    is_late = table["z"] < _LARGEST_REDSHIFT
    return {
        **(solver.lensed_cl() if "lCl" in solver.pars["output"] else {}),
        **{name: float(value) for name, value in scalars.items()},
        **{name: table[column][is_late] for name, column in _BACKGROUND.items()},
    }


def power_of(solver: Any) -> dict[str, Any]:
    """Return what cosmic shear needs as well: the linear spectrum, and the densities."""
    power, k, z = solver.get_pk_and_k_and_z(nonlinear=False)
    table = solver.get_background()
    is_late, neutrino = table["z"] < _LARGEST_REDSHIFT, table["(.)rho_ncdm[0]"]
    matter = table["(.)rho_b"] + table["(.)rho_cdm"] + neutrino
    return {
        "power": power,
        "k": k,
        "power_z": z,
        "matter": matter[is_late],
        "dark_enthalpy": (table["(.)rho_fld"] * (1 + table["(.)w_fld"]))[is_late],
        "neutrino_share": float(neutrino[-1] / matter[-1]),
    }


def main(build: Path) -> None:
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # CLASS prints, too
    classy = import_classy(build)
    answer.write(STARTED)
    answer.flush()
    solver = classy.Class()
    solver.set(json.load(sys.stdin))
    try:
        solver.compute()
        outputs = outputs_of(solver) | (power_of(solver) if "z_max_pk" in solver.pars else {})
    except classy.CosmoError as error:
        sys.stderr.write("\n" + " ".join(error.message.rpartition("=>")[2].split()))
        sys.exit(1 if any(words in error.message for words in _OF_THE_MACHINE) else REFUSED)
    with answer:
        pickle.dump(outputs, answer)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
