"""Models in which an edge's rate adds up the affinities of its pairs: Hy-MMSBM and HyperMOSBM."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError, InputError, LimitError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Bools, Cube, Float64s, Int32s, Int64s, Matrix, Out, frozen
from hyperjit.engine.combinatorics import log, log_binomials, ratio
from hyperjit.engine.kernel import kernel
from hyperjit.engine.quads import aligned_zeros, in_quads, load_quad, quad_of, quad_sum, store_quad
from hyperjit.engine.ragged import CHUNK_VALUES, run_rows
from hyperjit.engine.random import Key, open_stream
from hyperjit.engine.rows import Rows, offsets, take_rows
from hyperjit.engine.sampling import AliasTable, alias_table, draw_subset, draw_weighted
from hyperjit.engine.threads import run_chunks
from hyperjit.models.base import Request
from hyperjit.models.block.mixed.base import MixedMembership

_BATCH_EDGES = 64
_MOST_TRIES = 1e7
_ONE = np.uint64(1)


class PairwiseModel(MixedMembership):
    """The base of `HyMMSBM` and `HyperMOSBM`: groups of sizes, each with one affinity matrix."""

    @cached_property
    def expected_edges(self) -> dict[int, float]:
        """The expected number of edges of each size."""
        return {
            size: 2 * total / (size * (size - 1))
            for sizes, total in zip(self._groups, self._pair_totals.tolist(), strict=True)
            for size in sizes.tolist()
        }

    @cached_property
    def expected_degrees(self) -> Float64s:
        others = later_sums(self.memberships) + later_sums(self.memberships[::-1].copy())[::-1]
        degrees = np.zeros(self.num_nodes)
        for sizes, matrix in zip(self._groups, self._matrices, strict=True):
            own = (self.memberships @ matrix * others).sum(axis=1)
            edges = np.array([self.expected_edges[size] for size in sizes.tolist()])
            in_pair = ratio(2 * own, own.sum())
            padding = edges @ (sizes - 2) / max(self.num_nodes - 2, 1)
            degrees += in_pair * edges.sum() + (1 - in_pair) * padding
        return frozen(degrees)

    def score_edges(self, candidates: Hypergraph) -> Float64s:
        """The log of each candidate's rate; -inf if the model cannot make it."""
        return log_rates(self._edges(candidates), self.memberships, self._matrices, self._groups)

    def log_likelihood(self, H: Hypergraph, *, weights: str | None = None) -> float:
        """The log-probability of the Poisson multiplicities of the edges of two or more nodes."""
        data = self._counted(H, weights)
        logs = log_rates(data.edges, self.memberships, self._matrices, self._groups)
        expected = self._pair_totals @ group_constants(self._groups)
        return float(data.counts @ logs - expected - data.log_factorials())

    @property
    @abstractmethod
    def _groups(self) -> Sequence[Int64s]: ...

    @property
    @abstractmethod
    def _matrices(self) -> Cube[Float64s]: ...

    def _check_affinity(self, *leading: int) -> None:
        count = self._check_memberships(1e100)
        matrices = checks.numbers(
            "affinity", vars(self)["affinity"], 0, shape=(*leading, count, count)
        )
        for place in np.argwhere(~np.isclose(matrices, matrices.swapaxes(-1, -2), atol=0)).tolist():
            raise InputError(f"affinity must be symmetric, but is not at {place}")
        self._set(affinity=frozen(np.maximum(matrices, matrices.swapaxes(-1, -2), order="C")))

    @cached_property
    def _pair_totals(self) -> Float64s:
        """For each group, the sum of the affinities of all pairs of nodes."""
        with np.errstate(over="ignore"):
            return (self._matrices * pair_weights(self.memberships)).sum(axis=(1, 2)) / 2

    @cached_property
    def _node_table(self) -> AliasTable:
        bounds = np.arange(self.memberships.shape[1] + 1) * self.num_nodes
        checks.integer("the number of memberships", self.memberships.size)
        return alias_table(self.memberships.T.ravel(), bounds)

    def _counts(self, request: Request) -> Int64s:
        return request.rng.poisson(list(self.expected_edges.values()))

    def _sample(self, request: Request) -> Hypergraph:
        sizes, means = np.concatenate(self._groups), np.array(list(self.expected_edges.values()))
        group_of = np.repeat(np.arange(len(self._groups)), [*map(len, self._groups)])
        totals = self.memberships.sum(axis=0)
        request.afford(edges=means.sum(), incidences=means @ sizes)
        pairs = self._matrices * np.outer(totals, totals)
        # A pair is drawn again if both its ends are one node.
        tries = ratio(pairs.sum(axis=(1, 2)) / 2, self._pair_totals)[group_of]
        if not tries.max() <= _MOST_TRIES:
            raise LimitError(
                f"node {self.memberships.sum(axis=1).argmax()} outweighs the others so far that an "
                f"edge would take about {tries.max():.2g} draws; lower its memberships"
            )
        request.afford(steps=100 * means @ tries)
        counts = self._counts(request)
        if (stuck := (counts > 0) & (tries == 0)).any():
            raise InfeasibleError(f"no edge of size {sizes[stuck][0]} has a positive rate")
        indptr, ends = offsets(np.repeat(sizes, counts)), offsets(counts)
        values, key = np.empty(indptr[-1], np.int32), request.key()
        tables = (
            alias_table(pairs.ravel(), np.arange(len(pairs) + 1) * pairs[0].size),
            self._node_table,
        )

        def fill(start: int, stop: int) -> None:
            taken = np.zeros(self.num_nodes, np.bool_)
            first, last = np.searchsorted(ends, [start, stop - 1], side="right") - 1
            for kind in range(first, last + 1):
                low, high = max(start, ends[kind]), min(stop, ends[kind + 1])
                own = values[indptr[low] : indptr[high]].reshape(-1, sizes[kind])
                _draw_edges(key, low, *tables, group_of[kind], taken, own)

        cost = (counts @ (sizes + 2 * tries)) / max(ends[-1], 1) or 1.0
        run_chunks(fill, ends[-1], int(CHUNK_VALUES / cost), threads=request.threads)
        return self._with_communities(Rows(indptr, values))


