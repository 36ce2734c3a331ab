"""Work units: small results, each computed once in the pool and kept in a file of its own."""

import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cosmogen_esr.arrays import Columns
from cosmogen_esr.cache import replacing
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.progress import Progress


@dataclass(frozen=True)
class Unit:
    name: str  # the same whatever the number of ranks
    size: int  # for progress
    compute: Callable[[], Columns]  # is pickled, to reach another rank


@dataclass(frozen=True)
class UnitStore:
    folder: Path

    def load(self, name: str) -> Columns | None:
        """Return a finished unit. One that fails its checksum counts as not done."""
        try:
            with (self.folder / f"{name}.npz").open("rb") as file, np.load(file) as archive:
                return dict(archive)
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("[!.]*.npz"))

    def save(self, name: str, result: Columns) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / f"{name}.npz") as temporary:
            np.savez(temporary, allow_pickle=False, **result)


def _is_done(result: Columns | None) -> bool:
    """A failure may have been the machine's, or the time limit's, so each run tries it again."""
    return result is not None and Status.FAILED not in result.get("status", ())


def complete(
    units: Sequence[Unit], store: UnitStore, pool: Pool | None, progress: Progress
) -> Iterator[tuple[int, Columns]]:
    """Compute the units that are not done, if there is a pool. Yield the results in order."""
    missing = {i for i, unit in enumerate(units) if pool and not _is_done(store.load(unit.name))}
    computed = _compute(units, sorted(missing), store, pool, progress) if pool else iter(())
    for index, unit in enumerate(units):
        while index in missing:
            missing.remove(next(computed))
        if (result := store.load(unit.name)) is not None:
            yield index, result
        elif pool:
            raise CosmogenError(f"work unit {unit.name} has vanished from {store.folder}.")


def _compute(
    units: Sequence[Unit], missing: Sequence[int], store: UnitStore, pool: Pool, progress: Progress
) -> Iterator[int]:
    task, total = store.folder.name, sum(unit.size for unit in units)
    done = total - sum(units[index].size for index in missing)
    progress(task, done, total)
    for index, result in pool.run((index, units[index].compute) for index in missing):
        store.save(units[index].name, result)
        done += units[index].size
        progress(task, done, total)
        yield index
