import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosmogen_esr.catalogue.stored import StoredTable
from cosmogen_esr.inference import blocks, ranking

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


@pytest.mark.parametrize(("by", "sign"), [("description_length", 1), ("log_evidence", -1)])
def test_in_nats_the_allowance_for_class_noise_is_half_as_large(by, sign):
    for lead, expected in ((0.2, 1), (0.3, 0)):
        models = table([(0.0, 5, 0, -1.0, 1), (0.0, 5, 1, -1.0, 1)], engine=[1, 2])
        models[by] = sign * np.array([10 - lead, 10])
        assert ranking.leaderboard(models, by, 3).tolist() == [expected]


def test_a_model_without_an_evidence_is_not_ranked_by_it():
    models = table([(0.0, 5, i, -1 - i / 10, 1) for i in range(3)])
    models["log_evidence"] = np.array([-5, np.nan, -3])
    assert ranking.leaderboard(models, "log_evidence", 5).tolist() == [2, 0]


@given(st.lists(MODEL, min_size=1, max_size=40), st.integers(0, 40))
def test_a_guest_has_the_place_that_it_would_take_on_the_leaderboard(models, eighths):
    guest = (eighths / 8 + 0.01, 5, 99, -0.5, 1)
    board = ranking.leaderboard(table([*models, guest]), "score", 50).tolist()
    [place] = ranking.place_of(table([guest]), table(models), "score")
    assert place == board.index(len(models)) + 1


def test_a_guest_does_not_rank_behind_itself():
    models = table([(1.0, 3, 0, -1.2, 1), (9.9, 3, 1, -1.0, 1)])
    assert ranking.place_of(table([(10.0, 3, 9, -1.0, 1)]), models, "chi2").tolist() == [2]


def test_many_histories_are_folded_as_a_plain_loop_folds_them():
    random = np.random.default_rng(1)
    w = (random.uniform(-1, -0.8, (9000, 2)) @ [[1, 0.5, 0], [0, 0.5, 1]]).astype(np.float32)
    family, kept = random.integers(0, 3000, len(w)), []
    for i in range(len(w)):
        if ((np.abs(w[kept] - w[i]).max(axis=1) > 0.01) & (family[kept] != family[i])).all():
            kept.append(i)
    assert list(ranking.distinct({"w": w, "family": family}, np.arange(len(w)))) == kept


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_ROWS", 500)
    for name, value in (("_FIRST_PIECES", (64, 256)), ("_LARGEST_PIECE", 700), ("_SAMPLED", 200)):
        monkeypatch.setattr(ranking, name, value)


def crowd(size):
    """Models with many equal χ², many twins, and a few histories that are not finite."""
    random, a = np.random.default_rng(2), np.linspace(0, 1, 16)
    w = (random.normal(0, 0.02, (size, 3)) @ [a**0, a, np.sin(9 * a)] - 1).astype(np.float32)
    w[::97, 3], w[::101, 0] = np.nan, -np.inf
    return {
        "chi2": np.where(random.random(size) < 0.3, 5, random.integers(0, 900, size) / 64),
        "complexity": random.integers(3, 9, size),
        "family": random.integers(0, size // 2, size),
        "w": w,
        "status": random.choice([1, 1, 1, 2], size),
        "engine": np.ones(size, int),
        "ranked": np.ones(size, bool),
    }


@pytest.mark.usefixtures("small_pieces")
def test_a_file_read_in_pieces_ranks_as_a_plain_loop_over_its_rows(tmp_path):
    models = crowd(5000)
    chi2 = np.where(models["status"] == 1, models["chi2"], np.inf)
    w, family = models["w"], models["family"]
    order, kept = np.argsort(chi2, kind="stable")[: np.isfinite(chi2).sum()], []
    with np.errstate(invalid="ignore"):
        for i in order:
            if not (
                (np.abs(w[kept] - w[i]).max(axis=1) <= 0.01) | (family[kept] == family[i])
            ).any():
                kept.append(i)
    levels = [order[models["complexity"][order] == complexity] for complexity in range(3, 9)]
    with h5py.File(tmp_path / "models.h5", "w") as file:
        file.update(models)
        stored = StoredTable(file)
        assert ranking.leaderboard(stored, "chi2", 5000).tolist() == kept
        assert ranking.leaderboard(stored, "chi2", 150).tolist() == kept[:150]
        assert ranking.pareto_front(stored).tolist() == [level[0] for level in levels]
        assert ranking.count_ties(stored, order[0]) == np.count_nonzero(chi2 < chi2.min() + 1) - 1
        guest = table([(7.001, 3, 0, 0.0, 1)]) | {"w": np.zeros((1, 16))}
        assert ranking.place_of(guest, stored, "chi2") == np.count_nonzero(chi2[kept] < 7.001) + 1
        assert stored._read.keys() == {"status"}
    for count in (0, 1, 64, 2000, None):
        assert ranking.ranked(chi2, count).tolist() == order[:count].tolist()


@given(st.lists(st.integers(0, 399_999), max_size=30))
def test_rows_are_gathered_in_the_order_asked(indices):
    assert blocks.gathered(np.arange(400_000), np.array(indices, int)).tolist() == indices
