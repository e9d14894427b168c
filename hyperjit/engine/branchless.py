"""A choice that never becomes a branch.

In a loop, LLVM turns `a if test else b`, and even `a * test`, into a jump. Where the test is a coin
flip, as in a binary search, the missed predictions cost more than all the rest.
"""

from typing import Any

from numba import types

from hyperjit.engine.intrinsics import lowered


def _emit_either(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    first, second = (
        context.cast(builder, args[at], signature.args[at], types.int64) for at in (1, 2)
    )
    chosen = builder.select(args[0], first, second)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@lowered(types.int64, types.boolean, types.Integer, types.Integer, emit=_emit_either)
def either(test: Any, first: Any, second: Any) -> int:
    return int(first if test else second)
