"""How rows and catalogues look in Jupyter."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from cosmogen_esr.catalogue import tables
from cosmogen_esr.catalogue.mathml import mathml
from cosmogen_esr.catalogue.rows import Row

# The classes keep MathJax away from a `$` in a user's note.
_BOX = Markup('<div class="tex2jax_ignore mathjax_ignore">{}</div>')


def _each(template: str, parts: Iterable[object]) -> Markup:
    return Markup().join(Markup(template).format(part) for part in parts)


def _pairs(pairs: Mapping[str, object]) -> Markup:
    row = Markup('<tr><th>{}</th><td style="text-align:left">{}</td></tr>')
    return Markup("<table>{}</table>").format(Markup().join(row.format(*x) for x in pairs.items()))


def row_html(row: Row) -> str:
    shapes = {name: mathml(row.latex(quantity)) for name, quantity in row.shapes.items()}
    return _BOX.format(_pairs(shapes | tables.details(row)))


def rows_html(rows: Sequence[Row], by: str, summary: Iterable[str] = ()) -> str:
    columns: dict[str, Sequence[str]] = dict(tables.text_columns(rows, by))
    columns["formula"] = [mathml(row.latex()) for row in rows]
    lines = (_each("<td>{}</td>", cells) for cells in zip(*columns.values(), strict=True))
    table = Markup("<table><thead><tr>{}</tr></thead><tbody>{}</tbody></table>").format(
        _each("<th>{}</th>", columns), _each("<tr>{}</tr>", lines)
    )
    notes = _each("<p><small>{}</small></p>", tables.footnotes(rows, by))
    return _BOX.format(_each("<p>{}</p>", summary) + (table + notes if rows else ""))
