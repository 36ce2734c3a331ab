"""The logic of confirmation, with a stand-in for CLASS whose errors we choose."""

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.campaign import preparing
from cosmogen_esr.errors import InputError
from tests.support import assert_same_catalogue


@pytest.fixture
def run(stand_in, tmp_path):
    def run(error, *overrides, folder="run"):
        run.fitted = stand_in(error)
        settings = ["max_complexity=8", "refine.generations=0", "confirm.top=5", *overrides]
        return cosmogen_esr.run("tensions", tmp_path / folder, overrides=settings)

    return run


def engines(rows):
    return {row.engine for row in rows}


@pytest.mark.parametrize("by", ["score", "chi2"])
def test_leaderboard_front_and_baseline_end_up_confirmed(run, by):
    catalogue = run(lambda *_: 0.2, f"rank_by={by}")
    assert engines([*catalogue.top(5), *catalogue.pareto(), catalogue.baseline]) == {"class"}
    assert catalogue.header.counts["confirmed"] == len(run.fitted) - 1
    assert len(run.fitted) < 0.2 * catalogue.header.counts["screened"]
    best = catalogue.top(1)[0]
    assert best.delta_chi2 == pytest.approx(best.chi2 - catalogue.baseline.chi2)
    assert best.chi2 == pytest.approx(best.chi2_fast + 0.2)


def test_a_bias_is_corrected_and_twice_as_many_are_confirmed(run):
    catalogue = run(lambda *_: 3.0)
    assert engines(catalogue.top(10)) == {"class"}
    assert len(run.fitted) < 25
    unconfirmed = next(row for row in catalogue.top(200, fold=False) if row.engine == "fast")
    assert unconfirmed.chi2 == pytest.approx(unconfirmed.chi2_fast + 3)
    assert unconfirmed.corrected
    assert unconfirmed.delta_chi2 == pytest.approx(unconfirmed.chi2 - catalogue.baseline.chi2)
    assert unconfirmed.chi2 == pytest.approx(sum(unconfirmed.chi2_by_data.values()))


def test_models_that_the_fast_engine_underrates_rise_to_the_top(run):
    catalogue = run(lambda _, w0: -6.0 if w0 < -1.35 else 0.0)
    assert all(row.derived["w0"] < -1.35 for row in catalogue.top(5))
    assert engines(catalogue.top(5)) == {"class"}


def test_a_failed_model_is_recorded_and_replaced_and_tried_again_next_time(run):
    catalogue = run(lambda text, _: None if text == "a - D" else 0.0)
    failed = catalogue.find("a - D")
    assert (failed.status, failed.reason, failed.chi2) == ("failed", "CLASS: it broke", None)
    assert np.isfinite(failed.chi2_fast)
    assert catalogue.header.counts["failed"] == 1
    assert engines(catalogue.top(5)) == {"class"}
    assert run(lambda *_: 0.0).find("a - D").status == "ok"
    assert run.fitted == ["a - D"]


@pytest.mark.parametrize("works_for", ["", "1"])
def test_an_engine_that_always_fails_is_given_up_on_and_reported(run, cli, tmp_path, works_for):
    catalogue = run(lambda text, _: 0.0 if text == works_for else None)
    assert len(catalogue.failures()) == len(run.fitted) - len(works_for) < 45
    assert catalogue.baseline.engine == ("class" if works_for else "fast")
    assert "CLASS: it broke" in cli("top", tmp_path / "run")[1]


def test_a_small_bias_among_ties_does_not_confirm_them_all(run):
    for bias in (0.3, 0.7):
        catalogue = run(lambda *_, bias=bias: bias, "rank_by=chi2", folder=str(bias))
        assert engines([*catalogue.top(5), *catalogue.pareto()]) == {"class"}
        assert len(run.fitted) < 40


def test_raising_the_limits_keeps_and_reuses_finished_work(run, tmp_path):
    before = run(lambda *_: 0.1, "max_complexity=6", "confirm.top=4").top(4)
    first = set(run.fitted)
    screened = {file: file.stat().st_mtime_ns for file in (tmp_path / "run/units/screen").iterdir()}
    extended = run(lambda *_: 0.1)
    assert not first & set(run.fitted)
    assert screened == {file: file.stat().st_mtime_ns for file in screened}
    assert [extended.row(row.id).chi2 for row in before] == [row.chi2 for row in before]
    assert extended.header.counts["confirmed"] == len(first) + len(run.fitted) - 1
    fresh = run(lambda *_: 0.1, folder="fresh")
    for name in ("formula", "family", "status", "chi2_fast"):
        np.testing.assert_array_equal(extended.models[name], fresh.models[name])


def test_an_interrupted_confirmation_can_be_browsed_and_resumes_to_the_same(run, tmp_path):
    def error(text, _):
        if text == "D**a":
            raise InterruptedError
        return 0.1

    with pytest.raises(InterruptedError):
        run(error)
    finished = set(run.fitted) - {"D**a"}
    assert engines(cosmogen_esr.open_catalogue(tmp_path / "run").top()) == {"fast"}
    run(lambda *_: 0.1)
    assert not finished & set(run.fitted)
    run(lambda *_: 0.1, folder="whole")
    assert_same_catalogue(tmp_path / "run", tmp_path / "whole")


def test_chains_of_another_likelihood_are_chosen_by_the_screen_and_ranked_apart(run, monkeypatch):
    monkeypatch.setattr(preparing, "find_checkout", lambda _: None)
    settings = ["max_complexity=6", "confirm.engine=montepython", "montepython.start=pretest"]
    screened = run(lambda *_: 0.0, *settings, "confirm.top=0", folder="screened")
    catalogue = run(lambda text, _: 50.0 * len(text), *settings)
    chosen = {row.id for row in [*screened.top(5), *screened.pareto()]}
    assert {row.id for row in catalogue.top(100, fold=False)} == chosen
    assert engines(catalogue.top(100, fold=False)) == {"montepython"}
    others = ~catalogue.models["ranked"]
    np.testing.assert_array_equal(catalogue.models["chi2"][others], screened.models["chi2"][others])


def test_how_to_confirm_may_change_until_something_is_confirmed(run):
    run(lambda *_: 0.1, "confirm.top=0", "rank_by=chi2")
    run(lambda *_: 0.1)
    with pytest.raises(InputError, match=r"confirm\.top was 5 and is now 3"):
        run(lambda *_: 0.1, "confirm.top=3")


def test_an_earlier_until_keeps_later_results(run, tmp_path):
    confirmed = run(lambda *_: 0.1).header.counts["confirmed"]
    settings = ["max_complexity=8", "refine.generations=0", "confirm.top=5"]
    again = cosmogen_esr.run("tensions", tmp_path / "run", until="pretest", overrides=settings)
    assert again.header.counts["confirmed"] == confirmed > 0
