"""Overlaps between edges, by comparing every pair."""

from collections import Counter
from itertools import combinations


def overlap_rows(edges):
    """(step, earlier size, overlap, count), sorted."""
    sets = [set(edge) for edge in edges if edge]
    cells = Counter(
        (step, len(earlier), len(edge & earlier))
        for step, edge in enumerate(sets)
        for earlier in sets[:step]
        if edge & earlier
    )
    return sorted((*cell, count) for cell, count in cells.items())


def novel_and_existing(edges):
    sets = [set(edge) for edge in edges if edge]
    seen = [set().union(*sets[:step]) for step in range(len(sets))]
    return [len(edge - old) for edge, old in zip(sets, seen, strict=True)], [*map(len, seen)]


def pairs_by_size(edges):
    """How many pairs have each (newer size, earlier size, overlap)."""
    sets = [set(edge) for edge in edges if edge]
    return Counter((len(new), len(old), len(new & old)) for old, new in combinations(sets, 2))


def pairs_by_overlap(edges):
    return Counter(overlap for _, _, overlap in pairs_by_size(edges).elements())
