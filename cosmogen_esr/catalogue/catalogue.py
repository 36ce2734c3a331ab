"""An open catalogue, and the questions that it answers."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.catalogue.baselines import LAMBDA_CDM, baseline_rows, reference_of
from cosmogen_esr.catalogue.format import FILE_NAME, StoredTable, open_file, read_header
from cosmogen_esr.catalogue.rows import Baseline, Row, row_at
from cosmogen_esr.catalogue.wording import unfinished_text
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference import ranking


class Catalogue:
    """A catalogue as it was when it was opened, even if a run replaces the file."""

    def __init__(self, path: str | Path) -> None:
        file = open_file(Path(path))
        self.path = Path(file.filename).absolute()
        self.format = int(file.attrs["format"])
        self.header = read_header(file)
        self.models = StoredTable(file["models"])
        self._reasons = file["reasons"].asstr()[:].tolist()
        self._baseline_table = dict(StoredTable(file["baselines"]))
        self.reference = reference_of(self._baseline_table, self.header)

    @property
    def name(self) -> str:
        """The name of its run folder, or of the file if that was renamed."""
        return self.path.parent.name if self.path.name == FILE_NAME else self.path.stem

    @property
    def rank_by(self) -> str:
        """The campaign's own order."""
        return str(self.header.campaign["rank_by"])

    @property
    def unfinished(self) -> str | None:
        """A warning, if its run was still going or stopped before every model was fitted."""
        pending = int(np.count_nonzero(self.models["status"] == Status.PENDING))
        return unfinished_text(self.header.unfinished, pending)

    @cached_property
    def _baseline_fits(self) -> list[Baseline]:
        table = self._baseline_table
        if self.format == 1:
            table = table | {"rank": ranking.place_of(table, self.models, self.rank_by)}
        return baseline_rows(table, self._reasons, self.header)

    @property
    def baselines(self) -> list[Baseline]:
        """ΛCDM, wCDM and w0waCDM, each from the last engine that fitted it."""
        return list({row.name: row for row in self._baseline_fits if row.status == "ok"}.values())

    @property
    def baseline(self) -> Baseline | None:
        """ΛCDM, from the last engine that fitted it."""
        return next((row for row in self.baselines if row.name == LAMBDA_CDM), None)

    def failures(self) -> list[Row]:
        """Return the models that an engine could not fit, baselines included."""
        failed = self.rows_at(np.flatnonzero(self.models["status"] == Status.FAILED))
        return [*(row for row in self._baseline_fits if row.status == "failed"), *failed]

    def indices(self, ids: ArrayLike) -> IntArray:
        """Return where these ids are in the columns. After `rescore`, ids have gaps."""
        known, wanted = self.models["id"], np.asarray(ids)
        if len(absent := wanted[~np.isin(wanted, known)]):
            gaps = ", with gaps" if len(known) and known[-1] - known[0] >= len(known) else ""
            span = f"ids run from {known[0]} to {known[-1]}{gaps}" if len(known) else "it is empty"
            raise InputError(f"there is no model {absent[0]}: {span}.")
        return np.asarray(np.searchsorted(known, wanted), np.int64)

    def rows_at(self, indices: IntArray) -> list[Row]:
        """Return the rows at these places in the columns."""
        table = self.models.rows(indices)
        return [row_at(table, i, self._reasons, self.reference) for i in range(len(indices))]

    def rows(self, ids: ArrayLike) -> list[Row]:
        return self.rows_at(self.indices(ids))

    def row(self, model: int) -> Row:
        return self.rows([model])[0]

    def top(self, count: int = 20, by: str | None = None, fold: bool = True) -> list[Row]:
        """Return the leaderboard: one row for each family and fitted history, if `fold`."""
        by = by or self.rank_by
        if fold:
            return self.rows_at(ranking.leaderboard(self.models, by, count))
        return self.rows_at(ranking.ranked(ranking.rank_values(self.models, by))[:count])

    def pareto(self, n_parameters: int | None = None) -> list[Row]:
        """Return the model with the least χ² at each complexity, of those with `n_parameters`."""
        if n_parameters is None:
            return self.rows_at(ranking.pareto_front(self.models))
        return self.fronts().get(n_parameters, [])

    def fronts(self) -> dict[int, list[Row]]:
        """Return the Pareto front for each number of parameters."""
        if "n_parameters" not in self.models:
            return {}
        counts = self.models["n_parameters"]
        present = np.flatnonzero(np.bincount(counts[ranking.is_ranked(self.models)])).tolist()
        return {n: self.rows_at(ranking.pareto_front(self.models, counts == n)) for n in present}

    def ties(self, model: int) -> int:
        """Return how many other models have a χ² within 1 of this one's."""
        return ranking.count_ties(self.models, self.indices([model])[0])

    def find(self, formula: str) -> Row | None:
        """Return the row of a formula, however it is spelled."""
        from cosmogen_esr.catalogue.search import find_model  # needs Numba, which is slow to load

        index = find_model(formula, self.models, self.header.campaign)
        return None if index is None else self.rows_at(np.array([index]))[0]

    def info(self) -> dict[str, Any]:
        header = self.header
        return {
            "format": self.format,
            "unfinished": self.unfinished,
            "counts": header.counts,
            "seconds": header.seconds,
            "ranks": header.ranks,
            "baseline": self.baseline,
            "baselines": self.baselines,
            "rejections": self.rejections(),
            "failures": self.failures(),
            "campaign": header.campaign,
            "provenance": header.provenance,
        }

    def rejections(self) -> dict[str, int]:
        """Return how many models the pre-test rejected for each reason."""
        counts = np.bincount(self.models["reason"][self.models["status"] == Status.REJECTED])
        return {self._reasons[code]: int(counts[code]) for code in np.flatnonzero(counts)}
