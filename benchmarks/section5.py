"""Redo Section 5 of the CosmoGen paper, and write docs/paper.md with its pictures.

Usage: python benchmarks/section5.py MONTEPYTHON_CHECKOUT FOLDER
The four posteriors go to FOLDER, and the same command resumes them.
"""

import io
import math
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import cosmogen_esr
from cosmogen_esr.inference.posterior_tables import text_columns

FORMULA = "D*a - log(D*a)"
DOCS = Path(__file__).parents[1] / "docs"
# As the paper states them: a smooth fluid, and τ among the parameters that are held fixed.
SHARED = ["perturbations=none"]
CMB = [*SHARED, "parameters.tau_reio=0.0544"]
PAPER_LIVE_POINTS, PAPER_TENSION = 150, 1.1


def posteriors(checkout, folder):
    cmb = cosmogen_esr.sample(
        FORMULA, "planck", folder / "planck", class_calls=4, extension_runs=16, overrides=CMB
    )
    settings = [*SHARED, f"montepython.path={checkout}"]
    effort = {"class_calls": 4, "live_points": 400, "samples": 3000}
    return cmb, cosmogen_esr.sample(
        FORMULA, "kv450", folder / "kv450", **effort, overrides=settings
    )


def write_pictures(cmb, shear):
    """Few dots and few colours keep them small."""
    folders = [cmb.folder, shear.folder]
    (DOCS / "paper").mkdir(exist_ok=True)
    for name, figure in cosmogen_esr.draw(
        FORMULA, "planck", posteriors=folders, overrides=CMB
    ).items():
        figure.savefig(drawn := io.BytesIO(), dpi=80, format="png")
        picture = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE)
        picture.save(DOCS / "paper" / f"{name}.png", optimize=True)


def part(posterior, name, is_negative):
    """Return the weight of one sign of log D, and a parameter's mean and deviation there."""
    chains = posterior.chains()
    weights = chains.weights * ((chains["log10_D"] < 0) == is_negative)
    mean = np.average(chains[name], weights=weights)
    deviation = np.average((chains[name] - mean) ** 2, weights=weights) ** 0.5
    return weights.sum() / chains.weights.sum(), mean, deviation


def information(posterior):
    """Nested sampling's error in ln Z is the root of this over the number of live points."""
    return -posterior.chains().mean("chi2") / 2 - posterior.log_evidence


def table(cmb, shear):
    columns = [
        dict(zip(found["parameter"], found[model], strict=True))
        for found in map(text_columns, (cmb, shear))
        for model in ("model", "ΛCDM")
    ]
    names = ["log10_D", "omega_b", "omega_cdm", "n_s", "logA", "A_planck", "A_IA"]
    names += ["H0", "Omega_m", "sigma8", "S8"]
    rows = [[f"`{name}`", *(x.get(name, "") for x in columns)] for name in names]
    rows.append(["ln Z", *(x["ln Z"] for x in columns)])
    checks = [x.class_check for one in (cmb, shear) for x in (one, one.baseline)]
    rows.append(["CLASS's χ² less ours", *(f"{x.mean:+z.2f} ± {x.scatter:.2f}" for x in checks)])
    return "\n".join("| " + " | ".join(row) + " |" for row in rows)


def value(posterior, name, digits):
    return f"{posterior.mean[name]:.{digits}f} ± {posterior.std[name]:.{digits}f}"


