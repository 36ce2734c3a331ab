"""A posterior's means and 68% limits beside ΛCDM's, as text, CSV and LaTeX."""

import math
from collections.abc import Callable

from cosmogen_esr.inference.posterior import LOG, Posterior

_LABELS = {
    "D2": "D_2",
    "D3": "D_3",
    "phi_i": r"\phi_\mathrm{i}",
    "omega_cdm": r"\omega_\mathrm{cdm}",
    "omega_b": r"\omega_\mathrm{b}",
    "n_s": r"n_\mathrm{s}",
    "tau_reio": r"\tau",
    "logA": r"\ln(10^{10} A_\mathrm{s})",
    "A_planck": r"A_\mathrm{Planck}",
    "A_IA": r"A_\mathrm{IA}",
    "H0": "H_0",
    "Omega_m": r"\Omega_\mathrm{m}",
    "sigma8": r"\sigma_8",
    "S8": "S_8",
    "r_drag": r"r_\mathrm{drag}",
    "w0": "w_0",
    "wa": "w_a",
    "chi2": r"\chi^2",
}
# Jeffreys's scale of |ln B|, with the steps of Trotta (2008), whom CosmoGen Sect. 5 follows.
_STRENGTHS = ((5.0, "strong"), (2.5, "moderate"), (1.0, "weak"))


def label(name: str) -> str:
    """Return a parameter's name in LaTeX, without dollars."""
    if name.startswith(LOG):
        return r"\log_{10} " + label(name.removeprefix(LOG))
    return _LABELS.get(name, name if len(name) == 1 else rf"\mathrm{{{name}}}".replace("_", r"\_"))


def rounded(value: float, error: float) -> str:
    """Return a value to the second digit of its error."""
    if not 1e-9 < error < 1e6:
        return f"{value:.6g}"
    return f"{value:z.{max(1 - math.floor(math.log10(error)), 0)}f}"


def _cell(posterior: Posterior, name: str, even: str, uneven: str) -> str:
    if name not in posterior.mean:
        return ""
    mean = posterior.mean[name]
    above, below = posterior.upper[name] - mean, mean - posterior.lower[name]
    width = (above + below) / 2
    if not (width and posterior.std[name]):
        return f"{mean:.6g}"
    if abs(above - below) < 0.1 * width:
        return even.format(rounded(mean, width), rounded(width, width))
    # A long tail can put the mean outside the limits, so each offset keeps its sign.
    offsets = ("+" * (x >= 0) + rounded(x, width) for x in (above, -below))
    return uneven.format(rounded(mean, width), *offsets)


def _models(posterior: Posterior) -> dict[str, Posterior]:
    return {"model": posterior} | ({"ΛCDM": posterior.baseline} if posterior.baseline else {})


def _evidence(posterior: Posterior, even: str) -> str:
    value, error = posterior.log_evidence, posterior.log_evidence_error
    return "" if value is None else even.format(f"{value:.2f}", f"{error:.2f}")


def _columns(
    posterior: Posterior, even: str, uneven: str, named: Callable[[str], str], evidence: str
) -> dict[str, list[str]]:
    return {"parameter": [*map(named, posterior.mean), evidence]} | {
        title: [*(_cell(one, name, even, uneven) for name in posterior.mean), _evidence(one, even)]
        for title, one in _models(posterior).items()
    }


def text_columns(posterior: Posterior) -> dict[str, list[str]]:
    return _columns(posterior, "{} ± {}", "{} {} {}", str, "ln Z")


def as_latex(posterior: Posterior) -> list[str]:
    columns = _columns(posterior, r"{} \pm {}", "{}^{{{}}}_{{{}}}", label, r"\ln Z")
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    if posterior.baseline and posterior.log_bayes_factor is not None:
        factor = rf"{posterior.log_bayes_factor:.2f} \pm {posterior.log_bayes_factor_error:.2f}"
        rows.append([r"\ln B", factor, ""])
    return [
        rf"\begin{{tabular}}{{l{'c' * (len(columns) - 1)}}}",
        " & ".join(columns).replace("Λ", r"$\Lambda$") + r" \\ \hline",
        *(" & ".join(cell and f"${cell}$" for cell in row) + r" \\" for row in rows),
        r"\end{tabular}",
    ]


def as_csv(posterior: Posterior) -> list[str]:
    values = posterior.mean, posterior.std, posterior.lower, posterior.upper
    rows = (",".join([name, *(repr(x[name]) for x in values)]) for name in posterior.mean)
    return ["parameter,mean,std,lower,upper", *rows]


def bayes_text(posterior: Posterior) -> str | None:
    factor = posterior.log_bayes_factor
    if factor is None or posterior.baseline is None:
        return None
    strength = next((word for least, word in _STRENGTHS if abs(factor) >= least), None)
    winner = "the model" if factor > 0 else "ΛCDM"
    verdict = f"{strength} evidence for {winner}" if strength else "inconclusive"
    return f"ln B = {factor:+.2f} ± {posterior.log_bayes_factor_error:.2f} against ΛCDM: {verdict}."
