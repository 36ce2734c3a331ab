"""Run an unedited MontePython with our CLASS and our data: `launcher CHECKOUT ARGUMENT...`.

The engine sets `COSMOGEN_ESR_CHAIN`, to give a chain its seed and its time limit.
"""

import json
import math
import os
import random
import runpy
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from cosmogen_esr.cache import user_path
from cosmogen_esr.engines.class_build import ensure_class
from cosmogen_esr.engines.class_child import import_classy

SUPERVISION = "COSMOGEN_ESR_CHAIN"
_START_UP = 120  # seconds on top of the time limit, in which the kernels may have to compile
_CHANGES = {"os.mkdir": 0, "os.remove": 0, "os.rmdir": 0, "os.truncate": 0, "os.rename": 1}


def _forbid_writes(checkout: Path) -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            target = arguments[0]
        elif event in _CHANGES:
            target = arguments[_CHANGES[event]]
        else:
            return
        if not isinstance(target, int) and Path(os.fsdecode(target)).resolve().is_relative_to(
            checkout
        ):
            raise PermissionError(
                f"{target} is in the MontePython checkout, which is never written to"
            )

    sys.dont_write_bytecode = True
    sys.addaudithook(audit)


def _supervise(seed: int, time_limit: float) -> Callable[[], None]:
    """Return what to call at each step, so that no step outlasts the limit."""

    def heartbeat() -> None:
        signal.alarm(math.ceil(time_limit))

    random.seed(seed)
    setattr(random, "seed", lambda *_: None)  # noqa: B010  MontePython reseeds at every step
    return heartbeat


def _steer_steps(heartbeat: Callable[[], None]) -> None:
    """Have the chain begin at its starting point, where MontePython would first jump away."""
    mcmc: Any = __import__("mcmc")
    propose, has_started = mcmc.get_new_position, False

    def get_new_position(data: Any, *arguments: Any) -> Any:
        nonlocal has_started
        heartbeat()
        factor = data.jumping_factor
        data.jumping_factor, has_started = factor * has_started, True
        moved = propose(data, *arguments)
        data.jumping_factor = factor
        return moved

    mcmc.get_new_position = get_new_position


def main(checkout: Path, arguments: list[str]) -> None:
    supervision = json.loads(os.environ.get(SUPERVISION, "null"))
    if supervision:
        signal.alarm(_START_UP)
    classy = import_classy(ensure_class())
    import numpy

    from cosmogen_esr.engines.montepython import adapters

    adapters.warm_up()
    heartbeat = _supervise(**supervision) if supervision else lambda: None
    heartbeat()
    _forbid_writes(checkout)
    sys.modules["mpi4py"] = None  # type: ignore[assignment]  # or it joins the campaign's ranks
    vars(numpy).update(int=int, float=float)  # gone from NumPy, and still used by likelihoods
    vars(classy).update(Class=adapters.FormulaClass)
    ours = ModuleType(f"likelihoods.{adapters.CampaignData.name}")
    vars(ours)[adapters.CampaignData.name] = adapters.CampaignData
    sys.modules[ours.__name__] = ours
    script = checkout / "montepython" / "MontePython.py"
    sys.path.insert(0, str(script.parent))
    _steer_steps(heartbeat)
    sys.argv = [str(script), *arguments]
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main(user_path(sys.argv[1]).resolve(), sys.argv[2:])
