"""ΛCDM, wCDM and w0waCDM: the models that every formula has to beat."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cosmogen_esr.catalogue.format import Header
from cosmogen_esr.catalogue.reference import Reference
from cosmogen_esr.catalogue.rows import Baseline, row_at
from cosmogen_esr.inference.blocks import Table

LAMBDA_CDM = "ΛCDM"
_STORED_AS = {b"LCDM": LAMBDA_CDM}


def _names(table: Table) -> list[str]:
    """Format 1 has no names, and only ΛCDM."""
    stored = table.get("name", np.full(len(table["status"]), b"LCDM"))
    return [_STORED_AS.get(name, name.decode()) for name in stored]


def reference_of(table: Table, header: Header) -> Reference:
    """Return what the rows of a catalogue with these baselines are read against."""
    is_lambda = np.array(_names(table)) == LAMBDA_CDM
    return Reference.of(header.campaign, {name: x[is_lambda] for name, x in table.items()})


def baseline_rows(table: Table, reasons: Sequence[str], header: Header) -> list[Baseline]:
    """Return every row of the table: each model from the screen, then from the confirmation."""
    reference, rows = reference_of(table, header), []
    priors = header.provenance.get("baseline_priors", {})
    for index, name in enumerate(_names(table)):
        own = replace(reference, ansatz="eos", priors=priors.get(name, {}))
        row = row_at(table, index, reasons, reference if name == LAMBDA_CDM else own)
        rank = int(table["rank"][index]) if "rank" in table else 0
        rows.append(Baseline(**vars(row), name=name, rank=rank or None))
    return rows
