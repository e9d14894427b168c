from itertools import product

import numpy as np


def transitions(
    edges, num_nodes, walk="uniform", sigma=None, edge_weights=None, incidence_weights=None
):
    """The dense transition matrix, with a row of zeros for a node that cannot move."""
    if sigma is None:
        sigma = {"uniform": -1, "clique": 0, "carletti": 1}.get(walk)
    weights = np.zeros((num_nodes, num_nodes))
    for e, edge in enumerate(edges):
        pull = incidence_weights[e] if incidence_weights else [1] * len(edge)
        for a, b in product(range(len(edge)), repeat=2):
            if sigma is not None:
                weights[edge[a], edge[b]] += (len(edge) - 1.0) ** sigma if a != b else 0
            elif sum(pull):
                weight = edge_weights[e] if edge_weights else 1
                weights[edge[a], edge[b]] += weight * pull[b] / sum(pull)
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def segregation(matrix, labels, length):
    same = np.equal.outer(labels, labels)
    powers = [np.linalg.matrix_power(matrix, t) for t in range(1, length + 1)]
    meet = np.mean([(power * same).sum(axis=1) for power in powers], axis=0)
    jump = np.full(len(labels), np.nan)
    if length > 1:
        jump = np.mean([power @ (matrix * same).sum(axis=1) for power in powers[:-1]], axis=0)
    stuck = matrix.sum(axis=1) == 0
    return np.where(stuck, np.nan, meet), np.where(stuck, np.nan, jump)


def path_law(matrix, start, length):
    paths = [(start, *rest) for rest in product(range(len(matrix)), repeat=length)]
    return {path: matrix[path[:-1], path[1:]].prod() for path in paths}


def scores_of_paths(paths, labels):
    """The meet-wise and jump-wise scores of walks that all have one start."""
    classes = np.asarray(labels)[np.asarray(paths)]
    return (classes[:, 1:] == classes[:, :1]).mean(), (classes[:, 2:] == classes[:, 1:-1]).mean()
