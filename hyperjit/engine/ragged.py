"""Share the rows of a ragged array among threads."""

import threading
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from hyperjit.engine.arrays import Int64s
from hyperjit.engine.threads import run

T = TypeVar("T")

CHUNK_VALUES = 1 << 19


def run_rows(task: Callable[[int, int], T], indptr: Int64s, *, threads: int | None) -> list[T]:
    """Call `task(start, stop)` on ranges of rows that hold about equally many values."""
    cuts = np.searchsorted(indptr, np.arange(CHUNK_VALUES, indptr[-1], CHUNK_VALUES))
    bounds = [0, *cuts.tolist(), len(indptr) - 1]
    return list(run(lambda i: task(bounds[i], bounds[i + 1]), len(bounds) - 1, threads=threads))


def per_thread(make: Callable[[], T]) -> Callable[[], T]:
    """A function that gives each thread its own `make()`, for scratch too large for each task."""
    local = threading.local()

    def get() -> T:
        if not hasattr(local, "value"):
            local.value = make()
        return local.value

    return get
