"""EM for Hypergraph-MT and Omni-Hype-SMT."""

from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix
from hyperjit.engine.combinatorics import log, log_ratio, ratio
from hyperjit.models.block.common.polynomials import NEGLIGIBLE, log_symmetric, sweep, sweep_steps
from hyperjit.models.block.mixed.em import (
    Convergence,
    Counted,
    Search,
    maximise,
    random_memberships,
)
from hyperjit.models.block.mixed.mixtures import share_edges
from hyperjit.models.block.mixed.products import Communities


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
