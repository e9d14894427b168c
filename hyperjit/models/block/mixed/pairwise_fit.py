"""EM for Hy-MMSBM and HyperMOSBM."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.engine.arrays import Cube, Float64s, Int64s, Matrix, Out
from hyperjit.engine.combinatorics import log, ratio
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.quads import Quad, greater_of, in_quads, load_quad, quad_of, store_quad
from hyperjit.models.block.mixed.em import NEGLIGIBLE, Counted, random_memberships
from hyperjit.models.block.mixed.pairwise import (
    group_constants,
    later_sums,
    log_divisors,
    padded,
    pair_sums,
    pair_weights,
    symmetrised,
)


class Estimate(NamedTuple):
    """Parameters, with empty communities added to make up whole quads."""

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
        threads: int | None = 1,
    ) -> None:
        every = np.arange(data.sizes.max(initial=0) + 1)
        masks = (np.isin(every, sizes)[data.sizes] for sizes in groups)
        self.parts = [data] if len(groups) == 1 else [*map(data.take, masks)]
        self.constants, self.priors, self.threads = group_constants(groups), priors, threads
        self.offset = data.counts @ log_divisors(data.sizes, num_nodes) + data.log_factorials()
        self.degrees = data.degrees(num_nodes)

    def start(self, count: int, diagonal: bool, rng: np.random.Generator, alike: bool) -> Estimate:
        memberships = self.degrees[:, None] * random_memberships(rng, len(self.degrees), count)
        matrix = np.eye(count)
        if not diagonal:
            between = symmetrised(rng.random((count, count)) ** 2) * (1 - matrix)
            matrix = matrix + 0.01 * between if alike else 0.01 * matrix + between
        return self.scaled(in_quads(memberships / (memberships.mean() or 1.0)), padded(matrix))

    def scaled(self, memberships: Matrix[Float64s], matrix: Matrix[Float64s]) -> Estimate:
        """Give each group this matrix, scaled to expect the group's number of edges."""
        expected = self.constants * (matrix * pair_weights(memberships)).sum() / 2
        wanted = np.array([part.counts.sum() for part in self.parts])
        return Estimate(memberships, ratio(wanted, expected)[:, None, None] * matrix)

    def step(self, estimate: Estimate) -> tuple[float, Estimate]:
        """One pass over the edges gives the expected counts for both the matrices and the nodes."""
        memberships, matrices = estimate
        later, (on_affinity, on_memberships) = later_sums(memberships), self.priors
        pairs = symmetrised(later.T @ memberships) + 2 * on_affinity
        value = -self.offset - self.constants @ (matrices * pairs).sum(axis=(1, 2)) / 2
        value -= on_memberships and on_memberships * memberships.sum()
        companies, updated = [], np.empty_like(matrices)
        for group, (edges, counts) in enumerate(self.parts):
            sums, company = pair_sums(edges, memberships, matrices[group], counts, self.threads)
            value += counts @ log(sums)
            companies.append(company)
            seen = matrices[group] * symmetrised(company.T @ memberships) / 2
            updated[group] = ratio(seen * (seen > NEGLIGIBLE), self.constants[group] * pairs)
        combined = np.einsum("g,gkl", self.constants, updated)
        company = np.stack(companies) if len(companies) > 1 else company[None]
        following = np.empty_like(memberships)
        costs = np.full((1, len(combined)), on_memberships + NEGLIGIBLE)
        _update_nodes(memberships, company, matrices, later, combined, costs, following)
        return float(value), Estimate(following, updated)

    def readable(self, estimate: Estimate, count: int) -> Estimate:
        """The same rates, with each node's memberships adding up to about its number of pairs."""
        memberships = estimate.memberships[:, :count]
        matrices = estimate.matrices[:, :count, :count]
        scales = np.tensordot(self.constants, matrices, 1) @ memberships.sum(axis=0)
        scales = np.where(scales > NEGLIGIBLE, scales, NEGLIGIBLE)
        return Estimate(memberships * scales, matrices / np.outer(scales, scales))


def iteration_steps(data: Counted, num_nodes: int, count: int) -> float:
    return max(count, 4) * (2.0 * len(data.edges.values) + num_nodes * (10 + count))


def checked_priors(affinity_prior: float, membership_prior: float) -> tuple[float, float]:
    on_affinity = checks.number("affinity_prior", affinity_prior, 0)
    return on_affinity, checks.number("membership_prior", membership_prior, 0)


@inner
def _times(rows: Matrix[Float64s], row: int, matrix: Matrix[Float64s], column: int) -> Quad:
    """One quad of `rows[row] @ matrix`."""
    total, low = quad_of(0.0), np.uint64(0)
    while low < len(matrix):
        first = rows[row, low] * load_quad(matrix, low, column)
        second = rows[row, low + np.uint64(1)] * load_quad(matrix, low + np.uint64(1), column)
        third = rows[row, low + np.uint64(2)] * load_quad(matrix, low + np.uint64(2), column)
        fourth = rows[row, low + np.uint64(3)] * load_quad(matrix, low + np.uint64(3), column)
        total, low = (total + first + second) + (third + fourth), low + np.uint64(4)
    return total


@kernel
def _update_nodes(
    memberships: Matrix[Float64s],
    companies: Cube[Float64s],
    matrices: Cube[Float64s],
    later: Matrix[Float64s],
    combined: Matrix[Float64s],
    from_earlier: Out[Matrix[Float64s]],
    out: Out[Matrix[Float64s]],
) -> None:
    """Each node sees the earlier nodes' new values, which guarantees ascent."""
    for node in range(len(out)):
        for column in range(0, len(combined), 4):
            pull = quad_of(0.0)
            for group in range(len(matrices)):
                pull = pull + _times(companies[group], node, matrices[group], column)
            count = load_quad(memberships, node, column) * pull - NEGLIGIBLE
            cost = load_quad(from_earlier, 0, column) + _times(later, node, combined, column)
            store_quad(out, node, column, greater_of(count, quad_of(0.0)) / cost)
        for column in range(0, len(combined), 4):
            cost = load_quad(from_earlier, 0, column) + _times(out, node, combined, column)
            store_quad(from_earlier, 0, column, cost)
