import random

import numpy as np
import pytest

from cosmogen_esr.catalogue.matching import widened
from cosmogen_esr.catalogue.results import NO_PARENT
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.evolution import paper, refiner
from cosmogen_esr.evolution.history import Fate
from cosmogen_esr.expressions.collapse import collapses
from cosmogen_esr.expressions.formulas import Formulas
from cosmogen_esr.expressions.identity import canonical_fingerprints, viable_masks
from cosmogen_esr.settings.evolution import Evolve, Refine
from tests.evolution.toy import RICH, RICH_SPACE, fits, look_up_in, new_history
from tests.expressions.spaces import FLUID, catalogue, texts

SMALL = Evolve(models=450, offspring=50, tournament=4, parents=10, initial_complexity=9, growth=2)


def evolved(settings=SMALL, **options):
    history, evaluator = new_history(**options)
    list(paper.evolve(history, settings))
    return history, evaluator


def refined(sizes, complexity=7, limit=10):
    known = catalogue(complexity, FLUID)
    models = fits(known.fingerprint) | {
        "id": np.arange(len(known.family)),
        "family": known.family,
        "fingerprint": known.fingerprint,
        "complexity": known.formulas.complexity,
        "ranked": np.ones(len(known.family), bool),
        "engine": np.ones(len(known.family), np.uint8),
    }
    history, evaluator = new_history(limit=limit)
    history.start_from(len(known.family), look_up_in(known), complexity)
    list(refiner.refine(history, models, Refine(parents=20), sizes))
    return history, evaluator, models


def assert_each_row_adds_a_domain(history, space=FLUID, enumerated=None):
    seen, formulas = {}, history.formulas
    if enumerated is not None:
        codes = np.vstack([widened(enumerated.codes, formulas.codes.shape[1]), formulas.codes])
        formulas = Formulas(codes, formulas.constants)
    keys = canonical_fingerprints(formulas, space)
    for row, (key, mask) in enumerate(zip(keys, viable_masks(formulas, space), strict=True)):
        before = seen.get(key, np.zeros_like(mask))
        assert row < history.known.enumerated or (mask & ~before).any()
        seen[key] = before | mask


def test_the_papers_search_fits_a_large_first_generation_and_then_lambda_at_a_time():
    history, evaluator = evolved()
    born = history.born()
    assert (
        np.bincount(born["generation"][born["status"] != Status.REJECTED]).tolist()
        == [200] + [50] * 5
    )
    assert len(evaluator.fitted) == history.fates[Fate.FITTED] == 450
    assert_each_row_adds_a_domain(history)


def test_complexity_starts_low_and_grows_slowly():
    history, _ = evolved()
    born, complexity = history.born(), history.formulas.complexity
    is_first = born["generation"] == 0
    assert (born["parents"][is_first] == NO_PARENT).all()
    assert complexity[is_first].max() == 9
    assert (complexity <= 9 + 2 * born["generation"]).all()
    assert complexity.max() > 10


def test_parents_are_earlier_winners_and_both_mate_and_mutate():
    history, _ = evolved()
    born = history.born()
    chi2, is_child = fits(born["fingerprint"])["chi2"], born["generation"] > 0
    first, second = born["parents"][is_child].T
    assert (born["generation"][first] < born["generation"][is_child]).all()
    assert (born["status"][first] != Status.REJECTED).all()
    assert chi2[first].mean() < 0.6 * chi2.mean()  # the best of four averages 0.4
    assert 0.2 < (second == NO_PARENT).mean() < 0.8


def test_a_search_depends_on_its_seed_alone():
    random.seed(1)
    first = evolved()[1].fitted
    random.seed(2)
    assert evolved()[1].fitted == first != evolved(seed=1)[1].fitted


def test_a_search_ends_when_its_grammar_has_no_new_model():
    history, _ = evolved(Evolve(models=100, offspring=10), limit=5, rejects=False)
    assert set(history.born()["fingerprint"]) == set(catalogue(5, FLUID).fingerprint)


def test_offspring_keep_to_a_grammar_with_constants_limits_and_two_parameters():
    history, _ = evolved(Evolve(models=120, offspring=20), grammar=RICH, space=RICH_SPACE)
    formulas = history.formulas
    assert RICH.within_limits(formulas).all()
    assert not collapses(formulas, RICH_SPACE).any()
    assert set(formulas.parameter_mask.tolist()) == {0, 1, 3}
    assert any("2" in text.replace("D2", "") for text in texts(formulas))
    assert_each_row_adds_a_domain(history, RICH_SPACE)


def test_the_refiner_fits_only_what_lies_beyond_the_enumeration():
    history, evaluator, models = refined([40] * 4)
    evolved_rows = history.formulas
    assert len(evaluator.fitted) == 160
    assert set(evolved_rows.complexity.tolist()) == {8, 9, 10}
    assert_each_row_adds_a_domain(history, enumerated=catalogue(7, FLUID).formulas)
    born = history.born()
    seeds = born["parents"][born["generation"] == 1, 0]
    assert set(seeds) <= set(refiner.frontier(models, 20)["id"])
    assert (born["parents"][:, 0] >= history.known.enumerated).any()


@pytest.mark.parametrize("generations", [1, 3])
def test_further_generations_only_append(generations):
    whole, part = (refined([30] * count)[1].fitted for count in (4, generations))
    assert whole[: 30 * generations] == part


@pytest.mark.parametrize("models", [70, 210, 340])
def test_further_models_only_append(models):
    part, whole = (
        evolved(x)[0].born() for x in (SMALL.model_copy(update={"models": models}), SMALL)
    )
    for name in ("fingerprint", "parents"):
        np.testing.assert_array_equal(part[name], whole[name][: len(part[name])])
