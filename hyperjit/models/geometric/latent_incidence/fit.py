"""The estimator of the latent incidence model.

Nodes and edges are numbered together, nodes first, so that an incidence is a pair with a score.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float32s, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.jit.intrinsics import prefetch
from hyperjit.engine.jit.vectors import in_vectors, load_vector, store_vector, vector_sum
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.random import item_generator
from hyperjit.engine.rows import Rows, as_rows, row_of_values
from hyperjit.engine.spatial.tree import build_tree, leaves
from hyperjit.engine.threads import run, thread_count
from hyperjit.models.base import Request
from hyperjit.models.geometric.common.candidates import WeightedSets
from hyperjit.models.geometric.common.fitting import Optimiser
from hyperjit.models.geometric.common.likelihood import Cases, contrast, total
from hyperjit.models.geometric.common.spectral import DENSE_EIGENPROBLEM, untied
from hyperjit.models.geometric.latent_incidence.sampler import with_constant

LISTED_PAIRS = 500_000
_CONTROLS_PER_CASE = 4
_GROUPS_PER_SQUARED_DIMENSION = 50
_MAX_LEVEL, _MAX_SCORE = 30.0, 700.0
_MAX_MOVE = 2.0
"""In one round. A rare node could otherwise outrun its few controls, and become a hub."""


def fit_incidences(
    H: Hypergraph,
    dimensions: int,
    penalty: float,
    new_optimiser: Callable[[bool], Optimiser],
    rng: np.random.Generator,
    threads: int | None,
) -> tuple[Float64s, Float64s, Float64s]:
    """Each node's level (offset plus popularity), the nodes' positions and the edges'."""
    num_nodes, request = H.num_nodes, Request(rng, thread_count(threads), False)
    count = num_nodes + H.num_edges
    present = merge_rows(as_rows(_pairs(H.rows, num_nodes)), count).values.reshape(-1, 2)
    totals = np.bincount(present.ravel(), minlength=count)
    degrees = totals[:num_nodes]
    flat = np.log((degrees + 0.5) / (H.num_edges - degrees + 0.5))
    levels, positions = flat, _start(present, num_nodes, H.num_edges, dimensions, rng)

    listed = None
    if num_nodes * H.num_edges <= max(LISTED_PAIRS, 10 * len(present)):
        pairs = np.mgrid[:num_nodes, num_nodes:count].reshape(2, -1).T.astype(np.int32, order="C")
        listed = contrast(present, WeightedSets(pairs, np.ones(len(pairs))), count, threads)

    def cases(effort: int) -> list[Cases]:
        if listed:
            return listed
        controls = _controls(degrees, levels, positions, effort * _CONTROLS_PER_CASE, request)
        return contrast(present, controls, count, threads)

    optimiser = new_optimiser(listed is not None)
    units = [(1.0 + degrees) ** -0.5, (penalty + totals)[:, None] ** -0.5]
    for _ in optimiser.rounds():
        objective = partial(_objective, cases(1), penalty, threads)
        levels, positions = optimiser.climb(objective, [levels, positions], units, _MAX_MOVE)
        levels = levels.clip(-_MAX_LEVEL, _MAX_LEVEL)
    levels = _matched_levels(cases(3), levels, positions, degrees)
    return _normalised(levels, positions[:num_nodes], positions[num_nodes:])


def _pairs(rows: Rows, num_nodes: int) -> Int32s:
    return np.column_stack([rows.values, num_nodes + row_of_values(rows.indptr)])


def _vectors(levels: Float64s, positions: Float64s) -> Float64s:
    constants = np.append(levels, np.ones(len(positions) - len(levels)))
    return in_vectors(with_constant(positions, constants))


def _scores(vectors: Float64s, pairs: Int32s) -> Float64s:
    scores = np.empty(len(pairs))
    _multiply_rows(vectors, pairs, scores)
    return scores


