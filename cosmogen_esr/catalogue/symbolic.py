"""A formula in SymPy, built node by node, with its ρ(a) and w(a), as text or LaTeX."""

from functools import lru_cache
from typing import Any, Literal

import sympy
from sympy.printing.latex import LatexPrinter
from sympy.printing.str import StrPrinter

from cosmogen_esr.catalogue.trees import Tree, operation, tree_of
from cosmogen_esr.cosmology.space import ansatz_named
from cosmogen_esr.errors import InputError, unknown_name
from cosmogen_esr.expressions.formulas import FIELD_NAME
from cosmogen_esr.expressions.operators import PARAMETER_NAMES, VARIABLE_NAME

Quantity = Literal["f", "w", "rho"]

A = sympy.Symbol(VARIABLE_NAME, positive=True)
SYMBOLS = {VARIABLE_NAME: A} | {
    name: sympy.Symbol(name, real=True) for name in (FIELD_NAME, *PARAMETER_NAMES)
}

MAX_NODES = 100  # derivatives grow as the square of this
_MOST_TO_TIDY = 80  # operations
_LARGEST_EXACT = 100  # SymPy would work out 9**9**9 digit by digit


def _build(tree: Tree) -> Any:
    symbol, operands = tree
    if isinstance(symbol, float):
        return sympy.Integer(symbol) if symbol.is_integer() else sympy.Float(symbol)
    if not operands:
        return SYMBOLS[symbol]
    built = [_build(operand) for operand in operands]
    if symbol in ("pow", "exp", "square", "cube"):
        built = [_held_if_huge(operand) for operand in built]
    return operation(symbol, sympy)(*built)


def _held_if_huge(operand: Any) -> Any:
    """Hide a large numerical factor from SymPy's arithmetic, on its way into a power."""
    factor = operand.as_independent(*SYMBOLS.values(), as_Add=False)[0]
    if factor.has(sympy.UnevaluatedExpr):
        return sympy.UnevaluatedExpr(operand)
    sizes = [*(max(abs(x.p), x.q) for x in factor.atoms(sympy.Rational)), abs(factor.evalf())]
    is_huge = any(sympy.Gt(size, _LARGEST_EXACT) for size in sizes if size is not sympy.nan)
    return sympy.UnevaluatedExpr(operand) if is_huge else operand


def _signs_in_front(product: Any) -> Any:
    """Write `x*(-a - 1)` as `-x*(a + 1)`."""
    factors = list(sympy.Mul.make_args(product))
    for place, factor in enumerate(factors[:] if len(factors) > 1 else ()):
        if factor.is_Add and all(term.could_extract_minus_sign() for term in factor.args):
            factors[place] = -factor
            factors.append(-1)
    return sympy.Mul(*factors)


def _tidy(expression: Any) -> Any:
    """Return the shortest of a few rewritings. Unlike `simplify`, none of them can take long."""
    if sympy.count_ops(expression) > _MOST_TO_TIDY:
        return expression
    merged = sympy.powsimp(expression)
    over_one_line = sympy.factor_terms(sympy.together(merged))
    multiplied_out = sympy.factor_terms(sympy.together(sympy.expand_mul(merged)))
    forms = (merged, expression, sympy.powsimp(over_one_line), sympy.powsimp(multiplied_out))
    return min(map(_signs_in_front, forms), key=sympy.count_ops)


@lru_cache(maxsize=1024)
def expression(formula: str, ansatz: str, quantity: Quantity = "f") -> Any:
    """Return f, w or ρ/ρ₀, simplified. For the `eos` ansatz, ρ holds an unevaluated integral."""
    if quantity not in ("f", "w", "rho"):
        raise InputError(unknown_name("quantity", quantity, ("f", "w", "rho")))
    if quantity != "f" and not ansatz_named(ansatz).has_closed_form:
        raise InputError(
            f'{quantity} has no closed form in the ansatz "{ansatz}". '
            f"A row's {quantity}(a) gives its values."
        )
    tree = tree_of(formula)
    if sum(1 for _ in tree.nodes()) > MAX_NODES:
        raise InputError(f"a formula of more than {MAX_NODES} nodes is too long for SymPy.")
    f = _tidy(_build(tree))
    if quantity == "f" or (quantity, ansatz) == ("w", "eos"):
        return f
    if ansatz == "eos":
        x = sympy.Symbol("x", positive=True)
        return sympy.exp(3 * sympy.Integral((1 + f.xreplace({A: x})) / x, (x, A, 1)))
    if quantity == "rho":
        return sympy.powsimp(f.xreplace({A: sympy.S.One}) / f)
    return _tidy(A * f.diff(A) / f) / 3 - 1  # CosmoGen Eq. 1


class _PlusFirst:
    """Prints `a - D` where SymPy would print `-D + a`."""

    def _as_ordered_terms(self, terms: Any, order: str | None = None) -> list[Any]:
        return sorted(terms.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())


class _Text(_PlusFirst, StrPrinter):  # type: ignore[misc]
    def _print_Exp1(self, _: Any) -> str:
        return "exp(1)"

    def _print_Abs(self, size: Any) -> str:
        return f"sqrt({self._print(size.args[0] ** 2)})"

    def _print_sign(self, sign: Any) -> str:
        [inner] = sign.args
        return f"(({self._print(inner)})/sqrt({self._print(inner**2)}))"


class _Latex(_PlusFirst, LatexPrinter):  # type: ignore[misc]
    pass


def as_text(form: Any) -> str:
    """Return an expression in the syntax of formulas."""
    return str(_Text({"full_prec": False}).doprint(form))


def as_latex(form: Any) -> str:
    return str(_Latex({"ln_notation": True}).doprint(form))
