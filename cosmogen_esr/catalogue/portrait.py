"""One model in full."""

from dataclasses import dataclass

import numpy as np

from cosmogen_esr.catalogue.format import StoredTable
from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.symbolic import as_text
from cosmogen_esr.catalogue.trees import drawing, tree_of

_RELATIVES = 8


@dataclass(frozen=True)
class Portrait(Row):
    """A row, and what `show` adds to it."""

    simplified: str
    w_of_a: str
    tree: list[str]
    family_size: int
    relatives: dict[int, str]
    """The formulas of the first few other models of its family, by id."""


def portrait_of(row: Row, models: StoredTable) -> Portrait:
    family = np.flatnonzero(models["family"] == row.family)
    others = family[models["id"][family] != row.id][:_RELATIVES]
    formulas = models.cells("formula", others).astype(str).tolist()
    return Portrait(
        **vars(row),
        simplified=as_text(row.sympy()),
        w_of_a=as_text(row.sympy("w")),
        tree=drawing(tree_of(row.formula)),
        family_size=len(family),
        relatives=dict(zip(models["id"][others].tolist(), formulas, strict=True)),
    )