def page(cmb, shear):
    lcdm_cmb, lcdm_shear = cmb.baseline, shear.baseline
    model, lcdm = (cosmogen_esr.tension(*x, "S8") for x in ((cmb, shear), (lcdm_cmb, lcdm_shear)))
    hubble = cosmogen_esr.tension(cmb, lcdm_cmb, "H0")
    negative, cmb_s8, cmb_error = part(cmb, "S8", True)
    _, low_s8, low_error = part(shear, "S8", True)
    positive, high_s8, high_error = part(shear, "S8", False)
    like_for_like = (cmb_s8 - low_s8) / math.hypot(cmb_error, low_error)
    noise = math.sqrt((information(cmb) + information(lcdm_cmb)) / PAPER_LIVE_POINTS)
    error = math.hypot(*model.std)
    published = (lcdm_cmb.mean["S8"] - 0.737) / math.hypot(lcdm_cmb.std["S8"], 0.038)
    factors = [f"{x.log_bayes_factor:+z.2f} ± {x.log_bayes_factor_error:.2f}" for x in (cmb, shear)]
    # The words below were written for these outcomes.
    assert negative > 0.9 and 0.5 < hubble.sigma < 1.5 and abs(cmb.log_bayes_factor) < 1
    assert 2 < model.sigma < lcdm.sigma and like_for_like > model.sigma
    return f"""\
# Section 5 of the paper, redone

The CosmoGen paper takes one model, ρ ∝ 1/(Da − ln Da), through a full analysis with Planck 2018 and with KV450's cosmic shear. We confirm its findings on D and H₀. We do not find its preference for ΛCDM, or that the model removes the S₈ tension.

`python benchmarks/section5.py montepython_public runs/section5` writes this page and its pictures, with [`sample`](sampling.md) and [`draw`](figures.md).

| | the paper | ours |
|---|---|---|
| log D, from Planck | negative | negative, with probability {negative:.0%} |
| H₀, from Planck | about 1σ above ΛCDM's | {hubble.sigma:.1f}σ above: {value(cmb, "H0", 1)} against {value(lcdm_cmb, "H0", 1)} |
| Bayes factor | ΛCDM weakly preferred | no preference: ln B = {factors[0]} from Planck, and {factors[1]} from KV450 (positive favours the model) |
| S₈ tension, ΛCDM | 2.8σ | {lcdm.sigma:.1f}σ |
| S₈ tension, the model | 1.1σ | {model.sigma:.1f}σ |

A tension is the difference of two means over the root of their summed variances, as in the paper.

## Settings

From the paper's text come flat priors, log D in [−5, 3], which we read as log₁₀, a fluid without perturbations, a fixed τ, and `A_planck` and `A_IA` as the only nuisance parameters. The text gives no other ranges, and we had the text without its tables. So the rest are those of the bundled campaigns [`planck`](../enumerations/planck.toml) and [`kv450`](../enumerations/kv450.toml), and none was changed to agree. We also differ in the sampler (nautilus for PolyChord) and in Planck's TT at ℓ < 30 ([two bins](data.md#data-sets) for Commander).

## Where we disagree

**The Bayes factor.** Planck fits the model about as well as ΛCDM wherever log D < 0, which is five eighths of the prior. Losing all the rest would cost only ln(8/5) = 0.47, short of the 1 at which evidence counts as weak. With the paper's {PAPER_LIVE_POINTS} live points, ln B would have an error of about {noise:.1f} under our priors. That noise, or other priors, could explain its verdict.

**The tension in ΛCDM.** Our KV450 has halofit without baryonic feedback, and gives S₈ = {value(lcdm_shear, "S8", 3)}. The published 0.737 (+0.040, −0.036) has HMcode and [eight more nuisance parameters](shear.md#the-model), and is {published:.1f}σ from our Planck value. The paper's 2.8σ lies between the two, and it does not say which non-linear model it used.

**The tension in the model.** The model hardly moves Planck's S₈: {value(cmb, "S8", 3)} against ΛCDM's {value(lcdm_cmb, "S8", 3)}. Its higher h lowers Ω_m, but its phantom w raises σ₈. Most of the fall to {model.sigma:.1f}σ comes from KV450, which does not measure D. That posterior has {positive:.0%} of its weight at log D > 0, where w is above −1 today and S₈ = {high_s8:.3f} ± {high_error:.3f}, and Planck disfavours those values of D. With log D < 0 in both posteriors, the tension is {like_for_like:.1f}σ.

To reach {PAPER_TENSION}σ, the two means would have to be {model.difference - PAPER_TENSION * error:.2f} closer, or their combined error {model.sigma / PAPER_TENSION:.1f} times as large. Nothing in our posteriors does that, and without the paper's chains we cannot tell what does in theirs.

## Constraints

Means and 68% limits, as in the paper's Table 3. The last row is from four CLASS runs for each posterior.

| | Planck, model | Planck, ΛCDM | KV450, model | KV450, ΛCDM |
|---|---|---|---|---|
{table(cmb, shear)}

## Figures

The numbers are the paper's. Curves for several D share Planck's cosmology.

| | |
|---|---|
| ![](paper/tree.png) Fig. 2. The tree. | ![](paper/modulus.png) Fig. 9. The distance modulus at Planck's means, with Pantheon+ for JLA. |
| ![](paper/rho.png) Fig. 3. The density. | ![](paper/w.png) Fig. 4. The equation of state. |
| ![](paper/power.png) Fig. 5. The matter spectrum. | ![](paper/cmb.png) Fig. 6. The CMB's temperature. |
| ![](paper/triangle-1.png) Fig. 7. Planck. | ![](paper/triangle-2.png) Fig. 8. KV450. |
| ![](paper/tension-model.png) Fig. 10. Both data sets, in the model. | ![](paper/tension-lcdm.png) Fig. 11. Both, in ΛCDM. |
"""  # noqa: E501


if __name__ == "__main__":
    both = posteriors(Path(sys.argv[1]), Path(sys.argv[2]))
    (DOCS / "paper.md").write_text(page(*both), encoding="utf-8")
    write_pictures(*both)
