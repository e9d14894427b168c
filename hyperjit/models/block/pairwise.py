"""Models in which an edge's rate adds up the affinities of its pairs: Hy-MMSBM and HyperMOSBM."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError, InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Bools, Cube, Float64s, Int32s, Int64s, Matrix, Out, frozen
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import CHUNK_VALUES, run_rows
from hyperjit.engine.random import Key, open_stream
from hyperjit.engine.rows import Rows, offsets, take_rows
from hyperjit.engine.sampling import AliasTable, alias_table, draw_subset, draw_weighted
from hyperjit.engine.threads import run_chunks
from hyperjit.models.base import Request
from hyperjit.models.block.em import Counted, MixedMembership, random_memberships
from hyperjit.models.block.polynomials import NEGLIGIBLE, log, ratio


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
        others = _later_sums(self.memberships) + _later_sums(self.memberships[::-1].copy())[::-1]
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
        expected = self._pair_totals @ _constants(self._groups)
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
            return (self._matrices * _pair_weights(self.memberships)).sum(axis=(1, 2)) / 2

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
        pairs = self._matrices * np.outer(totals, totals)
        # A pair is drawn again if both its ends are one node.
        tries = ratio(pairs.sum(axis=(1, 2)) / 2, self._pair_totals)[group_of]
        request.afford(edges=means.sum(), incidences=means @ sizes, steps=100 * means @ tries)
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


class Estimate(NamedTuple):
    memberships: Matrix[Float64s]
    matrices: Cube[Float64s]


class Fitting:
    """The start and the step of EM on some edges, whose sizes are all in the groups."""

    def __init__(
        self,
        data: Counted,
        num_nodes: int,
        groups: Sequence[Int64s],
        priors: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        self.parts = [data.take(np.isin(data.sizes, sizes)) for sizes in groups]
        self.constants, self.priors = _constants(groups), priors
        self.offset = data.counts @ _log_divisors(data.sizes, num_nodes) + data.log_factorials()
        self.degrees = np.bincount(data.edges.values, np.repeat(data.counts, data.sizes), num_nodes)

    def start(self, count: int, diagonal: bool, rng: np.random.Generator, alike: bool) -> Estimate:
        memberships = self.degrees[:, None] * random_memberships(rng, len(self.degrees), count)
        matrix = np.eye(count)
        if not diagonal:
            between = _symmetrised(rng.random((count, count)) ** 2) * (1 - matrix)
            matrix = matrix + 0.01 * between if alike else 0.01 * matrix + between
        return self.scaled(memberships / (memberships.mean() or 1.0), matrix)

    def scaled(self, memberships: Matrix[Float64s], matrix: Matrix[Float64s]) -> Estimate:
        """Give each group this matrix, scaled to expect the group's number of edges."""
        expected = self.constants * (matrix * _pair_weights(memberships)).sum() / 2
        wanted = np.array([part.counts.sum() for part in self.parts])
        return Estimate(memberships, ratio(wanted, expected)[:, None, None] * matrix)

    def step(self, estimate: Estimate) -> tuple[float, Estimate]:
        """One pass over the edges gives the expected counts for both the matrices and the nodes."""
        memberships, matrices = estimate
        later, (on_affinity, on_memberships) = _later_sums(memberships), self.priors
        pairs = _symmetrised(later.T @ memberships) + 2 * on_affinity
        value = -self.offset - self.constants @ (matrices * pairs).sum(axis=(1, 2)) / 2
        value -= on_memberships and on_memberships * memberships.sum()
        pulls, updated = np.zeros_like(memberships), np.empty_like(matrices)
        for group, (edges, counts) in enumerate(self.parts):
            company = np.zeros_like(memberships)
            value += counts @ log(pair_sums(edges, memberships, matrices[group], counts, company))
            pulls += company @ matrices[group]
            seen = matrices[group] * _symmetrised(company.T @ memberships) / 2
            updated[group] = ratio(seen * (seen > NEGLIGIBLE), self.constants[group] * pairs)
        combined, following = np.tensordot(self.constants, updated, 1), np.empty_like(memberships)
        given = memberships, pulls, later @ combined, combined
        _update_nodes(*given, np.full(len(combined), on_memberships), following)
        return float(value), Estimate(following, updated)

    def readable(self, estimate: Estimate) -> Estimate:
        """The same rates, with each node's memberships adding up to about its number of pairs."""
        memberships, matrices = estimate
        scales = np.tensordot(self.constants, matrices, 1) @ memberships.sum(axis=0)
        scales = np.where(scales > NEGLIGIBLE, scales, NEGLIGIBLE)
        return Estimate(memberships * scales, matrices / np.outer(scales, scales))


