"""How often the refine stage recovers a formula that lies beyond the enumeration.

Usage: python benchmarks/refine_planted.py FOLDER [KEY=VALUE ...]  (overrides of `background`)

Each formula makes mock data with no noise and errors 100 times smaller, so its own χ² is 0.
"""

import sys
from pathlib import Path

import numpy as np

from cosmogen_esr import open_catalogue
from cosmogen_esr.campaign import stages
from cosmogen_esr.campaign.pool import local_pool
from cosmogen_esr.expressions.parsing import parse
from cosmogen_esr.inference.ranking import TIE
from cosmogen_esr.progress import no_progress
from cosmogen_esr.settings.reader import load_campaign

# The first ten random trees of complexity 13 or 14 that are not enumerated at 12, whose w varies,
# and whose χ² on the real data is within 25 of the best of the draw. D is their best fit there.
PLANTED = {
    "a*(D - a) - (D + a)**log(a)": 3.87,
    "1/a**D + D**D*log(a)": 0.442,
    "((a**a)**(D + a))**D**a": 0.235,
    "exp(D - D) - D**a/(a - D)": 3.09,
    "exp(D - a)**(a + a - D**a)": 2.52,
    "exp((D - a)**a**a + exp(-a))": 3.27,
    "a**D - a*a + -(D + D)": 1.15,
    "(a - D)*D**a + exp(D + a)": 0.11,
    "1/(log(1/a) - (D*a - (a + a)))": 1.14,
    "(a**D - D)/(D - (a + a))": 3.36,
}


def best_of(catalogue, origin):
    models = catalogue.models
    chi2 = np.where(models["origin"] == origin, models["chi2"], np.nan)
    return catalogue.rows_at(np.array([np.nanargmin(chi2)]))[0]


def main(folder, overrides):
    recovered = enumerated = exact = 0
    for number, (formula, value) in enumerate(PLANTED.items()):
        mock = f'mock={{formula="{formula}", parameters={{D={value}}}, error_scale=0.01}}'
        campaign, output = load_campaign("background", [mock, *overrides]), folder / str(number)
        with local_pool() as pool:
            catalogue = open_catalogue(stages.run(campaign, output, "refine", pool, no_progress))
        before, after, row = best_of(catalogue, 0), best_of(catalogue, 1), catalogue.find(formula)
        enumerated += before.chi2 < TIE
        recovered += after.chi2 < TIE
        exact += row is not None
        print(
            f"| `{formula}` | {parse(formula).complexity[0]} | {before.chi2:.1f} "
            f"| {after.chi2:.2f} | `{after.formula}` | {'yes' if row else 'no'} |",
            flush=True,
        )
    print(
        f"Of {len(PLANTED)}, a tie with the planted formula was enumerated for {enumerated} and "
        f"evolved for {recovered}; the formula itself was evolved for {exact}."
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
