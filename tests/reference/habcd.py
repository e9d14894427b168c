"""The formulas of h-ABCD, and the exact laws of its stages on tiny cases."""

from collections import Counter
from fractions import Fraction
from itertools import permutations
from math import comb, floor, prod


def admissible(inner, outer, size, num_nodes, volumes, weights):
    """`volumes[k]` and `weights[c, k]` are fractions."""
    share = Fraction(size, num_nodes)
    for c, k in weights:
        reached = sum(
            weights[f, k] * comb(k - f, c - f) * share ** (c - f) * (1 - share) ** (k - c)
            for f in range(k // 2 + 1, c + 1)
        )
        by_chance = comb(k - 1, c - 1) * share ** (c - 1) * (1 - share) ** (k - c)
        possible = comb(size - 1, c - 1) * comb(num_nodes - size, k - c)
        if volumes[k] * (inner * reached + outer * by_chance) > possible:
            return False
    return True


def assignments(degrees, sizes, admits):
    """The law of the labels. Nodes come by falling degree, and then by index."""
    law = {(): 1.0}
    order = sorted(range(len(degrees)), key=lambda node: -degrees[node])
    for node in order:
        grown = {}
        for labels, chance in law.items():
            free = [(size - labels.count(c)) * admits(node, size) for c, size in enumerate(sizes)]
            grown |= {(*labels, c): chance * n / sum(free) for c, n in enumerate(free) if n}
        law = grown
    return {tuple(labels[order.index(n)] for n in sorted(order)): p for labels, p in law.items()}


def pairings(degrees, size):
    """The law of the edges that a uniform order of all stubs is cut into."""
    stubs = [node for node, degree in enumerate(degrees) for _ in range(degree)]
    return Counter(
        tuple(sorted(tuple(sorted(order[i : i + size])) for i in range(0, len(stubs), size)))
        for order in permutations(stubs)
    )


def supplies(stubs, wanted):
    """The law of how many reserved places each node fills."""
    exact = [Fraction(count * wanted, sum(stubs)) for count in stubs]
    whole, law = [floor(value) for value in exact], Counter()
    parts = [value % 1 for value in exact]
    for picked in permutations(range(len(stubs)), wanted - sum(whole)):
        left = [sum(parts) - sum(parts[n] for n in picked[:turn]) for turn in range(len(picked))]
        chance = prod(parts[node] / total for node, total in zip(picked, left, strict=True))
        law[tuple(count + (node in picked) for node, count in enumerate(whole))] += chance
    return law
