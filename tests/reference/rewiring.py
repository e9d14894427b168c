"""Configuration spaces by counting every way to fill the positions."""

from collections import Counter
from itertools import product
from math import factorial, prod


def parse(text):
    """`01>2 13` is two edges; an edge is a list of (node, role)."""
    sides = [edge.split(">") for edge in text.split()]
    return [[(int(n), role) for role, side in enumerate(edge) for n in side] for edge in sides]


def canonical(edges):
    return tuple(sorted(tuple(sorted(edge)) for edge in edges))


def arrangements(stock):
    if not any(stock.values()):
        yield ()
    for item in [item for item in stock if stock[item]]:
        stock[item] -= 1
        yield from ((item, *rest) for rest in arrangements(stock))
        stock[item] += 1


def side(edge, role):
    return sorted(node for node, own in edge if own == role)


def vertex_weight(edges):
    """The inverse of the number of fillings that give these edges, up to a constant."""
    counts = [*Counter(canonical(edges)).values()]
    counts += [count for edge in edges for count in Counter(edge).values()]
    return prod(map(factorial, counts))


def stub_law(
    edges,
    group=lambda edge, node, role: role,
    repeats=False,
    parallel=True,
    loops=True,
    several_roles=True,
):
    """How many fillings give each hypergraph of the space. Nodes move within groups."""
    places = {}
    for index, edge in enumerate(edges):
        for node, role in edge:
            places.setdefault(group(edge, node, role), []).append((index, node, role))
    stocks = [Counter(node for _, node, _ in held) for held in places.values()]
    law = Counter()
    for filling in product(*map(arrangements, stocks)):
        state = [[] for _ in edges]
        for held, nodes in zip(places.values(), filling, strict=True):
            for (index, _, role), node in zip(held, nodes, strict=True):
                state[index].append((node, role))
        law[canonical(state)] += 1
    return {
        state: count
        for state, count in law.items()
        if (repeats or all(len(set(edge)) == len(edge) for edge in state))
        and (parallel or len(set(state)) == len(state))
        and (loops or all(side(edge, 0) != side(edge, 1) for edge in state))
        and (several_roles or all(len(dict(edge)) == len(edge) for edge in state))
    }


def joint_counts(edges):
    degree = Counter(member for edge in edges for member in edge)
    return Counter(
        (role, degree[node, 0], degree[node, 1], len(side(edge, 0)), len(side(edge, 1)))
        for edge in edges
        for node, role in edge
    )


def realisable(degrees, sizes):
    """Gale and Ryser's condition, for equal sums."""
    top = sorted(degrees, reverse=True)
    return all(sum(top[:k]) <= sum(min(s, k) for s in sizes) for k in range(len(top) + 1))


def share_in_place(before, after):
    kept = sum((Counter(a) & Counter(b)).total() for a, b in zip(before, after, strict=True))
    return kept / sum(map(len, before))
