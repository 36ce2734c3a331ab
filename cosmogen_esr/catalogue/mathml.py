"""Formulas typeset as MathML, which browsers draw with no script and no download."""

from latex2mathml.converter import convert
from markupsafe import Markup


def mathml(latex: str) -> Markup:
    """Typeset LaTeX that SymPy printed. No user's text may be passed: it would not be escaped."""
    return Markup(convert(rf"\displaystyle {latex}"))
