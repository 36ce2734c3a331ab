"""An open catalogue, and the questions that it answers."""

from pathlib import Path
from typing import Any

import numpy as np

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.format import StoredTable, open_file, read_header
from cosmogen_esr.catalogue.rows import Row, row_at
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference import ranking


class Catalogue:
    """A catalogue as it was when it was opened, even if a run replaces the file."""

    def __init__(self, path: str | Path) -> None:
        file = open_file(Path(path))
        self.format = int(file.attrs["format"])
        self.header = read_header(file)
        self.models = StoredTable(file["models"])
        self._reasons = file["reasons"].asstr()[:].tolist()
        table = dict(StoredTable(file["baselines"]))
        rows = range(len(table["status"]))
        plain = [row_at(table, index, self._reasons, {}) for index in rows]
        self._baseline_chi2 = {r.engine: r.chi2 for r in plain if r.engine and r.chi2 is not None}
        self._baselines = [row_at(table, i, self._reasons, self._baseline_chi2) for i in rows]

    @property
    def baseline(self) -> Row | None:
        """ΛCDM, from the last engine that fitted it."""
        return next((row for row in reversed(self._baselines) if row.status == "ok"), None)

    def failures(self) -> list[Row]:
        """Return the models that an engine could not fit, ΛCDM included."""
        failed = self.rows(np.flatnonzero(self.models["status"] == Status.FAILED))
        return [row for row in self._baselines if row.status == "failed"] + failed

    def rows(self, ids: IntArray) -> list[Row]:
        table = self.models.rows(ids)
        return [row_at(table, i, self._reasons, self._baseline_chi2) for i in range(len(ids))]

    def row(self, model: int) -> Row:
        count = self.header.counts["models"]
        if not 0 <= model < count:
            raise InputError(f"there is no model {model}: ids run from 0 to {count - 1}.")
        return self.rows(np.array([model]))[0]

    def top(self, count: int = 20, by: str | None = None, fold: bool = True) -> list[Row]:
        """Return the leaderboard: one row for each family and fitted history, if `fold`."""
        by = by or self.header.campaign["rank_by"]
        if fold and "w" in self.models:
            return self.rows(ranking.leaderboard(self.models, by, count))
        return self.rows(ranking.ranked(ranking.rank_values(self.models, by))[:count])

    def pareto(self) -> list[Row]:
        """Return the model with the least χ² at each complexity."""
        return self.rows(ranking.pareto_front(self.models))

    def ties(self, model: int) -> int:
        """Return how many other models have a χ² within 1 of this one's."""
        return ranking.count_ties(self.models, model)

    def find(self, formula: str) -> Row | None:
        """Return the row of a formula, however it is spelled."""
        from cosmogen_esr.catalogue.search import find_model  # needs Numba, which is slow to load

        model = find_model(formula, self.models, self.header.campaign)
        return None if model is None else self.row(model)

    def info(self) -> dict[str, Any]:
        header = self.header
        return {
            "format": self.format,
            "counts": header.counts,
            "seconds": header.seconds,
            "ranks": header.ranks,
            "baseline": self.baseline,
            "rejections": self._rejections(),
            "failures": self.failures(),
            "campaign": header.campaign,
            "provenance": header.provenance,
        }

    def _rejections(self) -> dict[str, int]:
        counts = np.bincount(self.models["reason"][self.models["status"] == Status.REJECTED])
        return {self._reasons[code]: int(counts[code]) for code in np.flatnonzero(counts)}
