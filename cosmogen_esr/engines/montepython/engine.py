"""The MontePython engine: the best χ² of one chain, as in the CosmoGen paper (Sect. 3.3)."""

import json
import math
import shutil
import subprocess
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cosmology.parameters import NAMES, PLANCK
from cosmogen_esr.cosmology.pretest import Criteria, pretest
from cosmogen_esr.engines.children import child_environment, raise_if_signalled
from cosmogen_esr.engines.class_solver import CLASS_NAMES
from cosmogen_esr.engines.columns import Status, failure, moved_scores, with_results
from cosmogen_esr.engines.data import Data
from cosmogen_esr.engines.fast import DERIVED_SCALARS, FastEngine
from cosmogen_esr.engines.montepython import inputs
from cosmogen_esr.engines.montepython.chains import best_step, read_steps
from cosmogen_esr.engines.montepython.checkout import find_checkout
from cosmogen_esr.engines.montepython.launcher import SUPERVISION
from cosmogen_esr.engines.protocol import Point, parameter_names, point_of
from cosmogen_esr.errors import ModelError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.processes import run_child


@dataclass(frozen=True)
class MontePythonEngine:
    """Runs one model, in a folder that is its own and is emptied first."""

    guide: FastEngine
    data: Data
    folder: Path
    threads: int

    def evaluate(self, formula: Formulas, point: Point) -> Columns:
        return self._run(inputs.plan_point(formula, point))

    def fit(self, formulas: Formulas) -> Columns:
        [formula] = (formulas[row] for row in range(len(formulas)))  # the folder holds one
        campaign, guess = self.guide.campaign, self.guide.fit(formula)
        if guess["status"] != Status.OK:
            return guess
        is_at_best_fit = campaign.montepython.start == "fast"
        start = point_of(campaign, guess) if is_at_best_fit else self._paper_start(formula)
        row = self._run(inputs.plan_chain(formula, start, self.guide))
        if row["status"] == Status.OK:
            # A chain only ends exactly on a bound by starting there and finding nothing better.
            stayed = is_at_best_fit and _is_same(point_of(campaign, row), start)
            row["at_edge"] = guess["at_edge"] * np.uint32(stayed)
            of_scores = ("description_length", "zeroed", "viable_fraction", "errors/")
            row |= {name: column for name, column in guess.items() if name.startswith(of_scores)}
            row |= moved_scores(guess, row["chi2"] - guess["chi2"])
        return row | {"chi2_fast": guess["chi2_fast"]}

    def _paper_start(self, formula: Formulas) -> Point:
        campaign = self.guide.campaign
        criteria = Criteria(**campaign.pretest.model_dump())
        tested = pretest(campaign.ansatz, formula, campaign.parameters.priors, criteria)
        start = {
            name: float(np.clip(x, *campaign.parameters.bounds(name)))
            for name, x in zip(NAMES, PLANCK, strict=True)
        }
        return start | {
            name: float(tested[f"pretest/{name}"][0]) for name in parameter_names(formula)
        }

    def walk(self, formula: Formulas, start: Point, number: int) -> Columns:
        """Return every step of a chain, with its `weight`. Each number has its own seed."""
        campaign, plan = self.guide.campaign, inputs.plan_chain(formula, start, self.guide)
        try:
            self._launch(plan, number + 1)
            weight, cost, steps = read_steps(self.folder / inputs.CHAIN_FOLDER)
        except ModelError as error:
            raise ModelError(f"{error}; see {self._log}") from None
        steps = inputs.without_logarithms(steps)
        found = {"weight": weight, "chi2": 2 * cost}
        for name, x in start.items():
            held = np.full(len(weight), x)
            found[f"parameters/{name}"] = steps.get(CLASS_NAMES.get(name, name), held)
        for name, column in inputs.chi2_columns(campaign).items():
            found[f"chi2_by_data/{name}"] = steps[column]
        if campaign.montepython.likelihoods:
            for name, own in find_checkout(campaign.montepython).nuisance_parameters().items():
                if own.step:
                    low = -math.inf if own.low is None else own.low
                    high = math.inf if own.high is None else own.high
                    found[f"parameters/{name}"] = steps[name] * own.scale
                    found[f"priors/{name}"] = np.array([[low, high]]) * own.scale
        return found | {f"derived/{name}": steps[name] for name in DERIVED_SCALARS}

    @property
    def _log(self) -> Path:
        return self.folder / "montepython.log"

    def _run(self, plan: inputs.ChainPlan) -> Columns:
        try:
            self._launch(plan)
            return self._row(plan, best_step(self.folder / inputs.CHAIN_FOLDER))
        except ModelError as error:
            return failure("montepython", f"{error}; see {self._log}")

    def _launch(self, plan: inputs.ChainPlan, number: int = 0) -> None:
        campaign, log = self.guide.campaign, self._log
        shutil.rmtree(self.folder, ignore_errors=True)
        inputs.write_inputs(self.folder, plan, campaign, self.data)
        supervision = {
            "seed": zlib.crc32(plan.formula.text()[0], number) + (campaign.seed << 32),
            "time_limit": campaign.class_time_limit,
        }
        checkout = find_checkout(campaign.montepython).root
        with log.open("w") as output:
            status = run_child(
                [*inputs.LAUNCHER, str(checkout), *inputs.run_arguments(plan)],
                cwd=self.folder,
                env=child_environment(self.threads) | {SUPERVISION: json.dumps(supervision)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            ).returncode
        raise_if_signalled("a step of MontePython", status, campaign.class_time_limit)
        if status:
            raise ModelError(f"MontePython stopped: {_last_error(log.read_text(errors='replace'))}")

    def _row(self, plan: inputs.ChainPlan, step: dict[str, float]) -> Columns:
        """Return the guide's row at the chain's best step, with MontePython's numbers in it."""
        campaign = self.guide.campaign
        step = inputs.without_logarithms(step)
        point = {name: step.pop(CLASS_NAMES.get(name, name), x) for name, x in plan.start.items()}
        if _is_same(point, plan.start):  # its full digits, which an edge of the model may need
            point = dict(plan.start)
        by_data = {name: step.pop(column) for name, column in inputs.chi2_columns(campaign).items()}
        derived = {name: step.pop(name) for name in DERIVED_SCALARS}
        row = with_results(
            self.guide.evaluate(plan.formula, point), "montepython", by_data, derived
        )
        if campaign.montepython.likelihoods:  # what is left are their nuisance parameters
            for name, nuisance in find_checkout(campaign.montepython).nuisance_parameters().items():
                row[f"parameters/{name}"] = np.array(
                    [step.get(name, nuisance.start) * nuisance.scale], float
                )
        return row


def _is_same(point: Point, start: Point) -> bool:
    """Return whether a point is the start, to the seven digits that a chain has."""
    known = [name for name in start if name in point and not math.isnan(start[name])]
    return all(math.isclose(point[name], start[name], rel_tol=5e-6) for name in known)


def _last_error(log: str) -> str:
    """Return the message of the last exception in a log, which MontePython wraps over lines."""
    lines = log.rpartition("Traceback (most recent call last):")[2].splitlines()
    frames = [i for i, line in enumerate(lines) if line.startswith("  File ")]
    message = lines[frames[-1] + 1 :] if frames else lines[-1:]
    while message and message[0].startswith("    "):  # the frame's source
        message.pop(0)
    return " ".join(" ".join(message).replace("/|\\", "").replace("/_o_\\", "").split())[:300]
