"""The screens of whole campaigns, against CLASS and against brute force."""

from functools import cache, partial

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.cosmology.background import EARLY_NODES
from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.cosmology.priors import free_masks, listed_axes
from cosmogen_esr.cosmology.verdicts import Verdict
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.engines.protocol import point_of
from cosmogen_esr.engines.registry import class_solver
from cosmogen_esr.engines.search.best import BEST_FIT
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.parsing import parse
from tests.engines.brute_force import cloud_minimum, ridge_minimum, scan_minimum
from tests.support import engine_of, full

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def screen_of(request, tmp_path_factory):
    @cache
    def screen(name):
        if name == "tensions":
            return request.getfixturevalue("whole_screen")
        return cosmogen_esr.run(name, tmp_path_factory.mktemp(name), until="screen")

    return screen


def class_engine(name):
    fast = engine_of(name)
    return ClassEngine(fast, class_solver(fast.campaign), fast.data)


def early_density(fast, models, ids):
    """Return ρ/ρ₀ at last scattering."""
    formulas, fits = fast.campaign.formulas(models["codes"][ids]), np.zeros(len(ids), BEST_FIT)
    for name, axis in listed_axes(formulas).items():
        fits["values"][:, axis] = models[f"parameters/{name}"][ids]
    fits["point"] = PLANCK
    fast.predictions(formulas, fits)
    return fits["density"][:, EARLY_NODES]


@pytest.mark.parametrize("name", ["tensions", "desi", "desi-eos", "quintessence", "coupled"])
def test_fast_engine_matches_class_at_the_best_fits(screen_of, name):
    screen, engine, rng = screen_of(name), class_engine(name), np.random.default_rng(2027)
    models, campaign = screen.models, engine.guide.campaign
    fitted = np.flatnonzero(models["status"] == Status.OK)
    near_best = fitted[models["chi2"][fitted] < np.nanmin(models["chi2"]) + 30]
    early = early_density(engine.guide, models, near_best)
    groups = {
        "random": rng.choice(fitted, 50, replace=False),
        "steepest": near_best[np.argsort(models["derived/w0"][near_best])[:200:50]],
        "fastest changing": near_best[np.argsort(-np.abs(models["derived/wa"][near_best]))[:20:10]],
        "early dark energy": near_best[np.argsort(-early)[:20:4]],
    }
    if campaign.ansatz in ("quintessence", "coupled"):  # a field's best fits are its most abrupt
        groups["shallowest"] = near_best[np.argsort(-models["derived/w0"][near_best])[:20:10]]
        groups["best"] = near_best[np.argsort(models["chi2"][near_best])[:30:10]]
    errors = {}
    for group, ids in groups.items():
        rows = screen.rows(ids)
        jobs = [
            (row, partial(engine.evaluate, parse(row.formula), full(**row.parameters)))
            for row in rows
        ]
        with local_pool() as pool:
            for row, result in pool.run(jobs):
                assert result["status"] == Status.OK, (row.formula, result["reason"])
                errors[row.id] = error = abs(row.chi2 - result["chi2"].item())
                print(
                    f"{group:18} {row.formula:32} {row.chi2:9.2f} {error:7.2f} {row.trusted}",
                    flush=True,
                )
                if row.id in near_best:
                    assert row.derived["sigma8"] == pytest.approx(
                        result["derived/sigma8"].item(), abs=1e-3
                    )
    median = np.median([errors[model] for model in groups["random"]])
    worst = max(error for model, error in errors.items() if model in near_best)
    print(f"median of the random ones: {median:.3f}; worst within 30 of the best: {worst:.2f}")
    assert median < 0.15
    assert worst < 1


@pytest.mark.parametrize(
    "early_part", ["0.001/a**3", "0.004/(a + 1e-3)**3", "0.008/(a + 0.01)**3", "0.005/a**2.8"]
)
def test_fast_engine_matches_class_with_more_early_dark_energy(fast, early_part):
    """Up to 2% of the total, which no formula of complexity 10 that fits well reaches."""
    formula = parse(f"1/(a**D + {early_part})")
    fit = fast.fit(formula)
    result = class_engine("tensions").evaluate(formula, point_of(fast.campaign, fit))
    print(f"{early_part}: fast {fit['chi2'].item():.2f}, CLASS {result['chi2'].item():.2f}")
    assert fit["chi2"] == pytest.approx(result["chi2"], abs=1)


@pytest.mark.parametrize(("name", "count"), [("tensions", 500), ("desi", 200), ("background", 500)])
def test_brute_force_finds_no_better_fit_than_the_screen(screen_of, name, count):
    models, fast = screen_of(name).models, engine_of(name)
    ids = np.random.default_rng(7).choice(
        np.flatnonzero(models["status"] == Status.OK), count, False
    )
    formulas = Formulas(models["codes"][ids])
    missed = models["chi2"][ids] - [scan_minimum(fast, formulas[i])[0] for i in range(len(ids))]
    print(f"brute force is better by at most {missed.max():.4f}")
    assert missed.max() < 0.1


def test_brute_force_finds_no_better_fit_of_two_parameters(screen_of):
    models, fast = screen_of("desi-eos").models, engine_of("desi-eos")
    ids = np.random.default_rng(7).choice(np.flatnonzero(models["n_parameters"] == 2), 150, False)
    formulas = Formulas(models["codes"][ids])
    missed = models["chi2"][ids] - [cloud_minimum(fast, formulas[i]) for i in range(len(ids))]
    print(f"brute force is better by at most {missed.max():.4f}")
    assert missed.max() < 0.1


@pytest.mark.parametrize(
    ("name", "mask", "count"),
    [
        ("coupled", 1, 150),
        ("quintessence", 1, 20),
        ("quintessence", 4, 60),
        ("quintessence", 5, 100),
    ],
    ids=["coupled", "D", "phi_i", "both"],
)
def test_brute_force_finds_no_better_fit_on_a_ridge_or_a_wall(screen_of, name, mask, count):
    models, fast = screen_of(name).models, engine_of(name)
    formulas = fast.campaign.formulas(models["codes"])
    has_mask = free_masks(formulas, fast.campaign.parameters.priors) == mask
    fitted = np.flatnonzero(has_mask & (models["status"] == Status.OK))
    ids = np.random.default_rng(7).choice(fitted, count, False)
    missed = models["chi2"][ids] - [ridge_minimum(fast, formulas[i]) for i in ids]
    worst = formulas[ids[missed.argmax()]].text()[0].decode()
    print(f"brute force is better by {np.sort(missed)[-4:].round(3)}, and most for {worst}")
    assert missed.max() < 0.1


def test_brute_force_finds_no_viable_d_for_a_rejected_model_that_the_penalty_allows(
    whole_screen, fast
):
    models = whole_screen.models
    penalty = models["pretest/penalty"]
    is_penalised = (models["reason"] == Verdict.PENALTY) | (np.isfinite(penalty) & (penalty > 100))
    rejected = (models["status"] == Status.REJECTED) & ~is_penalised
    formulas = Formulas(models["codes"][rejected])
    lost = [i for i in range(len(formulas)) if np.isfinite(scan_minimum(fast, formulas[i])[0])]
    assert formulas[lost].text().tolist() == []
