"""The plain, directed, temporal and multiplex hypergraphs of hypergraphx."""

from copy import deepcopy
from typing import Any

from hyperjit.core.columns import collector_paused, is_missing
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.io import losses
from hyperjit.io.hypergraphx_json import RESERVED, own_metadata
from hyperjit.io.libraries import expect, require
from hyperjit.io.parsing import records


def from_hypergraphx(X: Any) -> Hypergraph:
    """Convert with metadata. Weights, times and layers become edge attributes of those names."""
    expect(X, "a hypergraphx hypergraph", "get_edges", "get_nodes", "is_weighted")
    kinds = {kind.__name__ for kind in type(X).__mro__}
    directed = "DirectedHypergraph" in kinds
    key = "time" if "TemporalHypergraph" in kinds else "layer" * ("MultiplexHypergraph" in kinds)
    weights = X.get_weights(asdict=True) if X.is_weighted() else {}
    weighted = any(weight != 1 for weight in weights.values())
    described = X.get_all_incidences_metadata()
    edges, attrs, incidences = [], [], []
    for edge, metadata in X.get_edges(metadata=True).items():
        edges.append(edge[1] if key else edge)
        attrs.append(metadata | ({key: edge[0]} if key else {}))
        if weighted:
            attrs[-1]["weight"] = weights[edge]
        if described:
            members = [*edge[0], *edge[1]] if directed else edges[-1]
            incidences += [described.get((edge, node), {}) for node in members]
    nodes = X.get_nodes(metadata=True)
    H = records.from_edges(
        nodes, edges, None, attrs, directed=directed, incidence_records=incidences
    )
    return as_sets(H).with_attrs(metadata=own_metadata(X.get_hypergraph_metadata()))


@collector_paused()
def to_hypergraphx(H: Hypergraph) -> Any:
    """Convert to the class that fits: directed, temporal, multiplex or plain.

    It is temporal if the times are whole numbers from 0, and multiplex if there is a text attribute
    `layer`. hypergraphx merges parallel edges, adding up their weights.
    """
    hgx, directed = require("hypergraphx"), records.is_directed(checked_hypergraph(H))
    times, layers = H.edge_attrs.get("time"), H.edge_attrs.get("layer")
    kind, key = hgx.Hypergraph, ""
    if directed:
        kind = hgx.DirectedHypergraph
    elif times is not None and times.dtype.kind in "iu" and times.min(initial=0) >= 0:
        kind, key = hgx.TemporalHypergraph, "time"
    elif layers is not None and set(map(type, layers)) == {str}:
        kind, key = hgx.MultiplexHypergraph, "layer"
    X = kind(weighted=True, duplicate_policy="accumulate_weight", metadata_policy="ignore")
    X.set_hypergraph_metadata(deepcopy(dict(H.metadata)) | X.get_hypergraph_metadata())
    for node, metadata in zip(H.node_ids.tolist(), records.records(H.node_table), strict=True):
        X.add_node(node, metadata)
    weights = H.edge_attrs.get("weight")
    weighted = weights is not None and weights.dtype.kind in "iuf" and not is_missing(weights).any()
    edges: Any = records.tails_and_heads(H) if directed else H.to_lists()
    for edge, metadata in zip(edges, records.records(H.edge_table), strict=True):
        options = {key: metadata.pop(key)} if key else {}
        members = tuple(tuple(set(side)) for side in edge) if directed else tuple(set(edge))
        weight = metadata.pop("weight") if weighted else 1
        try:
            X.add_edge(members, weight=weight, metadata=metadata, **options)
        except TypeError as error:
            raise InputError(f"hypergraphx cannot hold the edge {edge!r:.60}: {error}") from None
    merged = losses.counted(H.num_edges - len(X.get_edges()), "parallel edge")
    losses.warn_of(
        "hypergraphx",
        [
            f"{count}, merged into the first of their kind with the weights added"
            for count in merged
        ],
        losses.repeated_members(H, roles=directed),
        losses.ids(H.edge_table),
        losses.attributes(H.incidence_table, kept=["role"] * directed),
        losses.metadata(H, kept=H.metadata.keys() - RESERVED),
    )
    return X
