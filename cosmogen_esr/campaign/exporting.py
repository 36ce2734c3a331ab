"""Write one model as input for CLASS and MontePython, to run and edit by hand."""

import shlex
from pathlib import Path

from cosmogen_esr.campaign import preparing, single
from cosmogen_esr.campaign.folder import claim_folder
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.catalogue.catalogue import Catalogue
from cosmogen_esr.cosmology.parameters import NAMES, Cosmology
from cosmogen_esr.engines.calibration import Coverage, coverage_of
from cosmogen_esr.engines.class_solver import class_input, shared_input
from cosmogen_esr.engines.data import data_for
from cosmogen_esr.engines.montepython.checkout import find_checkout
from cosmogen_esr.engines.montepython.inputs import plan_chain, write_inputs
from cosmogen_esr.engines.protocol import Point, parameter_names
from cosmogen_esr.engines.registry import class_solver, fast_engine
from cosmogen_esr.engines.templates import write_template
from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import shear_name
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import ALIGNMENT, Campaign


def row_to_export(catalogue: Catalogue, model: int | str, campaign: Campaign) -> tuple[str, Point]:
    """Return the formula and fitted point of a row, given its id or any spelling of it."""
    row = catalogue.find(model) if isinstance(model, str) else catalogue.row(model)
    if row is None:
        raise InputError(f'"{model}" is not in this catalogue. Export it with --campaign instead.')
    if row.status == "rejected":
        raise InputError(f"{row.formula} was rejected: {row.reason}.")
    known = {*campaign.parameters.own, *NAMES} - campaign.parameters.fixed.keys()
    return row.formula, {name: value for name, value in row.parameters.items() if name in known}


def export(text: str, campaign: Campaign, at: Point, output: Path, progress: Progress) -> Path:
    """Write the inputs for a formula at a point, taking what that lacks from its best fit."""
    campaign = campaign.model_copy(update={"check": ()})  # neither code would report it
    formula, shear = single.parsed(text, campaign), shear_name(campaign)
    preparing.check(campaign, ["class"], one_model=True)
    if campaign.montepython.path or campaign.montepython.likelihoods:
        find_checkout(campaign.montepython)
    if shear:
        at = {ALIGNMENT: 0.0, **at}  # which CLASS does not take
    if {*parameter_names(formula), *NAMES} - campaign.parameters.fixed.keys() - at.keys():
        at = _best_fit(text, campaign, progress) | dict(at)
    point = single.full_point(formula, campaign, at)
    history = single.checked_history(formula, campaign, point)
    build, folder = preparing.build_class(progress), claim_folder(output)

    shared = shared_input(campaign.perturbations, campaign.neutrino_mass)
    settings = class_input(history, Cosmology(*(point[name] for name in NAMES)), shared)
    own = ", ".join(f"{name} = {point[name]!r}" for name in parameter_names(formula))
    write_template(
        "class_export.ini",
        folder / "model.ini",
        model=", ".join(filter(None, (formula.text()[0].decode(), own))),
        settings="\n".join(f"{key} = {value}" for key, value in settings.items()),
    )
    # A link, because an .ini file cannot hold every path: `#` starts a comment.
    (folder / "class_data").symlink_to(build / "classy")
    write_template(
        "run_class.sh", folder / "run_class.sh", program=shlex.quote(str(build / "class"))
    )
    if shear:
        progress(
            f'MontePython gets no input, since it has its own likelihood for "{shear}". For that, '
            'put "kv450_cf_likelihood_public" in montepython.likelihoods in its place.',
            0,
            0,
        )
    else:
        guide = fast_engine(campaign, Coverage(campaign.perturbations))
        data = data_for(campaign, class_solver(campaign).cached)
        write_inputs(folder, plan_chain(formula, point, guide), campaign, data)
    return folder


def _best_fit(text: str, campaign: Campaign, progress: Progress) -> dict[str, float]:
    """Where no calibration holds, a few runs of CLASS are right, and quicker than making one."""
    engine: EngineName = "fast" if coverage_of(campaign).file.exists() else "class"
    with local_pool() as pool:
        return single.fit(text, campaign, engine, None, pool, progress).parameters
