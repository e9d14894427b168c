"""Assortativity by role, from the list of all pairs. An edge is a list of (node, role)."""

import math
from collections import Counter
from fractions import Fraction
from itertools import permutations


def role_assortativity(edges, first_role, second_role, values=None, ranked=True):
    """The number of edges in which the roles meet, and the correlation."""
    degrees = Counter(member for edge in edges for member in edge)

    def value(member):
        return Fraction(degrees[member] if values is None else values[member[0]])

    pairs = [
        (index, Fraction(1, len(edge) * (len(edge) - 1)), value(one), value(other))
        for index, edge in enumerate(edges)
        for one, other in permutations(edge, 2)
        if (one[1], other[1]) == (first_role, second_role)
    ]
    if not pairs:
        return 0, math.nan
    met, weights, xs, ys = zip(*pairs, strict=True)

    def mean(column):
        return sum(w * v for w, v in zip(weights, column, strict=True)) / sum(weights)

    def centred(column):
        if ranked:
            column = [mean([Fraction((u < v) + (u <= v), 2) for u in column]) for v in column]
        centre = mean(column)
        return [v - centre for v in column]

    xs, ys = centred(xs), centred(ys)
    spread = mean([x * x for x in xs]) * mean([y * y for y in ys])
    product = mean([x * y for x, y in zip(xs, ys, strict=True)])
    sign = 1 if product > 0 else -1
    return len(set(met)), sign * math.sqrt(product**2 / spread) if spread else math.nan
