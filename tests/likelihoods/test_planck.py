from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from cosmogen_esr.cosmology.history import history_of
from cosmogen_esr.cosmology.parameters import Cosmology
from cosmogen_esr.engines.class_solver import ClassSolver, shared_input
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.likelihoods.likelihood import chi2_of_observables, new_scorer, score
from cosmogen_esr.likelihoods.observables import L_MAX, SIZE, SPECTRA_SIZE, position
from cosmogen_esr.likelihoods.registry import ensure_files, load_likelihood


def chi2(name, observables):
    return chi2_of_observables([load_likelihood(name)], observables)[0]


@pytest.fixture(scope="module")
def best_fit():
    planck = Cosmology(0.6732, 0.12011, 0.022383, 0.96605, 0.0543, 3.0448, 1.00044)
    solver = ClassSolver(shared_input("ppf", 0.06), 300, threads=2)
    return solver(history_of("fluid", parse("1"), np.empty(0)), planck)


def test_plancks_best_fit_has_the_known_chi2(best_fit):
    assert chi2("planck-lite", best_fit) == pytest.approx(584.0, abs=0.15)
    assert chi2("planck-lowe", best_fit) == pytest.approx(396.05, abs=0.1)
    assert chi2("planck-lensing", best_fit) == pytest.approx(8.9, abs=0.1)


def test_act_sees_its_published_amplitude(best_fit):
    """Qu et al. (2024): 1.013 ± 0.023 of Planck's ΛCDM. Marginalising over the CMB widens it."""
    scaled = np.tile(best_fit, (3, 1))
    amplitudes = np.array([0.9, 1, 1.1])
    scaled[:, position("pp") : position("pp", L_MAX + 1)] *= amplitudes[:, None]
    curvature, slope, _ = np.polyfit(amplitudes, [chi2("act-lensing", x) for x in scaled], 2)
    assert -slope / (2 * curvature) == pytest.approx(1.013, abs=0.015)
    assert 0.023 < curvature**-0.5 < 0.028


@pytest.mark.parametrize("name", ["planck-lensing", "act-lensing"])
def test_the_calibration_does_not_scale_the_potential(best_fit, name):
    stored, only_maps = best_fit.copy(), best_fit.copy()
    stored[:SPECTRA_SIZE] /= 1.005**2
    stored[position("A_planck")] *= 1.005
    only_maps[: position("pp")] /= 1.005**2
    assert chi2(name, stored) == pytest.approx(chi2(name, only_maps), abs=0.02)


def test_low_ell_temperature_is_two_weighted_means(best_fit):
    data, _, _, weights = (np.loadtxt(file) for file in ensure_files("planck-lowt"))
    ell = np.arange(2, 30)
    binned = weights * best_fit[position("tt") + ell] * 2 * np.pi / (ell * (ell + 1))
    model = np.array([binned[:14].sum(), binned[14:].sum()])
    expected = (((model - data[:, 1]) / data[:, 2]) ** 2).sum()
    assert chi2("planck-lowt", best_fit) == pytest.approx(expected, rel=1e-9)


@given(st.lists(st.integers(0, 2998), min_size=28, max_size=28))
def test_simall_is_the_table_at_the_middle_of_each_step(steps):
    observables = np.zeros(SIZE)
    observables[position("ee", 2) : position("ee", 30)] = (np.array(steps) + 0.5) * 1e-4
    assert chi2("planck-lowe", observables) == pytest.approx(
        -2 * simall_table()[steps, range(28)].sum()
    )


@cache
def simall_table():
    return np.loadtxt(*ensure_files("planck-lowe"))


@pytest.mark.parametrize(
    ("name", "observable", "value"),
    [
        ("sh0es", "H0", 73.04 - 2.08),
        ("kids1000-s8", "S8", 0.8),
        ("kids-legacy-s8", "S8", 0.852),
        ("bbn", "omega_b", 0.02328),
    ],
)
def test_a_prior_two_sigma_away_gives_four(name, observable, value):
    observables = np.zeros(SIZE)
    observables[position(observable)] = value
    assert chi2(name, observables) == pytest.approx(4)


def test_compression_leaves_chi2_as_it_is(best_fit):
    rng = np.random.default_rng(0)
    basis = best_fit[:, None] * np.column_stack([np.ones(SIZE), rng.normal(0, 0.01, (SIZE, 5))])
    inputs, lite = np.array([1, *rng.normal(size=5)]), load_likelihood("planck-lite")
    scorer, ledger = new_scorer([lite], csr_array(basis))
    residuals = np.empty((1, len(scorer.data)))
    score(inputs, scorer, residuals[0])
    difference = lite.window @ basis @ inputs - lite.data
    expected = difference @ np.linalg.solve(lite.cholesky @ lite.cholesky.T, difference)
    assert np.count_nonzero(ledger.owner == 0) == 6
    assert ledger.chi2_by_likelihood(residuals)[0, 0] == pytest.approx(expected, rel=1e-8)
