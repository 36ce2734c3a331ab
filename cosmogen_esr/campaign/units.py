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
    missing = [unit for unit in units if pool and not _is_done(store.load(unit.name))]
    if pool and missing:
        task, total = store.folder.name, sum(unit.size for unit in units)
        done = total - sum(unit.size for unit in missing)
        progress(task, done, total)
        for unit, computed in pool.run((unit, unit.compute) for unit in missing):
            store.save(unit.name, computed)
            done += unit.size
            progress(task, done, total)
    for index, unit in enumerate(units):
        if (result := store.load(unit.name)) is not None:
            yield index, result
        elif pool:
            raise CosmogenError(f"work unit {unit.name} has vanished from {store.folder}.")
