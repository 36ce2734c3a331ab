"""The pitfalls of README.md that no other quick test covers. Nothing here runs the real CLASS."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from cosmogen_esr.cache import cache_folder
from cosmogen_esr.engines import class_build, class_solver
from cosmogen_esr.engines.class_engine import ClassEngine
from cosmogen_esr.engines.class_solver import ClassSolver
from cosmogen_esr.engines.columns import Status
from cosmogen_esr.errors import CosmogenError
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.observables import SPECTRA_SIZE
from tests.support import engine_of

TESTS = Path(__file__).parent


def test_each_pitfall_names_tests_that_exist():
    rows = re.findall(r"(?m)^\|(?! pitfall|-).*", (TESTS / "README.md").read_text(encoding="utf-8"))
    assert len(rows) == 11
    for row in rows:
        named = re.findall(r"`(\S+\.py)::(\w+)`", row)
        assert named, row
        for file, test in named:
            assert f"\ndef {test}(" in (TESTS / file).read_text(encoding="utf-8"), (file, test)


@pytest.mark.parametrize(("text", "cause"), [("a**4", b"early times"), ("a - 0.3", b"pole")])
def test_class_never_sees_early_dark_energy_or_a_pole(fast, text, cause):
    engine = ClassEngine(fast, lambda *_: pytest.fail("CLASS was called"), fast.data)
    row = engine.fit(parse(text))
    assert row["status"] == Status.REJECTED
    assert cause in row["reason"][0]


def test_montepythons_class_gets_a_new_table_for_each_d():
    from cosmogen_esr.engines.montepython.adapters import FormulaClass

    solver = FormulaClass()
    shared = {"cosmogen_formula": "a**D", "cosmogen_w_limits": "-3 0", "m_ncdm": 0.06}
    for d in (0.3, -0.6):
        solver.set(shared | {"h": 0.7, "omega_b": 0.022, "omega_cdm": 0.12, "D": d})
        today = solver.pars[f"fld_table_{int(solver.pars['fld_table_size']) - 1}"]
        assert float(today.split(",")[2]) == pytest.approx(-1 + d / 3)


def test_a_stock_classy_never_stands_in_for_a_build_that_is_gone(tmp_path, monkeypatch):
    pytest.importorskip("classy")
    monkeypatch.setattr(class_solver, "ensure_class", lambda: tmp_path)
    with pytest.raises(CosmogenError, match="damaged"):
        ClassSolver({}, 300).run({})


def test_the_cache_may_be_under_a_tilde_with_spaces_and_accents(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("COSMOGEN_ESR_CACHE", "~/mon cache é")
    assert (
        class_build.class_folder().parent == cache_folder("class") == tmp_path / "mon cache é/class"
    )


def test_two_first_runs_build_class_once(tmp_path, monkeypatch):
    builds, second = [], threading.Event()

    def build(_archive, target):
        builds.append(target)
        second.wait(1) if len(builds) == 1 else second.set()  # time for the other to barge in
        class_build.seal(target)

    monkeypatch.setenv("COSMOGEN_ESR_CACHE", str(tmp_path))
    monkeypatch.setattr(class_build, "_build", build)
    monkeypatch.setattr(class_build.Archive, "get", lambda *_: None)
    with ThreadPoolExecutor(2) as runs:
        folders = set(runs.map(class_build.ensure_class, [None, None]))
    assert builds == [*folders]


@pytest.mark.parametrize("text", ["a**(D - 2)", "exp((D - 0.3)*a)"])
def test_a_class_that_differs_from_the_guide_still_fits_no_worse_than_lambda_cdm(text):
    guide = engine_of("tensions", 'data=["planck-lite", "planck-lowe"]')

    def shifted(history, cosmology):
        """Move h by many errors, so that the guide's own best fit is a bad one."""
        moved = guide.observables(history, cosmology._replace(h=cosmology.h + 0.004))
        return np.append(moved[:SPECTRA_SIZE], guide.observables(history, cosmology)[SPECTRA_SIZE:])

    engine = ClassEngine(guide, shifted, guide.data)
    model, again, lambda_cdm = (engine.fit(parse(x)) for x in (text, text, "1"))
    np.testing.assert_equal(model, again)
    assert model["chi2"] < lambda_cdm["chi2"] + 0.5
    assert model["chi2"] < guide.fit(parse("1"))["chi2"] + 0.5
