"""What tests in several folders share."""

import sys
from pathlib import Path
from unittest import mock

import h5py
import numpy as np

from cosmogen_esr.cosmology.parameters import PLANCK
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.settings.reader import load_campaign

COMMAND = [sys.executable, "-m", "cosmogen_esr"]
PAPER_MODEL = "D*a - log(D*a)"
PAPER_POINT = {"D": 0.4072, "h": 0.72069, "omega_cdm": 0.11984}
LAMBDA_CDM_POINT = {"h": 0.67646, "omega_cdm": 0.11940}


def mpirun(ranks):
    return [str(Path(sys.executable).with_name("mpirun")), "-n", str(ranks)]


def quietly():
    """Within this, a run writes no web page, which would take longer than a small run."""
    return mock.patch("cosmogen_esr.report.page.write_report")


def engine_of(name, *overrides):
    campaign = load_campaign(name, overrides)
    return fast_engine(campaign, coverage_of(campaign))


def full(**values):
    """Return a point: Planck's, but for these values."""
    return PLANCK._asdict() | values


def cpl(w0, wa):
    """Return the formula f whose w is w0 + wa (1 − a)."""
    return f"a**({3 * (1 + w0 + wa)!r})*exp({-3 * wa!r}*a)"


def contents(folder):
    """Return all that a catalogue holds, through plain h5py, but for timings and ranks."""
    with h5py.File(Path(folder, "catalogue.h5")) as file:
        found = {name: x for name, x in file.attrs.items() if name not in ("seconds", "ranks")}
        file.visititems(
            lambda name, x: found.update({name: x[()]}) if isinstance(x, h5py.Dataset) else None
        )
    return found


def assert_same_catalogue(first, second):
    np.testing.assert_equal(contents(first), contents(second))
