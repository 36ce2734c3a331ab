"""What users call, from Python or through the commands.

Each function imports what it needs, so that reading a catalogue never waits for Numba.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeVar

from cosmogen_esr.cache import user_path
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.progress import Progress, no_progress
from cosmogen_esr.settings.choices import STAGES, EngineName, Perturbations, Ranking, Stage

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from networkx import DiGraph, Graph

    from cosmogen_esr.campaign.pool import Pool
    from cosmogen_esr.catalogue.catalogue import Catalogue
    from cosmogen_esr.catalogue.comparison import Compared
    from cosmogen_esr.catalogue.rows import Row

Last = TypeVar("Last", bound=Stage)


def install(source: str | Path | None = None, *, progress: Progress = no_progress) -> Path:
    """Build CLASS and get the data now, from a folder if one is given. Return the cache."""
    from cosmogen_esr.campaign import preparing

    return preparing.install(None if source is None else user_path(source), progress)


def run(
    campaign: str | Path,
    output: str | Path,
    *,
    until: Stage = "confirm",
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Catalogue | None:
    """Run or resume a campaign. Under `mpirun`, every rank but the first works and gets `None`."""
    from cosmogen_esr.campaign import stages
    from cosmogen_esr.settings.reader import load_campaign

    def conduct(pool: Pool) -> Path:
        settings = load_campaign(campaign, overrides)
        return stages.run(settings, user_path(output), _known(until, STAGES), pool, progress)

    return _reported(conduct)


def rescore(
    catalogue: str | Path,
    output: str | Path,
    count: int = 100,
    *,
    by: Ranking | None = None,
    fold: bool = True,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Catalogue | None:
    """Refit the rows of `top(count, by, fold)` with changed settings, as `run` would."""
    from cosmogen_esr.campaign import rescoring
    from cosmogen_esr.settings.reader import campaign_from

    def conduct(pool: Pool) -> Path:
        source, changes = open_catalogue(catalogue), [*overrides, "refine.generations=0"]
        if warning := source.unfinished:
            progress(warning, 0, 0)
        settings = campaign_from(source.header.campaign, changes, source.path)
        folder = user_path(output)
        return rescoring.rescore(source, count, by, fold, settings, folder, pool, progress)

    return _reported(conduct)


def evaluate(
    formula: str,
    campaign: str | Path,
    at: Mapping[str, float],
    *,
    engine: EngineName | None = None,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Row:
    """Return the χ² of a formula at one point. Parameters not in `at` must be fixed ones."""
    from cosmogen_esr.campaign import single
    from cosmogen_esr.campaign.pool import local_pool
    from cosmogen_esr.settings.reader import load_campaign

    settings = load_campaign(campaign, overrides)
    engine = single.chosen_engine(engine, settings, progress)
    with local_pool() as pool:
        return single.evaluate(formula, settings, at, engine, pool, progress)


def fit(
    formula: str,
    campaign: str | Path,
    *,
    engine: EngineName | None = None,
    output: str | Path | None = None,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Row:
    """Return the best fit of a formula over the campaign's priors. Chains go to `output`."""
    from cosmogen_esr.campaign import single
    from cosmogen_esr.campaign.pool import local_pool
    from cosmogen_esr.settings.reader import load_campaign

    settings = load_campaign(campaign, overrides)
    engine = single.chosen_engine(engine, settings, progress)
    with local_pool() as pool:
        folder = None if output is None else user_path(output)
        return single.fit(formula, settings, engine, folder, pool, progress)


