"""Hypergraphs with awkward ids and attributes, and a way to compare them."""

import warnings
from contextlib import contextmanager

import numpy as np
from hypothesis import strategies as st

import hyperjit as hj
from hyperjit.core.columns import is_missing
from tests.support import edge_lists

AWKWARD = ["007", "NA", "None", "=1+1", "'=x", "@a", "-b", "#c", "a,b", "a;b", "a b", 'q"r', "é"]
AWKWARD += [
    "<script>",
    "edge",
    "node",
    "node_1",
    "node_2",
    "x\ty",
    "a|b",
    " lead",
    "{",
    "'",
    "[[",
    "#N/A",
]
WORDS = st.sampled_from(AWKWARD)
INTEGERS = st.integers(-3, 12) | st.integers(-(2**63) + 1, 2**63 - 1)
FLOATS = st.floats(-1e20, 1e20).filter(lambda number: number != 0) | st.just(np.nan)
DATES = st.integers(0, 2 * 10**12).map(lambda count: np.datetime64(count, "ms"))


@st.composite
def hypergraphs(draw, *, roles=("tail", "head", "chair"), **options):
    """Ids of one type per table, and attributes of the kinds that every rich format holds."""
    edges, num_nodes = draw(edge_lists(**options))

    def column(kinds, count, unique=False):
        kind = draw(st.sampled_from(kinds))
        return draw(st.lists(kind, min_size=count, max_size=count, unique=unique))

    def attrs(count, **kinds):
        return {name: column(kinds[name], count) for name in kinds if count and draw(st.booleans())}

    values = [WORDS, INTEGERS, FLOATS, st.booleans(), st.none() | WORDS, st.none() | INTEGERS]
    return hj.Hypergraph.from_csr(
        np.cumsum([0, *map(len, edges)]),
        [node for edge in edges for node in edge],
        node_ids=column([WORDS, INTEGERS], num_nodes, unique=True),
        edge_ids=column([WORDS, INTEGERS], len(edges), unique=True)
        if draw(st.booleans())
        else None,
        node_attrs=attrs(num_nodes, label=values, name=[WORDS]),
        edge_attrs=attrs(len(edges), time=[INTEGERS, FLOATS, DATES], weight=[FLOATS], node=values),
        incidence_attrs=attrs(sum(map(len, edges)), role=[st.sampled_from(roles)], time=values),
    )


def records(table):
    """Each row's attributes, less the missing ones."""
    rows = [{} for _ in range(table.count)]
    for name, column in table.attrs.items():
        for row, value, missing in zip(rows, column, is_missing(column), strict=True):
            row |= {} if missing else {name: value}
    return rows


def contents(H):
    """Everything but the order of the nodes and of each edge's members."""
    incidences = zip(H.node_ids[H.indices].tolist(), records(H.incidence_table), strict=True)
    members = [dict(next(incidences) for _ in range(size)) for size in H.sizes]
    nodes = dict(zip(H.node_ids.tolist(), records(H.node_table), strict=True))
    return nodes, list(zip(H.edge_ids.tolist(), members, records(H.edge_table), strict=True))


@contextmanager
def noting_losses():
    """Give a list that holds our warnings' texts once the block has ended."""
    texts = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield texts
    texts += [str(item.message) for item in caught if item.category is hj.HyperjitWarning]
