"""Values that independent scripts measured on the same files, and that the papers report."""

import numpy as np
import pytest

from cosmogen_esr.errors import InputError
from cosmogen_esr.likelihoods.registry import ensure_files, load_likelihood
from tests.likelihoods.flat_universe import Universe, best_fit, chi2, residuals
from tests.likelihoods.known_fits import LAMBDA_CDM, W0WA_GAINS


@pytest.mark.parametrize(("name", "matter", "expected"), LAMBDA_CDM)
def test_lambda_cdm_has_the_known_best_fit(name, matter, expected):
    free = ("Omega_m", "r_drag") if name.startswith("desi-") else ("Omega_m",)
    universe, found = best_fit([load_likelihood(name)], *free)
    assert universe.Omega_m == pytest.approx(matter, abs=5e-4)
    assert found == pytest.approx(expected, abs=0.1)
    if name == "desi-dr2":
        assert universe.H0 / 100 * universe.r_drag == pytest.approx(101.54, abs=0.02)


@pytest.mark.parametrize(("supernovae", "expected"), W0WA_GAINS)
def test_w0wa_gains_the_known_amount_with_desi(supernovae, expected):
    data = [load_likelihood(name) for name in ["desi-dr2", *supernovae]]
    free = ("Omega_m", "r_drag")
    gain = best_fit(data, *free, "w0", "wa")[1] - best_fit(data, *free)[1]
    assert gain == pytest.approx(expected, abs=0.1)


def test_cepheids_give_the_published_hubble_constant():
    """Brout et al. (2022): H0 = 73.6 ± 1.1 and Ω_m = 0.334 ± 0.018."""
    shoes = load_likelihood("pantheon-plus-shoes")
    universe, least = best_fit([shoes], "Omega_m", "H0")
    assert abs(universe.H0 - 73.6) < 0.15
    assert universe.Omega_m == pytest.approx(0.334, abs=0.004)
    one_sigma = universe._replace(H0=universe.H0 + 1.0).observables()
    assert chi2(shoes, one_sigma) - least == pytest.approx(1, abs=0.15)


def test_supernovae_alone_do_not_see_the_hubble_constant():
    union = load_likelihood("union3")
    slow, fast = (chi2(union, Universe(H0=H0).observables()) for H0 in (50, 90))
    assert slow == pytest.approx(fast, abs=1e-6)


def test_chronometers_keep_their_errors_and_share_morescos_systematics():
    factor = load_likelihood("chronometers").cholesky
    covariance = factor @ factor.T
    errors = np.loadtxt(ensure_files("chronometers")[0], usecols=2)
    assert np.sqrt(np.diag(covariance)) == pytest.approx(errors)
    # At z = 0.179 and 0.199, H is 78; the budget is 0.47% and 5.4%. The one at z = 0.2 is Zhang's.
    assert covariance[4, 5] == pytest.approx(78**2 * (0.0047**2 + 0.054**2))
    assert covariance[5, 6] == pytest.approx(0, abs=1e-9)


def test_chronometers_are_values_of_h():
    z, hubble = np.loadtxt(ensure_files("chronometers")[0], usecols=(0, 1), unpack=True)
    likelihood = load_likelihood("chronometers")
    difference = likelihood.cholesky @ residuals(likelihood, Universe().observables())
    assert difference == pytest.approx(Universe().hubble(z) - hubble, abs=1e-4)


def test_a_cut_of_dovekie_is_a_cut_of_its_covariance_not_of_the_inverse(likelihood_of):
    table, packed = ensure_files("des-dovekie")
    rows = [line.split() for line in table.read_text().splitlines() if line.startswith("SN:")]
    z, heliocentric, modulus = np.array([row[3:6] for row in rows], dtype=float).T
    precision = np.zeros((len(z), len(z)))
    precision[np.triu_indices(len(z))] = precision.T[np.triu_indices(len(z))] = np.load(packed)[
        "cov"
    ]
    kept = (z >= 0.1) & (z <= 0.3)
    weights = np.linalg.inv(np.linalg.solve(precision, np.eye(len(z))[:, kept])[kept])
    distances = np.array([Universe().distance(x) for x in z[kept]])
    difference = modulus[kept] - 5 * np.log10((1 + heliocentric[kept]) * distances) - 25
    expected = difference @ weights @ difference - (weights @ difference).sum() ** 2 / weights.sum()
    cut = likelihood_of('{ name = "des-dovekie", z_min = 0.1, z_max = 0.3 }')
    assert chi2(cut, Universe().observables()) == pytest.approx(expected, abs=1e-3)


def test_two_cuts_of_one_data_set_leave_out_what_lies_between(likelihood_of):
    observables = Universe().observables()
    ends = likelihood_of('{name="desi-dr2", z_min=0.706}', '{name="desi-dr2", z_max=0.4}')
    middle = likelihood_of('{name="desi-dr2", z_min=0.51, z_max=0.51}')
    assert (len(ends.data), len(middle.data)) == (11, 2)
    whole = chi2(load_likelihood("desi-dr2"), observables)
    assert chi2(ends, observables) + chi2(middle, observables) == pytest.approx(whole)


def test_two_cuts_of_supernovae_keep_one_offset_and_their_correlations(likelihood_of):
    halves = likelihood_of('{name="union3", z_max=0.5}', '{name="union3", z_min=0.5}')
    observables = Universe().observables()
    assert chi2(halves, observables) == pytest.approx(chi2(load_likelihood("union3"), observables))


def test_a_cut_keeps_the_calibrators(likelihood_of):
    shoes = likelihood_of('{ name = "pantheon-plus-shoes", z_min = 1 }')
    assert len(shoes.data) == 77 + len(likelihood_of('{name="pantheon-plus", z_min=1}').data)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (
            '{ name = "desi-dr2", z_min = 3 }',
            'nothing of "desi-dr2", which runs from 0.295 to 2.33',
        ),
        ('{ name = "pantheon-plus-shoes", z_max = 0.005 }', "leaves nothing"),
        ('{ name = "union3", z_min = 2 }', "leaves one row"),
    ],
)
def test_a_cut_that_leaves_no_information_is_refused(likelihood_of, entry, message):
    with pytest.raises(InputError, match=message):
        likelihood_of(entry)
