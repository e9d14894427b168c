"""Positions from eigenvectors, with which the estimators start."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from hyperjit.core.errors import warn
from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.rows import as_rows

DENSE_EIGENPROBLEM = 400
_MAX_ITERATIONS = 2000
_UNTANGLINGS = 100
_MAX_SWAPS = 10**7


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


def shared_faces(members: Int32s, num_nodes: int) -> Any:
    """The sparse matrix whose entry i, j counts the edges in which j could take the place of i.

    This is the Gram matrix of the unfolded adjacency tensor, without its diagonal. It shows
    patterns of three or more nodes that cancel in the co-membership matrix.
    """
    from scipy.sparse import csr_array, diags_array

    faces = np.concatenate([np.delete(members, slot, axis=1) for slot in range(members.shape[1])])
    faces = first_equal_rows(as_rows(faces), num_nodes, 1)
    # Faces cost the square of their number of edges, so the busiest may have to be left out.
    counts = np.bincount(faces)
    costs = np.cumsum(np.bincount(counts, counts * (counts - 1.0)))
    kept = (counts[faces] > 1) & (counts[faces] < np.searchsorted(costs, _MAX_SWAPS, "right"))
    places = members.T.ravel()[kept], faces[kept]
    unfolded = csr_array((np.ones(kept.sum()), places), (num_nodes, len(faces)))
    gram = unfolded @ unfolded.T
    return gram - diags_array(gram.diagonal())


def tensor_starts(
    edges: dict[int, Int32s], num_nodes: int, dimensions: int, rng: np.random.Generator
) -> list[Float64s]:
    """Positions from which a model whose scores are products of coordinates might start.

    The first eigenvector follows the degrees, which may or may not deserve an axis. The first
    starts use the least size alone, since sizes can pull opposite ways and cancel in one matrix.
    """
    sizes = sorted(edges.keys() - {1})
    matrices = [co_membership({size: edges[size] for size in sizes[:1]}, num_nodes)]
    if len(sizes) > 1:
        matrices.append(co_membership(edges, num_nodes))
    matrices += [shared_faces(edges[size], num_nodes) for size in sizes if size > 2][:1]
    found = [leading_vectors(normalised(matrix), dimensions + 1, rng) for matrix in matrices]
    return [vectors[:, first : first + dimensions] for vectors in found for first in (0, 1)]


def normalised(adjacency: Any, damping: float = 1.0) -> Any:
    """Divide by the roots of damped degrees, so that no eigenvector sits on a hub or a twig."""
    from scipy.sparse import diags_array

    degrees = adjacency.sum(axis=1)
    scale = diags_array((degrees + damping * (degrees.mean() or 1)) ** -0.5)
    return scale @ adjacency @ scale


def untied(matrix: Any, noise: Float64s) -> Any:
    """Part equal eigenvalues, or else ARPACK restarts from random vectors that no seed controls."""
    from scipy.sparse import diags_array

    return matrix + diags_array(1e-6 * noise, shape=matrix.shape)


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
        which, start = "LM" if absolute else "LA", rng.normal(size=side)
        values, vectors = eigsh(untied(matrix, start), count, which=which, v0=start, tol=1e-4)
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
