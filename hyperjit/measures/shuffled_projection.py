"""The clique projection's ends by class, under many shuffles of the classes at once."""

from collections.abc import Callable

import numpy as np

from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.labels import Labels
from hyperjit.engine.arrays import Cube, Float64s
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows, as_rows, row_of_values
from hyperjit.measures.neighbours import neighbour_lists
from hyperjit.measures.shares.groups import Groups
from hyperjit.measures.shares.rows import ShareRows
from hyperjit.measures.shares.shuffles import ShuffledShares

MOST_ENDS = 30_000_000
"""The pairs are listed, at about 40 bytes an end."""


def shuffled_ends(
    H: Hypergraph, labels: Labels, cells: Rows
) -> Callable[[Key | None], Cube[Float64s]] | None:
    """A function that gives the ends, and those inside their class, by lane and class."""
    indptr, others, _ = neighbour_lists(H, 1, force=True)
    nodes = row_of_values(indptr)
    once = np.flatnonzero(nodes < others)
    graph = assemble(as_rows(np.column_stack([nodes[once], others[once]])), H.node_table)
    count = len(once)
    pairs = Groups(np.arange(count, dtype=np.int32), np.zeros(count, np.int32), np.ones(count))
    rows = ShareRows(labels.num_classes, np.array([2]), np.empty(0, np.int64))
    shuffled = ShuffledShares(graph, labels, pairs, rows, cells)

    def draw(key: Key | None) -> Cube[Float64s]:
        ends, excess = shuffled.totals(key)[:, : labels.num_classes].transpose(0, 2, 1)
        return np.array([ends, np.rint(excess + ends**2 / (2 * count))])

    return draw if shuffled.affordable else None