def log_rates(
    edges: Rows, memberships: Matrix[Float64s], matrices: Cube[Float64s], groups: Sequence[Int64s]
) -> Float64s:
    sizes = np.diff(edges.indptr)
    logs = np.full(len(sizes), -np.inf)
    for group, matrix in zip(groups, matrices, strict=True):
        chosen = np.isin(sizes, group)
        own = edges if chosen.all() else take_rows(edges, chosen)
        sums = pair_sums(own, in_quads(memberships), padded(matrix))
        logs[chosen] = log(sums) - log_divisors(sizes[chosen], len(memberships))
    return logs


def pair_sums(
    edges: Rows,
    memberships: Matrix[Float64s],
    matrix: Matrix[Float64s],
    counts: Float64s | None = None,
    company: Matrix[Float64s] | None = None,
) -> Float64s:
    """The sum of the affinities of each edge's pairs, for parameters in whole quads.

    Row i of `company` gains, from each edge of node i, its other members' memberships, times the
    edge's count over its sum.
    """
    sums, total = np.empty(len(edges.indptr) - 1), aligned_zeros(_BATCH_EDGES, len(matrix))
    # A node's memberships stand beside their product with the matrix, to be fetched together.
    nodes = aligned_zeros(len(memberships), 2 * len(matrix))
    np.matmul(memberships, np.hstack([np.eye(len(matrix)), matrix]), out=nodes)
    given = edges, nodes, sums[:0] if counts is None else counts
    filled = total, sums, np.empty((0, 0)) if company is None else company
    run_rows(lambda start, stop: _sum_pairs(*given, start, stop, *filled), edges.indptr, threads=1)
    return sums


def group_constants(groups: Sequence[Int64s]) -> Float64s:
    """Each group's expected number of edges, over the sum of the affinities of all pairs."""
    return np.array([(2 / (sizes * (sizes - 1))).sum() for sizes in groups])


