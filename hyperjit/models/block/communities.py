"""Communities whose edges have the product of their members' weights as their rate.

This is Omni-Hype-SMT, and with no blended communities Hypergraph-MT.
"""

from abc import abstractmethod
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out, frozen
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.random import Key, open_stream, uniform
from hyperjit.engine.rows import Rows, offsets
from hyperjit.models.base import Request
from hyperjit.models.block.compositions import listed_walk
from hyperjit.models.block.em import (
    Convergence,
    Counted,
    MixedMembership,
    Search,
    checked_sizes,
    maximise,
    random_memberships,
)
from hyperjit.models.block.mixtures import Mixture, share_edges
from hyperjit.models.block.polynomials import (
    NEGLIGIBLE,
    log,
    log_ratio,
    log_symmetric,
    ratio,
    sweep,
    sweep_steps,
)
from hyperjit.models.block.pools import (
    Plan,
    column_pools,
    draw_edges,
    draw_thinned,
    log_products,
    product_pools,
)


class Communities(NamedTuple):
    """The first communities are the columns of `theta`, and the others its blends by `blends`.

    With `omni`, a blend makes no edge whose members all join it through the same column.
    """

    theta: Matrix[Float64s]
    blends: Matrix[Float64s]
    omni: bool

    def weights(self) -> Matrix[Float64s]:
        return (
            np.hstack([self.theta, self.theta @ self.blends.T]) if len(self.blends) else self.theta
        )

    def log_totals(self, sizes: Int64s, needed: Bools) -> tuple[Float64s, Float64s]:
        """By size and community, the logs of the sums of all products, and of those that count."""
        wanted = np.zeros((needed.shape[1], sizes.max() + 1), np.bool_)
        wanted[:, sizes] = needed.T | self.omni
        whole = log_symmetric(self.weights(), int(sizes.max()), wanted)[:, sizes].T
        counted, plain = whole.copy(), self.theta.shape[1]
        if self.omni:
            pure = sizes[:, None, None] * log(self.blends) + whole[:, None, :plain]
            mixed = 1 - np.exp(log_ratio(pure, whole[:, plain:, None])).sum(axis=2)
            counted[:, plain:] += log(mixed * (mixed > 1e-12))
        return whole, counted

    def mixture(self, log_affinity: Matrix[Float64s]) -> Mixture:
        return Mixture(
            log(self.weights()), log_affinity, log(self.blends[: None if self.omni else 0])
        )


