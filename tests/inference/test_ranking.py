import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.inference import ranking

MODEL = st.tuples(
    st.integers(0, 40).map(lambda x: x / 8),  # χ²
    st.integers(3, 6),  # complexity
    st.integers(0, 12),  # family
    st.integers(0, 15).map(lambda x: -1 - 0.007 * x),  # w
    st.sampled_from([1, 1, 1, 2]),  # status
)


def table(models, engine=None):
    chi2, complexity, family, w, status = map(np.array, zip(*models, strict=True))
    return {
        "chi2": chi2,
        "complexity": complexity,
        "family": family,
        "w": np.column_stack([w * 0, w]),
        "status": status,
        "engine": np.array(engine or [1] * len(chi2)),
        "ranked": np.ones(len(chi2), bool),
    }


@given(st.lists(MODEL, min_size=1, max_size=40), st.integers(0, 8))
def test_leaderboard_is_the_greedy_fold_of_the_sorted_rows(models, count):
    kept = []
    for i in sorted(range(len(models)), key=lambda i: models[i][0] + models[i][1]):
        _, _, family, w, status = models[i]
        if status == 1 and all(
            family != models[k][2] and abs(w - models[k][3]) > 0.01 for k in kept
        ):
            kept.append(i)
    assert ranking.leaderboard(table(models), "score", count).tolist() == kept[:count]


def test_twins_are_folded_across_chunks():
    models = [(i * 1e-6, 5, i, -1.0, 1) for i in range(20_000)] + [(1.0, 5, -1, -1.2, 1)]
    assert ranking.leaderboard(table(models), "chi2", 5).tolist() == [0, 20_000]


@given(st.lists(MODEL, min_size=1, max_size=40))
def test_pareto_front_has_the_least_chi2_of_each_complexity(models):
    fitted = [model for model in models if model[4] == 1]
    expected = [min(m[0] for m in fitted if m[1] == c) for c in sorted({m[1] for m in fitted})]
    assert [models[i][0] for i in ranking.pareto_front(table(models))] == expected


def test_a_confirmed_model_stands_for_twins_only_within_class_noise():
    for lead, expected in ((0.3, 1), (0.7, 0)):
        models = table([(10 - lead, 5, 0, -1.0, 1), (10.0, 5, 1, -1.0, 1)], engine=[1, 2])
        assert ranking.leaderboard(models, "chi2", 3).tolist() == [expected]
        assert ranking.pareto_front(models).tolist() == [expected]
