"""`sample`: the posterior and the evidence of one typed formula, and of ΛCDM beside it."""

import json
import math
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from cosmogen_esr.cache import replacing
from cosmogen_esr.campaign import preparing
from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.cautions import cautions
from cosmogen_esr.campaign.drawing import Workplace, checked, draw
from cosmogen_esr.campaign.folder import conflicts, locked
from cosmogen_esr.campaign.markov import gelman_rubin, markov_draws
from cosmogen_esr.campaign.pool import Pool
from cosmogen_esr.campaign.single import parsed, row_of
from cosmogen_esr.engines.cube import Region
from cosmogen_esr.engines.pointwise import Target
from cosmogen_esr.engines.protocol import point_of
from cosmogen_esr.errors import InputError
from cosmogen_esr.inference.nested import Effort
from cosmogen_esr.inference.posterior import BASELINE, FILE_NAME, Posterior
from cosmogen_esr.inference.region import viable_part
from cosmogen_esr.inference.summary import statistics, write_chains, write_summary
from cosmogen_esr.progress import Progress
from cosmogen_esr.settings.choices import EngineName
from cosmogen_esr.settings.schema import Campaign

_CLASS_CALLS = 8
_STATE = "sample.json"
_LIMITS = {
    "class_calls": (0, 1000),
    "live_points": (100, 100_000),
    "samples": (100, 1_000_000),
    "extension_runs": (0, 10_000),
    "chains": (2, 10_000),
}
_UNUSED = {"grammar", "max_complexity", "rank_by", "screen", "refine", "evolve", "confirm", "check"}


@dataclass(frozen=True)
class Options:
    engine: EngineName
    class_calls: int | None
    live_points: int
    samples: int
    extension_runs: int
    chains: int

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = self.checks if name == "class_calls" else getattr(self, name)
            if not (isinstance(value, int) and low <= value <= high):
                option = "--" + name.replace("_", "-")
                raise InputError(f"{option} takes a count from {low} to {high:,}, not {value}.")
        if self.checks and self.engine != "class":
            raise InputError("--class-calls is the size of the check, and needs --engine class.")

    @property
    def checks(self) -> int:
        default = _CLASS_CALLS if self.engine == "class" else 0
        return default if self.class_calls is None else self.class_calls


def sample(
    text: str, campaign: Campaign, output: Path, options: Options, pool: Pool, progress: Progress
) -> Posterior:
    """Sample a formula, or resume that. ΛCDM's posterior goes to a folder inside `output`."""
    campaign = campaign.model_copy(update={"check": ()})
    model, lambda_cdm = Target(campaign, parsed(text, campaign)), Target(*baseline(campaign))
    is_chained = options.engine == "montepython"
    engine: EngineName = "montepython" if is_chained else "class" if options.checks else "fast"
    preparing.check(campaign, [engine], one_model=True)
    with locked(output):
        output = output.absolute()
        _claim(output, _settings(model, options))
        _prepare(campaign, options, pool, progress)
        found = _posterior(model, options, Workplace(output, pool, progress), must_vary=True)
        if found.formula == _text(lambda_cdm):
            found = replace(found, log_bayes_factor=0.0, log_bayes_factor_error=0.0)
        elif found.log_evidence is not None:
            progress("The same for ΛCDM", 0, 0)
            other = _posterior(lambda_cdm, options, Workplace(output / BASELINE, pool, progress))
            write_summary(other)
            found = _against(found, other)
        write_summary(found)
    return found


def _prepare(campaign: Campaign, options: Options, pool: Pool, progress: Progress) -> None:
    preparing.ensure_calibration(campaign, pool, progress)
    preparing.ensure_transfer(campaign, pool, progress)
    if options.checks or options.engine == "montepython":
        preparing.build_class(progress)


def _text(target: Target) -> str:
    return str(target.formula.text()[0].decode())


def _posterior(
    target: Target, options: Options, place: Workplace, must_vary: bool = False
) -> Posterior:
    campaign, fit = target.campaign, target.fit()
    row_of(target.formula, campaign, fit)  # refuses a model that is viable nowhere
    region = Region(target.priors(fit), campaign.parameters.fixed)
    if must_vary and not region.priors:
        raise InputError("the campaign fixes every parameter, so there is nothing to sample.")

    best = {name: (x.low + x.high) / 2 for name, x in region.priors.items()}  # for those not fitted
    best |= point_of(campaign, fit)
    own = [name for name in region.priors if name not in campaign.parameters.fitted]
    viable = viable_part(region, own, target.is_viable, best)
    effort = Effort(options.live_points, options.samples)
    drawn = draw(target, viable, best, effort, options.extension_runs, place)
    draws, check, r_minus_1 = drawn.draws, None, None
    if options.engine == "montepython":
        draws = markov_draws(drawn, options.chains, place)
        r_minus_1 = gelman_rubin(draws)
    elif options.checks:
        draws, check = checked(drawn, options.checks, place)
    (place.folder / FILE_NAME).unlink(missing_ok=True)  # it never describes other chains
    write_chains(draws, place.folder)
    found = Posterior(
        formula=_text(target),
        ansatz=campaign.ansatz,
        engine="fast" if options.engine == "class" and not check else options.engine,
        data=[x.partition("/")[2] for x in draws.columns if x.startswith("chi2_by_data/")],
        **statistics(draws),
        viable_fraction=viable.share_of_prior,
        evaluations=drawn.evaluations,
        outside_calibration=drawn.outside,
        extension_runs=drawn.extension_runs,
        folder=str(place.folder),
        class_check=check,
        r_minus_1=r_minus_1,
    )
    return replace(found, notes=cautions(found, drawn, fit))


def _against(model: Posterior, other: Posterior) -> Posterior:
    assert model.log_evidence is not None and other.log_evidence is not None
    errors = model.log_evidence_error or 0, other.log_evidence_error or 0
    return replace(
        model,
        baseline=other,
        log_bayes_factor=model.log_evidence - other.log_evidence,
        log_bayes_factor_error=math.hypot(*errors),
    )


def _settings(model: Target, options: Options) -> dict[str, Any]:
    """Return all that finished work depends on. The check and the count of chains may change."""
    is_chained = options.engine == "montepython"
    unused = _UNUSED if is_chained else _UNUSED | {"montepython"}
    effort = {x: n for x, n in asdict(options).items() if x in ("live_points", "samples")}
    provenance = preparing.provenance(model.campaign)
    return {
        "sampler": "montepython" if is_chained else "nautilus",
        "formula": _text(model),
        **effort,
        "extension_runs": options.extension_runs,
        **model.campaign.model_dump(mode="json", exclude=unused),
        "provenance": {name: provenance[name] for name in ("version", "class", "calibration")},
    }


def _claim(folder: Path, settings: dict[str, Any]) -> None:
    """Record the settings, unless the folder holds other work."""
    state, now = folder / _STATE, json.loads(json.dumps(settings))
    if not state.exists():
        if any(x.name != "run.lock" and ".partial" not in x.name for x in folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose another --output.")
    elif (folder / "units").exists():
        try:
            before = json.loads(state.read_text(encoding="utf-8"))
            changes = conflicts({"sampler": before["sampler"]}, {"sampler": now["sampler"]})
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{state} is not a sample's. Choose another --output.") from None
        if changes := changes or conflicts(before, now):
            raise InputError(
                f"{folder} holds a sample with other settings: {'; '.join(changes)}. "
                "Restore them, or choose another --output."
            )
    with replacing(state) as temporary:
        temporary.write_text(json.dumps(now, indent=1), encoding="utf-8")
