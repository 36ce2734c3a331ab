"""The catalogue's evidence beside `sample`'s, for models spread over a campaign's leaderboard."""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

import cosmogen_esr

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("catalogue", help="a run of the campaign, with the fast engine's rows")
parser.add_argument("--campaign", default="tensions")
parser.add_argument("--models", type=int, default=10)
parser.add_argument("--live-points", type=int, default=500)
parser.add_argument("--samples", type=int, default=3000)
parser.add_argument("--set", action="append", default=[], dest="overrides")
arguments = parser.parse_args()

# From the best model to the last that is within 10 of ΛCDM in χ².
rows = cosmogen_esr.open_catalogue(arguments.catalogue).top(10**4, "chi2")
rows = [row for row in rows if row.delta_chi2 < 10]
places = np.linspace(0, len(rows) - 1, arguments.models).round().astype(int)
print(f"{'formula':28} {'viable':>6} {'catalogue':>10} {'sample':>17} {'difference':>10} CPU-s")
with tempfile.TemporaryDirectory() as folder:
    for row in (rows[place] for place in places):
        output, start = Path(folder, str(row.id)), time.process_time()
        found = cosmogen_esr.sample(
            row.formula,
            arguments.campaign,
            output,
            engine="fast",
            live_points=arguments.live_points,
            samples=arguments.samples,
            extension_runs=0,
            overrides=arguments.overrides,
        )
        print(
            f"{row.formula:28} {found.viable_fraction:6.3f} {row.log_evidence:10.2f} "
            f"{found.log_evidence:10.2f} ± {found.log_evidence_error:.2f} "
            f"{row.log_evidence - found.log_evidence:+10.2f} {time.process_time() - start:5.1f}",
            flush=True,
        )
