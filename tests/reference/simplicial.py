import math
from collections import Counter
from itertools import combinations


def closure(edges, min_size=1):
    return {
        face
        for edge in map(set, edges)
        for size in range(min_size, len(edge) + 1)
        for face in combinations(sorted(edge), size)
    }


def is_closed(edges):
    return closure(edges, 2) <= {tuple(sorted(set(edge))) for edge in edges}


def candidates(edges, num_nodes, size):
    known = {tuple(sorted(edge)) for edge in edges} | {(node,) for node in range(num_nodes)}
    return [
        nodes
        for nodes in combinations(range(num_nodes), size)
        if set(combinations(nodes, size - 1)) <= known
    ]


def divide(a, b):
    return a / b if b else math.nan


def one_class_share(sets, labels):
    return divide(sum(len({labels[node] for node in nodes}) == 1 for nodes in sets), len(sets))


def by_size(edges, labels, size, population="all"):
    """Affinity, simplicial baseline and hypergraph baseline."""
    chosen = [edge for edge in edges if len(edge) == size]
    nodes = range(len(labels)) if population == "all" else {i for edge in chosen for i in edge}
    return (
        one_class_share(chosen, labels),
        one_class_share(candidates(edges, len(labels), size), labels),
        one_class_share(list(combinations(nodes, size)), labels),
    )


def typed_affinity(sets, labels, label, type_):
    types = Counter(sum(labels[node] == label for node in nodes) for nodes in sets)
    return types[type_], divide(type_ * types[type_], sum(t * n for t, n in types.items()))
