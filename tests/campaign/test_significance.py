import json
import shutil
import subprocess
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from filelock import FileLock
from markupsafe import escape
from scipy import stats

import cosmogen_esr
from cosmogen_esr import InputError, open_catalogue, significance
from cosmogen_esr.campaign import significance as repeating
from cosmogen_esr.catalogue import tally
from cosmogen_esr.catalogue.chance_wording import p_text
from cosmogen_esr.catalogue.tally import Tally, stored_significance
from cosmogen_esr.report import page
from cosmogen_esr.report.chance import section_of
from cosmogen_esr.report.page import write_report
from tests.catalogue.samples import FORMAT_1, change_header
from tests.support import COMMAND, mpirun

SMALL = ["max_complexity=6", "refine.generations=0", 'data=["desi-dr2", "union3"]']


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Where a read-only catalogue's mocks go."""
    (folder := tmp_path / "cache").mkdir()
    monkeypatch.setattr(tally, "cache_path", lambda _: folder)
    return folder


@pytest.fixture
def copy(screened, tmp_path):
    def copied(name="run"):
        (tmp_path / name).mkdir()
        return Path(shutil.copy(screened / "catalogue.h5", tmp_path / name)).parent

    return copied


def small_run(folder, *overrides, until="screen"):
    return cosmogen_esr.run("background", folder, until=until, overrides=[*SMALL, *overrides])


def test_the_command_counts_the_mocks_that_match_the_screens_best(cli, copy):
    folder = copy()
    status, output, _ = cli("significance", folder, "--mocks", 9, "--json")
    found, best = json.loads(output), open_catalogue(folder).top(1, "chi2")[0]
    assert (status, found["mocks"], found["p_value"], found["p_error"]) == (0, 9, 0.1, None)
    assert found["observed_delta_chi2"] == pytest.approx(best.delta_chi2, abs=1e-6)
    assert (found["best_id"], found["best_formula"]) == (best.id, best.formula)
    assert len(set(found["mock_delta_chi2"])) == 9 and min(found["mock_delta_chi2"]) > -15
    assert (
        "none of 9 mocks of ΛCDM: p < 0.29 at 95%" in cli("significance", folder, "--mocks", 9)[1]
    )


def test_the_page_in_a_runs_folder_shows_it_once_it_has_been_run(tmp_path, monkeypatch):
    assert section_of(small_run(tmp_path)) is None
    (tmp_path / "report.html").touch()
    monkeypatch.setattr(page, "write_report", write_report)
    monkeypatch.setattr(page, "FEATURED", 2)  # each row takes time to typeset
    text = p_text(significance(tmp_path, 3))
    assert str(escape(text)) in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_p_and_its_error_follow_the_binomial():
    def of(as_good, mocks):
        deltas = [-5.0] + [-4.999] * as_good + [-4.9] * (mocks - as_good)
        return Tally(1, {}, 0, [mocks + 1], deltas, [0] * len(deltas)).significance(mocks)

    some, none, every = of(9, 199), of(0, 200), of(20, 20)
    assert (some.p_value, some.upper_limit, some.sigma) == (0.05, None, pytest.approx(1.96, 1e-3))
    assert some.p_error == pytest.approx(stats.beta(10, 191).std())
    assert stats.binom.pmf(0, 200, none.upper_limit) == pytest.approx(0.05)
    assert [p_text(x) for x in (some, none, every)] == [
        "p = 0.050 ± 0.015 (2.0σ)",
        "p < 0.015 at 95% confidence (over 2.4σ)",
        "p = 1.000 ± 0.043 (0.0σ)",
    ]


def test_later_and_interrupted_calls_give_what_one_larger_call_does(copy, monkeypatch):
    whole, folder = significance(copy("whole"), 12), copy()
    assert significance(folder, 3).mock_delta_chi2 == whole.mock_delta_chi2[:3]

    def interrupt(task, done, _):
        if task == "mocks" and done > 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        significance(folder, 20, progress=interrupt)
    assert stored_significance(open_catalogue(folder)).mocks == 3
    made, lead = [], repeating.lead_in_mocks
    monkeypatch.setattr(repeating, "lead_in_mocks", lambda x, y: made.append(len(x)) or lead(x, y))
    monkeypatch.setattr(repeating, "_MOCKS_AT_ONCE", (5, 5))
    assert significance(folder, 12) == whole
    assert significance(folder, 2).mock_delta_chi2 == whole.mock_delta_chi2[:2]
    assert made == [5, 4]  # of the one block that was not done


