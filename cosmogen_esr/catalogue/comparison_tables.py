"""A comparison as tables of plain text, which the terminal and the web page share."""

from collections.abc import Sequence

from cosmogen_esr.catalogue.comparison import LEADERS, Compared, Seeds
from cosmogen_esr.catalogue.tables import number
from cosmogen_esr.catalogue.wording import RANKINGS

TextTable = list[dict[str, str]]
TEXT_HEADINGS = ("catalogue", "search", "best model", "figure")


def summary(compared: Sequence[Compared]) -> TextTable:
    return [
        {
            "catalogue": one.name,
            "search": one.search,
            "evaluations": f"{one.evaluations:,}",
            "duplicates": number(one.duplicate_share, ".0%"),
            "unphysical": number(one.unphysical_share, ".0%"),
            "best model": one.best.formula if one.best else "",
            RANKINGS[one.by]: number(one.best_value, ".2f"),
            "true rank": number(one.best_rank, ","),
            "of top 10": str(one.top10_found),
            "of top 100": str(one.top100_found),
            "of 100 distinct": str(one.distinct100_found),
        }
        for one in compared
    ]


def tables(compared: Sequence[Compared]) -> dict[str, TextTable]:
    """Return every table, by caption."""
    groups = {tuple(one.seeds.runs): one.seeds for one in compared if one.seeds}
    return {
        f"Ranks and recall are against {compared[0].name}": summary(compared),
        f"Models in common (and among the best {LEADERS} of each)": _overlap(compared),
        "The least Δχ² at each complexity": _fronts(compared),
        **{
            f"Scatter between the seeds of {', '.join(runs)}": _scatter(seeds, compared[0].by)
            for runs, seeds in groups.items()
        },
    }


def _overlap(compared: Sequence[Compared]) -> TextTable:
    return [
        {"catalogue": f"{place}: {one.name}"}
        | {
            str(other): f"{models:,} ({leaders})"
            for other, (models, leaders) in enumerate(
                zip(one.overlap, one.leaders_shared, strict=True), 1
            )
        }
        for place, one in enumerate(compared, 1)
    ]


def _fronts(compared: Sequence[Compared]) -> TextTable:
    levels = sorted({row.complexity for one in compared for row in one.pareto})
    return [
        {"catalogue": one.name}
        | dict.fromkeys(map(str, levels), "")
        | {str(row.complexity): number(row.delta_chi2, "+.2f") for row in one.pareto}
        for one in compared
    ]


def _scatter(seeds: Seeds, by: str) -> TextTable:
    labels = {
        "best_value": f"best {RANKINGS[by]}",
        "best_rank": "its true rank",
        "top10_found": "found of the top 10",
        "top100_found": "found of the top 100",
        "distinct100_found": "found of the 100 best distinct",
        "overlap": "models common to two runs",
        "leaders_shared": f"of their best {LEADERS}",
    }
    return [
        {"figure": labels[key]}
        | {name: f"{x:,.2f}".removesuffix(".00") for name, x in vars(spread).items()}
        for key, spread in seeds.spread.items()
    ]
