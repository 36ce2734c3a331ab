"""Write a run's catalogue: now and then while it runs, and in full at its end."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.campaign.folder import RunFolder
from cosmogen_esr.campaign.population import Population
from cosmogen_esr.catalogue.assembly import write_catalogue
from cosmogen_esr.catalogue.format import Header, open_file, read_header
from cosmogen_esr.engines.calibration import Coverage, coverage_of
from cosmogen_esr.engines.protocol import model_at, point_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.engines.residuals import Panel, panels
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.choices import STAGES
from cosmogen_esr.settings.schema import Campaign

_INTERVAL = 60.0  # seconds
_WORK_PER_WRITING = 30


class Writer:
    def __init__(
        self, campaign: Campaign, provenance: dict[str, Any], folder: RunFolder, ranks: int
    ) -> None:
        self._campaign, self._provenance, self._folder, self._ranks = (
            campaign,
            provenance,
            folder,
            ranks,
        )
        self._due = time.monotonic() + _INTERVAL
        try:
            with open_file(folder.catalogue) as file:
                self._has_finished_one = not read_header(file).unfinished
        except InputError:
            self._has_finished_one = False

    def write_if_due(self, population: Callable[[], Population], stage: str) -> None:
        if time.monotonic() > self._due and not self._has_finished_one:
            self.write(population(), unfinished=stage)

    def write(self, population: Population, unfinished: str | None = None) -> None:
        if unfinished and self._has_finished_one:
            return  # a resumed run has not yet read all that the old file shows
        start, seconds = time.monotonic(), dict.fromkeys(STAGES, 0.0) | self._folder.seconds
        settings, counts = self._campaign.model_dump(mode="json"), population.counts()
        header = Header(settings, self._provenance, counts, seconds, self._ranks, unfinished)
        tables, residuals = (population.models, population.baselines), self._residuals
        write_catalogue(self._folder.catalogue, header, *tables, None if unfinished else residuals)
        now = time.monotonic()
        self._due = now + max(_INTERVAL, _WORK_PER_WRITING * (now - start))

    def _residuals(self, rows: Columns) -> list[Panel]:
        """Return the fast engine's residuals at each row's best fit."""
        campaign = self._campaign
        coverage = coverage_of(campaign)
        fast = fast_engine(
            campaign, coverage if coverage.file.exists() else Coverage(campaign.perturbations)
        )
        models = (
            model_at(campaign.ansatz, parse(text.decode()), point_of(campaign, rows, row))
            for row, text in enumerate(rows["formula"])
        )
        return panels(fast.data, np.array([fast.observables(*model) for model in models]))
