"""The ansätze by name, and what makes two formulas one model in each. It does not import Numba."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cosmogen_esr.expressions.space import Prior, Space, space_for

AnsatzName = Literal["fluid", "eos"]
FLUID, EOS = range(2)
# The paper's range. A model with a pole before it is still enumerated, and rejected with a reason.
DOMAIN = (1e-5, 1.0)


class Ansatz(NamedTuple):
    code: int  # for kernels
    up_to_factor: bool
    lambda_cdm: str


ANSATZE: dict[AnsatzName, Ansatz] = {
    "fluid": Ansatz(FLUID, up_to_factor=True, lambda_cdm="1"),  # closure fixes the factor
    "eos": Ansatz(EOS, up_to_factor=False, lambda_cdm="-1"),
}


def model_space(ansatz: AnsatzName, priors: Sequence[Prior]) -> Space:
    """Return the space of formulas whose parameters have these priors."""
    return space_for(DOMAIN, priors, ANSATZE[ansatz].up_to_factor)
