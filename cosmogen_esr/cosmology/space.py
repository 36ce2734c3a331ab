"""The ansätze by name, and what makes two formulas one model in each. It does not import Numba."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cosmogen_esr.errors import InputError
from cosmogen_esr.expressions.formulas import FIELD_NAME, Formulas
from cosmogen_esr.expressions.operators import PARAMETER_NAMES, VARIABLE, VARIABLE_NAME
from cosmogen_esr.expressions.space import Prior, Space, space_for

AnsatzName = Literal["fluid", "eos", "quintessence", "coupled"]
FLUID, EOS, QUINTESSENCE, COUPLED = range(4)
SMOOTH, ROLLING, SPLIT = range(3)
"""The kinds of history. One that rolls depends on Ω_m. One that is split is vacuum and matter."""
# The paper's range. A model with a pole before it is still enumerated, and rejected with a reason.
DOMAIN = (1e-5, 1.0)

START = "phi_i"
START_AXIS = 2
"""A field's starting value takes the place of the formula's last parameter."""
FIELD_PARAMETERS = (*PARAMETER_NAMES[:START_AXIS], START)
OWN_NAMES = (*PARAMETER_NAMES, START)
"""Every parameter that belongs to a model, and not to the cosmology."""


class Ansatz(NamedTuple):
    code: int  # for kernels
    up_to_factor: bool
    lambda_cdm: str
    meaning: str  # what goes before the formula in a sentence
    symbol: str = "f"
    variable: str = VARIABLE_NAME
    kind: int = SMOOTH
    has_closed_form: bool = False  # whether w(a) is a formula too
    w_limits: tuple[float, float] | None = None  # in place of the pre-test's two default ranges


# Closure fixes the factor of a density, or of a potential.
ANSATZE: dict[AnsatzName, Ansatz] = {
    "fluid": Ansatz(FLUID, True, "1", "ρ(a) ∝ 1/f with f =", has_closed_form=True),
    "eos": Ansatz(EOS, False, "-1", "w(a) =", "w", has_closed_form=True),
    "quintessence": Ansatz(
        QUINTESSENCE,
        up_to_factor=True,
        lambda_cdm="1",
        meaning="V(phi) ∝",
        variable=FIELD_NAME,
        kind=ROLLING,
        w_limits=(-3.0, 1.0),
    ),
    "coupled": Ansatz(COUPLED, False, "0", "Q = H ρ_vac f with f =", kind=SPLIT),
}


def ansatz_named(name: str) -> Ansatz:
    """Return the ansatz that a catalogue names."""
    for known, ansatz in ANSATZE.items():
        if known == name:
            return ansatz
    raise InputError(f'this version does not know the ansatz "{name}". Upgrade cosmogen-esr.')


def model_space(ansatz: AnsatzName, priors: Sequence[Prior], start: Prior | None = None) -> Space:
    """Return the space of formulas whose parameters have these priors, and a field its `start`."""
    domain = DOMAIN
    if start is not None:
        # A potential need only be defined where the field goes, which the pre-test decides.
        middle = (start.low + start.high) / 2
        reach = 0.02 * max(abs(middle), 0.1)
        domain = middle - reach, middle + reach
    return space_for(domain, priors, ANSATZE[ansatz].up_to_factor)


def check_variable(ansatz: str, formulas: Formulas) -> None:
    """Refuse formulas that were written for another ansatz."""
    variable = ansatz_named(ansatz).variable
    if formulas.variable != variable and VARIABLE in formulas.codes:
        raise InputError(
            f'a formula of the ansatz "{ansatz}" is written in {variable}, '
            f"not in {formulas.variable}."
        )
    if variable == FIELD_NAME and formulas.parameter_count.max(initial=0) > START_AXIS:
        raise InputError(f"a potential can hold D and D2, but no D3: {START} takes its place.")
