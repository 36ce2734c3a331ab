"""One model in full."""

from dataclasses import dataclass

from cosmogen_esr.catalogue.rows import Row
from cosmogen_esr.catalogue.symbolic import as_text
from cosmogen_esr.catalogue.trees import drawing, tree_of
from cosmogen_esr.inference.blocks import Part, Table, rows_where

_RELATIVES = 8


@dataclass(frozen=True)
class Portrait(Row):
    """A row, and what `show` adds to it."""

    simplified: str
    w_of_a: str | None
    """None if w has no closed form."""
    tree: list[str]
    family_size: int
    relatives: dict[int, str]
    """The formulas of the first few other models of its family, by id."""


def portrait_of(row: Row, models: Table) -> Portrait:
    family = rows_where(lambda block: block["family"] == row.family, models)
    first = Part(models, family[: _RELATIVES + 1])
    members = zip(first["id"].tolist(), first["formula"].astype(str).tolist(), strict=True)
    others = [(model, formula) for model, formula in members if model != row.id]
    return Portrait(
        **vars(row),
        simplified=as_text(row.sympy()),
        w_of_a=as_text(row.sympy("w")) if "w(a)" in row.shapes else None,
        tree=drawing(tree_of(row.formula)),
        family_size=len(family),
        relatives=dict(others[:_RELATIVES]),
    )
