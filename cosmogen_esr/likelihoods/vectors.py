"""Two sums that Numba will not vectorise, since that changes the order of their additions.

Their order here is fixed, so a result never depends on how its kernel was compiled.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

WIDTH = 16
"""How many numbers are summed side by side. Lengths are padded to a multiple of it."""
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


def padded(length: int) -> int:
    return -(-length // WIDTH) * WIDTH


def _arrays(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    pairs = zip(signature.args, arguments, strict=True)
    return [context.make_array(kind)(context, builder, value) for kind, value in pairs]


def _vector_at(builder: Any, array: Any, index: Any) -> Any:
    start = builder.gep(array.data, [builder.mul(index, index.type(WIDTH))])
    return builder.load(builder.bitcast(start, _VECTOR.as_pointer()), align=8, typ=_VECTOR)


def _lanes(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def _accumulate(builder: Any, total: Any, x: Any, y: Any) -> None:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{WIDTH}f64")
    builder.store(builder.call(fused, [x, y, builder.load(total)]), total)


@intrinsic  # type: ignore[untyped-decorator]
def dot(_context: Any, x: Any, y: Any) -> Any:
    """Return Σ x·y over the padded length of x."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = _arrays(context, builder, signature, arguments)
        total = cgutils.alloca_once_value(builder, _VECTOR([0.0] * WIDTH))
        with cgutils.for_range(builder, builder.udiv(x.nitems, x.nitems.type(WIDTH))) as loop:
            _accumulate(builder, total, *(_vector_at(builder, z, loop.index) for z in (x, y)))
        sums = builder.load(total)
        while half := sums.type.count // 2:
            halves = (_lanes(builder, sums, [*range(i, i + half)]) for i in (0, half))
            sums = builder.fadd(*halves)
        return builder.extract_element(sums, ir.IntType(32)(0))

    return (types.float64(x, y), generate) if x.layout == y.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def add_rows(_context: Any, rows: Any, places: Any, weights: Any, out: Any) -> Any:
    """Add Σ weights[places[i]]·rows[i] to the first `WIDTH` of out. Places come in pairs."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, places, weights, out = _arrays(context, builder, signature, arguments)
        integer = places.nitems.type
        starts = _vector_at(builder, out, integer(0)), _VECTOR([0.0] * WIDTH)
        totals = [cgutils.alloca_once_value(builder, start) for start in starts]
        with cgutils.for_range_slice(builder, integer(0), places.nitems, integer(2)) as (pair, _):
            for offset, total in enumerate(totals):  # two sums, so that neither waits for itself
                i = builder.add(pair, integer(offset))
                place = builder.load(builder.gep(places.data, [i]))
                weight = builder.load(builder.gep(weights.data, [place]))
                spread = builder.insert_element(_VECTOR(None), weight, ir.IntType(32)(0))
                spread = _lanes(builder, spread, [0] * WIDTH)
                _accumulate(builder, total, spread, _vector_at(builder, rows, i))
        result = builder.fadd(*(builder.load(total) for total in totals))
        builder.store(result, builder.bitcast(out.data, _VECTOR.as_pointer()), align=8)
        return context.get_dummy_value()

    arrays = rows, places, weights, out
    return (types.void(*arrays), generate) if all(x.layout == "C" for x in arrays) else None
