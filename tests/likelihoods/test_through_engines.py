"""The data as users reach them: through `fit` and `evaluate`, on the engines' own backgrounds."""

import camb
import numpy as np
import pytest

import cosmogen_esr
from cosmogen_esr.likelihoods.observables import CURVES
from cosmogen_esr.likelihoods.registry import ensure_files
from tests.likelihoods.known_fits import LAMBDA_CDM, W0WA_GAINS

SETTINGS = """
ansatz = "eos"
data = [{}]
[parameters]
D = {{ min = -3, max = 3 }}
D2 = {{ min = -5, max = 5 }}
h = {{ min = 0.4, max = 1 }}
omega_cdm = {{ min = 0.03, max = 0.3 }}
[pretest]
w_limits = [-10, 1]
"""


CPL = "D + D2*(1 - a)"
POINT = {"D": -0.8, "D2": -0.7, "h": 0.665, "omega_cdm": 0.12}
MOCK = [f'mock.formula="{CPL}"', *(f"mock.parameters.{name}={x}" for name, x in POINT.items())]


@pytest.fixture
def evaluate(tmp_path):
    """Return the χ² of each entry, for w0wa at `POINT`."""

    def evaluate(engine, entries, overrides=(), **moved):
        path = tmp_path / "c.toml"
        path.write_text(SETTINGS.format(entries), encoding="utf-8")
        row = cosmogen_esr.evaluate(CPL, path, POINT | moved, engine=engine, overrides=overrides)
        return row.chi2_by_data

    return evaluate


@pytest.fixture
def fit(tmp_path):
    def fit(formula, *entries):
        (tmp_path / "c.toml").write_text(SETTINGS.format(", ".join(entries)), encoding="utf-8")
        return cosmogen_esr.fit(formula, tmp_path / "c.toml", engine="fast")

    return fit


@pytest.mark.parametrize(("name", "matter", "expected"), LAMBDA_CDM)
def test_lambda_cdm_has_the_known_best_fit(fit, name, matter, expected):
    row = fit("-1", f'"{name}"')
    assert row.chi2 == pytest.approx(expected, abs=0.1)
    assert row.derived["Omega_m"] == pytest.approx(matter, abs=1e-3)


@pytest.mark.parametrize(("supernovae", "expected"), W0WA_GAINS)
def test_w0wa_gains_the_known_amount_with_desi(fit, supernovae, expected):
    row = fit(CPL, *(f'"{name}"' for name in ["desi-dr2", *supernovae]))
    assert row.delta_chi2 == pytest.approx(expected, abs=0.1)


def test_a_users_copy_of_desi_gives_the_same_fit(fit, tmp_path):
    means, covariance = ensure_files("desi-dr2")
    errors = np.sqrt(np.diag(np.loadtxt(covariance)))
    rows = zip(np.loadtxt(means, dtype="U20"), errors, strict=True)
    lines = [f"{z};{quantity};{value};{error:.3f}" for (z, value, quantity), error in rows]
    text = "\n".join(["Z;Quantity;Value;Error", *lines]).replace(".", ",")
    (tmp_path / "mes données.csv").write_text(text, encoding="utf-8-sig")
    (tmp_path / "mine.cov").write_bytes(covariance.read_bytes())
    own = fit("D", '{ file = "mes données.csv", covariance = "mine.cov" }')
    assert own.chi2_by_data == pytest.approx({"mes données.csv": fit("D", '"desi-dr2"').chi2})


@pytest.mark.parametrize(
    ("entries", "neutrino_mass", "tolerance"),
    [
        ('"desi-dr2", "des-dovekie", "bbn", "sh0es", "chronometers"', 0.06, 0.1),
        ('"desi-dr1", "pantheon-plus-shoes"', 0, 0.1),
        ('{name="desi-dr2", z_min=0.6}, {name="pantheon-plus", z_min=0.1, z_max=1}', 0.3, 0.1),
        ('"union3", "kids-legacy-s8"', 0.06, 0.1),
        pytest.param(
            '"planck-lensing", "kids1000-s8", "planck-lite", "planck-lowt", "planck-lowe"',
            0.06,
            0.5,
            marks=pytest.mark.slow,
        ),
        pytest.param('"act-lensing"', 0.06, 0.2, marks=pytest.mark.slow),
    ],
)
def test_the_fast_engine_agrees_with_class(evaluate, entries, neutrino_mass, tolerance):
    settings = [f"neutrino_mass={neutrino_mass}"]
    fast, exact = (evaluate(engine, entries, settings) for engine in ("fast", "class"))
    assert fast == pytest.approx(exact, abs=tolerance)