class ProductModel(MixedMembership):
    """The base of `HypergraphMT` and `OmniHypeSMT`.

    `affinity[s, k]` belongs to the edges of size `sizes[s]` in community k. It is the factor of
    their rates, or with `scale="expected"` their expected number, which cannot overflow.
    """

    sizes: Any
    affinity: Any
    scale: str = "affinity"

    def __post_init__(self) -> None:
        self._check_memberships()
        self._set(sizes=checked_sizes("sizes", self.sizes, self.num_nodes))
        shape = len(self.sizes), self.memberships.shape[1] + len(self._communities.blends)
        self._set(affinity=checks.numbers("affinity", self.affinity, 0, shape=shape))
        if checks.choice("scale", self.scale, ("affinity", "expected")) == "expected":
            for row, community in np.argwhere(
                (self.affinity > 0) & (self._log_totals[1] == -np.inf)
            ):
                raise InfeasibleError(
                    f"affinity[{row}, {community}] asks for edges of size {self.sizes[row]}, but "
                    f"community {community} can make none"
                )

    @cached_property
    def log_affinity(self) -> Matrix[Float64s]:
        """The log of the factor of each size and community."""
        logs = log(self.affinity)
        return frozen(logs if self.scale == "affinity" else log_ratio(logs, self._log_totals[1]))

    @cached_property
    def expected_edges(self) -> Matrix[Float64s]:
        """The expected number of edges of each size and community."""
        if self.scale == "expected":
            return self.affinity
        with np.errstate(over="ignore"):
            return frozen(np.exp(self.log_affinity + self._log_totals[1]))

    def score_edges(self, candidates: Hypergraph) -> Float64s:
        """The log of each candidate's rate; -inf if the model cannot make it."""
        return self._log_rates(self._edges(candidates))

    def log_likelihood(self, H: Hypergraph, *, weights: str | None = None) -> float:
        """The log-probability of the multiplicities of the edges of two or more nodes."""
        data = self._counted(H, weights)
        total = data.counts @ self._log_rates(data.edges) - self.expected_edges.sum()
        return float(total - data.log_factorials())

    @property
    @abstractmethod
    def _communities(self) -> Communities: ...

    @cached_property
    def _log_totals(self) -> tuple[Float64s, Float64s]:
        return self._communities.log_totals(self.sizes, self.affinity > 0)

    def _log_rates(self, edges: Rows) -> Float64s:
        sizes = np.diff(edges.indptr)
        rows = np.full(max(sizes.max(initial=0), self.sizes.max()) + 1, len(self.sizes), np.int32)
        rows[self.sizes] = np.arange(len(self.sizes))
        logs = np.pad(self.log_affinity, ((0, 1), (0, 0)), constant_values=-np.inf)
        return share_edges(self._communities.mixture(logs), edges, rows[sizes])[0]

    @cached_property
    def _plan(self) -> Plan:
        members, weights = column_pools(self._communities.weights())
        pools = product_pools(members, weights, log_products(members, weights, self.sizes.max()))
        count = self.affinity.shape[1]
        sizes = np.repeat(self.sizes, count)
        keys = np.repeat(np.tile(np.arange(count, dtype=np.int32), len(self.sizes)), sizes)
        return Plan(Rows(offsets(sizes), keys), sizes, listed_walk(len(sizes)), pools, keys[:0])

    def _sample(self, request: Request) -> Hypergraph:
        theta, blends, omni = self._communities
        with np.errstate(over="ignore"):
            attempts = np.exp(self.log_affinity + self._log_totals[0]) * (self.expected_edges > 0)
        request.afford(
            edges=self.expected_edges.sum(),
            incidences=(self.sizes @ self.expected_edges).sum(),
            steps=(self.sizes @ attempts).sum(),
        )
        if not omni:
            counts = request.rng.poisson(self.expected_edges.ravel())
            return self._with_communities(draw_edges(self._plan, counts, request))

        def keep(edges: Rows, counts: Int64s) -> Bools:
            blend = np.arange(len(counts), dtype=np.int32) % attempts.shape[1] - theta.shape[1]
            kept = np.ones(counts.sum(), np.bool_)
            given = request.key(), edges, np.repeat(blend, counts), theta, blends
            run_rows(
                lambda start, stop: _drop_pure(*given, start, stop, kept),
                edges.indptr,
                threads=request.threads,
            )
            return kept

        return self._with_communities(draw_thinned(self._plan, attempts.ravel(), keep, request))


class Estimate(NamedTuple):
    communities: Communities
    expected: Matrix[Float64s]


def fit_communities(
    data: Counted, num_nodes: int, plain: int, blended: int, omni: bool, search: Search, title: str
) -> tuple[Estimate, Int64s, Convergence]:
    """The best estimate, the sizes of its rows, and how it was reached."""
    sizes, rows = np.unique(data.sizes, return_inverse=True)
    sweeps = 2 * (plain + blended + plain * omni) if blended else plain
    search.afford(
        f"fitting {title} to {num_nodes:,} nodes in edges of up to {sizes[-1]:,} "
        "(select_sizes can cap that)",
        sweeps * (sweep_steps(num_nodes, sizes[-1]) + len(data.edges.values))
        + plain * blended * 20.0 * (num_nodes + len(rows)),
    )
    kinds, constant = rows.astype(np.int32), data.log_factorials()
    by_size = np.bincount(kinds, data.counts)
    degrees = np.bincount(data.edges.values, np.repeat(data.counts, data.sizes), num_nodes)

    def start(rng: np.random.Generator, alike: bool) -> Estimate:
        theta = degrees[:, None] * random_memberships(rng, num_nodes, plain)
        blends = rng.dirichlet(np.full(plain, 2.0), blended)
        shares = np.repeat([1.0, 0.2] if alike else [0.02, 1.0], [plain, blended])
        expected = ratio(by_size[:, None] * shares, shares.sum())
        return Estimate(Communities(theta, blends, omni and blended > 0), expected)

    def step(estimate: Estimate) -> tuple[float, Estimate]:
        value, following = improve(estimate, data, sizes, kinds)
        return value - constant, following

    estimate, convergence = maximise(start, step, search, title)
    possible = estimate.communities.log_totals(sizes, estimate.expected > 0)[1] > -np.inf
    return estimate._replace(expected=estimate.expected * possible), sizes, convergence


