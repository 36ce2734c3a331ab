"""MontePython's chains in place of the fast posterior, which only starts them and scales them."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns, FloatArray
from cosmogen_esr.campaign.drawing import Drawn, Workplace, evaluated
from cosmogen_esr.campaign.units import Unit
from cosmogen_esr.engines.columns import concatenate
from cosmogen_esr.engines.data import data_for
from cosmogen_esr.engines.montepython.engine import MontePythonEngine
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.engines.protocol import Point
from cosmogen_esr.engines.registry import class_solver
from cosmogen_esr.errors import CosmogenError, ModelError
from cosmogen_esr.expressions.space import Prior
from cosmogen_esr.inference.draws import Draws

_BURN_IN = 0.3  # of a chain that starts from another likelihood's posterior


def _chain(target: Target, start: Point, number: int, folder: Path) -> Columns:
    data = data_for(target.campaign, class_solver(target.campaign).cached)
    try:
        return MontePythonEngine(target.engine, data, folder, 1).walk(target.formula, start, number)
    except ModelError as error:
        raise CosmogenError(f"chain {number + 1} failed: {error}.") from None


def markov_draws(drawn: Drawn, chains: int, place: Workplace) -> Draws:
    """Run one chain from each of some draws. A stopped call keeps the finished chains."""
    target, fast = drawn.target, drawn.draws
    settings, parameters = target.campaign.montepython, target.campaign.parameters
    units = [
        Unit(str(i), 1, partial(_chain, target, fast.point(row), i, _folder(place, i)))
        for i, row in enumerate(fast.picked(chains, target.campaign.seed))
    ]
    walks = place.results("chains", units)
    steps = concatenate(walks)
    weights = np.concatenate([_burnt_in(x["weight"], settings.changes_likelihood) for x in walks])
    chain = np.repeat(np.arange(chains), [len(x["weight"]) for x in walks])[weights > 0]
    nuisance = {
        name: Prior(float(x[0, 0]), float(x[0, 1]), False)
        for name, x in _named(steps, "priors/").items()
    }
    steps = {name: x[weights > 0] for name, x in steps.items() if not name.startswith("priors/")}
    weights = weights[weights > 0]
    points = _named(steps, "parameters/")
    for name in parameters.fitted:  # MontePython's prior on each of these is flat
        weights = weights / points[name] if parameters.prior(name).logarithmic else weights
    guide = evaluated(target, points, place.pool)
    draws = Draws(
        priors={**fast.priors, **nuisance},
        points=points,
        columns={x: guide[x] for x in guide if x.startswith("derived/")}
        | {x: steps[x] for x in steps if x.startswith(("chi2", "derived/"))},
        weights=weights / weights.sum(),
        log_evidence=math.nan,
        log_evidence_error=math.nan,
        chain=chain,
    )
    return draws if settings.changes_likelihood else _with_evidence(draws, fast, guide)


def _folder(place: Workplace, number: int) -> Path:
    return place.folder / "montepython" / str(number + 1)


def _named(columns: Columns, prefix: str) -> Columns:
    return {name.removeprefix(prefix): x for name, x in columns.items() if name.startswith(prefix)}


def _burnt_in(counts: FloatArray, is_needed: bool) -> FloatArray:
    """Return the weights without the first steps. A start drawn from the posterior loses none."""
    return np.clip(np.cumsum(counts) - is_needed * int(_BURN_IN * counts.sum()), 0, counts)


def _with_evidence(draws: Draws, fast: Draws, guide: Columns) -> Draws:
    """Use Z_fast / Z = the mean of L_fast / L over the chains (Gelfand & Dey 1994)."""
    assert draws.chain is not None
    ln_ratios = (draws.columns["chi2"] - guide["chi2"]) / 2  # -inf if rounded over an edge
    sums = np.bincount(draws.chain, draws.weights * np.exp(ln_ratios - ln_ratios.max()))
    means = sums / np.bincount(draws.chain, draws.weights)
    error = means.std(ddof=1) / math.sqrt(len(means)) / sums.sum()
    return replace(
        draws,
        log_evidence=fast.log_evidence - math.log(sums.sum()) - float(ln_ratios.max()),
        log_evidence_error=math.hypot(fast.log_evidence_error, error),
    )


def gelman_rubin(draws: Draws) -> float | None:
    """Return the largest variance between the chains' means, over the variance within them."""
    assert draws.chain is not None
    totals, ratios = np.bincount(draws.chain, draws.weights), []
    for x in draws.coordinates.values():
        means = np.bincount(draws.chain, draws.weights * x) / totals
        within = draws.weights @ (x - means[draws.chain]) ** 2
        if within < 1e-20 * draws.mean(x) ** 2:
            return None  # no chain has moved
        ratios.append(float(means.var(ddof=1) / within))
    return max(ratios, default=0.0)
