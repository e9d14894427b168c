"""The contagion as a Markov chain on all its states, and its measures by their definitions."""

import math
from collections import Counter


def channels(edges, labels, rate, exponent, sick, reached):
    """The rate of each (node, edge, source class)."""
    rates = {}
    for index, edge in enumerate(edges):
        for source, count in Counter(labels[node] for node in set(edge) & sick).items():
            for node in set(edge) - reached:
                power = count ** exponent[labels[node]][source]
                if rate[labels[node]][source]:
                    rates[node, index, source] = rate[labels[node]][source] * power
    return rates


def histories(edges, labels, rate, exponent, recovery, seeds):
    """The law of the sequence of infections, and the mean time of the last when nobody recovers."""
    law = Counter()

    def follow(sick, reached, history, chance):
        rates = channels(edges, labels, rate, exponent, sick, reached)
        if not rates:
            law[history] += chance
            return 0.0
        total = sum(rates.values()) + recovery * len(sick)
        time = chance / total
        for event, value in rates.items():
            new = {event[0]}
            time += follow(sick | new, reached | new, (*history, event), chance * value / total)
        for node in sick if recovery else ():
            follow(sick - {node}, reached, history, chance * recovery / total)
        return time

    return law, follow(set(seeds), set(seeds), (), 1.0)


def acquisition(infected, labels, label, share):
    first = math.ceil(share * len(labels))
    if len(infected) < first:
        return math.nan
    among_first = sum(labels[node] == label for node in infected[:first]) / first
    return among_first / (labels.count(label) / len(labels))


def rank_distance(infected, labels, label, share):
    sides = []
    for inside in (True, False):
        first = math.ceil(share * sum((own == label) == inside for own in labels))
        ranks = [rank for rank, node in enumerate(infected) if (labels[node] == label) == inside]
        if not 0 < first <= len(ranks):
            return math.nan
        sides.append(ranks[:first])
    # Repeated to one length, the two samples are matched in order.
    ours, theirs = sorted(sides[0] * len(sides[1])), sorted(sides[1] * len(sides[0]))
    return sum(abs(a - b) for a, b in zip(ours, theirs, strict=True)) / len(ours)
