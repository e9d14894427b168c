import math
from collections import Counter
from fractions import Fraction
from itertools import permutations


def ranks(values):
    return [
        sum(other < value for other in values) + Fraction(values.count(value) + 1, 2)
        for value in values
    ]


def pairs(edges, values, choice="uniform"):
    """(x, y, chance) for every pair that the choice function can pick."""
    edges = [sorted((values[node] for node in edge), reverse=True) for edge in edges]
    edges = [edge for edge in edges if len(edge) > 1]
    for edge in edges:
        picks = {
            "uniform": list(permutations(edge, 2)),
            "top-2": [(edge[0], edge[1])],
            "top-bottom": [(edge[0], edge[-1])],
        }[choice]
        yield from ((x, y, Fraction(1, len(picks) * len(edges))) for x, y in picks)


def numeric(edges, values, choice="uniform", ranked=True):
    values = ranks(values) if ranked else list(map(Fraction, values))
    law = list(pairs(edges, values, choice))
    mean_x, mean_y = sum(p * x for x, _, p in law), sum(p * y for _, y, p in law)
    covariance = sum(p * (x - mean_x) * (y - mean_y) for x, y, p in law)
    variances = sum(p * (x - mean_x) ** 2 for x, _, p in law) * sum(
        p * (y - mean_y) ** 2 for _, y, p in law
    )
    if not variances:
        return math.nan
    return math.sqrt(covariance**2 / variances) * (1 if covariance > 0 else -1)


def nominal(edges, labels):
    law = list(pairs(edges, labels))
    same = sum(p for x, y, p in law if x == y)
    chance = sum(sum(p for x, _, p in law if x == label) ** 2 for label in set(labels))
    return float((same - chance) / (1 - chance)) if law and chance < 1 else math.nan


def dynamical(edges, num_nodes):
    """For edges that all have one size."""
    degrees = Counter(node for edge in edges for node in edge)
    first = Fraction(sum(degrees.values()), num_nodes)
    second = Fraction(sum(degree**2 for degree in degrees.values()), num_nodes)
    products = sum(p * x * y for x, y, p in pairs(edges, degrees))
    return float(first**2 * products / second**2 - 1)
