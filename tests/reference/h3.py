"""The law of H3's edges, by listing every order in which members can be drawn."""

from collections import Counter
from itertools import permutations


def successive_law(weights, count):
    """The chance of each set of `count` keys, drawn one by one in proportion to their weights."""
    law = Counter()
    for drawn in permutations([key for key in weights if weights[key] > 0], count):
        chance = 1.0
        for position, key in enumerate(drawn):
            chance *= weights[key] / sum(weights[k] for k in weights if k not in drawn[:position])
        law[tuple(sorted(drawn))] += chance
    return law


def edge_law(labels, weights, size, ones):
    zero, one = (
        successive_law({i: w for i, w in enumerate(weights) if labels[i] == label}, count)
        for label, count in ((0, size - ones), (1, ones))
    )
    return {tuple(sorted(a + b)): zero[a] * one[b] for a in zero for b in one}


def type_counts(edges, labels):
    return Counter((len(edge), sum(labels[node] for node in edge)) for edge in edges)