def improve(
    estimate: Estimate, data: Counted, sizes: Int64s, kinds: Int32s
) -> tuple[float, Estimate]:
    """The log-likelihood without its factorials, and one round of conditional maximisations."""
    communities, expected = estimate
    theta, blends, omni = communities
    plain, totals = theta.shape[1], communities.log_totals(sizes, expected > 0)[1]
    mixture = communities.mixture(log_ratio(log(expected), totals))
    log_rates, shares = share_edges(mixture, data.edges, kinds, data.counts)
    value = float(data.counts @ log_rates - expected[totals > -np.inf].sum())
    expected = shares.kinds * (shares.kinds > NEGLIGIBLE)
    counts = shares.nodes
    if len(blends):
        per_weight = ratio(shares.nodes[:, plain:], theta @ blends.T)
        counts = shares.nodes[:, :plain] + theta * (per_weight @ blends)
        blend_counts = blends * (per_weight.T @ theta) - (shares.left_out if omni else 0.0)
    log_affinity = log_ratio(log(expected), totals)
    columns = _columns(communities, sizes, log_affinity)
    theta = sweep(theta, *columns, counts)[0]
    if len(blends):
        cost = blends * sweep(theta, *columns, None)[1][plain : plain + len(blends)]
        if omni:
            whole = log_symmetric(theta, int(sizes.max()))[:, sizes].T
            pure = (
                sizes[:, None, None] * log(blends) + whole[:, None] + log_affinity[:, plain:, None]
            )
            cost -= np.tensordot(sizes, np.exp(pure), 1)
        gain = np.where(cost > 0, ratio(blend_counts.clip(NEGLIGIBLE), cost), 1.0)
        blends = blends * gain ** (1 / sizes.max())
    # Expected counts are blind to scale, so each column can add up to its expected memberships.
    scales = ratio(counts.sum(axis=0).clip(NEGLIGIBLE), theta.sum(axis=0))
    blends = blends / np.where(scales > 0, scales, 1.0)
    blends /= blends.sum(axis=1, keepdims=True)
    return value, Estimate(Communities(theta * scales, blends, omni), expected)


def _columns(
    communities: Communities, sizes: Int64s, log_affinity: Matrix[Float64s]
) -> tuple[Float64s, Float64s, Float64s]:
    """The expected number of edges as a signed sum of polynomials, in the form `sweep` takes."""
    plain, blends = communities.theta.shape[1], communities.blends
    mixing, logs = np.vstack([np.eye(plain), blends]), log_affinity
    signs = np.ones(len(mixing))
    if communities.omni:
        pure = log_affinity[:, plain:, None] + sizes[:, None, None] * log(blends)
        logs = np.hstack([logs, np.logaddexp.reduce(pure, axis=1)])
        mixing, signs = np.vstack([mixing, np.eye(plain)]), np.append(signs, np.full(plain, -1.0))
    log_rates = np.full((len(mixing), sizes.max() + 1), -np.inf)
    log_rates[:, sizes] = logs.T
    return mixing, signs, log_rates


@kernel
def _drop_pure(
    key: Key,
    edges: Rows,
    blend_of: Int32s,
    theta: Matrix[Float64s],
    blends: Matrix[Float64s],
    start: int,
    stop: int,
    kept: Out[Bools],
) -> None:
    """Drop an edge of a blend with the chance that all its members join through one column."""
    stream = open_stream(key, start)
    for row in range(start, stop):
        if blend_of[row] < 0:
            continue
        blend, left = blends[blend_of[row]], uniform(stream)
        members = edges.values[edges.indptr[row] : edges.indptr[row + 1]]
        for column in range(len(blend)):
            chance = 1.0
            for position in range(len(members)):
                own, weight = theta[np.uint32(members[position])], 0.0
                for other in range(len(blend)):
                    weight += blend[other] * own[other]
                chance *= blend[column] * own[column] / weight
                if chance < 1e-18:
                    break
            left -= chance
        kept[row] = left >= 0.0
