"""The geometric models by their definitions, one candidate at a time."""

import itertools
import math

import numpy as np


def logistic(x):
    return 1 / (1 + math.exp(-x)) if x > -700 else 0.0


def candidates(num_nodes, sizes, repeats=False):
    choose = itertools.combinations_with_replacement if repeats else itertools.combinations
    return [edge for size in sizes for edge in choose(range(num_nodes), size)]


def hyper_lsm(edge, positions, tensor, offset, sparsity=1.0, link="logistic"):
    score = offset
    for cell in np.ndindex(tensor.shape):
        score += tensor[cell] * math.prod(positions[i, u] for i, u in zip(edge, cell, strict=True))
    return sparsity * (logistic(score) if link == "logistic" else math.erfc(-score / 2**0.5) / 2)


def hem(edge, positions, largest, sparsity):
    null_node = np.ones(positions.shape[1]) / math.sqrt(positions.shape[1])
    padded = [positions[node] for node in edge] + [null_node] * (largest - len(edge))
    return sparsity * logistic(np.prod(padded, axis=0).sum())


def diagonal_hem(edge, positions, diagonal, sparsity):
    return sparsity * logistic(np.prod([positions[node] for node in edge], axis=0) @ diagonal)


def squared_distances(edge, positions):
    pairs = itertools.combinations(edge, 2)
    return sum(((positions[i] - positions[j]) ** 2).sum() for i, j in pairs)


def euclidean(edge, positions, decay, weight=None, sparsity=0.5):
    weight = weight or 1 / math.comb(len(edge), 2)
    return 2 * sparsity * logistic(-decay * weight * squared_distances(edge, positions))


def hyperbolic_distance(first, second):
    """Between positions given as direction times distance from the origin."""
    r, s = np.linalg.norm(first), np.linalg.norm(second)
    chord = np.linalg.norm(first / r - second / s) if r and s else 0.0
    half = math.sinh((r - s) / 2) ** 2 + math.sinh(r) * math.sinh(s) * chord**2 / 4
    return 2 * math.asinh(math.sqrt(half))


def hyperbolic(edge, positions, sparsity, exponent):
    sums = [sum(hyperbolic_distance(positions[i], positions[j]) for j in edge) for i in edge]
    if math.isinf(exponent) or min(sums) < 1e-12:
        mean = max(sums) if exponent > 0 else min(sums)
    elif exponent == 0:
        mean = math.prod(sums) ** (1 / len(edge))
    else:
        mean = (sum(value**exponent for value in sums) / len(edge)) ** (1 / exponent)
    return 2 * sparsity * logistic(-mean)


def incidence_chances(model):
    popularity = np.zeros(model.num_nodes) if model.popularity is None else model.popularity
    return {
        (node, edge): logistic(model.offset + popularity[node] + position @ edge_position)
        for node, position in enumerate(model.positions)
        for edge, edge_position in enumerate(model.edge_positions)
    }


def log_likelihood(present, chances):
    return sum(math.log(p) if edge in present else math.log1p(-p) for edge, p in chances.items())


def swaps(edges, num_nodes):
    """Entry i, j counts the edges that stay edges when j takes the place of i."""
    return [
        [
            sum(i in e and j not in e and e - {i} | {j} in edges for e in edges)
            for j in range(num_nodes)
        ]
        for i in range(num_nodes)
    ]


def nearest(positions, centre, size):
    others = [node for node in range(len(positions)) if node != centre]
    others.sort(key=lambda node: hyperbolic_distance(positions[centre], positions[node]))
    return [centre, *others[: size - 1]]


def summarised(positions, node, members, summary):
    distances = np.linalg.norm(positions[members] - positions[node], axis=1)
    return {
        "mean": distances.mean(),
        "minimum": distances.min(),
        "maximum": distances.max(),
        "centroid": np.linalg.norm(positions[members].mean(axis=0) - positions[node]),
    }[summary]


def certain_edge(positions, founder, reach, summary):
    members = [founder]
    for node in range(len(positions)):
        if node != founder and summarised(positions, node, members, summary) <= reach:
            members.append(node)
    return members


def spatial_law(positions, reach, probability, kernel, summary):
    """The chance of each node set, over all founders and all sequences of joins."""

    def chance(node, members):
        distance = summarised(positions, node, members, summary)
        return probability * (
            math.exp(-distance / reach) if kernel == "soft" else distance <= reach
        )

    law = {}
    for founder in range(len(positions)):
        states = [([founder], 1.0)]
        for node in sorted(set(range(len(positions))) - {founder}):
            joined = [([*members, node], p * chance(node, members)) for members, p in states]
            states = joined + [(members, p * (1 - chance(node, members))) for members, p in states]
        for members, p in states:
            law[frozenset(members)] = law.get(frozenset(members), 0) + p
    return law


def systematic_sample(rates, edges, start):
    """Mark the running total of the expected draws at every whole number, counting from `start`."""
    ends = start + len(edges) * np.cumsum(rates, dtype=float)
    nodes = [int(np.sum(ends < mark)) for mark in range(1, int(ends[-1]) + 1)]
    return [[node, edges[turn % len(edges)]] for turn, node in enumerate(nodes)]
