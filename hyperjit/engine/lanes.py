"""Rows that fill one cache line: how to place them, and how to add two in one instruction."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from hyperjit.engine.arrays import Array, Int32s
from hyperjit.engine.intrinsics import LANES, lowered


def aligned_zeros(length: int, dtype: type) -> Array:
    """Zeros that start on a cache line."""
    spare: Array = np.zeros(length + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:length]


def _emit_add_lanes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    vector = ir.VectorType(ir.IntType(32), LANES)
    target, source = (
        builder.bitcast(context.make_array(kind)(context, builder, row).data, vector.as_pointer())
        for kind, row in zip(signature.args[:2], args[:2], strict=True)
    )
    left, right = builder.load(target, align=4), builder.load(source, align=4)
    total = builder.select(args[2], builder.sub(left, right), builder.add(left, right))
    builder.store(total, target, align=4)
    return context.get_dummy_value()


@lowered(types.none, types.Array, types.Array, types.boolean, emit=_emit_add_lanes)
def add_lanes(target: Int32s, source: Int32s, negated: bool) -> None:
    """Both rows have `LANES` entries. A loop would be slower, as they may alias."""
    target += -source if negated else source
