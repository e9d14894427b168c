"""The exact laws of the two growth models, by following every branch."""

import math
from collections import Counter
from itertools import product


def preferential(edges, num_nodes, steps, new_node, sizes):
    law = {(tuple(map(tuple, edges)), num_nodes): 1.0}
    for _ in range(steps):
        grown = Counter()
        for (old, count), chance in law.items():
            degrees = Counter(node for edge in old for node in edge)
            for (size, weight), born in product(sizes.items(), (0, 1)):
                for members in product(degrees, repeat=size - born):
                    edge = tuple(sorted([*members, *[count] * born]))
                    drawn = math.prod(degrees[node] / degrees.total() for node in members)
                    step = weight * drawn * (new_node if born else 1 - new_node)
                    grown[(*old, edge), count + born] += chance * step
        law = grown
    return law


def modular(steps, new_node, shares, mixing, part_sizes, offset):
    law = {(tuple((c,) for c in range(len(shares))), tuple(range(len(shares)))): 1.0}
    for _ in range(steps):
        grown = Counter()
        for (old, labels), chance in law.items():
            for label, share in enumerate(shares):
                grown[old, (*labels, label)] += chance * new_node * share
            for classes, weight in mixing.items():
                choices = [_parts(old, labels, label, part_sizes, offset) for label in classes]
                for parts in product(*choices):
                    edge = tuple(sorted(node for members, _ in parts for node in members))
                    drawn = math.prod(part_chance for _, part_chance in parts)
                    grown[(*old, edge), labels] += chance * (1 - new_node) * weight * drawn
        law = grown
    return law


def _parts(edges, labels, label, sizes, offset):
    degrees = Counter(node for edge in edges for node in edge)
    pull = {node: degrees[node] + offset for node, own in enumerate(labels) if own == label}
    return [
        (members, weight * math.prod(pull[node] / sum(pull.values()) for node in members))
        for size, weight in sizes.items()
        for members in product(pull, repeat=size)
    ]