def log_divisors(sizes: Int64s, num_nodes: int) -> Float64s:
    paddings = log_binomials(num_nodes - 2, int(sizes.max(initial=2)) - 2)
    return np.log(sizes * (sizes - 1) / 2) + paddings[sizes - 2]


def padded(matrix: Matrix[Float64s]) -> Matrix[Float64s]:
    return np.pad(matrix, (0, -len(matrix) % 4))


def symmetrised(matrix: Matrix[Float64s]) -> Matrix[Float64s]:
    return matrix + matrix.T


def pair_weights(memberships: Matrix[Float64s]) -> Matrix[Float64s]:
    """Entry [k, l] sums u[i, k] u[j, l] over i != j. Subtracting i = j from all would cancel."""
    return symmetrised(later_sums(memberships).T @ memberships)


def later_sums(rows: Matrix[Float64s]) -> Matrix[Float64s]:
    sums = np.empty_like(rows)
    _add_later_rows(rows, sums)
    return sums


@kernel
def _add_later_rows(rows: Matrix[Float64s], sums: Out[Matrix[Float64s]]) -> None:
    for column in range(rows.shape[1]):
        sums[len(rows) - 1, column] = 0.0
    for row in range(len(rows) - 1, 0, -1):
        for column in range(rows.shape[1]):
            sums[np.uint64(row - 1), column] = (
                sums[np.uint64(row), column] + rows[np.uint64(row), column]
            )


@kernel
def _sum_pairs(
    edges: Rows,
    nodes: Matrix[Float64s],
    counts: Float64s,
    start: int,
    stop: int,
    totals: Out[Matrix[Float64s]],
    sums: Out[Float64s],
    company: Out[Matrix[Float64s]],
) -> None:
    (indptr, values), width = edges, totals.shape[1]
    for batch in range(start, stop, len(totals)):
        rows = range(np.uint64(batch), np.uint64(min(batch + len(totals), stop)))
        for edge in rows:
            sums[edge] = 0.0
        for column in range(0, width, 4):
            for edge in rows:
                position, end = np.uint64(indptr[edge]), np.uint64(indptr[edge + _ONE])
                earlier, pairs = load_quad(nodes, values[position], column), quad_of(0.0)
                while (position := position + _ONE) < end:
                    pairs = pairs + earlier * load_quad(nodes, values[position], width + column)
                    earlier = earlier + load_quad(nodes, values[position], column)
                store_quad(totals, edge - np.uint64(batch), column, earlier)
                sums[edge] += quad_sum(pairs)
        for column in range(0, company.shape[1], 4):
            for edge in rows:
                position, end = np.uint64(indptr[edge]), np.uint64(indptr[edge + _ONE])
                share = quad_of(counts[edge] / sums[edge] if sums[edge] > 0.0 else 0.0)
                total = load_quad(totals, edge - np.uint64(batch), column)
                while position < end:
                    node = values[position]
                    others = total - load_quad(nodes, node, column)
                    store_quad(
                        company, node, column, load_quad(company, node, column) + share * others
                    )
                    position += _ONE


@kernel
def _draw_edges(
    key: Key,
    index: int,
    pairs: AliasTable,
    nodes: AliasTable,
    group: int,
    taken: Out[Bools],
    edges: Out[Matrix[Int32s]],
) -> None:
    """Draw a pair of communities, a node from each, and the other members uniformly."""
    stream = open_stream(key, index)
    count, num_nodes = np.uint32(len(nodes.bounds) - 1), len(taken)
    for row in range(len(edges)):
        first, second = 0, 0
        while first == second:
            pair = np.uint32(draw_weighted(stream, pairs, group) - pairs.bounds[group])
            one, other = int(pair // count), int(pair % count)
            first = draw_weighted(stream, nodes, one) - nodes.bounds[one]
            second = draw_weighted(stream, nodes, other) - nodes.bounds[other]
        edges[row, 0], edges[row, 1] = first, second
        rest = edges[row, 2:]
        draw_subset(stream, num_nodes - 2, taken, rest)
        for position in range(len(rest)):
            node = rest[position] + (rest[position] >= min(first, second))
            rest[position] = node + (node >= max(first, second))