def export(
    formula: str,
    campaign: str | Path,
    output: str | Path,
    *,
    at: Mapping[str, float] | None = None,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Path:
    """Write a folder of CLASS and MontePython input for a formula, at its best fit or `at`."""
    from cosmogen_esr.campaign import exporting
    from cosmogen_esr.settings.reader import load_campaign

    settings = load_campaign(campaign, overrides)
    return exporting.export(formula, settings, at or {}, user_path(output), progress)


def export_row(
    catalogue: str | Path,
    model: int | str,
    output: str | Path,
    *,
    at: Mapping[str, float] | None = None,
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Path:
    """Do as `export` for a catalogue's row, given by id or formula, with that run's settings."""
    from cosmogen_esr.campaign import exporting
    from cosmogen_esr.settings.reader import campaign_from

    opened = open_catalogue(catalogue)
    settings = campaign_from(opened.header.campaign, overrides, opened.path)
    formula, point = exporting.row_to_export(opened, model, settings)
    return exporting.export(formula, settings, {**point, **(at or {})}, user_path(output), progress)


def draw(
    formula: str,
    campaign: str | Path,
    output: str | Path | None = None,
    *,
    form: str = "pdf",
    only: Sequence[str] = (),
    vary: Mapping[str, Sequence[float]] | None = None,
    at: Mapping[str, float] | None = None,
    posteriors: Sequence[str | Path] = (),
    supernovae: str = "pantheon-plus",
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> dict[str, Figure]:
    """Return the CosmoGen paper's figures of any formula by name, and write them to `output`."""
    from cosmogen_esr.campaign.illustrating import Illustration
    from cosmogen_esr.campaign.pool import local_pool
    from cosmogen_esr.inference.posterior import read_posterior
    from cosmogen_esr.report.style import saved
    from cosmogen_esr.settings.reader import load_campaign

    settings = load_campaign(campaign, overrides)
    read = [read_posterior(user_path(folder)) for folder in posteriors]
    values = {name: [float(x) for x in given] for name, given in (vary or {}).items()}
    with local_pool() as pool:
        model = Illustration(formula, settings, at or {}, values, read, supernovae, pool, progress)
        model.check(only)
        return saved(lambda: model.figures(only), output, form)


def calibrate(
    output: str | Path,
    *,
    perturbations: Perturbations = "ppf",
    transfer: bool = False,
    coupled: bool = False,
    progress: Progress = no_progress,
) -> None:
    """Remake a calibration of the fast engine that ships with the package."""
    from cosmogen_esr.campaign import preparing
    from cosmogen_esr.campaign.pool import open_pool

    with open_pool() as pool:
        if pool is not None:
            preparing.remake_calibration(
                user_path(output), perturbations, transfer, coupled, pool, progress
            )


def evolve(
    campaign: str | Path,
    output: str | Path,
    *,
    until: Literal["screen", "confirm"] = "confirm",
    overrides: Sequence[str] = (),
    progress: Progress = no_progress,
) -> Catalogue | None:
    """Run or resume the paper's genetic programming. Under `mpirun`, it behaves as `run` does."""
    from cosmogen_esr.campaign import evolving
    from cosmogen_esr.settings.reader import load_campaign

    def conduct(pool: Pool) -> Path:
        settings = load_campaign(campaign, overrides)
        return evolving.evolve(
            settings, user_path(output), _known(until, ("screen", "confirm")), pool, progress
        )

    return _reported(conduct)


def compare(
    catalogues: Sequence[Catalogue | str | Path],
    *,
    by: Ranking | None = None,
    plots: str | Path | None = None,
    plot_format: str = "pdf",
) -> list[Compared]:
    """Describe each catalogue beside the first, and draw that in the folder `plots`."""
    from cosmogen_esr.catalogue import comparison

    compared = comparison.compare([_opened(catalogue) for catalogue in catalogues], by)
    if plots is not None:
        from cosmogen_esr.report.comparing import save_comparison

        save_comparison(compared, plots, plot_format)
    return compared


def lineage(
    catalogue: Catalogue | str | Path,
    model: int | None = None,
    *,
    output: str | Path | None = None,
) -> DiGraph[int]:
    """Return the ancestry of one evolved model, or of all. `output` gets it as GraphML."""
    from cosmogen_esr.evolution import graphs, lineage

    return graphs.exported(lambda: lineage.lineage(_opened(catalogue), model), output)


def landscape(
    catalogue: Catalogue | str | Path,
    *,
    by: Ranking = "chi2",
    count: int | None = None,
    output: str | Path | None = None,
    progress: Progress = no_progress,
) -> Graph[int]:
    """Return the one-mutation neighbours among all models, or the best `count`, as a graph."""
    from cosmogen_esr.evolution import graphs, landscape

    return graphs.exported(
        lambda: landscape.landscape(_opened(catalogue), by, count, progress), output
    )


def _known(until: Last, stages: Sequence[Last]) -> Last:
    if until not in stages:
        raise InputError(unknown_name("stage", until, stages))
    return until


def _opened(catalogue: Catalogue | str | Path) -> Catalogue:
    return open_catalogue(catalogue) if isinstance(catalogue, str | Path) else catalogue


def _reported(conduct: Callable[[Pool], Path]) -> Catalogue | None:
    """Conduct a run on the first rank, open its catalogue, and write its page beside it."""
    from cosmogen_esr.campaign.pool import open_pool

    with open_pool() as pool:
        if pool is None:
            return None
        path = conduct(pool)
        from cosmogen_esr.report.files import PAGE_NAME
        from cosmogen_esr.report.page import write_report  # which no worker needs

        catalogue = open_catalogue(path)
        write_report(catalogue, path.with_name(PAGE_NAME))
        return catalogue


def open_catalogue(path: str | Path) -> Catalogue:
    """Open a catalogue, given the file or its run folder."""
    from cosmogen_esr.catalogue.catalogue import Catalogue

    return Catalogue(path)
