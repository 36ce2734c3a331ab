"""What sharing work between mocks saves, and whether it changes any result; on one core.

Usage: python benchmarks/significance.py CAMPAIGN MOCKS IN_FULL [KEY=VALUE ...]
       python benchmarks/significance.py CAMPAIGN MOCKS wCDM [KEY=VALUE ...]

The first screens the mocks as `significance` does, and the first IN_FULL of them again with every
model fitted. The second sets the mocks of wCDM alone beside χ² with one degree of freedom.
"""

import sys

import numpy as np
from measuring import timed
from scipy import stats
from threadpoolctl import threadpool_limits

from cosmogen_esr.campaign.baselines import baseline
from cosmogen_esr.campaign.jobs import pretest_job
from cosmogen_esr.campaign.significance import ensemble_of, first_seed, job_size
from cosmogen_esr.engines.ensemble.estimates import estimates
from cosmogen_esr.engines.ensemble.leaders import lead_in_mocks
from cosmogen_esr.expressions.enumeration import enumerate_models
from cosmogen_esr.settings.reader import load_campaign


def draw(campaign, count):
    return ensemble_of(campaign).draw(range(first_seed(campaign), first_seed(campaign) + count))


def enumerated(campaign):
    return enumerate_models(campaign.grammar, campaign.max_complexity, campaign.space()).formulas


def in_full(mocks, formulas):
    chi2 = [mocks.noiseless.of(data).fit(formulas).chi2 for data in mocks.data]
    return np.array(chi2) - mocks.chi2[:, None]


def sharing(campaign, count, checked):
    every = enumerated(campaign)
    size, _ = job_size(campaign, every, len(every))
    blocks = [every[start : start + size] for start in range(0, len(every), size)]
    blocks = [block[pretest_job(campaign, block)["reason"] == 0] for block in blocks]
    mocks, models = draw(campaign, count), sum(map(len, blocks))
    lead_in_mocks(mocks[:1], blocks[-1][-20:])  # to load the kernels
    shared = full = fits = 0
    misses, overshoots = [], []
    for block in blocks:
        leaders, seconds = timed(lead_in_mocks, mocks, block)
        shared, fits = shared + seconds, fits + leaders.fits.sum()
        deltas, seconds = timed(in_full, mocks[:checked], block)
        best, full = deltas.min(axis=1, initial=0), full + seconds * count / checked
        estimated, margins = estimates(mocks[:checked], block)
        misses += list(leaders.delta_chi2[:checked] - best)
        overshoots += list((estimated - margins - deltas)[deltas < best[:, None] + 1])
    print(f"{models:,} models in {len(blocks)} blocks, and {count} mocks")
    print(f"shared   {shared:.1f} CPU-s, with {fits / (models * count):.1%} of the fits")
    print(f"in full  {full:.0f} CPU-s, from {checked} mocks: {full / shared:.1f} times as long")
    print(f"the best of a block differs by at most {np.abs(misses).max():.2g} in χ²")
    broken = np.count_nonzero(np.array(overshoots) > 0)
    print(f"{broken} of {len(overshoots):,} fits within 1 of it were below their bound")


def wcdm(campaign, count):
    campaign, formula = baseline(campaign, "wCDM")
    gains = -lead_in_mocks(draw(campaign, count), formula).delta_chi2
    print(f"mean {gains.mean():.3f} ± {(2 / count) ** 0.5:.3f}, variance {gains.var():.2f}")
    for p in (0.3173, 0.05, 0.01):
        print(f"beyond χ²'s p = {p}: {(gains > stats.chi2(1).isf(p)).mean():.4f} of the mocks")
    print(f"Kolmogorov-Smirnov p = {stats.kstest(gains, stats.chi2(1).cdf).pvalue:.2f}")


if __name__ == "__main__":
    name, count, mode, *overrides = sys.argv[1:]
    settings = load_campaign(name, overrides)
    with threadpool_limits(1):
        if mode == "wCDM":
            wcdm(settings, int(count))
        else:
            sharing(settings, int(count), int(mode))
