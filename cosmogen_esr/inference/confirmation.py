"""Choose the models that a full Boltzmann code must fit, and learn from those that it has."""

import numpy as np

from cosmogen_esr.arrays import Columns, IntArray
from cosmogen_esr.engines.columns import moved_scores
from cosmogen_esr.inference.ranking import (
    TIE,
    Table,
    is_confirmed,
    leaderboard,
    pareto_front,
    rank_values,
)

_NEIGHBOURHOOD = 30.0  # in χ²: an error on one model says something of those this near it


def disagreements(models: Table, threshold: float = TIE) -> IntArray:
    """Return the confirmed models whose fast χ² was wrong by more than a threshold."""
    errors = np.abs(models["chi2"] - models["chi2_fast"])
    return np.flatnonzero(is_confirmed(models) & (errors > threshold))


def contenders(models: Table, by: str, top: int) -> IntArray:
    """Return the leaderboard and the Pareto front. Confirm them, and ask again until all are.

    If the fast engine was wrong about a model that fits well, the leaderboard is twice as long.
    """
    chi2 = rank_values(models, "chi2")
    if (chi2[disagreements(models)] < chi2.min() + _NEIGHBOURHOOD).any():
        top *= 2
    return np.union1d(leaderboard(models, by, top), pareto_front(models))


def corrected(models: Table, screened: Table, top: int) -> Columns:
    """Return the χ² columns and scores, with the fast engine's known errors taken out.

    An unconfirmed model moves as its nearest confirmed one did, by w(a), if that was one of the
    `disagreements` and fits about as well. `screened` has the χ² columns as the screen left them.
    """
    # Among thousands of ties, even a small bias lets each confirmation promote another model.
    is_churning = np.count_nonzero(is_confirmed(models)) > 2 * top + len(pareto_front(models))
    wrong, fast = disagreements(models, 0 if is_churning else TIE), models["chi2_fast"]
    fitted = np.isfinite(rank_values(models, "chi2"))
    is_near = np.zeros(len(fast), np.bool_)
    for model in wrong:
        is_near |= np.abs(fast - fast[model]) < _NEIGHBOURHOOD
    rows = np.flatnonzero(is_near & fitted & ~is_confirmed(models))
    histories = models["w"][rows]
    nearest, distance = np.zeros(len(rows), np.int64), np.full(len(rows), np.inf)
    for model in np.flatnonzero(fitted & is_confirmed(models)):
        to_model = np.abs(histories - models["w"][model]).max(axis=1)
        nearest[to_model < distance] = model
        distance = np.minimum(distance, to_model)
    moves = np.isin(nearest, wrong) & (np.abs(fast[rows] - fast[nearest]) < _NEIGHBOURHOOD)
    rows, nearest = rows[moves], nearest[moves]
    names = [name for name in screened if name.partition("/")[0] in ("chi2", "chi2_by_data")]
    columns = {name: models[name].copy() for name in names}
    for name, column in columns.items():
        column[rows] += models[name][nearest] - screened[name][nearest]
    return columns | moved_scores(dict(models), np.nan_to_num(columns["chi2"] - models["chi2"]))
