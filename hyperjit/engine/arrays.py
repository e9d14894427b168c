"""The annotations from which a kernel takes its one signature.

An array is read-only, contiguous and one-dimensional, unless it is wrapped: `Out[Matrix[Float64s]]`
is a writable table of floats.
"""

import math
from typing import Annotated, Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

T = TypeVar("T")

Array: TypeAlias = NDArray[Any]
Bools: TypeAlias = NDArray[np.bool_]
Bytes: TypeAlias = NDArray[np.uint8]
Int32s: TypeAlias = NDArray[np.int32]
Int64s: TypeAlias = NDArray[np.int64]
UInt64s: TypeAlias = NDArray[np.uint64]
Float32s: TypeAlias = NDArray[np.float32]
Float64s: TypeAlias = NDArray[np.float64]

Out: TypeAlias = Annotated[T, "writable"]
Matrix: TypeAlias = Annotated[T, 2]
Cube: TypeAlias = Annotated[T, 3]


def frozen(array: Array) -> Array:
    """Take over an array, and return a view of it whose write flag cannot be set again."""
    if isinstance(array.base, np.ndarray):
        array.base.flags.writeable = False
    array.flags.writeable = False
    return array.view()


def aligned_zeros(*shape: int, dtype: type = np.float64) -> Array:
    """Zeros that start on a cache line, so that short rows do not lie across two."""
    length = math.prod(shape)
    spare: Array = np.zeros(length + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:length].reshape(shape)
