"""Repeat a catalogue's screen on mocks of ΛCDM, in the pool. A later call goes on from the last."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from cosmogen_esr.arrays import IntArray
from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.searched import count_rows, is_searched, settings_of
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.catalogue.tally import Tally, file_name, folders, furthest
from cosmogen_esr.cosmology.priors import free_masks
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.ensemble.leaders import NOBODY, Leaders, lead_in_full, lead_in_mocks
from cosmogen_esr.engines.ensemble.realisations import Ensemble
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.inference.blocks import Part
from cosmogen_esr.inference.significance import Significance
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.schema import Campaign

MOST_MOCKS = 1_000_000  # so that two campaign seeds share no mock
# By the models' number of free parameters, so that a job takes minutes at most.
_MOCKS_AT_ONCE = (500, 500, 100, 100)  # they share one sketch of each model
_MOST_ROWS = (8192, 8192, 2048, 512)
_LEAST_ROWS, _LEAST_BLOCKS = 256, 4
_SAMPLED_ROWS = 1024
_WORK_PER_SAVING = 20


class _Job(NamedTuple):
    block: int
    sets: range  # of data: 0 is the real one
    ids: IntArray


@lru_cache(maxsize=4)
def ensemble_of(campaign: Campaign) -> Ensemble:
    return Ensemble(fast_engine(campaign, coverage_of(campaign)), *baseline(campaign))


def first_seed(campaign: Campaign) -> int:
    """It is never the campaign's own, with which its data may have been mocked."""
    return MOST_MOCKS * (campaign.seed + 1)


def job_size(campaign: Campaign, sample: Formulas, rows: int) -> tuple[int, int]:
    """Return a job's rows and mocks. They depend on neither the workers nor the mocks asked for."""
    masks = np.unique(free_masks(sample, campaign.parameters.priors)).tolist()
    free = max(mask.bit_count() for mask in masks)
    # Larger blocks need fewer fits.
    size = min(max(-(-rows // _LEAST_BLOCKS), _LEAST_ROWS), _MOST_ROWS[free])
    return size, _MOCKS_AT_ONCE[free]


def significance(catalogue: Catalogue, mocks: int, pool: Pool, progress: Progress) -> Significance:
    if not 1 <= mocks <= MOST_MOCKS:
        raise InputError(f"the number of mocks must be from 1 to {MOST_MOCKS:,}, not {mocks:,}.")
    (rows, models), campaign = count_rows(catalogue), settings_of(catalogue)
    preparing.check(campaign, ["fast"])
    codes = catalogue.models.cells("codes", np.arange(0, rows, -(-rows // _SAMPLED_ROWS)))
    size, at_once = job_size(campaign, campaign.formulas(codes), rows)
    spans = [slice(start, min(start + size, rows)) for start in range(0, rows, size)]
    name = file_name(catalogue.header, (version("cosmogen-esr"), coverage_of(campaign).key, size))
    if (tally := furthest(catalogue, name)) and tally.mocks >= mocks:
        return tally.significance(mocks)
    with _claimed(catalogue, name, progress) as path:
        preparing.ensure_calibration(campaign, pool, progress)
        progress("Loading the kernels (the first time, they take a minute to compile)", 0, 0)
        ensemble = ensemble_of(campaign)
        new = Tally(models, ensemble.truth, first_seed(campaign), [0] * len(spans), [], [])
        tally = furthest(catalogue, name) or new
        rounds = _Rounds(catalogue, campaign, ensemble, spans, at_once, tally)
        try:
            rounds.complete(mocks + 1, pool, progress, partial(tally.save, path))
        finally:
            tally.save(path)
    return tally.significance(mocks)


@contextmanager
def _claimed(catalogue: Catalogue, name: str, progress: Progress) -> Iterator[Path]:
    """Lock the tally's file, in the first folder that can be written to."""
    for folder in folders(catalogue):
        with ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(folder / f".{name}.lock", timeout=1))
                probe = folder / f".{name}.probe"  # an old lock opens even in a read-only folder
                probe.touch()
                probe.unlink()
            except Timeout:
                raise InputError(
                    f"another call is adding mocks to {catalogue.path}. Wait for it, or stop it."
                ) from None
            except OSError:
                continue
            if folder != catalogue.path.parent:
                progress(f"{catalogue.path.parent} is read-only, so the mocks go to {folder}", 0, 0)
            yield folder / name
            return
    raise InputError(f"cannot write beside {catalogue.path}, or to the cache.")


class _Rounds(NamedTuple):
    """Each round fits every block of models to the real data, or to the next few hundred mocks."""

    catalogue: Catalogue
    campaign: Campaign
    ensemble: Ensemble
    spans: list[slice]
    at_once: int
    tally: Tally

    def complete(self, sets: int, pool: Pool, progress: Progress, save: Callable[[], None]) -> None:
        tally, due = self.tally, 0.0
        missing = sets - len(tally.delta_chi2)
        tally.delta_chi2 += [0.0] * missing
        tally.best_id += [NOBODY] * missing
        while (start := min(tally.reached)) < sets:
            stop = min(start + self.at_once, sets) if start else 1
            self._report(sets if start else 1, progress)
            for job, leaders in pool.run(self._jobs(range(start, stop))):
                self._record(job, leaders)
                if (now := time.monotonic()) > due:
                    save()
                    due = now + _WORK_PER_SAVING * (time.monotonic() - now)
                self._report(sets if start else 1, progress)

    def _report(self, sets: int, progress: Progress) -> None:
        """Count the models that are done with the real data, or the mocks that they add up to."""
        sizes = np.array([span.stop - span.start for span in self.spans])
        done, rows = np.minimum(self.tally.reached, sets), int(sizes.sum())
        if sets == 1:
            progress("data", int(done @ sizes), rows)
        else:
            progress("mocks", int((done - 1) @ sizes) // rows, sets - 1)

    def _jobs(self, sets: range) -> Iterator[tuple[_Job, Callable[[], Leaders]]]:
        ensemble, seed = self.ensemble, self.tally.first_seed
        mocks = ensemble.draw(seed + i - 1 for i in sets) if sets.start else None
        for block, span in enumerate(self.spans):
            if (start := self.tally.reached[block]) < sets.stop:
                ids, formulas = self._models(span)
                work = (
                    partial(lead_in_full, ensemble.real, ensemble.lambda_cdm_chi2, formulas)
                    if mocks is None
                    else partial(lead_in_mocks, mocks[start - sets.start :], formulas)
                )
                yield _Job(block, range(start, sets.stop), ids), work

    def _models(self, span: slice) -> tuple[IntArray, Formulas]:
        rows = Part(self.catalogue.models, span)
        chosen = is_searched(rows)
        return rows["id"][chosen], self.campaign.formulas(rows["codes"][chosen])

    def _record(self, job: _Job, leaders: Leaders) -> None:
        """Of equals, the least id leads, so the order in which jobs end does not matter."""
        tally, ids = self.tally, np.append(job.ids, NOBODY)[leaders.row].tolist()
        for i, delta, model in zip(job.sets, leaders.delta_chi2.tolist(), ids, strict=True):
            if (delta, model) < (tally.delta_chi2[i], tally.best_id[i]):
                if i == 0:
                    tally.best_formula = self.catalogue.row(model).formula
                tally.delta_chi2[i], tally.best_id[i] = delta, model
        tally.reached[job.block] = job.sets.stop
