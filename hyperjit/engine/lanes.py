"""Add rows of `LANES` integers in one instruction, which loops that may alias never compile to."""

from typing import Any

from llvmlite import ir
from numba import types

from hyperjit.engine.arrays import Int32s
from hyperjit.engine.intrinsics import LANES, lowered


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
    """Both rows are contiguous, and have `LANES` entries."""
    target += -source if negated else source
