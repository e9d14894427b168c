"""Synthetic inputs that the benchmarks share."""

from functools import cache

import numpy as np

import hyperjit as hj
from hyperjit.core.hypergraph import keep_incidences
from hyperjit.engine.rows import repeats_in_rows


@cache
def skewed(num_edges=100_000, num_classes=4):
    """Edges of mean size 3.4 over a fifth as many nodes, with skewed degrees and random classes."""
    rng = np.random.default_rng(0)
    num_nodes = num_edges // 5
    sizes = 1 + rng.geometric(1 / 2.4, num_edges)
    weights = rng.permutation(np.arange(10.0, num_nodes + 10) ** -0.6)
    members = rng.choice(num_nodes, sizes.sum(), p=weights / weights.sum())
    labels = {"label": rng.integers(num_classes, size=num_nodes)}
    indptr = np.concatenate([[0], sizes.cumsum()])
    H = hj.Hypergraph.from_csr(indptr, members, num_nodes=num_nodes, node_attrs=labels)
    return keep_incidences(H, ~repeats_in_rows(H.rows, num_nodes))


def numpy_type_counts(H, codes):
    """Type counts by two `bincount` passes, as an array by size, type and class."""
    classes, width = codes.max() + 1, H.sizes.max() + 1
    edge = np.repeat(np.arange(H.num_edges), H.sizes)
    types = np.bincount(edge * classes + codes[H.indices], minlength=H.num_edges * classes)
    cells = (H.sizes[:, None] * width + types.reshape(-1, classes)) * classes + np.arange(classes)
    counts = np.bincount(cells.ravel(), minlength=width * width * classes)
    return counts.reshape(-1, width, classes)


def numpy_sparse_type_counts(H, codes):
    """The same for many classes, by two sorts."""
    classes, width = codes.max() + 1, H.sizes.max() + 1
    edge = np.repeat(np.arange(H.num_edges), H.sizes)
    pairs, types = np.unique(edge * classes + codes[H.indices], return_counts=True)
    cells = (H.sizes[pairs // classes] * width + types) * classes + pairs % classes
    return np.unique(cells, return_counts=True)
