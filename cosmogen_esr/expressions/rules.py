"""What each operator computes."""

from cosmogen_esr.compiled import inline_kernel
from cosmogen_esr.expressions import jets
from cosmogen_esr.expressions.operators import ADD, DIV, EXP, INV, LOG, MUL, NEG, POW, SUB
from cosmogen_esr.expressions.registers import Register, map_binary, map_unary


@inline_kernel
def apply_on_grid(code: int, x: Register, y: Register, result: Register) -> None:
    """The numeric rules. A unary operator reads `x`."""
    if code == ADD:
        map_binary(jets.add, x, y, result)
    elif code == SUB:
        map_binary(jets.subtract, x, y, result)
    elif code == MUL:
        map_binary(jets.multiply, x, y, result)
    elif code == DIV:
        map_binary(jets.divide, x, y, result)
    elif code == POW:  # Any other power was loaded as exp(y*log(x)).
        map_binary(jets.whole_power, x, y, result)
    elif code == INV:
        map_unary(jets.invert, x, result)
    elif code == EXP:
        map_unary(jets.exp, x, result)
    elif code == LOG:
        map_unary(jets.log, x, result)
    elif code == NEG:
        map_unary(jets.negate, x, result)
