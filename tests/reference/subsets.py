"""Candidates and weighted subsets, by listing them."""

from itertools import combinations
from math import prod


def candidates(class_sizes, composition):
    labels = [label for label, size in enumerate(class_sizes) for _ in range(size)]
    subsets = combinations(range(len(labels)), len(composition))
    return [subset for subset in subsets if [labels[item] for item in subset] == composition]


def subset_weights(weights, size, start=0):
    subsets = combinations(range(start, len(weights)), size)
    return {subset: prod(weights[item] for item in subset) for subset in subsets}


def inclusion_chances(weights, size, start=0):
    law = subset_weights(weights, size, start)
    total = sum(law.values()) or 1
    return [sum(law[s] for s in law if item in s) / total for item in range(len(weights))]
