"""Candidates and weighted subsets, by listing them."""

from itertools import combinations
from math import prod

import numpy as np


def candidates(class_sizes, composition):
    labels = [label for label, size in enumerate(class_sizes) for _ in range(size)]
    subsets = combinations(range(len(labels)), len(composition))
    return [subset for subset in subsets if [labels[item] for item in subset] == composition]


def subset_weights(weights, size):
    subsets = combinations(range(len(weights)), size)
    return {subset: prod(weights[item] for item in subset) for subset in subsets}


def inclusion_chances(weights, size):
    law = subset_weights(weights, size)
    total = sum(law.values()) or 1
    return [sum(law[s] for s in law if item in s) / total for item in range(len(weights))]


def log_product_totals(log_weights, largest):
    """The log of the total product of the sets of each size, adding one item at a time."""
    logs = np.append(0.0, np.full(largest, -np.inf))
    for weight in log_weights:
        logs[1:] = np.logaddexp(logs[1:], logs[:-1] + weight)
    return logs
