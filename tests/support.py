"""What many tests share: example hypergraphs, the real data sets, and tests of a sampler's law."""

import math
from collections import Counter
from functools import cache, wraps
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.special import chdtrc

import hyperjit as hj

DATA = Path(__file__).parents[2] / "shared" / "data"
SIGNIFICANCE = 1e-4


def data_path(name):
    if not (DATA / name).exists():
        pytest.skip(f"the data set {name} is absent")
    return DATA / name


@cache
def data_set(name):
    return hj.read(data_path(name))


def random_edges(rng, num_nodes, sizes, skew=0.0):
    weights = np.arange(1, num_nodes + 1) ** -float(skew)
    return [np.sort(rng.choice(num_nodes, k, False, weights / weights.sum())) for k in sizes]


def from_lists(edges, num_nodes=None, **attrs):
    """A hypergraph on nodes 0, 1, ... that keeps repeated members."""
    indptr = np.cumsum([0, *map(len, edges)])
    members = [node for edge in edges for node in edge]
    return hj.Hypergraph.from_csr(indptr, members, num_nodes=num_nodes, **attrs)


@st.composite
def edge_lists(draw, *, max_nodes=9, max_edges=12, min_size=0, max_size=6, repeats=False):
    """(edges, number of nodes), with empty and parallel edges and isolated nodes."""
    num_nodes = draw(st.integers(max(min_size, 1), max_nodes))
    node = st.integers(0, num_nodes - 1)
    edge = st.lists(node, min_size=min_size, max_size=max_size, unique=not repeats)
    return draw(st.lists(edge, max_size=max_edges)), num_nodes


@st.composite
def labelled_edge_lists(draw, *, max_classes=4, **options):
    """(edges, one label per node)."""
    edges, num_nodes = draw(edge_lists(**options))
    label = st.integers(0, draw(st.integers(0, max_classes - 1)))
    return edges, draw(st.lists(label, min_size=num_nodes, max_size=num_nodes))


def multiset(H):
    """A hypergraph without the order of its edges and members."""
    return tuple(sorted(tuple(sorted(edge)) for edge in H.to_lists()))


def law_p_value(outcomes, law):
    """Chi-square of outcomes against `law`, a mapping from each possible outcome to its weight."""
    seen = Counter(outcomes)
    assert not {outcome for outcome in seen if not law.get(outcome)}, "an impossible outcome"
    scale = seen.total() / sum(law.values())
    cells, pooled = [], np.zeros(2)
    for outcome in sorted(law, key=law.get):
        pooled += (seen[outcome], float(law[outcome] * scale))
        if pooled[1] >= 20:
            cells.append(pooled)
            pooled = np.zeros(2)
    cells[-1] += pooled
    assert len(cells) > 1 or len(law) == 1, "too few outcomes to test anything"
    chi_square = sum((count - expected) ** 2 / expected for count, expected in cells)
    return chdtrc(len(cells) - 1, chi_square) if len(cells) > 1 else 1.0


def assert_law(outcomes, law):
    assert law_p_value(outcomes, law) > SIGNIFICANCE


def assert_marginals(samples, means, *, poisson=False):
    """Independent edges: `samples` are lists of candidates, and `means` their chances or rates."""
    count, seen = len(samples), Counter(edge for sample in samples for edge in sample)
    assert not {edge for edge in seen if not means.get(edge)}, "an impossible edge"
    variances = {edge: mean if poisson else mean * (1 - mean) for edge, mean in means.items()}
    cells, rare = [], np.zeros(2)
    for edge, mean in means.items():
        cell = np.array([seen[edge] - count * mean, count * variances[edge]])
        if not variances[edge]:
            assert seen[edge] == count * mean
        elif cell[1] >= 10:
            cells.append(cell)
        else:
            rare += cell
    cells += [rare + np.array([0, 1])] if rare[1] else []
    assert chdtrc(len(cells), sum(gap**2 / variance for gap, variance in cells)) > SIGNIFICANCE
    # The variance of the edge count exposes dependence between candidates.
    squares = (np.array([len(sample) for sample in samples]) - sum(means.values())) ** 2
    assert abs(squares.mean() - sum(variances.values())) < 4.5 * squares.std() / math.sqrt(count)


def starts_over(values):
    """Whether the first draws come up again, as they do if two chunks share a random stream."""
    return values.tobytes().count(values[:2000].tobytes()) > 1


def sampled(constructor):
    """A function with the signature of a model's constructor or fit, which samples it too."""
    return wraps(constructor)(lambda **arguments: constructor(**arguments).sample(rng=0))
