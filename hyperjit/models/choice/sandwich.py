"""Variances that allow for comparisons sharing edges, and for edges sharing people.

Let G(e) sum the scores of the comparisons that touch edge e. The sum of G(e)^2 is the variance if
edges are independent, as under the model. Real groups repeat and overlap. So let S(i) sum the
scores in which node i moves, and T(i) sum G(e) over its edges. The sum of S(i) T(i) counts an
interaction of r nodes r^2 times, as the total score does, whatever r is and however often they
meet. For independent edges it has the same mean as the first sum. We take the larger of the two.
Each counts a comparison's own square twice, so that is taken off once.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float32s, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.rows import Rows
from hyperjit.models.choice.comparisons import Comparisons
from hyperjit.models.choice.logit import products

_NODE_CELLS = 1 << 23
_LEAST_DF, _LEVERAGE = 4, 4
"""When a few nodes carry the evidence, the fit follows them, and their scores come out too small.

The allowance for that was set by simulation.
"""


class Spread(NamedTuple):
    """Standard errors, and their degrees of freedom: the effective number of nodes behind each."""

    se: Float64s
    df: Float64s


def sandwich(
    H: Hypergraph,
    blocks: Int32s,
    columns: Matrix[Int64s],
    scored: Iterable[Comparisons],
    contrasts: Matrix[Float64s],
) -> Spread:
    """The spread of each row of `contrasts` times the total score. Each `x` holds scores."""
    terms, count = columns.shape[1], contrasts.shape[1]
    scores = np.zeros((H.num_incidences, terms), np.float32)
    squares, edge_squares = np.zeros((2, count, count))
    for held, own, (first, second) in scored:
        _add_to_places(own, first, second, scores)
        precise = own.astype(np.float64)
        squares[held[:, None], held] += products(precise, precise)
    edges = np.zeros((H.num_edges, terms))
    _sum_edges(H.indptr, scores, blocks, columns, edges, edge_squares)
    by_node, unevenness = np.zeros((2, len(contrasts)))
    step = max(_NODE_CELLS // count, 1)
    for start in range(0, H.num_nodes, step):
        sums = np.zeros((min(step, H.num_nodes - start), 2 * count))
        _sum_nodes(H.rows, scores, edges, blocks, columns, start, sums)
        parts = (contrasts @ sums[:, :count].T) * (contrasts @ sums[:, count:].T)
        by_node += parts.sum(axis=1)
        unevenness += np.vecdot(parts, parts)
    alone, by_edge = (np.vecdot(contrasts @ meat, contrasts) for meat in (squares, edge_squares))
    total = np.maximum.reduce([by_node, by_edge, 2 * alone])
    df = (total**2 / unevenness.clip(1e-300)).clip(_LEAST_DF, 1e9)
    return Spread(np.sqrt((total - alone) * (1 + _LEVERAGE / df)), df)


@kernel
def _add_to_places(
    own: Matrix[Float32s], first: Int32s, second: Int32s, scores: Out[Matrix[Float32s]]
) -> None:
    for term in range(len(own)):
        for row in range(len(first)):
            scores[np.uint32(first[row]), term] += own[term, row]
            scores[np.uint32(second[row]), term] += own[term, row]


@kernel
def _sum_edges(
    indptr: Int64s,
    scores: Matrix[Float32s],
    blocks: Int32s,
    columns: Matrix[Int64s],
    edges: Out[Matrix[Float64s]],
    squares: Out[Matrix[Float64s]],
) -> None:
    for edge in range(len(edges)):
        sums, held = edges[edge], columns[blocks[edge]]
        for place in range(indptr[edge], indptr[edge + 1]):
            for term in range(len(sums)):
                sums[term] += scores[place, term]
        for term in range(len(sums)):
            for other in range(len(sums)):
                squares[held[term], held[other]] += sums[term] * sums[other]


@kernel
def _sum_nodes(
    rows: Rows,
    scores: Matrix[Float32s],
    edges: Matrix[Float64s],
    blocks: Int32s,
    columns: Matrix[Int64s],
    first: int,
    sums: Out[Matrix[Float64s]],
) -> None:
    """S and then T, for the nodes from `first` on."""
    count = sums.shape[1] // 2
    for edge in range(len(edges)):
        held = columns[blocks[edge]]
        for place in range(rows.indptr[edge], rows.indptr[edge + 1]):
            node = rows.values[place] - first
            if 0 <= node < len(sums):
                for term in range(len(held)):
                    sums[node, held[term]] += scores[place, term]
                    sums[node, count + held[term]] += edges[edge, term]