def checked_priors(affinity_prior: float, membership_prior: float) -> tuple[float, float]:
    on_affinity = checks.number("affinity_prior", affinity_prior, 0)
    return on_affinity, checks.number("membership_prior", membership_prior, 0)


def log_rates(
    edges: Rows, memberships: Matrix[Float64s], matrices: Cube[Float64s], groups: Sequence[Int64s]
) -> Float64s:
    sizes = np.diff(edges.indptr)
    logs = np.full(len(sizes), -np.inf)
    for group, matrix in zip(groups, matrices, strict=True):
        chosen = np.isin(sizes, group)
        sums = pair_sums(edges if chosen.all() else take_rows(edges, chosen), memberships, matrix)
        logs[chosen] = log(sums) - _log_divisors(sizes[chosen], len(memberships))
    return logs


def pair_sums(
    edges: Rows,
    memberships: Matrix[Float64s],
    matrix: Matrix[Float64s],
    counts: Float64s | None = None,
    company: Matrix[Float64s] | None = None,
) -> Float64s:
    """The sum of the affinities of each edge's pairs.

    Row i of `company` gains, from each edge of node i, its other members' memberships, times the
    edge's count over its sum.
    """
    sums, total = np.empty(len(edges.indptr) - 1), np.empty(len(matrix))
    given = edges, memberships, memberships @ matrix, sums[:0] if counts is None else counts
    filled = total, sums, np.empty((0, 0)) if company is None else company
    run_rows(lambda start, stop: _sum_pairs(*given, start, stop, *filled), edges.indptr, threads=1)
    return sums


def _constants(groups: Sequence[Int64s]) -> Float64s:
    """Each group's expected number of edges, over the sum of the affinities of all pairs."""
    return np.array([(2 / (sizes * (sizes - 1))).sum() for sizes in groups])


def _log_divisors(sizes: Int64s, num_nodes: int) -> Float64s:
    paddings = log_binomials(num_nodes - 2, int(sizes.max(initial=2)) - 2)
    return np.log(sizes * (sizes - 1) / 2) + paddings[sizes - 2]


def _symmetrised(matrix: Matrix[Float64s]) -> Matrix[Float64s]:
    return matrix + matrix.T


def _pair_weights(memberships: Matrix[Float64s]) -> Matrix[Float64s]:
    """Entry [k, l] sums u[i, k] u[j, l] over i != j. Subtracting i = j from all would cancel."""
    return _symmetrised(_later_sums(memberships).T @ memberships)


def _later_sums(rows: Matrix[Float64s]) -> Matrix[Float64s]:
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
    memberships: Matrix[Float64s],
    mixed: Matrix[Float64s],
    counts: Float64s,
    start: int,
    stop: int,
    total: Out[Float64s],
    sums: Out[Float64s],
    company: Out[Matrix[Float64s]],
) -> None:
    for edge in range(start, stop):
        members, pairs = edges.values[edges.indptr[edge] : edges.indptr[edge + 1]], 0.0
        for community in range(len(total)):
            earlier, own = 0.0, 0.0
            for position in range(len(members)):
                node = np.uint32(members[position])
                own += earlier * mixed[node, community]
                earlier += memberships[node, community]
            total[community] = earlier
            pairs += own
        sums[edge] = pairs
        if len(counts) and pairs > 0.0:
            share = counts[edge] / pairs
            for position in range(len(members)):
                node = np.uint32(members[position])
                for community in range(len(total)):
                    others = total[community] - memberships[node, community]
                    company[node, community] += share * others


@kernel
def _update_nodes(
    memberships: Matrix[Float64s],
    pulls: Matrix[Float64s],
    from_later: Matrix[Float64s],
    matrix: Matrix[Float64s],
    from_earlier: Out[Float64s],
    out: Out[Matrix[Float64s]],
) -> None:
    """Each node sees the earlier nodes' new values, which guarantees ascent."""
    for node in range(len(out)):
        for community in range(len(matrix)):
            count = memberships[node, community] * pulls[node, community]
            cost = from_earlier[community] + from_later[node, community]
            out[node, community] = count / cost if (count > NEGLIGIBLE) & (cost > 0.0) else 0.0
        for community in range(len(matrix)):
            added = 0.0
            for other in range(len(matrix)):
                added += matrix[community, other] * out[node, other]
            from_earlier[community] += added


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
