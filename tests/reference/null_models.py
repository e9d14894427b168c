"""The null models' laws and statistics, straight from their definitions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations, permutations, product


def chung_lu_chances(degrees, sizes):
    total = sum(degrees) or 1
    return {
        (node, edge): min(1, degree * size / total)
        for node, degree in enumerate(degrees)
        for edge, size in enumerate(sizes)
    }


def realisations(degrees, sizes):
    """Every 0/1 incidence matrix with these margins, as a set of (node, edge)."""
    for edges in product(*(combinations(range(len(degrees)), size) for size in sizes)):
        if all(sum(node in edge for edge in edges) == d for node, d in enumerate(degrees)):
            yield {(node, index) for index, edge in enumerate(edges) for node in edge}


def coins_log_likelihood(chances, heads):
    terms = [chance if coin in heads else 1 - chance for coin, chance in chances.items()]
    possible = all(terms) and set(heads) <= set(chances)
    return sum(map(math.log, terms)) if possible else -math.inf


def beta_log_odds(beta, sizes):
    edges = (edge for size in sizes for edge in combinations(range(len(beta)), size))
    return {edge: sum(beta[node] for node in edge) for edge in edges}


def beta_chances(beta, sizes):
    odds = beta_log_odds(beta, sizes).items()
    return {edge: math.exp(min(x, 0)) / (1 + math.exp(-abs(x))) for edge, x in odds}


def expected_degrees(chances, num_nodes):
    return [sum(chances[edge] for edge in chances if node in edge) for node in range(num_nodes)]


def dk_law(edges, num_nodes, node_level, edge_level):
    """Weights of the lists of edges: each incidence takes a node and an edge."""
    stubs = [node for edge in edges for node in edge]
    slots = [index for index, edge in enumerate(edges) for _ in edge]
    nodes = permutations(stubs) if node_level else product(range(num_nodes), repeat=len(stubs))
    places = [slots] if edge_level else product(range(len(edges)), repeat=len(slots))
    return Counter(
        tuple(
            tuple(sorted(node for node, at in zip(members, place, strict=True) if at == index))
            for index in range(len(edges))
        )
        for members, place in product(nodes, places)
    )


def joint_degrees(edges):
    degrees = Counter(node for edge in edges for node in edge)
    return Counter((degrees[u], degrees[v]) for edge in edges for u, v in permutations(edge, 2))


def joint_distance(edges, data):
    ours, theirs = joint_degrees(edges), joint_degrees(data)
    return sum(
        abs(Fraction(ours[cell], ours.total() or 1) - Fraction(theirs[cell], theirs.total() or 1))
        for cell in ours | theirs
    )


def redundancy_by_degree(edges):
    shares = {}
    for node in {node for edge in edges for node in edge}:
        held = [index for index, edge in enumerate(edges) for member in edge if member == node]
        pairs = list(combinations(held, 2))
        redundant = sum(e != f and bool(set(edges[e]) & set(edges[f]) - {node}) for e, f in pairs)
        shares.setdefault(len(held), []).append(Fraction(redundant, len(pairs) or 1))
    return {degree: sum(values) / len(values) for degree, values in shares.items()}


def redundancy_distance(edges, data):
    ours, theirs = redundancy_by_degree(edges), redundancy_by_degree(data)
    return sum(abs(ours[degree] - theirs[degree]) for degree in theirs)


def swaps(edges, *, equal_degrees):
    """Every hypergraph one swap away."""
    degrees = Counter(node for edge in edges for node in edge)
    places = [(e, i) for e, edge in enumerate(edges) for i in range(len(edge))]
    for (e, i), (f, j) in combinations(places, 2):
        if not equal_degrees or degrees[edges[e][i]] == degrees[edges[f][j]]:
            swapped = [list(edge) for edge in edges]
            swapped[e][i], swapped[f][j] = edges[f][j], edges[e][i]
            yield swapped
