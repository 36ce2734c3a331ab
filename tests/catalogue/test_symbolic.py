from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from cosmogen_esr import InputError
from cosmogen_esr.catalogue.mathml import mathml
from cosmogen_esr.catalogue.symbolic import as_text, expression
from cosmogen_esr.expressions.operators import OPERATORS
from cosmogen_esr.expressions.parsing import parse

A = np.array([1e-3, 0.1, 0.5, 0.9, 1])


@pytest.fixture
def model(eos):
    def make(formula, ansatz, **parameters):
        return replace(eos.row(5), formula=formula, ansatz=ansatz, parameters=parameters)

    return make


def test_w0_and_wa_are_those_that_the_engines_stored(fluid):
    for row in fluid.top(None, fold=False):
        slope = (row.w(1 - 1e-6) - row.w(1)) / 1e-6
        assert row.w(1) == pytest.approx(row.derived["w0"], abs=1e-6)
        assert slope == pytest.approx(row.derived["wa"], abs=1e-3, rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "ansatz"),
    [("D + D2*(1 - a)", "eos"), ("a**(3*(1 + D + D2))*exp(-3*D2*a)", "fluid")],
)
def test_both_ansatze_give_the_known_history_of_cpl(model, formula, ansatz):
    row, w0, wa = model(formula, ansatz, D=-0.8, D2=-0.6), -0.8, -0.6
    assert row.w(A) == pytest.approx(w0 + wa * (1 - A))
    assert row.rho(A) == pytest.approx(A ** (-3 * (1 + w0 + wa)) * np.exp(-3 * wa * (1 - A)))
    assert row.rho(0.5, D=-1, D2=0) == pytest.approx(1)
    symbolic = row.sympy("rho")
    point = {"a": 0.5, "D": w0, "D2": wa}
    at_point = symbolic.doit().subs({x: point[x.name] for x in symbolic.free_symbols})
    assert float(at_point) == pytest.approx(row.rho(0.5))


def test_a_steep_or_singular_w_is_integrated(model):
    assert model("a**D - 1", "eos", D=900).rho(A) == pytest.approx(np.exp((1 - A**900) / 300))
    expected = A**-3 * np.exp(-6 * 0.84 * (A**-0.5 - 1))
    assert model("D/sqrt(a)", "eos", D=-0.84).rho(A) == pytest.approx(expected, rel=1e-6, abs=0)


EXPECTED = {
    "add": A + 0.7,
    "sub": A - 0.7,
    "mul": A * 0.7,
    "div": A / 0.7,
    "pow": A**0.7,
    "neg": -A,
    "inv": 1 / A,
    "square": A * A,
    "cube": A * A * A,
}


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda operator: operator.name)
def test_every_operator_is_evaluated_printed_and_typeset(model, operator):
    row = model(operator.spelling.format("a", "D"), "eos", D=0.7)
    expected = (
        EXPECTED[operator.name] if operator.name in EXPECTED else getattr(np, operator.name)(A)
    )
    assert row.w(A) == pytest.approx(expected)
    assert model(as_text(row.sympy()), "eos", D=0.7).w(A) == pytest.approx(expected)
    typeset = ElementTree.fromstring(mathml(row.latex()))
    assert "a" in "".join(typeset.itertext())
    assert "\\" not in "".join(typeset.itertext())


def test_the_closed_form_of_w_reads_back_as_a_formula(fluid, model):
    for row in [*fluid.top(10), model("sqrt(D*D*a) + exp(1)", "fluid", D=-2)]:
        again = model(as_text(row.sympy("w")), "eos", **row.own_parameters)
        assert again.w(A[1:]) == pytest.approx(row.w(A[1:]))


def test_values_beyond_floating_point_are_not_lost(model):
    row = model("log(exp(exp(a)/D) - D)", "fluid", D=1e-5)  # exp(a)/D, to 10⁴ digits
    assert row.rho(A) == pytest.approx(np.exp(1 - A))
    assert row.w(A) == pytest.approx(A / 3 - 1)


def test_where_a_formula_is_undefined_it_gives_nan(model):
    assert np.isnan(model("log(D - a)", "eos", D=0.7).w([0.5, 0.9])).tolist() == [False, True]


@pytest.mark.parametrize(
    "formula",
    [
        "a + 9**9**9**9",
        "(9*a)**(9**9*9**9)",
        "a - exp(exp(exp(exp(exp(9)))))",
        "cube(" * 30 + "9*a" + ")" * 30,
    ],
)
def test_a_tower_of_numbers_is_not_worked_out(model, formula):
    assert len(model(formula, "fluid").latex("w")) < 5000


def test_wrong_or_missing_parameters_are_named(model):
    with pytest.raises(InputError, match="no fitted D"):
        model("D*a", "eos").w(1)
    with pytest.raises(InputError, match="has no D2"):
        model("D*a", "eos", D=1).w(1, D2=1)
    with pytest.raises(InputError, match="too long"):
        model("+".join("a" * 60), "eos").sympy()


def test_the_slope_of_an_absolute_value_is_printed_as_a_formula():
    assert len(parse(as_text(expression("((D - a)*(D - a))**D", "fluid", "w")))) == 1
