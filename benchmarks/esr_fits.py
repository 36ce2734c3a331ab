"""The screen of `background` on one core, beside ESR's fit of one function to Pantheon+.

Usage: python benchmarks/esr_fits.py CHECKOUT  (of DeaglanBartlett/ESR, with its dependencies)
"""

import contextlib
import io
import sys
from unittest import mock

import numpy as np
from measuring import timed
from screen import screen_rate
from threadpoolctl import threadpool_limits

from cosmogen_esr.likelihoods.registry import ensure_files
from cosmogen_esr.settings.reader import load_campaign

CORE_MATHS = [["x", "a"], ["inv"], ["+", "*", "-", "/", "pow"]]
# H² as a function of x = 1 + z, in prefix order. One parameter sets the scale, which we also fit.
FUNCTIONS = [
    "* a0 pow x x",
    "* a0 pow x a1",
    "+ a0 * a1 x",
    "* a0 pow a1 x",
    "+ a0 * a1 * x x",
]


def pantheon_for_esr():
    """Return the arrays that ESR keeps in a file of its own, from our copy of the release."""
    table_file, covariance_file = ensure_files("pantheon-plus")
    table = np.genfromtxt(table_file, names=True, usecols=("zHD", "MU_SH0ES", "MU_SH0ES_ERR_DIAG"))
    kept = table["zHD"] > 0.01
    covariance = np.loadtxt(covariance_file, skiprows=1).reshape(len(table), -1)[np.ix_(kept, kept)]
    z, mu, error = (table[name][kept] for name in table.dtype.names)
    return {"xvar": 1 + z, "yvar": mu, "yerr": error, "inv_cov": np.linalg.inv(covariance)}


def main(checkout):
    rate = screen_rate(load_campaign("background"))
    sys.path.insert(0, checkout)
    from esr.fitting.fit_single import single_function
    from esr.fitting.likelihood import PanthLikelihood

    arrays, seconds = pantheon_for_esr(), []
    with mock.patch("numpy.load", return_value=arrays):
        likelihood = PanthLikelihood()
    np.random.seed(0)
    for function in FUNCTIONS:
        with contextlib.redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
            (ln_loss, _), spent = timed(single_function, function.split(), CORE_MATHS, likelihood)
        print(f"ESR        {function:16} χ² {2 * ln_loss:9.2f} in {spent:.1f} CPU-s")
        seconds.append(spent)
    print(f"ratio      {rate * np.mean(seconds):,.0f}, at {np.mean(seconds):.1f} CPU-s a function")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(sys.argv[1])
