import numpy as np

from hyperjit.engine.arrays import Int32s
from hyperjit.engine.branchless import either
from hyperjit.engine.kernel import kernel


@kernel
def lesser(values: Int32s, other: int) -> int:
    return either(values[0] < other, values[0], other)


def test_either_keeps_signs_and_widths():
    assert [lesser(np.array([-3], np.int32), other) for other in (0, -(2**40))] == [-3, -(2**40)]
