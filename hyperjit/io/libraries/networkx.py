"""Bipartite NetworkX graphs, with the nodes on side 0 and the edges on side 1, as in XGI."""

from collections.abc import Hashable, Iterable
from copy import deepcopy
from typing import Any

from hyperjit.core.columns import collector_paused, is_collection
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.engine.rows import row_of_values
from hyperjit.io import losses
from hyperjit.io.libraries import expect, require
from hyperjit.io.parsing import records


@collector_paused()
def from_networkx(G: Any, *, edges: Iterable[Hashable] | None = None) -> Hypergraph:
    """`edges` lists the vertices that stand for edges: by default, those with `bipartite=1`.

    In a directed graph, links lead from an edge's tail to the edge, and from it to its head.
    """
    expect(G, "a NetworkX graph", "is_directed", "adj")
    if edges is None:
        for vertex, side in G.nodes(data="bipartite"):
            if side not in (0, 1):
                raise InputError(
                    f"vertex {vertex!r} has no attribute bipartite of 0 (a node) or 1 (an edge); "
                    "set it, or list the vertices that stand for edges in edges="
                )
        edges = [vertex for vertex, side in G.nodes(data="bipartite") if side == 1]
    if not is_collection(edges):
        raise InputError(f"edges must be a list of vertices, not {edges!r:.60}")
    links: dict[Hashable, list[tuple[Hashable, Any]]] = {}
    for edge in edges:
        if edge not in G:
            raise InputError(f"the graph has no vertex {edge!r}")
        links[edge] = []
    for start, end, data in G.edges(data=True):
        if (start in links) == (end in links):
            raise InputError(f"the link from {start!r} to {end!r} does not join a node to an edge")
        edge, node, role = (start, end, "head") if start in links else (end, start, "tail")
        links[edge].append((node, data | {"role": role} if G.is_directed() else data))

    def attrs(vertex: Hashable) -> dict[str, Any]:
        return {name: value for name, value in G.nodes[vertex].items() if name != "bipartite"}

    ids: list[Any] = list(links)
    if all(isinstance(edge, tuple) and len(edge) == 2 and edge[0] == "edge" for edge in ids):
        ids = [edge[1] for edge in ids]
    H = records.from_edges(
        {vertex: attrs(vertex) for vertex in G if vertex not in links},
        [[node for node, _ in members] for members in links.values()],
        ids,
        list(map(attrs, links)),
        incidence_records=[data for members in links.values() for _, data in members],
    )
    return as_sets(H).with_attrs(metadata=G.graph)


@collector_paused()
def to_networkx(H: Hypergraph) -> Any:
    """A bipartite `Graph`, or a `DiGraph` if every role is "tail" or "head".

    A node keeps its id. An edge's vertex is `("edge", id)`, since a node may have the same id.
    """
    nx, directed = require("networkx"), records.is_directed(checked_hypergraph(H))
    nodes, edges = H.node_ids.tolist(), [("edge", edge) for edge in H.edge_ids.tolist()]
    if shared := set(nodes).intersection(edges):
        raise InputError(f"the node id {shared.pop()!r} is also the name of an edge's vertex")
    G = nx.DiGraph() if directed else nx.Graph()
    G.graph.update(deepcopy(dict(H.metadata)))
    lost = losses.repeated_members(H, roles=directed)
    for side, (ids, table) in enumerate(((nodes, H.node_table), (edges, H.edge_table))):
        lost += losses.attributes(table, kept=set(table.attrs) - {"bipartite"})
        attrs = (record | {"bipartite": side} for record in records.records(table))
        G.add_nodes_from(zip(ids, attrs, strict=True))
    losses.warn_of("NetworkX", lost)
    pairs = zip(H.indices.tolist(), row_of_values(H.indptr).tolist(), strict=True)
    G.add_edges_from(
        (edges[edge], nodes[node], data)
        if directed and data.pop("role") == "head"
        else (nodes[node], edges[edge], data)
        for (node, edge), data in zip(pairs, records.records(H.incidence_table), strict=True)
    )
    return G