def _start(
    pairs: Int32s, num_nodes: int, num_edges: int, dimensions: int, rng: np.random.Generator
) -> Float64s:
    """Singular vectors of the incidence matrix, with its rows centred and scaled, kept short."""
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import aslinearoperator, svds

    nodes, edges = pairs[:, 0], pairs[:, 1] - num_nodes
    degrees = np.bincount(nodes, minlength=num_nodes)
    scale = (degrees + degrees.mean()) ** -0.5
    matrix = csr_array((scale[nodes], (nodes, edges)), (num_nodes, num_edges))
    means = (scale * degrees / num_edges)[:, None]
    if min(matrix.shape) <= dimensions + 1 or math.prod(matrix.shape) <= DENSE_EIGENPROBLEM**2:
        left, _, right = np.linalg.svd(matrix.toarray() - means, full_matrices=False)
    else:
        row_means = aslinearoperator(means) @ aslinearoperator(np.ones((1, num_edges)))
        start = rng.normal(size=min(matrix.shape))
        centred = aslinearoperator(untied(matrix, start)) - row_means
        left, _, right = svds(centred, dimensions, tol=1e-2, v0=start)
    found = np.vstack([left * math.sqrt(num_nodes), right.T * math.sqrt(num_edges)])[:, :dimensions]
    positions = rng.normal(0, 0.01, (num_nodes + num_edges, dimensions))
    positions[:, : found.shape[1]] += np.tanh(found) / math.sqrt(dimensions)
    return positions


