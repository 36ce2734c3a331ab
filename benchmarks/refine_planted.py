"""How often the refine stage recovers a formula that lies beyond the enumeration.

Usage: python benchmarks/refine_planted.py FOLDER [KEY=VALUE ...]  (overrides of `background`)

Each formula makes mock data with no noise and errors 100 times smaller, so its own χ² is 0.
"""

import sys
from pathlib import Path

import numpy as np

import cosmogen_esr
from cosmogen_esr.expressions.parsing import parse

PLANTED = {}
TIE = 1.0


def best_of(catalogue, origin):
    models = catalogue.models
    chi2 = np.where(models["origin"] == origin, models["chi2"], np.nan)
    return catalogue.rows_at(np.array([np.nanargmin(chi2)]))[0]


def main(folder, overrides):
    recovered = enumerated = exact = 0
    for number, (formula, value) in enumerate(PLANTED.items()):
        mock = f'mock={{formula="{formula}", parameters={{D={value}}}, error_scale=0.01}}'
        settings = [mock, "rank_by=chi2", *overrides]
        catalogue = cosmogen_esr.run(
            "background", folder / str(number), until="refine", overrides=settings
        )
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
