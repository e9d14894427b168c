"""The edge-copying model, straight from its definition."""

import math
import random
from collections import Counter, defaultdict
from itertools import combinations
from math import comb

import numpy as np


def kappa(kept, size, alpha, rule):
    if alpha == 0:
        return (kept == 1) / size
    if rule == "anchor":
        return kept / size * alpha ** (kept - 1) * (1 - alpha) ** (size - kept)
    return alpha**kept * (1 - alpha) ** (size - kept) / (1 - (1 - alpha) ** size)


def simulate(alpha, beta, gamma, num_edges, seed):
    """Growth under the anchor rule, in plain Python."""
    rng, edges, num_nodes = random.Random(seed), [[0, 1]], 2
    while len(edges) < num_edges:
        parent = rng.choice(edges)
        anchor = rng.choice(parent)
        edge = [node for node in parent if node == anchor or rng.random() < alpha]
        extant = min(rng.choices(range(len(gamma)), gamma)[0], num_nodes - len(parent))
        added = set()
        while len(added) < extant:
            if (node := rng.randrange(num_nodes)) not in parent:
                added.add(node)
        novel = rng.choices(range(len(beta)), beta)[0]
        edges.append([*edge, *added, *range(num_nodes, num_nodes + novel)])
        num_nodes += novel
    return edges


def next_edge_law(edges, alpha, beta, gamma, rule):
    """The chance of each (parent, old nodes, number of new nodes), by listing every way to it."""
    nodes, law = set().union(*edges), defaultdict(float)
    for index, parent in enumerate(edges):
        outside = nodes - set(parent)
        for kept in (c for k in range(len(parent)) for c in combinations(parent, k + 1)):
            chance = kappa(len(kept), len(parent), alpha, rule) / len(edges)
            for wanted, extant_chance in enumerate(gamma):
                choices = list(combinations(outside, min(wanted, len(outside))))
                for added in choices:
                    for novel, novel_chance in enumerate(beta):
                        outcome = index, frozenset(kept + added), novel
                        law[outcome] += chance * extant_chance * novel_chance / len(choices)
    return law


def explanations(earlier, edge, alpha, gamma, rule):
    """(chance, parent, kept, extant count drawn) for each way to the edge's old nodes."""
    nodes = set().union(*earlier)
    for index, parent in enumerate(earlier):
        if kept := len(set(edge) & set(parent)):
            extant, outside = len(set(edge) & nodes) - kept, len(nodes) - len(parent)
            for drawn, chance in enumerate(gamma):
                if min(drawn, outside) == extant:
                    chance *= kappa(kept, len(parent), alpha, rule) / comb(outside, extant)
                    yield chance / len(earlier), index, kept, drawn


def probability(earlier, edge, alpha, beta, gamma, rule):
    novel = len(set(edge).difference(*earlier))
    total = sum(way[0] for way in explanations(earlier, edge, alpha, gamma, rule))
    return total * beta[novel] if novel < len(beta) else 0


def em_step(edges, alpha, gamma, rule):
    """The next alpha, by searching a grid for the best expected log-likelihood, and gamma."""
    copies, drawn = Counter(), np.zeros(len(gamma))
    for step in range(1, len(edges)):
        ways = list(explanations(edges[:step], edges[step], alpha, gamma, rule))
        for chance, parent, kept, count in ways:
            share = chance / sum(way[0] for way in ways)
            copies[kept, len(edges[parent])] += share
            drawn[count] += share
    grid = np.linspace(1e-6, 1 - 1e-6, 1001)
    values = [sum(w * math.log(kappa(*cell, a, rule)) for cell, w in copies.items()) for a in grid]
    return grid[np.argmax(values)], drawn / drawn.sum()


def expected_pairs(start, alpha, beta, gamma, rule, num_edges, largest):
    """The recursion for the expected pairs by overlap, one step at a time."""
    sizes = range(largest + 1)

    def padded(law):
        return defaultdict(float, enumerate(law))

    added = padded(np.convolve(beta, gamma))
    landing = padded(np.convolve(beta, np.arange(len(gamma)) * gamma))
    inherit, lands = np.zeros((largest + 1,) * 4), np.zeros((largest + 1,) * 2)
    for i, size, kept in ((i, j, y) for i in sizes for j in sizes for y in range(1, j + 1)):
        chance = kappa(kept, size, alpha, rule)
        lands[i, size] += comb(size, kept) * chance * landing[i - kept]
        for h, k in ((a, b) for a in range(size + 1) for b in range(min(a, kept) + 1)):
            inherit[i, k, size, h] += (
                chance * comb(h, k) * comb(size - h, kept - k) * added[i - kept]
            )
    from_parent = np.einsum("ikjj->ijk", inherit)
    edges, pairs = np.zeros(largest + 1), np.zeros((largest + 1,) * 3)
    for index, edge in enumerate(start):
        edges[len(edge)] += 1
        for earlier in start[:index]:
            pairs[len(edge), len(earlier), len(set(edge) & set(earlier))] += 1
    for t in range(len(start), num_edges):
        nodes = len(set().union(*start)) + np.dot(beta, range(len(beta))) * (t - len(start))
        pairs[:, :, 0] = 0
        either = pairs + pairs.transpose(1, 0, 2)
        pairs += (from_parent * edges[:, None] + np.einsum("iklh,ljh->ijk", inherit, either)) / t
        pairs[:, :, 1] += np.outer(lands @ edges / t, sizes * edges) / nodes
        edges = edges + from_parent.sum(axis=2) @ edges / t
    return pairs.sum(axis=(0, 1))[1:]
