import h5py
import numpy as np
import pytest

from cosmogen_esr import open_catalogue
from cosmogen_esr.expressions.parsing import parse


def test_plain_h5py_reads_it(screened):
    with h5py.File(screened / "catalogue.h5") as file:
        models = file["models"]
        best = np.nanargmin(models["chi2"][:] + models["complexity"][:])
        assert file.attrs["format"] == 2
        assert models["formula"].asstr()[best] == open_catalogue(screened).top(1)[0].formula
        assert h5py.check_enum_dtype(models["status"].dtype)["ok"] == models["status"][best]


@pytest.mark.parametrize(
    ("spelling", "stored"),
    [
        ("2*(D - a)", "a - D"),
        ("a - D2", "a - D"),
        ("1", "D"),
        ("exp(a*ln(D))", "D**a"),
        ("a^2", "a*a"),
        ("-1/a", "1/a"),
    ],
)
def test_find_sees_through_spelling(screened, spelling, stored):
    assert open_catalogue(screened).find(spelling).formula == stored


@pytest.mark.parametrize("absent", ["D*a - log(D*a)", "a**D - D2", "log(-a)", "a + 0.37"])
def test_find_gives_nothing_for_another_model(screened, absent):
    assert open_catalogue(screened).find(absent) is None


def test_every_printed_formula_finds_its_own_row(screened):
    catalogue = open_catalogue(screened)
    for row in catalogue.rows(catalogue.models["id"]):
        assert catalogue.find(row.formula).id == row.id
        assert parse(row.formula).complexity == row.complexity
