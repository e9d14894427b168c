"""Many shuffles side by side: each item has a row, with its value in each shuffle, or *lane*."""

import numpy as np

from hyperjit.engine.arrays import Array, Int64s, Out, UInt64s
from hyperjit.engine.jit import inner
from hyperjit.engine.jit.intrinsics import high_product
from hyperjit.engine.random import Key, bits, open_stream


@inner
def shuffle_lanes(
    key: Key,
    cells: Int64s,
    kinds: Array,
    values: Array,
    words: Out[UInt64s],
    out: Array,
    lanes: int,
) -> None:
    """Shuffle the values inside each cell. Items of one kind must have one value.

    It is Fisher and Yates's shuffle, inside out. A word makes several draws, biased by 2^-32.
    """
    stream, outcomes = open_stream(key, 0), np.inf
    for cell in range(len(cells) - 1):
        first, alike = np.uint64(cells[cell]), True
        for item in range(first, np.uint64(cells[cell + 1])):
            value, choices = values[item], item - first + np.uint64(1)
            alike &= kinds[item] == kinds[first]
            if alike:  # there is nothing to shuffle yet
                for lane in range(lanes):
                    out[item, lane] = value
                continue
            outcomes *= choices
            if outcomes > 2.0**32:
                outcomes = float(choices)
                for lane in range(lanes):
                    words[lane] = bits(stream)
            for lane in range(lanes):
                other = first + high_product(words[lane], choices)
                words[lane] *= choices
                out[item, lane] = out[other, lane]
                out[other, lane] = value
