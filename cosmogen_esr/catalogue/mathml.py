"""Formulas typeset as MathML, which browsers draw with no script and no download."""

import re

from latex2mathml.converter import convert
from markupsafe import Markup


def mathml(latex: str) -> Markup:
    """Typeset LaTeX that SymPy printed. No user's text may be passed: it would not be escaped."""
    # Parentheses that can stretch are spaced widely, so keep them for what is tall.
    snug = re.sub(r"\\left\(([^()\\^]*)\\right\)", r"(\1)", latex)
    return Markup(convert(rf"\displaystyle {snug}"))
