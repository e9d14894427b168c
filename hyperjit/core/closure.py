"""All the subsets of a hypergraph's edges."""

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Array
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.interning import Interner
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.rows import Rows, take_rows

_CHUNK_VALUES = 1 << 18


def all_faces(edges: Rows, num_nodes: int, min_size: int, force: bool) -> Rows:
    """Work down from the largest size: each level is its own edges and the faces of the last."""
    edges = merge_rows(edges, num_nodes)
    sizes = np.diff(edges.indptr)
    checks.affordable(
        f"the closure of edges of up to {sizes.max(initial=0):,} nodes (select_sizes can cap that)",
        output=_most_incidences(sizes, num_nodes, min_size),
        force=force,
    )
    levels: list[Array] = []
    above = np.empty((0, 0), np.int32)
    for size in range(sizes.max(initial=0), min_size - 1, -1):
        own = np.sort(take_rows(edges, sizes == size).values.reshape(-1, size))
        most = len(own) + above.size
        level = Interner(most, 4 * size * most)
        level.add_rows(own)
        step, kept = _CHUNK_VALUES // size**2 + 1, np.arange(size)
        for start in range(0, len(above), step):
            all_but_one = kept + (kept >= np.arange(size + 1)[:, None])
            level.add_rows(above[start : start + step].take(all_but_one, axis=1).reshape(-1, size))
        above = level.data.view(np.int32).reshape(-1, size)
        levels.append(above)
    return _joined(levels)


def _joined(levels: list[Array]) -> Rows:
    """The last level first. Copying in chunks lets Ctrl-C be heard, and frees levels on the way."""
    indptr = np.zeros(sum(map(len, levels)) + 1, np.int64)
    values, row = np.empty(sum(level.size for level in levels), np.int32), 0
    while levels:
        level = levels.pop()
        for part in np.array_split(level, level.size // _CHUNK_VALUES + 1):
            ends = indptr[row] + level.shape[1] * np.arange(len(part) + 1)
            indptr[row : row + len(ends)], values[ends[0] : ends[-1]] = ends, part.ravel()
            row += len(part)
    return Rows(indptr, values)


def _most_incidences(sizes: np.ndarray, num_nodes: int, min_size: int) -> float:
    """An upper bound on what the levels hold before their duplicates go."""
    largest = int(sizes.max(initial=0))
    size, subsets = np.arange(largest + 1), np.zeros(largest + 1)
    with np.errstate(over="ignore"):
        for top, count in zip(*np.unique(sizes, return_counts=True), strict=True):
            subsets[: top + 1] += count * np.exp(log_binomials(top, top))
        faces = np.minimum(subsets, np.exp(log_binomials(num_nodes, largest)))
        return float((faces * size**2)[min_size:].sum())
