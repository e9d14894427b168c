"""All the subsets of a hypergraph's edges."""

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.rows import Rows, distinct_rows, join_rows, take_rows


def all_faces(edges: Rows, num_nodes: int, min_size: int, force: bool) -> Rows:
    """Work down from the largest size: each level is its own edges and the faces of the last."""
    edges = distinct_rows(edges, num_nodes)
    sizes = np.diff(edges.indptr)
    checks.affordable(
        f"the closure of edges of up to {sizes.max(initial=0):,} nodes (select_sizes can cap that)",
        output=_most_incidences(sizes, num_nodes, min_size),
        force=force,
    )
    levels: list[Rows] = []
    for size in range(sizes.max(initial=0), min_size - 1, -1):
        level = take_rows(edges, sizes == size)
        if levels:
            above = levels[-1].values.reshape(-1, size + 1)
            all_but_one = np.nonzero(~np.eye(size + 1, dtype=np.bool_))[1]
            faces = above.take(all_but_one, axis=1).ravel()
            level = join_rows([level, Rows(np.arange(0, len(faces) + 1, size), faces)])
        levels.append(distinct_rows(level, num_nodes))
    return join_rows(levels[::-1])


def _most_incidences(sizes: np.ndarray, num_nodes: int, min_size: int) -> float:
    """An upper bound on what the levels hold before their duplicates go."""
    largest = int(sizes.max(initial=0))
    size, subsets = np.arange(largest + 1), np.zeros(largest + 1)
    with np.errstate(over="ignore"):
        for top, count in zip(*np.unique(sizes, return_counts=True), strict=True):
            subsets[: top + 1] += count * np.exp(log_binomials(top, top))
        faces = np.minimum(subsets, np.exp(log_binomials(num_nodes, largest)))
        return float((faces * size**2)[min_size:].sum())
