"""Arithmetic on whole vectors of CHANNELS numbers, for compiled code.

Numba leaves so short a loop unvectorised, and the sweep runs some twenty of them for each phone.
The vectors must be contiguous, and all but a sum must be float32.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from nextcast.models.compiled import Array
from nextcast.models.demand.channels import CHANNELS

_NEGLIGIBLE = 1e-6  # decaying further would reach subnormal floats, which are slow
_FLOATS = ir.VectorType(ir.FloatType(), CHANNELS)


def _add_product(typing_context: Any, total: Any, factor: Any, vectors: Any) -> Any:
    """`total += factor * vectors[0] * vectors[1] ...`"""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        product = _spread(builder, arguments[1])
        for kind, vector in zip(vectors, cgutils.unpack_tuple(builder, arguments[2]), strict=True):
            product = builder.fmul(product, _load(context, builder, kind, vector)[1])
        place, before = _load(context, builder, total, arguments[0])
        builder.store(builder.fadd(before, builder.fpext(product, before.type)), place, align=4)

    return numba.void(total, numba.float32, vectors), generate


def _set_scaled(typing_context: Any, out: Any, factor: Any, vector: Any) -> Any:
    """`out[:] = factor * vector`, with zero for what is negligible."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        values = _load(context, builder, vector, arguments[2])[1]
        scaled = builder.fmul(_spread(builder, arguments[1]), values)
        matters = builder.fcmp_ordered(">", scaled, _FLOATS([_NEGLIGIBLE] * CHANNELS))
        place = _load(context, builder, out, arguments[0])[0]
        builder.store(builder.select(matters, scaled, _FLOATS(None)), place, align=4)

    return numba.void(out, numba.float32, vector), generate


def _load(context: Any, builder: Any, kind: Any, array: Any) -> tuple[Any, Any]:
    """An array's address, and its numbers."""
    vector = ir.VectorType(context.get_value_type(kind.dtype), CHANNELS)
    data = context.make_array(kind)(context, builder, array).data
    place = builder.bitcast(data, vector.as_pointer())
    return place, builder.load(place, align=4)


def _spread(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_FLOATS(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, CHANNELS)(None))


add_product = cast(Callable[[Array, float, tuple[Array, ...]], None], intrinsic(_add_product))
set_scaled = cast(Callable[[Array, float, Array], None], intrinsic(_set_scaled))
