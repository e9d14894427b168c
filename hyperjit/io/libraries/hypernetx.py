"""HyperNetX's hypergraphs, which are three data frames."""

from typing import Any

from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph, without_repeats
from hyperjit.core.tables import Nodes, Table
from hyperjit.engine.arrays import Array
from hyperjit.engine.rows import row_of_values
from hyperjit.io import losses
from hyperjit.io.libraries import expect, require
from hyperjit.io.parsing import records
from hyperjit.io.parsing.lazy import pd


def from_hypernetx(X: Any) -> Hypergraph:
    """Convert with all properties. Weights are left out where all are HyperNetX's default of 1."""
    expect(getattr(X, "incidences", X), "a HyperNetX hypergraph", "to_dataframe")
    nodes, edges, incidences = (view.to_dataframe for view in (X.nodes, X.edges, X.incidences))
    edge_of, members = (incidences.index.get_level_values(level).tolist() for level in (0, 1))
    node_ids, node_rows, indices = records.declared_nodes(nodes.index.tolist(), members)
    edge_ids, codes = records.first_seen("edge", edge_of, edges.index.tolist())
    edge_attrs = records.columns_at(_properties(edges), codes[len(edge_of) :], len(edge_ids))
    H = records.from_incidences(
        codes[: len(edge_of)],
        indices,
        Nodes(
            len(node_ids),
            node_ids,
            records.columns_at(_properties(nodes), node_rows, len(node_ids)),
        ),
        records.edge_table(len(edge_ids), edge_ids, edge_attrs),
        records.columns(_properties(incidences)),
    )
    return H.with_attrs(metadata={} if X.name is None else {"name": X.name})


def to_hypernetx(H: Hypergraph) -> Any:
    """A `hypernetx.Hypergraph`, with the attributes as properties."""
    hnx = require("hypernetx")
    checked_hypergraph(H)
    losses.warn_of(
        "HyperNetX",
        losses.isolated_nodes(H),
        losses.empty_edges(H),
        losses.repeated_members(H),
        losses.metadata(H, kept=["name"]),
    )
    H = without_repeats(H)
    if not H.num_incidences:
        return hnx.Hypergraph(name=H.metadata.get("name"))

    def frame(table: Table, **ids: Array) -> Any:
        # HyperNetX gives some column names a meaning, and takes any name in `misc_properties`.
        properties = list(records.records(table))
        weights = [record.pop("weight", 1) for record in properties]
        return pd.DataFrame({**ids, "weight": weights, "misc_properties": properties})

    pairs = {"edges": H.edge_ids[row_of_values(H.indptr)], "nodes": H.node_ids[H.indices]}
    return hnx.Hypergraph(
        frame(H.incidence_table, **pairs),
        misc_cell_properties_col="misc_properties",
        node_properties=frame(H.node_table, uid=H.node_ids),
        edge_properties=frame(H.edge_table, uid=H.edge_ids),
        misc_properties_col="misc_properties",
        name=H.metadata.get("name"),
    )


def _properties(frame: Any) -> list[dict[str, Any]]:
    if "weight" in frame and (frame["weight"] == 1).all():
        frame = frame.drop(columns="weight")
    rows = [{**(row.pop("misc_properties", None) or {}), **row} for row in frame.to_dict("records")]
    for row in rows:
        row.pop("_level", None)  # HyperNetX leaves this on whatever has been looked at
    return rows
