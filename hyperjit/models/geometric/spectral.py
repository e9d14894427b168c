"""Positions from eigenvectors, with which the estimators start."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperjit.core.errors import warn
from hyperjit.engine.arrays import Float64s, Int32s

DENSE_EIGENPROBLEM = 400
_MAX_ITERATIONS = 2000
_UNTANGLINGS = 100


def co_membership(
    edges: dict[int, Int32s], num_nodes: int, weight: Callable[[int], float] = lambda size: 1.0
) -> Any:
    """The sparse matrix whose entry i, j adds up the weights of the edges that hold both nodes."""
    from scipy.sparse import csr_array

    matrix = csr_array((num_nodes, num_nodes))
    for size, members in edges.items():
        first, second = (members[:, side].ravel() for side in np.triu_indices(size, 1))
        matrix += csr_array((weight(size) * (first != second), (first, second)), matrix.shape)
    return matrix + matrix.T


def normalised(adjacency: Any, damping: float = 1.0) -> Any:
    """Divide by the roots of damped degrees, so that no eigenvector sits on a hub or a twig."""
    from scipy.sparse import diags_array

    degrees = adjacency.sum(axis=1)
    scale = diags_array((degrees + damping * (degrees.mean() or 1)) ** -0.5)
    return scale @ adjacency @ scale


def leading_vectors(
    matrix: Any, count: int, rng: np.random.Generator, *, absolute: bool = True
) -> Float64s:
    """The eigenvectors of the largest eigenvalues, largest first, with entries of about 1."""
    from scipy.sparse.linalg import eigsh

    side = matrix.shape[0]
    if not matrix.count_nonzero():
        return rng.normal(size=(side, count))
    if side <= max(DENSE_EIGENPROBLEM, count + 1):
        values, vectors = np.linalg.eigh(matrix.toarray())
    else:
        which = "LM" if absolute else "LA"
        values, vectors = eigsh(matrix, count, which=which, v0=rng.normal(size=side), tol=1e-4)
    vectors = vectors[:, np.argsort(-abs(values) if absolute else -values)[:count]]
    vectors = np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])])
    return vectors * np.where((vectors**3).sum(axis=0) < 0, -1, 1) * math.sqrt(side)


def laplacian_positions(
    adjacency: Any, dimensions: int, periodic: bool, rng: np.random.Generator
) -> tuple[Float64s, int]:
    """Positions or angles, and the number of nodes outside the largest connected component.

    Eigenvectors cannot place those nodes. They are lined up beside it, one component after another.
    """
    from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

    count, components = connected_components(adjacency)
    main = components == np.bincount(components).argmax()
    vectors = _lowest_vectors(adjacency[main][:, main], 2 if periodic else dimensions, rng)
    if periodic:
        vectors = np.arctan2(vectors[:, 1:], vectors[:, :1])
    positions = rng.uniform(vectors.min(axis=0), vectors.max(axis=0), (count, dimensions))[
        components
    ]
    positions += rng.normal(0, len(positions) ** (-1 / dimensions), positions.shape)
    positions[main] = vectors
    line = reverse_cuthill_mckee(adjacency.tocsr(), symmetric_mode=True)
    line = line[~main[line]]
    spacing = np.ptp(vectors[:, 0]) / len(vectors)
    positions[line, 0] = vectors[:, 0].max() + spacing * np.arange(1, len(line) + 1)
    return positions, len(line)


def evenly_spaced(coordinates: Float64s) -> Float64s:
    """Ranks on a scale of one turn: eigenvectors get the order right, but not the spacing."""
    turns = np.linspace(0, 2 * math.pi, len(coordinates), endpoint=False)
    spaced = np.empty(coordinates.shape)
    np.put_along_axis(spaced.T, np.argsort(coordinates.T), turns, axis=-1)
    return spaced


def untangled(adjacency: Any, angles: Float64s) -> Float64s:
    """Evenly spaced angles at which linked nodes are close, even where eigenvectors failed.

    On sparse data a few long links bend eigenvectors, or a twig captures them. So nodes move to a
    mean of their neighbours that gives ever less weight to the far ones, and are spaced out again.
    """
    links, angles = adjacency.tocoo(), evenly_spaced(angles)
    pulls = links.copy()
    for softness in np.geomspace(1, min(10 / len(angles), 1), _UNTANGLINGS):
        points = np.exp(1j * angles)
        pulls.data = links.data / (abs(points[links.row] - points[links.col]) ** 2 + softness**2)
        means = pulls @ points / (pulls @ np.ones(len(points)))
        angles = evenly_spaced(np.angle(means + 0.3 * points))
    return angles


def _lowest_vectors(adjacency: Any, count: int, rng: np.random.Generator) -> Float64s:
    """The lowest eigenvectors of a connected graph's Laplacian, after the constant one."""
    from scipy.sparse import diags_array
    from scipy.sparse.linalg import lobpcg

    side, degrees = adjacency.shape[0], adjacency.sum(axis=1)
    laplacian = (diags_array(degrees) - adjacency) / degrees.mean()
    if side <= max(DENSE_EIGENPROBLEM, 6 * count):
        vectors = np.linalg.eigh(laplacian.toarray())[1][:, 1 : count + 1]
        return np.pad(vectors, [(0, 0), (0, count - vectors.shape[1])]) * math.sqrt(side)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the residual is checked below
        values, vectors = lobpcg(
            laplacian,
            rng.normal(size=(side, count)),
            M=diags_array(1 / degrees),
            Y=np.ones((side, 1)),
            tol=0.01 / side,
            maxiter=_MAX_ITERATIONS,
            largest=False,
        )
    if np.linalg.norm(laplacian @ vectors - vectors * values) > 0.1 * values.max():
        warn(f"the Laplacian's eigenvectors are still rough after {_MAX_ITERATIONS:,} iterations")
    return np.ascontiguousarray(vectors[:, np.argsort(values)]) * math.sqrt(side)
