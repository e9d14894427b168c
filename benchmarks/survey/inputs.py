"""The survey's hypergraphs. Each has a node `label`, a numeric node `value` and an edge `time`."""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np

import hyperjit as hj
from hyperjit.core.hypergraph import keep_incidences
from hyperjit.engine.rows import repeats_in_rows
from tests.support import DATA

INCIDENCES = 10_000_000
STORE = Path(__file__).parents[2] / "build" / "survey"


def drawn(rng, sizes, num_nodes, *, skew=0.6, offset=10, num_classes=4):
    """Members drawn in proportion to (rank + offset)^-skew, half from their edge's class."""
    weights = np.arange(offset, num_nodes + offset, dtype=float) ** -skew
    ranks = np.repeat(np.arange(num_nodes), rng.multinomial(sizes.sum(), weights / weights.sum()))
    rng.shuffle(ranks)
    classes = np.repeat(rng.integers(num_classes, size=len(sizes)), sizes)
    ranks += (classes - ranks % num_classes) * (rng.random(len(ranks)) < 0.5)
    nodes = rng.permutation(num_nodes)
    labels = {"label": np.argsort(nodes) % num_classes}
    indptr = np.concatenate([[0], sizes.cumsum()])
    H = hj.Hypergraph.from_csr(indptr, nodes[ranks], num_nodes=num_nodes, node_attrs=labels)
    return keep_incidences(H, ~repeats_in_rows(H.rows, num_nodes))


def small_sizes(rng, incidences=INCIDENCES):
    return 1 + rng.geometric(1 / 2.4, round(incidences / 3.4))


def tiny(rng):
    return drawn(rng, rng.integers(2, 5, 60), 30, num_classes=2)


def real(rng):
    return hj.read(DATA / "walmart-trips")


def strings(rng):
    H = drawn(rng, small_sizes(rng), 600_000)
    ids = np.array([f"user-{code:x}" for code in rng.permutation(2**20)[: H.num_nodes]], object)
    labels = np.array(["north", "south", "east", "west"], object)[H.node_attrs["label"]]
    return hj.Hypergraph.from_csr(H.indptr, H.indices, node_ids=ids, node_attrs={"label": labels})


def classes(rng):
    return drawn(rng, small_sizes(rng), 600_000, num_classes=1000)


def huge(rng):
    sizes = np.minimum(2 + 8 * rng.pareto(1.1, INCIDENCES // 10), 50_000).astype(int)
    return drawn(rng, sizes[sizes.cumsum() <= INCIDENCES], 1_000_000)


def hubs(rng):
    return drawn(rng, small_sizes(rng, 1.03 * INCIDENCES), 600_000, skew=1.1, offset=1)


def repeats(rng):
    H = drawn(rng, small_sizes(rng, 100_000), 3000)
    weights = 1 / np.arange(10, H.num_edges + 10)
    chosen = rng.choice(H.num_edges, round(INCIDENCES / 3.4), p=weights / weights.sum())
    sizes = H.sizes[chosen]
    indptr = np.concatenate([[0], sizes.cumsum()])
    places = np.arange(indptr[-1]) + np.repeat(H.indptr[chosen] - indptr[:-1], sizes)
    return hj.Hypergraph.from_csr(indptr, H.indices[places], node_attrs=H.node_attrs)


LARGE = {shape.__name__: shape for shape in (strings, classes, huge, hubs, repeats)}
INPUTS = {"tiny": tiny, "real": real, **LARGE}


def made(name):
    rng = np.random.default_rng(0)
    H = INPUTS[name](rng)
    values, times = rng.normal(size=H.num_nodes), np.arange(H.num_edges) // 3
    return H.with_attrs(node_attrs={"value": values}, edge_attrs={"time": times})


@cache
def hypergraph(name):
    """An input by name. The large ones are stored, since they take seconds to draw."""
    if name not in LARGE:
        return made(name)
    path = STORE / f"{name}-{hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]}.hj"
    if not path.exists():
        STORE.mkdir(parents=True, exist_ok=True)
        hj.write(made(name), path)
    return hj.read(path)
