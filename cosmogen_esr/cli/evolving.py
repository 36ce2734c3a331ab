"""The commands that run the paper's genetic programming, and that measure it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter, validators

from cosmogen_esr import api
from cosmogen_esr.catalogue.tables import number
from cosmogen_esr.cli import display
from cosmogen_esr.cli.app import Campaign, CataloguePath, FigureFormat, Json, Overrides, app
from cosmogen_esr.cli.bars import ProgressBars
from cosmogen_esr.cli.browsing import opened
from cosmogen_esr.errors import InputError
from cosmogen_esr.settings.choices import Ranking

if TYPE_CHECKING:
    from cosmogen_esr.catalogue.rows import Row
    from cosmogen_esr.evolution.landscape import Optimum

_OPTIMA = 20


@app.command
def evolve(
    campaign: Campaign,
    /,
    *,
    output: Path,
    until: Literal["screen", "confirm"] = "confirm",
    overrides: Overrides = (),
    as_json: Json = False,
) -> None:
    """Run the paper's genetic programming from a random start. The same command resumes it.

    Args:
        output: The run's folder, which gets catalogue.h5.
        until: With screen, it stops before the confirmation.
    """
    with ProgressBars() as bars:
        catalogue = api.evolve(campaign, output, until=until, overrides=overrides, progress=bars)
    display.findings(catalogue, as_json)


@app.command
def compare(
    truth: CataloguePath,
    other: CataloguePath,
    /,
    *more: CataloguePath,
    by: Ranking | None = None,
    plots: Path | None = None,
    form: FigureFormat = "pdf",
    as_json: Json = False,
) -> None:
    """Compare catalogues of the same data and settings. The first is taken as the truth.

    Args:
        by: The order. The default is the first catalogue's rank_by.
        plots: A folder to draw the comparison in.
    """
    from cosmogen_esr.catalogue.comparison_tables import TEXT_HEADINGS, tables

    catalogues = [opened(path) for path in (truth, other, *more)]
    compared = api.compare(catalogues, by=by, plots=plots, plot_format=form)
    display.json(compared) if as_json else display.captioned(tables(compared), TEXT_HEADINGS)


@app.command
def lineage(
    catalogue: CataloguePath,
    model: int | None = None,
    /,
    *,
    output: Path | None = None,
    as_json: Json = False,
) -> None:
    """Trace an evolved model back to its seeds.

    Args:
        model: Its id. Without one, the graph holds every evolved model.
        output: A .graphml file to write.
    """
    if model is None and output is None:
        raise InputError("lineage needs a model's id, or --output for the graph of all of them.")
    source = opened(catalogue)
    graph = api.lineage(source, model, output=output)
    if as_json:
        display.json(source.rows(sorted(graph)))
    elif model is None:
        display.note(f"Wrote {output}, with {len(graph):,} models.")
    else:
        display.captioned(
            {f"The lineage of {model}": list(map(_ancestor, source.rows(sorted(graph))))}
        )


@app.command
def landscape(
    catalogue: CataloguePath,
    /,
    *,
    count: Annotated[int | None, Parameter(name="-n", validator=validators.Number(gte=1))] = None,
    by: Ranking = "chi2",
    output: Path | None = None,
    as_json: Json = False,
) -> None:
    """Link the models that are one mutation apart, and show the local optima and their basins.

    Args:
        count: Take only the best so many models. A graph holds up to 100,000.
        by: What makes a neighbour better.
        output: A .graphml file to write.
    """
    from cosmogen_esr.evolution.landscape import optima

    source = opened(catalogue)
    with ProgressBars() as bars:
        graph = api.landscape(source, by=by, count=count, output=output, progress=bars)
    found, models, edges = optima(source, graph), len(graph), graph.number_of_edges()
    if as_json:
        display.json({"by": by, "models": models, "edges": edges, "optima": found})
        return
    caption = (
        f"{models:,} models, {edges:,} pairs of neighbours and {len(found):,} local optima. "
        "The best optimum, and those with the largest basins"
    )
    display.captioned({caption: [_optimum(optimum, models) for optimum in found[:_OPTIMA]]})


def _ancestor(row: Row) -> dict[str, str]:
    return {
        "generation": "seed" if row.generation is None else str(row.generation),
        "id": str(row.id),
        "parents": " ".join(map(str, row.parents)),
        **_fit(row),
    }


def _optimum(optimum: Optimum, models: int) -> dict[str, str]:
    return {
        "rank": f"{optimum.rank:,}",
        "id": str(optimum.row.id),
        **_fit(optimum.row),
        "basin": f"{optimum.basin:,}",
        "share": f"{optimum.basin / models:.1%}",
    }


def _fit(row: Row) -> dict[str, str]:
    delta_chi2 = number(row.delta_chi2, "+z.2f")
    return {"formula": row.formula, "size": str(row.complexity), "Δχ²": delta_chi2}
