"""An open catalogue, and the questions that it answers."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import BoolArray, IntArray
from cosmogen_esr.catalogue import finding
from cosmogen_esr.catalogue.baselines import LAMBDA_CDM, baseline_rows, reference_of
from cosmogen_esr.catalogue.filters import Filter
from cosmogen_esr.catalogue.format import FILE_NAME, check_tables, open_file, read_header, readable
from cosmogen_esr.catalogue.numeric import depends_on_d
from cosmogen_esr.catalogue.residuals import StoredPanel, read_residuals
from cosmogen_esr.catalogue.rows import Baseline, Row, rows_of
from cosmogen_esr.catalogue.stored import StoredTable
from cosmogen_esr.catalogue.structure import containing
from cosmogen_esr.catalogue.trees import OPERATOR_CODES
from cosmogen_esr.catalogue.values import Values
from cosmogen_esr.catalogue.wording import prior_text, unfinished_text
from cosmogen_esr.cosmology.space import check_variable
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference import ranking
from cosmogen_esr.inference.blocks import Part, Table, mapped

if TYPE_CHECKING:
    import pandas as pd

    from cosmogen_esr.catalogue.portrait import Portrait
    from cosmogen_esr.settings.schema import Campaign

Parts = str | Sequence[str]
"""One or several formulas that a model must hold."""
LISTED_FAILURES = 1000


class Rows(list[Row]):
    """A list of a catalogue's rows, which Jupyter shows as a table."""

    catalogue: Catalogue
    by: str

    @classmethod
    def of(cls, rows: Iterable[Row], catalogue: Catalogue, by: str) -> Rows:
        made = cls(rows)
        made.catalogue, made.by = catalogue, by
        return made

    def __reduce_ex__(self, _: object) -> tuple[type, tuple[list[Row]]]:
        return list, (list(self),)  # an open file cannot be copied or pickled

    def frame(self) -> pd.DataFrame:
        """Return them as a DataFrame, indexed by id."""
        return self.catalogue.frame_at(self.catalogue.indices([row.id for row in self]))

    def _repr_html_(self) -> str:
        from cosmogen_esr.catalogue.notebook import rows_html

        return rows_html(self, self.by, [] if self else ["No model."])


