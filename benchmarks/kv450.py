"""`kv450` against MontePython's likelihood, at ten points across the posterior.

Usage: python benchmarks/kv450.py MONTEPYTHON_CHECKOUT
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import cosmogen_esr
from cosmogen_esr.engines.calibration import coverage_of
from cosmogen_esr.engines.registry import fast_engine
from cosmogen_esr.engines.shear import fast_shear
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.settings.reader import load_campaign

FORMULA, ORACLE = "D*a - log(D*a)", "kv450_cf_likelihood_public"
NAMES = ("D", "h", "omega_cdm", "omega_b", "n_s", "logA", "A_IA")
POINTS = [  # the best fit, and nine draws from the posterior
    (5.87, 0.82, 0.0676, 0.01875, 0.941, 5.0, 0.89),
    (0.0044, 0.746, 0.0466, 0.0209, 1.071, 4.792, -0.95),
    (0.015, 0.708, 0.0693, 0.0195, 1.114, 3.797, -0.03),
    (0.24, 0.753, 0.0995, 0.0241, 0.835, 3.289, 1.42),
    (0.054, 0.764, 0.1074, 0.0212, 1.004, 3.095, 2.21),
    (0.00062, 0.755, 0.1185, 0.0236, 0.878, 3.009, 0.80),
    (0.0014, 0.812, 0.1272, 0.0220, 0.970, 2.819, 1.72),
    (0.41, 0.709, 0.1459, 0.0195, 0.771, 2.371, 1.32),
    (0.0013, 0.692, 0.1621, 0.0242, 0.937, 2.237, 1.07),
    (0.069, 0.712, 0.1983, 0.0259, 0.764, 2.006, 1.58),
]


def with_halofit(checkout: Path, copy: Path) -> Path:
    """Return a copy of the checkout whose one change is halofit in place of HMcode."""
    shutil.copytree(checkout / "montepython", copy / "montepython", copy_function=shutil.copyfile)
    for name in ("data", "input", "VERSION"):
        (copy / name).symlink_to(checkout / name)
    settings = copy / "montepython" / "likelihoods" / ORACLE / f"{ORACLE}.data"
    settings.write_text(settings.read_text().replace("Pk = 'hmcode'", "Pk = 'halofit'"))
    return copy


def oracle(point: dict[str, float], checkout: Path) -> float:
    """Its other nuisance parameters stay at the centres of their priors."""
    cosmology = dict(point)
    overrides = [
        "data=['bbn']",
        f"montepython.path={checkout}",
        f"montepython.likelihoods=['{ORACLE}']",
        f"montepython.nuisance.A_IA={cosmology.pop('A_IA')}",
        "class_time_limit=600",
    ]
    row = cosmogen_esr.evaluate(
        FORMULA, "kv450", cosmology, engine="montepython", overrides=overrides
    )
    return row.chi2_by_data[ORACLE]


def milliseconds_a_point() -> float:
    campaign = load_campaign("kv450")
    engine, shear = fast_engine(campaign, coverage_of(campaign)), fast_shear(campaign)
    points = dict(zip(NAMES, np.tile(POINTS, (200, 1)).T, strict=True))
    points |= {name: np.full(2000, x) for name, x in campaign.parameters.fixed.items()}
    start = time.process_time()
    shear.added_to(engine.evaluate_many(parse(FORMULA), points), points)
    return (time.process_time() - start) / 2


def main(checkout: Path) -> None:
    print("omega_cdm     S8  MontePython    fast   class")
    with tempfile.TemporaryDirectory() as scratch:
        copy, where = with_halofit(checkout, Path(scratch)), [f"montepython.path={checkout}"]
        for values in POINTS:
            point = dict(zip(NAMES, values, strict=True))
            fast, exact = (
                cosmogen_esr.evaluate(FORMULA, "kv450", point, engine=engine, overrides=where)
                for engine in ("fast", "class")
            )
            wanted = oracle(point, copy)
            print(
                f"{point['omega_cdm']:9.4f} {fast.derived['S8']:6.3f} {wanted:12.2f} "
                f"{fast.chi2 - wanted:+7.2f} {exact.chi2 - wanted:+7.2f}",
                flush=True,
            )
    print(f"the fast engine: {milliseconds_a_point():.2f} CPU-ms a point")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