def test_mpirun_gives_the_same_and_speaks_once(copy):
    command = [*mpirun(2), *COMMAND, "significance", str(copy("ranks")), "--mocks", "4", "--json"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert json.loads(ended.stdout) == asdict(significance(copy(), 4))


def test_a_result_follows_its_search_and_is_never_shown_for_another(tmp_path):
    small_run(tmp_path / "run")
    found = significance(tmp_path / "run", 4)
    refined = small_run(tmp_path / "run", "refine.generations=1", until="refine")
    assert refined.header.counts["models"] > len(refined.frame('origin == "enumerated"'))
    assert stored_significance(refined) == found
    (tmp_path / "alone").mkdir()
    assert significance(shutil.copy(refined.path, tmp_path / "alone/other.h5"), 4) == found
    (tmp_path / "run").rename(tmp_path / "moved")
    assert stored_significance(open_catalogue(tmp_path / "moved")) == found
    larger = small_run(tmp_path / "moved", "refine.generations=1", "max_complexity=7")
    assert stored_significance(larger) is None
    more = significance(larger, 4)
    assert (np.array(more.mock_delta_chi2) <= found.mock_delta_chi2).all()
    assert len(list((tmp_path / "moved").glob("significance-*.json"))) == 2


def test_mock_data_get_mocks_with_their_errors_and_other_noise(tmp_path):
    planted = 'mock={formula = "a**0.2", noise = true, error_scale = 0.1}'
    best = small_run(tmp_path, planted).top(1, "chi2")[0]
    found = significance(tmp_path, 8)
    assert found.observed_delta_chi2 == pytest.approx(best.delta_chi2, abs=1e-4)
    assert found.observed_delta_chi2 < -30 < -12 < min(found.mock_delta_chi2) < -1


def test_a_damaged_result_is_made_again_and_a_second_call_is_refused(copy):
    folder = copy()
    found = significance(folder, 2)
    [file] = folder.glob("significance-*.json")
    file.write_bytes(file.read_bytes()[:99])
    assert stored_significance(open_catalogue(folder)) is None
    with FileLock(folder / f".{file.name}.lock"), pytest.raises(InputError, match="another call"):
        significance(folder, 2)
    assert significance(folder, 2) == found


def test_a_read_only_catalogue_goes_on_in_the_cache(copy, own_cache, monkeypatch):
    folder, messages, touch = copy(), [], Path.touch
    first = significance(folder, 2)

    def refuse(path):  # permissions would not stop root
        if path.parent == folder:
            raise PermissionError
        touch(path)

    monkeypatch.setattr(Path, "touch", refuse)
    found = significance(folder, 3, progress=lambda *told: messages.append(told))
    assert str(own_cache) in messages[0][0] and ("mocks", 2, 3) in messages
    assert found.mock_delta_chi2[:2] == first.mock_delta_chi2
    assert stored_significance(open_catalogue(folder)) == found


def test_format_1_gets_the_fast_engines_statistic(tmp_path):
    catalogue = open_catalogue(shutil.copytree(FORMAT_1, tmp_path / "old"))
    found = significance(catalogue, 2)
    least = np.nanmin(catalogue.models["chi2_fast"]) - catalogue.baseline.chi2_fast
    assert (found.models, found.observed_delta_chi2) == (59, pytest.approx(least, abs=0.3))


def test_a_users_table_may_move_with_the_run_but_not_change(tmp_path):
    rows = "".join(f"{z},H,{70 * (0.3 * (1 + z) ** 3 + 0.7) ** 0.5},2\n" for z in range(6))
    (table := tmp_path / "elsewhere/mine.csv").parent.mkdir()
    table.write_text(f"z,quantity,value,error\n{rows}")
    small_run(tmp_path / "run", f'data=[{{file = "{table}"}}]')
    moved = table.rename(tmp_path / "run/mine.csv")
    found = significance(tmp_path / "run", 5)
    assert found.observed_delta_chi2 > -0.01 and found.p_value == 1
    table.write_text(moved.read_text().replace(",2\n", ",3\n"))
    moved.unlink()
    with pytest.raises(InputError, match=r"mine\.csv has changed"):
        significance(tmp_path / "run", 6)


def screened_by(engine, *likelihoods):
    return {"screen": {"engine": engine}, "montepython": {"likelihoods": likelihoods}}


def test_another_engines_screen_is_repeated_in_the_fast_one(copy):
    folder = change_header(copy("class"), "campaign", **screened_by("class"))
    assert significance(folder, 2) == significance(copy(), 2)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("counts", {"models": 10**6}, "finished screen"),
        ("provenance", {"search": "evolve"}, "come from evolution"),
        ("provenance", {"data": {"planck-lite": {"sha256": None}}}, "other files"),
        ("campaign", screened_by("montepython", "JLA"), "the fast engine lacks"),
    ],
)
def test_a_search_that_mocks_cannot_repeat_is_refused(cli, copy, name, change, cause):
    status, _, message = cli("significance", change_header(copy(), name, **change))
    assert (status, cause in message) == (2, True)


def test_so_are_rescored_and_unscreened_catalogues_and_no_mocks(cli, screened, tmp_path):
    cosmogen_esr.rescore(screened, tmp_path / "rescored", 3, overrides=["confirm.top=0"])
    small_run(tmp_path / "pretested", until="pretest")
    for cause, *arguments in [
        ("come from `rescore`", tmp_path / "rescored"),
        ("finished screen", tmp_path / "pretested"),
        ("from 1 to", screened, "--mocks", 0),
    ]:
        status, _, message = cli("significance", *arguments)
        assert (status, cause in message) == (2, True)
