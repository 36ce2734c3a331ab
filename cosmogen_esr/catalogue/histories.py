"""ρ(a) and w(a) of one formula as numbers, with nothing to compile."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from numpy.typing import ArrayLike

from cosmogen_esr.arrays import FloatArray
from cosmogen_esr.catalogue.symbolic import SYMBOLS, A, expression
from cosmogen_esr.errors import InputError

Point = Mapping[str, float]

_DIGITS = 40
_INTEGRALS = 512  # at a time: each holds hundreds of nodes
_LARGEST_EXPONENT = 1e300  # beyond it, a power could take SymPy for ever


@lru_cache(maxsize=1024)
def _function(form: Any) -> tuple[list[str], Any]:
    """Return the parameters of an expression, and it as a NumPy function of a and them."""
    names = sorted(symbol.name for symbol in form.free_symbols - {A})
    arguments = [A, *(SYMBOLS[name] for name in names)]
    return names, sympy.lambdify(arguments, form, [np], docstring_limit=0)


def _quickly(form: Any, point: Point, a: ArrayLike) -> FloatArray:
    """Evaluate in extended precision, whose range holds such factors as exp(1000 a)."""
    names, function = _function(form)
    if missing := [name for name in names if name not in point]:
        raise InputError(f"this row has no fitted {missing[0]}. Give one, as in {missing[0]}=0.5.")
    a = np.asarray(a, np.longdouble)
    with np.errstate(all="ignore"):
        values = function(a, *(np.longdouble(point[name]) for name in names))
        return np.array(values + np.zeros_like(a), np.float64)


def _unbounded(form: Any, point: Point) -> Any:
    """Evaluate in SymPy's numbers, which do not overflow."""
    if form.is_Symbol:
        return sympy.Float(point[form.name], _DIGITS)
    if form.is_Integer or not form.args:
        return form if form.is_Integer else form.evalf(_DIGITS)
    operands = [_unbounded(operand, point) for operand in form.args]
    is_cheap = form.func in (sympy.Add, sympy.Mul, sympy.log)
    if not all(x.is_real for x in operands) or not (
        is_cheap or abs(operands[-1]) < _LARGEST_EXPONENT
    ):
        return sympy.nan
    return form.func(*operands).evalf(_DIGITS)


def _values(form: Any, point: Point, a: ArrayLike) -> FloatArray:
    values = _quickly(form, point, a)
    for place in np.flatnonzero(~np.isfinite(values)):
        number = _unbounded(form, {**point, A.name: float(np.ravel(a)[place])})
        values.flat[place] = float(number) if number.is_real else np.nan
    return values[()]


def w_values(formula: str, ansatz: str, point: Point, a: ArrayLike) -> FloatArray:
    return _values(expression(formula, ansatz, "w"), point, a)


def rho_values(formula: str, ansatz: str, point: Point, a: ArrayLike) -> FloatArray:
    if ansatz == "fluid":
        return _values(expression(formula, ansatz, "rho"), point, a)
    from scipy.integrate import tanhsinh  # slow to load

    def slope(ln_a: FloatArray) -> FloatArray:
        """Return −dln ρ/dln a, from the continuity equation."""
        return 3 * (1 + _quickly(expression(formula, ansatz, "w"), point, np.exp(ln_a)))

    def density(ln_a: FloatArray) -> FloatArray:
        ln_rho = tanhsinh(slope, ln_a, 0.0, atol=1e-8, rtol=1e-8, minlevel=4)
        return np.where(ln_rho.success, np.exp(ln_rho.integral), np.nan)

    with np.errstate(all="ignore"):
        ln_a = np.log(np.asarray(a, np.float64))
        parts = np.array_split(ln_a.ravel(), ln_a.size // _INTEGRALS + 1)
        return np.concatenate([density(part) for part in parts]).reshape(ln_a.shape)[()]
