"""`draw`: compute what the paper's figures show, for one typed formula."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from matplotlib.figure import Figure

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.campaign import preparing, single
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.catalogue.symbolic import as_latex, expression
from cosmogen_esr.catalogue.trees import Tree, tree_at
from cosmogen_esr.cosmology.fluid import DENSE_GRID
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.calibration import Coverage
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.engines.fast import FastEngine
from cosmogen_esr.engines.illustrations import (
    WAVENUMBERS,
    WITH_TODAYS_POWER,
    power_and_temperature,
    viable_values,
)
from cosmogen_esr.engines.protocol import Point, model_at, parameter_names
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.errors import CosmogenError, InputError, ModelError, unknown_name
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.inference.posterior import Posterior
from cosmogen_esr.likelihoods.observables import MULTIPOLES, curve_window
from cosmogen_esr.likelihoods.registry import REGISTRY, load_measurements
from cosmogen_esr.likelihoods.supernovae import binned_excess
from cosmogen_esr.progress import Progress
from cosmogen_esr.report import one_model
from cosmogen_esr.report.one_model import Curve, Supernovae
from cosmogen_esr.report.style import COLOURS
from cosmogen_esr.report.triangles import triangles
from cosmogen_esr.settings.schema import Campaign

FIGURES = ("tree", "rho", "w", "power", "cmb", "modulus", "triangles")
_SHOWN = DENSE_GRID >= 1e-4


@dataclass(frozen=True)
class Illustration:
    text: str
    campaign: Campaign
    at: Mapping[str, float]
    vary: Mapping[str, Sequence[float]]
    posteriors: Sequence[Posterior]
    supernovae: str
    pool: Pool
    progress: Progress

    def figures(self, only: Collection[str]) -> dict[str, Figure]:
        wanted, made = set(only or FIGURES), {}
        if "tree" in wanted:
            root = tree_at(self._formula)
            is_inverse = self.campaign.ansatz == "fluid"
            made["tree"] = one_model.tree(Tree("div", (Tree("A"), root)) if is_inverse else root)
        for name in sorted(wanted & {"rho", "w"}):
            made[name] = one_model.histories(self._histories(name), name)
        if "modulus" in wanted:
            made["modulus"] = self._modulus()
        if wanted & {"power", "cmb"}:
            made |= {name: figure for name, figure in self._spectra().items() if name in wanted}
        return made | (triangles(self.posteriors, self._label) if "triangles" in wanted else {})

    def check(self, only: Collection[str]) -> None:
        for name in set(only) - set(FIGURES):
            raise InputError(unknown_name("figure", name, FIGURES))
        if "triangles" in only and not self.posteriors:
            raise InputError("triangle plots need --posteriors, the folders that `sample` wrote.")
        known = [name for name, x in REGISTRY.items() if "supernovae" in x.measures]
        if self.supernovae not in known:
            raise InputError(unknown_name("set of supernovae", self.supernovae, known))
        if len(self.vary) > 1 or not all(0 < len(x) <= len(COLOURS) for x in self.vary.values()):
            raise InputError(f"--vary takes one parameter, with 1 to {len(COLOURS)} values.")
        for name in self.vary.keys() - parameter_names(self._formula):
            raise InputError(f"the formula has no {name} to vary.")
        for name in self.vary.keys() & self.at.keys():
            raise InputError(f"both --at and --vary give {name}.")
        model = self._formula.text()[0].decode(), self.campaign.ansatz
        for posterior in self.posteriors:
            if (posterior.formula, posterior.ansatz) != model:
                raise InputError(
                    f"{posterior.folder} is a posterior of {posterior.formula} "
                    f"({posterior.ansatz}), and not of {model[0]} ({model[1]})."
                )

    @cached_property
    def _formula(self) -> Formulas:
        return single.parsed(self.text, self.campaign)

    @property
    def _label(self) -> str:
        return f"${as_latex(expression(self.text, self.campaign.ansatz))}$"

    @cached_property
    def _plain(self) -> Campaign:
        """The campaign without its data, which curves at given values do not need."""
        return self.campaign.model_copy(update={"data": ("bbn",), "check": (), "mock": None})

    @property
    def _engine(self) -> FastEngine:
        return fast_engine(self._plain, Coverage(self.campaign.perturbations))

    def _fitted(self, text: str, campaign: Campaign, posterior: Posterior | None) -> Point:
        """Return a posterior's mean, as in the paper, or else the best fit."""
        if posterior is None:
            row = single.fit(text, campaign, "fast", None, self.pool, self.progress)
            return campaign.parameters.fixed | row.parameters
        means = {
            name: posterior.mean[name] if sampled == name else 10 ** posterior.mean[sampled]
            for name, sampled in posterior.sampled.items()
        }
        return PLANCK._asdict() | campaign.parameters.fixed | means

    @cached_property
    def _best(self) -> Point:
        return self._fitted(self.text, self.campaign, next(iter(self.posteriors), None))

    @cached_property
    def _points(self) -> dict[str, Point]:
        """Return each curve's point by its label. All have one cosmology, by default Planck's."""
        own, fixed = parameter_names(self._formula), self.campaign.parameters.fixed
        free = [name for name in own if name not in fixed and name not in self.at]
        varied = next(iter([*self.vary, *free]), None)
        given = {name: x for name, x in PLANCK._asdict().items() if name not in fixed}
        given |= {name: self._best[name] for name in free if name != varied} | dict(self.at)
        points = {self._label: given}
        if varied:
            start = single.full_point(self._formula, self._plain, given | {varied: 1.0})
            values = self.vary.get(varied) or viable_values(
                self._engine, self._formula, start, varied
            )
            points = {
                one_model.label_of(varied, x): given | {varied: x}
                for x in values or [self._best[varied]]
            }
        full = {x: single.full_point(self._formula, self._plain, at) for x, at in points.items()}
        for point in full.values():
            single.checked_history(self._formula, self.campaign, point)
        return full

    def _histories(self, name: str) -> dict[str, Curve]:
        curves = {}
        for label, point in self._points.items():
            history = single.checked_history(self._formula, self.campaign, point)
            values = history.density if name == "rho" else history.w
            curves[label] = Curve(DENSE_GRID[_SHOWN], values[_SHOWN])
        return curves

    def _spectra(self) -> dict[str, Figure]:
        campaign, points = self.campaign, self._points
        models = {x: model_at(campaign.ansatz, self._formula, at) for x, at in points.items()}
        settings, constant = baseline(campaign)
        models["ΛCDM"] = model_at(settings.ansatz, constant, next(iter(points.values())))
        shared = shared_input(campaign.perturbations, campaign.neutrino_mass) | WITH_TODAYS_POWER
        solver, found = ClassSolver(shared, campaign.class_time_limit), {}
        preparing.build_class(self.progress)
        self.progress("spectra", 0, len(models))
        jobs = ((x, partial(power_and_temperature, solver, *model)) for x, model in models.items())
        try:
            for label, result in self.pool.run(jobs):
                found[label] = result
                self.progress("spectra", len(found), len(models))
        except ModelError as error:
            raise CosmogenError(f"{error}. Choose other values with --vary.") from None
        made = {}
        for place, (name, x) in enumerate(
            (("power", WAVENUMBERS), ("cmb", MULTIPOLES[2:].astype(float)))
        ):
            curves = {label: Curve(x, found[label][place]) for label in points}
            made[name] = one_model.spectra(curves, Curve(x, found["ΛCDM"][place]), name)
        return made

    def _modulus(self) -> Figure:
        settings, constant = baseline(self.campaign)
        other = self.posteriors[0].baseline if self.posteriors else None
        lambda_cdm = self._fitted(constant.text()[0].decode(), settings, other)
        single.checked_history(self._formula, self.campaign, self._best)
        observables: list[FloatArray] = [
            self._engine.observables(*model_at(self.campaign.ansatz, self._formula, self._best)),
            self._engine.observables(*model_at(settings.ansatz, constant, lambda_cdm)),
        ]
        data = load_measurements(self.supernovae)
        ours, theirs = (binned_excess(data, x) for x in observables)
        z = np.geomspace(0.8 * theirs.z[0], 1.1 * theirs.z[-1], 200)
        window, offset = curve_window("mu", z)
        shown = Supernovae(
            self.supernovae,
            theirs.z,
            theirs.excess,
            theirs.error,
            model_offset=theirs.offset - ours.offset,
            delta_chi2=ours.chi2 - theirs.chi2,
        )
        return one_model.modulus(z, [window @ x + offset for x in observables], shown, self._label)