def cambs_quantities(z, neutrino_mass):
    parameters = camb.set_params(
        H0=100 * POINT["h"],
        ombh2=0.02236,
        omch2=POINT["omega_cdm"],
        mnu=neutrino_mass,
        ns=0.9649,
        As=np.exp(3.045) / 1e10,
        w=POINT["D"],
        wa=POINT["D2"],
        dark_energy_model="ppf",
        WantCls=False,
        redshifts=z[::-1].tolist(),
        kmax=2,
    )
    results = camb.get_results(parameters)
    r_drag, hubble = results.get_derived_params()["rdrag"], results.hubble_parameter(z)
    transverse, radial = results.comoving_radial_distance(z), 299792.458 / hubble
    return {
        "H": hubble,
        "DM_over_rs": transverse / r_drag,
        "DH_over_rs": radial / r_drag,
        "DV_over_rs": np.cbrt(z * transverse**2 * radial) / r_drag,
        "mu": 5 * np.log10(results.luminosity_distance(z)) + 25,
        # CAMB's follows baryons and cold matter. Ours includes the neutrino, which stays smooth.
        "fsigma8": results.get_fsigma8()[::-1] * (1 - parameters.omeganu / parameters.omegam),
    }


@pytest.mark.parametrize(
    ("engine", "neutrino_mass", "quantities"),
    [
        ("fast", 0.06, CURVES),
        ("class", 0.06, CURVES),
        ("fast", 0, CURVES[:-1]),
        ("fast", 0.3, CURVES[:-1]),
    ],
)
def test_a_users_table_of_cambs_values_fits(evaluate, tmp_path, engine, neutrino_mass, quantities):
    z = np.array([0.02, 0.3, 0.8, 1.5, 3])
    values = cambs_quantities(z, neutrino_mass)
    for name in quantities:
        errors = {"mu": np.full(len(z), 1e-3), "fsigma8": 0.005 * values[name]}.get(
            name, 5e-4 * values[name]
        )
        rows = (f"{x},{name},{y},{e}\n" for x, y, e in zip(z, values[name], errors, strict=True))
        (tmp_path / f"{name}.csv").write_text("z,quantity,value,error\n" + "".join(rows))
    entries = ", ".join(f'{{ file = "{name}.csv" }}' for name in quantities)
    found = evaluate(engine, entries, [f"neutrino_mass={neutrino_mass}"])
    assert len(found) == len(quantities) and max(found.values()) < 1


@pytest.mark.parametrize(
    ("engine", "more"),
    [
        ("fast", '"planck-lite", "planck-lowe", "planck-lensing", "kids1000-s8"'),
        ("class", '"chronometers"'),
        pytest.param("class", '"planck-lowe", "act-lensing"', marks=pytest.mark.slow),
    ],
)
def test_a_mock_without_noise_fits_its_truth(evaluate, engine, more):
    entries = f'{{name="desi-dr2", z_max=1}}, "pantheon-plus-shoes", "bbn", {more}'
    found = evaluate(engine, entries, [*MOCK, "mock.error_scale=0.1"])
    assert max(found.values()) == pytest.approx(0, abs=1e-3)


def test_a_mocks_errors_scale(evaluate):
    whole, halved = (
        evaluate("fast", '"desi-dr2"', [*MOCK, f"mock.error_scale={scale}"], h=0.7)["desi-dr2"]
        for scale in (1, 0.5)
    )
    assert whole > 1 and halved == pytest.approx(4 * whole)


def test_a_mocks_noise_follows_the_seed_and_not_the_other_data(evaluate):
    def chi2(entries, seed):
        settings = [*MOCK, "mock.noise=true", "mock.error_scale=0.1", f"seed={seed}"]
        return evaluate("fast", entries, settings)["pantheon-plus"]

    alone = chi2('"pantheon-plus"', 1)
    assert alone == pytest.approx(1589, abs=4 * np.sqrt(2 * 1589))
    assert chi2('"desi-dr2", "pantheon-plus"', 1) == pytest.approx(alone, abs=1e-3)
    assert chi2('"pantheon-plus"', 2) != pytest.approx(alone, abs=0.1)
