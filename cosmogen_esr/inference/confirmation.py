"""Choose the models that a full Boltzmann code must fit, and learn from those that it has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cosmogen_esr.arrays import BoolArray, Columns, FloatArray, IntArray
from cosmogen_esr.compiled import kernel
from cosmogen_esr.engines.columns import moved_scores
from cosmogen_esr.inference.blocks import Table
from cosmogen_esr.inference.ranking import (
    TIE,
    is_confirmed,
    leaderboard,
    pareto_front,
    rank_values,
)

Histories = NDArray[np.float32]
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


@dataclass(frozen=True)
class Correction:
    """The fast engine's errors on the confirmed models. Each field has a row for each of them."""

    w: Histories
    chi2_fast: FloatArray
    is_wrong: BoolArray
    errors: Columns  # what confirmation added to χ², and to its parts

    @property
    def greatest_gain(self) -> float:
        """The most by which it lowers a χ², and so any ranking."""
        return float(-self.errors["chi2"][self.is_wrong].min(initial=0))

    def applied(self, models: Columns) -> Columns:
        """Return the χ² columns and scores of any rows, with the known errors taken out.

        An unconfirmed model moves as its nearest confirmed one did, by w(a), if that one was wrong
        and fits about as well.
        """
        fast, wrong = models["chi2_fast"], np.sort(self.chi2_fast[self.is_wrong])
        first = np.searchsorted(wrong, fast - _NEIGHBOURHOOD)
        is_near = first < np.searchsorted(wrong, fast + _NEIGHBOURHOOD, "right")
        is_fitted = np.isfinite(rank_values(models, "chi2"))
        if not len(rows := np.flatnonzero(is_near & is_fitted & ~is_confirmed(models))):
            return {}
        nearest = np.zeros(len(rows), np.int64)
        _find_nearest(models["w"][rows], self.w, nearest)
        moves = self.is_wrong[nearest]
        moves &= np.abs(fast[rows] - self.chi2_fast[nearest]) < _NEIGHBOURHOOD
        rows, nearest = rows[moves], nearest[moves]
        columns = {name: models[name].copy() for name in self.errors if name in models}
        for name, column in columns.items():
            column[rows] += self.errors[name][nearest]
        return columns | moved_scores(models, np.nan_to_num(columns["chi2"] - models["chi2"]))


@kernel
def _find_nearest(histories: Histories, others: Histories, nearest: IntArray) -> None:
    """Go by the greatest difference in w. The first wins a draw."""
    for row in range(len(histories)):
        least = np.float32(np.inf)
        for other in range(len(others)):
            distance = np.float32(0)
            for time in range(others.shape[1]):
                distance = max(distance, abs(others[other, time] - histories[row, time]))
                if distance >= least:
                    break
            else:
                nearest[row], least = other, distance


def correction_from(tried: Columns, screened: Columns, expected: int) -> Correction | None:
    """Learn from some rows, as they are after confirmation and as they were before it.

    Among thousands of ties, even a small bias lets each confirmation promote another model. So once
    more than the `expected` number are confirmed, an error of any size counts.
    """
    is_churning = np.count_nonzero(is_confirmed(tried)) > expected
    if not len(wrong := disagreements(tried, 0 if is_churning else TIE)):
        return None
    rows = np.flatnonzero(np.isfinite(rank_values(tried, "chi2")) & is_confirmed(tried))
    rows = rows[np.argsort(tried["id"][rows])]
    names = [name for name in screened if name.partition("/")[0] in ("chi2", "chi2_by_data")]
    errors = {name: tried[name][rows] - screened[name][rows] for name in names}
    return Correction(tried["w"][rows], tried["chi2_fast"][rows], np.isin(rows, wrong), errors)