def _controls(
    degrees: Int64s, levels: Float64s, positions: Float64s, odds: float, request: Request
) -> WeightedSets:
    """Pairs drawn at raised odds from the current fit, and as many again by degree alone.

    The first kind are the pairs that matter now, and the second those that may come to. Edges that
    lie close together share their rates, at which the nodes are sampled systematically.
    """
    num_nodes, num_edges, key = len(levels), len(positions) - len(levels), request.key()
    nodes, groups = positions[:num_nodes].T, _GROUPS_PER_SQUARED_DIMENSION * positions.shape[1] ** 2
    tree = build_tree(positions[num_nodes:], -(-num_edges // groups))
    cells = np.flatnonzero(leaves(tree))
    terms = np.vstack([nodes, nodes**2 / 2, levels + math.log(odds)]).astype(np.float32, order="C")
    by_degree = (odds * (degrees + 0.5) / num_edges).astype(np.float32)

    def draw(index: int) -> tuple[Int32s, Float64s]:
        rng, group = (
            item_generator(key, index),
            slice(tree.start[cells[index]], tree.stop[cells[index]]),
        )
        edges, points = num_nodes + rng.permutation(tree.order[group]), tree.points[group]
        # The log of each node's mean odds, if the group's positions were normal.
        scores = np.hstack([points.mean(axis=0), points.var(axis=0), 1], dtype=np.float32) @ terms
        rates = 1 / (1 + np.exp(np.minimum(-scores, 80))) + by_degree
        pairs = np.empty((int(len(edges) * rates.sum(dtype=np.float64)) + 2, 2), np.int32)
        weights = np.empty(len(pairs))
        count = _sample_systematically(rates, edges, rng.random(), pairs, weights)
        return pairs[:count], weights[:count]

    drawn = run(draw, len(cells), threads=request.threads)
    return WeightedSets(*map(np.concatenate, zip(*drawn, strict=True)))


def _objective(
    cases: list[Cases], penalty: float, threads: int | None, levels: Float64s, positions: Float64s
) -> list[Any]:
    vectors, width = _vectors(levels, positions), 1 + positions.shape[1]

    def terms(part: Cases) -> list[Any]:
        """NumPy's exp and log work on whole vectors, and so are far faster than a kernel's."""
        scores, gradient = _scores(vectors, part.members), np.zeros(vectors.shape)
        odds, present = np.exp(np.minimum(scores, _MAX_SCORE)), slice(part.present)
        softplus = np.maximum(np.log1p(odds), scores)
        value = scores[present].sum() - np.einsum("i,i", part.weights, softplus)
        _add_slopes(vectors, part.members, part.weights, odds, part.present, gradient)
        return [value, gradient]

    value, gradient = total(terms, cases, threads)
    value -= penalty / 2 * (positions**2).sum()
    return [value, gradient[: len(levels), 0], gradient[:, 1:width] - penalty * positions]


def _matched_levels(
    cases: list[Cases], levels: Float64s, positions: Float64s, degrees: Any
) -> Float64s:
    """Give each node its observed degree in expectation, by damped Newton steps."""
    vectors = _vectors(np.zeros_like(levels), positions)
    nodes = np.concatenate([part.members[:, 0] for part in cases])
    weights = np.concatenate([part.weights for part in cases])
    scores = np.concatenate([_scores(vectors, part.members) for part in cases])
    levels = np.where(degrees > 0, levels, -_MAX_LEVEL)
    for _ in range(50):
        chances = 1 / (1 + np.exp(np.minimum(-scores - levels.take(nodes), _MAX_SCORE)))
        shares = weights * chances
        expected = np.bincount(nodes, shares, len(levels)) + 1e-300
        if abs(degrees - expected).max() < 1e-6:
            break
        # In logs, where a sparse node's degree is almost linear in its level.
        slopes = 1 - np.bincount(nodes, shares * chances, len(levels)) / expected
        steps = (np.log(degrees + 1e-300) - np.log(expected)) / np.maximum(slopes, 1e-12)
        levels = (levels + steps.clip(-1.5, 1.5)).clip(-_MAX_LEVEL, _MAX_LEVEL)
    return levels


def _normalised(
    levels: Float64s, nodes: Float64s, edges: Float64s
) -> tuple[Float64s, Float64s, Float64s]:
    """Centre the edges and balance the two sets of positions, without changing any score."""
    centre = edges.mean(axis=0)
    (node_basis, node_factor), (edge_basis, edge_factor) = map(
        np.linalg.qr, (nodes, edges - centre)
    )
    left, values, right = np.linalg.svd(node_factor @ edge_factor.T, full_matrices=False)
    balance, padding = (len(nodes) / len(edges)) ** 0.25, [(0, 0), (0, len(centre) - len(values))]
    return (
        levels + nodes @ centre,
        np.pad(node_basis @ left * np.sqrt(values) * balance, padding),
        np.pad(edge_basis @ right.T * np.sqrt(values) / balance, padding),
    )


@kernel
def _sample_systematically(
    rates: Float32s, edges: Int32s, due: float, pairs: Out[Matrix[Int32s]], weights: Out[Float64s]
) -> int:
    """Give a node its rate in draws for each edge, and deal the draws to the edges in turn."""
    count = turn = 0
    for node in range(len(rates)):
        due += len(edges) * np.float64(rates[node])
        while count + 1 <= due and count < len(pairs):
            pairs[count, 0], pairs[count, 1], weights[count] = node, edges[turn], 1 / rates[node]
            count, turn = count + 1, turn + 1 if turn + 1 < len(edges) else 0
    return count


@kernel
def _multiply_rows(vectors: Matrix[Float64s], pairs: Matrix[Int32s], out: Out[Float64s]) -> None:
    width = vectors.shape[1]
    for row in range(len(pairs)):
        prefetch(vectors, width * np.int64(pairs[np.uint64(min(row + 24, len(pairs) - 1)), 0]))
        node, edge = np.uint32(pairs[row, 0]), np.uint32(pairs[row, 1])
        products = load_vector(vectors, node, 0) * load_vector(vectors, edge, 0)
        for axis in range(4, width, 4):
            products = products + load_vector(vectors, node, axis) * load_vector(
                vectors, edge, axis
            )
        out[row] = vector_sum(products)


@kernel
def _add_slopes(
    vectors: Matrix[Float64s],
    pairs: Matrix[Int32s],
    weights: Float64s,
    odds: Float64s,
    present: int,
    gradient: Out[Matrix[Float64s]],
) -> None:
    width = vectors.shape[1]
    for axis in range(0, width, 4):
        for row in range(len(pairs)):
            ahead = width * np.int64(pairs[np.uint64(min(row + 24, len(pairs) - 1)), 0]) + axis
            prefetch(vectors, ahead)
            prefetch(gradient, ahead)
            node, edge = np.uint32(pairs[row, 0]), np.uint32(pairs[row, 1])
            slope = weights[row] * (1.0 if row < present else -odds[row]) / (1 + odds[row])
            for own, other in ((node, edge), (edge, node)):
                change = slope * load_vector(vectors, other, axis)
                store_vector(gradient, own, axis, load_vector(gradient, own, axis) + change)
