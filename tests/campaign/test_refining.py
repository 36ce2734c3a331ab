import shutil
import subprocess

import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.parsing import parse
from tests.campaign.test_resuming import kill_after
from tests.support import COMMAND, assert_same_catalogue, mpirun

SMALL = ["max_complexity=7", "refine.generations=4", "refine.offspring=150"]


def run(folder, *overrides, until="refine"):
    return cosmogen_esr.run("tensions", folder, until=until, overrides=[*SMALL, *overrides])


@pytest.fixture(scope="module")
def refined(tmp_path_factory):
    return run(tmp_path_factory.mktemp("refined"))


def evolved_rows(catalogue):
    return catalogue.rows_at(np.flatnonzero(catalogue.models["origin"]))


def test_refining_only_appends_to_the_enumerated_rows(refined, screened):
    before = cosmogen_esr.open_catalogue(screened)
    count, counts = len(before.models["id"]), refined.header.counts
    assert refined.rows(range(count)) == before.rows(range(count))
    assert refined.models["id"].tolist() == list(range(count + counts["evolved"]))
    assert counts["screened"] == before.header.counts["screened"] + 600
    lost = counts["duplicates"] + counts["unphysical"] + counts["oversized"]
    assert counts["proposals"] == 600 + lost


def test_evolved_rows_are_new_models_with_a_lineage(refined):
    rows = evolved_rows(refined)
    assert {row.complexity for row in rows} == {8, 9, 10, 11}
    assert {row.generation for row in rows} == {1, 2, 3, 4}
    assert {row.status for row in rows} == {"ok", "rejected"}
    for row in rows:
        assert row.complexity == parse(row.formula).complexity[0]
        assert len(row.parents) == 1
        assert row.parents[0] < row.id >= row.family
    assert all(refined.find(row.formula).id == row.id for row in rows[::10])


def test_an_evolved_row_has_the_fit_of_its_final_spelling(refined, fast):
    for row in evolved_rows(refined):
        if row.status == "ok" and row.delta_chi2 < 0:
            alone = fast.fit(parse(row.formula))
            assert row.chi2 == pytest.approx(alone["chi2"].item(), abs=0.02)
            terms = row.description_length_terms
            assert terms["structure"] == alone["description_length_terms/structure"].item()
            assert row.description_length == pytest.approx(sum(terms.values()))


def test_a_killed_refinement_resumes_on_other_ranks_to_the_same_catalogue(refined, tmp_path):
    options = [part for setting in SMALL for part in ("--set", setting)]
    command = [*COMMAND, "run", "tensions", "--output", tmp_path, "--until", "refine", *options]
    kill_after([*mpirun(1), *command], tmp_path / "units/refine", 4)
    assert not (tmp_path / "catalogue.h5").exists()
    subprocess.run([*mpirun(2), *command], capture_output=True, check=True)
    assert_same_catalogue(refined.path.parent, tmp_path)


def test_more_generations_extend_a_run_and_an_earlier_until_keeps_them(refined, tmp_path):
    run(tmp_path, "refine.generations=2")
    finished = {file: file.stat().st_mtime_ns for file in (tmp_path / "units/refine").iterdir()}
    run(tmp_path)
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    run(tmp_path, until="screen")
    assert_same_catalogue(refined.path.parent, tmp_path)


@pytest.mark.parametrize("change", ["seed=1", "refine.generations=3", "refine.offspring=10"])
def test_what_finished_generations_depend_on_cannot_change(refined, change):
    with pytest.raises(InputError, match=change.partition("=")[0] + " was"):
        run(refined.path.parent, change)


def test_a_screened_run_may_be_refined_in_any_way(screened, tmp_path):
    shutil.copytree(screened, tmp_path / "run")
    assert run(tmp_path / "run", "seed=3", "refine.generations=1").header.counts["evolved"] >= 150


def test_evolved_rows_are_confirmed_and_never_mistaken_after_an_extension(stand_in, tmp_path):
    def error(text, _):
        return 0.01 * len(text)

    stand_in(error)
    settings = ["confirm.top=3", "refine.generations=2", "refine.offspring=40"]
    front = run(tmp_path, *settings, "max_complexity=6", until="confirm").pareto()
    assert {(row.origin, row.engine) for row in front if row.complexity > 6} == {
        ("evolved", "class")
    }
    extended = run(tmp_path, *settings, until="confirm")
    fresh = run(tmp_path / "fresh", *settings, until="confirm")
    for name in ("formula", "family", "parents", "chi2_fast"):
        np.testing.assert_array_equal(extended.models[name], fresh.models[name])
    for row in extended.rows_at(np.flatnonzero(extended.models["engine"] == 2)):
        assert row.chi2 - row.chi2_fast == pytest.approx(error(row.formula, None))


def test_a_slow_screen_is_refined_by_only_its_share(stand_in, tmp_path):
    fitted = stand_in(lambda *_: 0.0)
    overrides = ["max_complexity=6", "screen.engine=class"]
    catalogue = cosmogen_esr.run("tensions", tmp_path, overrides=overrides)
    evolved = [row for row in evolved_rows(catalogue) if row.status == "ok"]
    assert {row.engine for row in evolved} == {"class"}
    assert len(evolved) == (len(fitted) - 1 - len(evolved)) // 5


def test_a_limit_that_leaves_nothing_to_refine_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"refine.max_complexity \(7\) must be above"):
        run(tmp_path / "run", "refine.max_complexity=7")
    assert not (tmp_path / "run").exists()