class Catalogue:
    """A catalogue as it was when it was opened, even if a run replaces the file."""

    def __init__(self, path: str | Path) -> None:
        file = self._file = open_file(Path(path))
        self.path = Path(file.filename).absolute()
        with readable(file):
            self.format = int(file.attrs["format"])
            self.header = read_header(file)
            check_tables(file)
            self.models = StoredTable(file["models"])
            self._reasons = file["reasons"].asstr()[:].tolist()
            self._baseline_table = dict(StoredTable(file["baselines"]))
            self.reference = reference_of(self._baseline_table, self.header)
        if self.format == 1:
            self.models.derive("n_parameters", "codes", lambda x: depends_on_d(x).astype(np.uint8))
            self._baseline_table["n_parameters"] = np.zeros_like(self._baseline_table["status"])

    def __repr__(self) -> str:
        return f"<Catalogue {self.path}: {self.header.counts['models']:,} models>"

    def _repr_html_(self) -> str:
        from cosmogen_esr.catalogue.notebook import rows_html

        rows = self.top(5)
        summary = [*finding.finding(self, rows), *finding.cautions(self, rows)]
        return rows_html(rows, self.rank_by, summary)

    @property
    def name(self) -> str:
        """The name of its run folder, or of the file if that was renamed."""
        return self.path.parent.name if self.path.name == FILE_NAME else self.path.stem

    @cached_property
    def campaign(self) -> Campaign:
        """Its settings, with the defaults of any that are newer than it."""
        from cosmogen_esr.expressions.validation import validated  # Pydantic is slow to load
        from cosmogen_esr.settings.schema import Campaign

        return validated(Campaign, self.header.campaign, f"the settings in {self.path}")

    @property
    def rank_by(self) -> str:
        """The campaign's own order."""
        return str(self.header.campaign["rank_by"])

    @property
    def unfinished(self) -> str | None:
        """A warning, if its run was still going or stopped before every model was fitted."""
        counts, is_pending = self.header.counts, self._has_status(Status.PENDING)
        pending = max(counts.get("pending", 0), int(np.count_nonzero(is_pending)))
        return unfinished_text(self.header.unfinished, pending, len(is_pending), counts["models"])

    def _has_status(self, status: Status) -> BoolArray:
        return np.asarray(self.models["status"] == status.value)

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

    def failures(self, count: int | None = None) -> list[Row]:
        """Return the models that an engine could not fit, baselines included: all, or `count`."""
        failed = self.rows_at(np.flatnonzero(self._has_status(Status.FAILED))[:count])
        return [*(row for row in self._baseline_fits if row.status == "failed"), *failed][:count]

    @property
    def failure_count(self) -> int:
        of_baselines = sum(row.status == "failed" for row in self._baseline_fits)
        return of_baselines + int(np.count_nonzero(self._has_status(Status.FAILED)))

    def places(self, ids: ArrayLike | Sequence[int | None]) -> IntArray:
        """Return where these ids are in the columns, or −1. After `rescore`, ids have gaps."""
        wanted, size = np.asarray(ids), len(self.models["status"])
        if wanted.dtype.kind in "iu" and self.models.cells("id", slice(-1, None)).tolist() == [
            size - 1
        ]:
            return np.where((wanted >= 0) & (wanted < size), wanted, -1).astype(np.int64)
        known = self.models.cells("id", slice(None))
        places = np.searchsorted(known, wanted)
        return np.where(places < np.searchsorted(known, wanted, "right"), places, -1)

    def indices(self, ids: ArrayLike | Sequence[int | None]) -> IntArray:
        """Return `places`, having checked that each id is there."""
        places, size = self.places(ids), len(self.models["status"])
        if len(absent := np.asarray(ids)[places < 0]):
            span = "it is empty"
            if size:
                first, last = self.models.cells("id", np.array([0, size - 1]))
                span = f"ids run from {first} to {last}" + ", with gaps" * int(last - first >= size)
            raise InputError(f"there is no model {absent[0]}: {span}.")
        return places

    def rows_at(self, indices: IntArray, by: str | None = None) -> Rows:
        """Return the rows at these places in the columns."""
        rows = rows_of(Part(self.models, indices), self._reasons, self.reference)
        return Rows.of(rows, self, by or self.rank_by)

    def rows(self, ids: ArrayLike) -> Rows:
        return self.rows_at(self.indices(ids))

    def row(self, model: int | str) -> Row:
        """Return a model's row, given its id or any spelling of its formula."""
        if not isinstance(model, str):
            return self.rows([model])[0]
        if (row := self.find(model)) is None:
            raise InputError(self.why_absent(model))
        return row

    def show(self, model: int | str) -> Portrait:
        """Return a row with its simplified formula, its w(a), its tree and its family."""
        from cosmogen_esr.catalogue.portrait import portrait_of  # SymPy is slow to load

        return portrait_of(self.row(model), self.models)

    def _values(self, models: Table) -> Values:
        return Values(models, self._reasons, self.reference)

    def _selection(self, where: str | None, contains: Parts) -> tuple[BoolArray, set[str]]:
        """Return which rows match, and the columns that the filter names."""
        constants, names = self.header.campaign["grammar"].get("constants", ()), set[str]()
        parts = [contains] if isinstance(contains, str) else contains
        for part in parts:
            if part.strip() not in OPERATOR_CODES:
                check_variable(self.reference.ansatz, parse(part))

        def matches(block: Table) -> BoolArray:
            mask = np.ones(len(block["status"]), np.bool_)
            if where is not None:
                condition = Filter(where, self._values(block))
                mask &= condition.mask()
                names.update(condition.names)
            for part in parts:
                mask &= containing(part, block["codes"], constants)
            return mask

        return mapped(matches, self.models), names

    def order(
        self,
        count: int | None = 20,
        by: str | None = None,
        fold: bool = True,
        *,
        where: str | None = None,
        contains: Parts = (),
    ) -> IntArray:
        """Return the places in the columns of the rows that `top` gives."""
        if count is not None and count < 0:
            raise InputError(f"the number of rows cannot be negative, as {count} is.")
        (mask, names), by = self._selection(where, contains), by or self.rank_by
        count = len(mask) if count is None else count
        if fold:
            best = ranking.leaderboard(self.models, by, count, mask)
        else:
            values = ranking.rank_values(self.models, by)
            values[~mask] = np.inf
            best = ranking.ranked(values, count)
        if names & {"status", "reason"}:
            return np.append(best, np.flatnonzero(mask & ~ranking.is_ranked(self.models)))[:count]
        return best

    def top(
        self,
        count: int | None = 20,
        by: str | None = None,
        fold: bool = True,
        *,
        where: str | None = None,
        contains: Parts = (),
    ) -> Rows:
        """Return the leaderboard: one row for each family and fitted history, if `fold`.

        Only models that meet `where` and hold `contains` take part. If `where` asks about
        `status` or `reason`, those without a fit follow the ranked ones.
        """
        return self.rows_at(self.order(count, by, fold, where=where, contains=contains), by)

    def frame(self, where: str | None = None, contains: Parts = ()) -> pd.DataFrame:
        """Return every model that matches, fitted or not, as a DataFrame indexed by id."""
        return self.frame_at(np.flatnonzero(self._selection(where, contains)[0]))

    def frame_at(self, indices: IntArray) -> pd.DataFrame:
        from cosmogen_esr.catalogue.frames import frame_of  # pandas is slow to load

        return frame_of(self._values(Part(self.models, indices)), self.prior)

    @property
    def prior(self) -> str:
        """The prior of the grammar's parameters, over which every evidence is taken."""
        names = self.header.campaign["grammar"]["parameters"]
        return prior_text({name: self.reference.priors[name] for name in names})

    def residuals(self) -> list[StoredPanel]:
        """Return the residuals of the first hundred rows of the leaderboard, if they are stored."""
        with readable(self._file):
            return read_residuals(self._file)

    def pareto(self, n_parameters: int | None = None) -> Rows:
        """Return the model with the least χ² at each complexity, of those with `n_parameters`."""
        if n_parameters is None:
            return self.rows_at(ranking.pareto_front(self.models))
        return self.fronts().get(n_parameters, Rows.of([], self, self.rank_by))

    def fronts(self) -> dict[int, Rows]:
        """Return the Pareto front for each number of parameters."""
        return {n: self.rows_at(front) for n, front in self._fronts.items()}

    @cached_property
    def _fronts(self) -> dict[int, IntArray]:
        if "n_parameters" not in self.models:
            return {}
        counts = self.models["n_parameters"]
        every = range(counts.max(initial=0) + 1)
        fronts = {n: ranking.pareto_front(self.models, counts == n) for n in every}
        return {n: front for n, front in fronts.items() if len(front)}

    def ties(self, model: int) -> int:
        """Return how many other models have a χ² within 1 of this one's."""
        return ranking.count_ties(self.models, self.indices([model])[0])

    def find(self, formula: str) -> Row | None:
        """Return the row of a formula, however it is spelled."""
        from cosmogen_esr.catalogue.search import find_model  # needs Numba, which is slow to load

        index = find_model(formula, self.models, self.campaign)
        return None if index is None else self.rows_at(np.array([index]))[0]

    def why_absent(self, formula: str) -> str:
        """Say why `find` gives no row for a formula."""
        from cosmogen_esr.catalogue.search import why_absent

        cause = why_absent(formula, self.campaign, self.header, len(self.models["status"]))
        return f"{formula} is not in this catalogue: {cause}."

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
            "failures": self.failures(LISTED_FAILURES),
            "failure_count": self.failure_count,
            "campaign": header.campaign,
            "provenance": header.provenance,
        }

    def rejections(self) -> dict[str, int]:
        """Return how many models the pre-test rejected for each reason."""
        rejected = np.flatnonzero(self._has_status(Status.REJECTED))
        counts = np.bincount(self.models.cells("reason", rejected))
        return {self._reasons[code]: int(counts[code]) for code in np.flatnonzero(counts)}
