import math
from fractions import Fraction
from itertools import product

import numpy as np


def adjacency(edges, num_nodes, weighted):
    matrix = np.zeros((num_nodes, num_nodes), int)
    for edge in edges:
        for i, j in product(edge, repeat=2):
            matrix[i, j] += i != j
    return matrix if weighted else np.minimum(matrix, 1)


def divide(a, b):
    return Fraction(a) / b if b and a == a and b == b else math.nan


def measures(matrix, labels):
    """Nominal assortativity, and by class the homophily, Coleman and BA indices."""
    classes, labels = sorted(set(labels)), np.asarray(labels)
    mixing = [[int(matrix[labels == a][:, labels == b].sum()) for b in classes] for a in classes]
    ends, rows = sum(map(sum, mixing)), []
    chance = sum(divide(sum(row), ends) ** 2 for row in mixing)
    same = sum(divide(row[c], ends) for c, row in enumerate(mixing))
    for c, row in enumerate(mixing):
        size = int((labels == classes[c]).sum())
        a, b = divide(row[c], sum(row)), divide(size - 1, len(labels) - 1)
        coleman = divide(a - b, 1 - b) if a >= b else divide(a - b, b) if a == a else math.nan
        p, degree = divide(row[c], ends) / Fraction(size, len(labels)), 2 * divide(sum(row), ends)
        ba = math.nan
        if len(classes) == 2 and p <= 1:
            ba = divide(p * (2 - degree), p * (2 - degree) + (1 - p) * degree)
        rows.append([float(a), float(coleman), float(ba)])
    return float(divide(same - chance, 1 - chance)) if ends else math.nan, np.array(rows)


def grown_graph(rng, num_nodes, minority, homophily, links=2):
    """Homophilic preferential attachment (Karimi et al. 2018): edges and labels."""
    labels = [0, 1, *(rng.random(num_nodes - 2) < minority).astype(int).tolist()]
    edges, stubs = [[0, 1]], [[0], [1]]
    for node in range(2, num_nodes):
        own = labels[node]
        inside, outside = homophily * len(stubs[own]), (1 - homophily) * len(stubs[1 - own])
        for _ in range(links):
            pool = stubs[own if rng.random() * (inside + outside) < inside else 1 - own]
            edges.append([node, pool[int(rng.random() * len(pool))]])
        for edge in edges[-links:]:
            for end in edge:
                stubs[labels[end]].append(end)
    return edges, labels
