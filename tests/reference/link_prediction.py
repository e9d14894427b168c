"""Link-prediction scores, metrics and negatives, from their definitions."""

import math
from collections import Counter
from itertools import combinations, permutations, product
from statistics import fmean


def baselines(training, candidate):
    def neighbours(node):
        return {other for edge in training if node in edge for other in edge} - {node}

    def mean(value):
        return fmean([value(u, v) for u, v in combinations(candidate, 2)] or [0])

    def common(u, v):
        return neighbours(u) & neighbours(v)

    return {
        "size": -len(candidate),
        "degree": sum(math.log1p(sum(node in edge for edge in training)) for node in candidate),
        "common": mean(lambda u, v: len(common(u, v))),
        "adamic_adar": mean(
            lambda u, v: sum(1 / math.log(len(neighbours(w))) for w in common(u, v))
        ),
        "adjacent": mean(lambda u, v: v in neighbours(u)),
        "log_common": mean(lambda u, v: math.log1p(len(common(u, v)))),
        "log_together": mean(lambda u, v: math.log1p(sum(u in e and v in e for e in training))),
    }


def degree_terms(training, candidate):
    logs = [math.log1p(sum(node in edge for edge in training)) for node in candidate]
    return sum(logs), sum(log**2 for log in logs), min(logs), logs.count(0)


def repeats_and_supersets(training, candidate):
    holders = [edge for edge in training if set(candidate) <= set(edge)]
    return sum(len(edge) == len(candidate) for edge in holders), len(holders)


def auc(scores, truth):
    true = [score for score, is_true in zip(scores, truth, strict=True) if is_true]
    false = [score for score, is_true in zip(scores, truth, strict=True) if not is_true]
    return fmean((a > b) + (a == b) / 2 for a, b in product(true, false))


def f1(scores, truth):
    """The upper half is called true; the mean is over all ways to break ties."""
    values = []
    for order in permutations(range(len(scores))):
        called = sorted(order, key=scores.__getitem__)[len(scores) // 2 :]
        values.append(2 * sum(truth[index] for index in called) / (len(called) + sum(truth)))
    return fmean(values)


def half_law(sides, num_nodes, true_edges):
    """Keep half of each side and fill up from outside the edge, given that no true edge results."""
    outside = set(range(num_nodes)).difference(*sides)
    fills = list(combinations(outside, sum(len(side) - len(side) // 2 for side in sides)))
    kept = product(*(combinations(side, len(side) // 2) for side in sides))
    law = Counter(frozenset(fill).union(*halves) for halves in kept for fill in fills)
    return {edge: weight for edge, weight in law.items() if edge not in map(set, true_edges)}


def degree_law(training, size, true_edges):
    degrees, law = Counter(node for edge in training for node in edge), Counter()
    for nodes in permutations(degrees, size):
        left = [degrees.total() - sum(degrees[n] for n in nodes[:i]) for i in range(size)]
        law[frozenset(nodes)] += math.prod(degrees[node] for node in nodes) / math.prod(left)
    return {edge: weight for edge, weight in law.items() if edge not in map(set, true_edges)}
