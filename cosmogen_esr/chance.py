"""The call that asks whether a search's winner is luck. Like `api`, it imports late."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cosmogen_esr.progress import Progress, no_progress

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.inference.significance import Significance


def significance(
    catalogue: Catalogue | str | Path, mocks: int = 200, *, progress: Progress = no_progress
) -> Significance | None:
    """Repeat a catalogue's screen on mocks of its best ΛCDM, and see how often they do as well.

    Mocks that an earlier call finished are not made again. Under `mpirun`, every rank but the
    first works and gets `None`.
    """
    from cosmogen_esr.campaign import significance as repeating
    from cosmogen_esr.campaign.pool import open_pool
    from cosmogen_esr.catalogue.catalogue import Catalogue

    with open_pool() as pool:
        if pool is None:
            return None
        opened = catalogue if isinstance(catalogue, Catalogue) else Catalogue(catalogue)
        found = repeating.significance(opened, mocks, pool, progress)
        _refresh_report(opened.path)
        return found


def _refresh_report(path: Path) -> None:
    """Write the page in a run's folder again, if mocks have been added since."""
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.catalogue.format import FILE_NAME
    from cosmogen_esr.catalogue.tally import file_name
    from cosmogen_esr.report.files import PAGE_NAME

    page = path.with_name(PAGE_NAME)
    if path.name == FILE_NAME and page.is_file() and os.access(path.parent, os.W_OK):
        catalogue = Catalogue(path)  # a run may have replaced it meanwhile
        tallies = path.parent.glob(file_name(catalogue.header))
        if any(tally.stat().st_mtime >= page.stat().st_mtime for tally in tallies):
            from cosmogen_esr.report.page import write_report

            write_report(catalogue, page)
