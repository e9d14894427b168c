"""Alike mates, pair by pair."""

from collections import Counter, defaultdict
from itertools import permutations


def excess_by_cell(edges, labels, strata, weights):
    """By (class, size): the members, and their alike mates less their stratum's share."""
    groups = [group for group in zip(edges, strata, weights, strict=True) if len(group[0]) > 1]
    volume, members, excess = Counter(), Counter(), Counter()
    for edge, stratum, weight in groups:
        for node in edge:
            volume[stratum, labels[node]] += weight
            volume[stratum] += weight
    for edge, stratum, weight in groups:
        for one, other in permutations(edge, 2):
            cell, chance = (labels[one], len(edge)), volume[stratum, labels[one]] / volume[stratum]
            members[cell] += weight / (len(edge) - 1)
            excess[cell] += weight * ((labels[one] == labels[other]) - chance) / (len(edge) - 1)
    return members, excess


def overall_variance(edges, labels):
    """The two parts of the variance of the overall excess, in one stratum without weights."""
    edges = [edge for edge in edges if len(edge) > 1]
    volume = Counter(labels[node] for edge in edges for node in edge)
    total = volume.total()

    def likeness(one, other):
        return sum(
            ((labels[one] == c) - volume[c] / total) * ((labels[other] == c) - volume[c] / total)
            for c in volume
        )

    terms = [
        (frozenset(edge), one, likeness(one, other) / (len(edge) - 1), 1 / (len(edge) - 1))
        for edge in edges
        for one, other in permutations(edge, 2)
    ]
    mean = sum(term for _, _, term, _ in terms) / total
    by_edge, by_node, by_both = (defaultdict(float) for _ in range(3))
    for edge, node, term, weight in terms:
        for sums, key in ((by_edge, edge), (by_node, node), (by_both, (edge, node))):
            sums[key] += (term - mean * weight) / total
    edge, node, both = (sum(s * s for s in sums.values()) for sums in (by_edge, by_node, by_both))
    degrees = Counter(node for edge in edges for node in edge)
    bias = abs(mean) * sum((degree / total) ** 2 for degree in degrees.values())
    return edge, (2 * max(node - both, 0) ** 0.5 + bias) ** 2


def class_variance(edges, labels, strata, node_strata, weights, code, size):
    """The two parts for a common class, at one size or, if that is None, at all."""
    places = []
    for edge, stratum, weight in zip(edges, strata, weights, strict=True):
        for node in edge if len(edge) > 1 else ():
            mates = sum(labels[other] == code for other in edge if other != node) / (len(edge) - 1)
            own = labels[node] == code
            places.append((frozenset(edge), node, (stratum, node_strata[node]), weight, own, mates))

    def mean(stratum, column):
        there = [place for place in places if place[2] == stratum]
        return sum(p[3] * p[column] for p in there) / sum(p[3] for p in there)

    row = [
        (edge, node, weight, own, mates, (own - mean(stratum, 4)) * (mates - mean(stratum, 5)))
        for edge, node, stratum, weight, own, mates in places
        if size in (None, len(edge))
    ]
    total = sum(weight * own for _, _, weight, own, _, _ in row)
    excess = sum(weight * term for _, _, weight, _, _, term in row) / total
    by_edge, by_node, by_both, degrees = (defaultdict(float) for _ in range(4))
    for edge, node, weight, own, mates, term in row:
        for sums, key in ((by_edge, edge), (by_node, node), (by_both, (edge, node))):
            sums[key] += weight * (term - excess * (own + mates) / 2) / total
    for _, node, _, weight, _, _ in places:
        degrees[node] += weight
    edge, node, both = (sum(s * s for s in sums.values()) for sums in (by_edge, by_node, by_both))
    bias = abs(excess) * sum(d * d for d in degrees.values()) / sum(degrees.values()) ** 2
    return edge, (2 * max(node - both, 0) ** 0.5 + bias) ** 2


def mate_correlations(edges, weights, scores):
    """Of the scores of two members of a random edge: by size, and then overall."""

    def correlation(sizes):
        pairs = [
            (weight / len(edge) / (len(edge) - 1), scores[one], scores[other])
            for edge, weight in zip(edges, weights, strict=True)
            if len(edge) in sizes
            for one, other in permutations(edge, 2)
        ]
        if len({x for _, x, _ in pairs}) == 1:
            return float("nan")
        mean = sum(w * x for w, x, _ in pairs) / sum(w for w, _, _ in pairs)
        variance = sum(w * (x - mean) ** 2 for w, x, _ in pairs)
        return sum(w * (x - mean) * (y - mean) for w, x, y in pairs) / variance

    sizes = sorted({len(edge) for edge in edges if len(edge) > 1})
    return [*(correlation([size]) for size in sizes), correlation(sizes)]


def pooled(edges_by_size, least):
    """Ranges of the sizes from 2: each closes once it and the rest both have enough edges."""
    ranges, sizes = [[]], sorted(size for size in edges_by_size if size > 1)
    for size in sizes:
        rest = sum(edges_by_size[other] for other in sizes if other >= size)
        if sum(edges_by_size[other] for other in ranges[-1]) >= least and rest >= least:
            ranges.append([])
        ranges[-1].append(size)
    return [[size] for size in sorted(edges_by_size) if size <= 1] + [r for r in ranges if r]
