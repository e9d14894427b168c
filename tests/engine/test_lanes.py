import numpy as np

from hyperjit.engine.arrays import Int32s, Matrix, Out
from hyperjit.engine.intrinsics import LANES
from hyperjit.engine.kernel import kernel
from hyperjit.engine.lanes import add_lanes, aligned_zeros


@kernel
def add_and_subtract(rows: Out[Matrix[Int32s]]) -> None:
    add_lanes(rows[0], rows[2], False)
    add_lanes(rows[1], rows[2], True)


def test_rows_add_and_wrap_around():
    rows = np.random.default_rng(0).integers(-(2**31), 2**31, (3, LANES), np.int32)
    expected = [rows[0] + rows[2], rows[1] - rows[2], rows[2].copy()]
    add_and_subtract(rows)
    assert np.array_equal(rows, expected)


def test_zeros_start_on_a_cache_line():
    for length in (1, 5, 1000):
        zeros = aligned_zeros(length, np.float64)
        assert (zeros.ctypes.data % 64, zeros.tolist()) == (0, [0] * length)
