"""A run's folder: who may write to it, and whether its finished work fits these settings."""

import json
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from filelock import FileLock, Timeout

from cosmogen_esr.cache import read_checked, replacing, write_checked
from cosmogen_esr.campaign.units import UnitStore
from cosmogen_esr.catalogue.format import FILE_NAME
from cosmogen_esr.errors import InputError
from cosmogen_esr.report.files import output_folder
from cosmogen_esr.settings.differences import differences

_MAY_RISE = ("max_complexity", "confirm.top", "refine.generations", "evolve.models")
_MAY_CHANGE = ("note", "class_time_limit", "montepython.path", "montepython.clik")
_FIRST_USED_BY = {
    "refine": {"refine", "seed"},
    "evolve": {"evolve", "seed"},
    "confirm": {"confirm", "rank_by", "montepython", "seed"},
}


def conflicts(
    before: Mapping[str, Any], now: Mapping[str, Any], unused: Collection[str] = ()
) -> list[str]:
    """Describe each change of settings under which finished work would be wrong, or be lost."""
    return [
        f"{key} was {json.dumps(old)} and is now {json.dumps(new)}"
        for key, (old, new) in differences(before, now).items()
        if key not in _MAY_CHANGE
        and key.partition(".")[0] not in unused
        and not (key in _MAY_RISE and (new or 0) > (old or 0))
    ]


class RunFolder:
    """The folder of a run that holds its lock."""

    def __init__(self, path: Path, settings: dict[str, Any], provenance: dict[str, Any]) -> None:
        self.path = path
        self.catalogue = path / FILE_NAME
        self._state_file = path / "run.json"
        self._state_copy = path / ".run.checked"  # so that damage to one file does not end the run
        self._state: dict[str, Any] = {
            "settings": settings,
            "provenance": provenance,
            "seconds": {},
            "inherited": [],
            "finished": False,
        }
        has_results = self.catalogue.exists() or (path / "units").exists()
        if (state := read_checked(self._state_copy)) or self._state_file.exists():
            self._resume(state or self._state_file.read_bytes(), has_results)
        elif has_results:
            raise InputError(
                f"{path} holds results but no run.json, so their settings are unknown. "
                "Choose another --output."
            )
        for leftover in (*path.glob(".*.partial.*"), *path.glob("units/*/.*.partial.*")):
            leftover.unlink(missing_ok=True)
        self._save_state()

    @property
    def seconds(self) -> dict[str, float]:
        """The wall time of each stage, summed over the runs in this folder."""
        return cast(dict[str, float], self._state["seconds"])

    @property
    def inherited(self) -> list[str]:
        """The units that were confirmed before a limit was last raised."""
        return list(self._state["inherited"])

    @property
    def has_finished_catalogue(self) -> bool:
        """The file is not asked, since HDF5 can crash on a damaged one."""
        return bool(self._state["finished"]) and self.catalogue.exists()

    def note_finished_catalogue(self) -> None:
        """This is saved with the stage's time."""
        self._state["finished"] = True

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start
            with suppress(OSError):  # which would hide the stage's own error
                self._save_state()

    def _resume(self, state: bytes, has_results: bool) -> None:
        try:
            before = json.loads(state)
            self._state |= {name: before[name] for name in ("seconds", "inherited")}
            self._state["finished"] = before.get("finished", False)
            old, provenance = before["settings"], before["provenance"]
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{self._state_file} is not a run's. Choose another --output."
            ) from None
        new = self._state["settings"]
        if differences(old, new).keys() & _MAY_RISE:
            self._state["inherited"] = UnitStore.of(self.path, "confirm").names()
        changes = conflicts(old, new, self._unused(old))
        changes = changes or conflicts(provenance, self._state["provenance"])
        if changes and has_results:
            raise InputError(
                f"{self.path} holds a run with other settings: {'; '.join(changes)}. "
                "Restore them, or choose another --output."
            )

    def _unused(self, settings: Mapping[str, Any]) -> set[str]:
        """Return the settings on which no finished work depends."""
        unused = set[str]().union(*_FIRST_USED_BY.values())
        for stage, keys in _FIRST_USED_BY.items():
            unused -= keys if UnitStore.of(self.path, stage).names() else set()
        if settings["screen"]["engine"] == "montepython":
            unused -= {"montepython", "seed"}
        return unused - {"seed"} if (settings.get("mock") or {}).get("noise") else unused

    def _save_state(self) -> None:
        state = json.dumps(self._state, indent=1).encode()
        write_checked(self._state_copy, state)
        with replacing(self._state_file) as temporary:
            temporary.write_bytes(state)


@contextmanager
def open_folder(
    path: Path, settings: dict[str, Any], provenance: dict[str, Any]
) -> Iterator[RunFolder]:
    with locked(path):
        yield RunFolder(path, settings, provenance)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Lock a run's folder. The system frees the lock when its holder dies, however that is."""
    try:
        lock = FileLock(output_folder(path) / "run.lock").acquire(timeout=1)
    except Timeout:
        raise InputError(f"another run is writing to {path}. Wait for it, or stop it.") from None
    except OSError as error:
        raise InputError(f"cannot write to the folder {path}: {error.strerror}.") from None
    with lock:
        yield


def claim_folder(path: Path) -> Path:
    """Create a folder for files that are written once, refusing one that holds anything."""
    if any(output_folder(path).iterdir()):
        raise InputError(f"{path} is not empty. Choose another --output.")
    return path.absolute()
