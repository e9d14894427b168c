"""Incidence tables in pandas, polars and Arrow."""

from pathlib import Path
from typing import Any

from hyperjit.core.columns import objects
from hyperjit.core.hypergraph import Hypergraph, as_sets, checked_hypergraph
from hyperjit.io import incidences, losses
from hyperjit.io.formats import checked_source
from hyperjit.io.libraries import require
from hyperjit.io.node_table import with_node_table
from hyperjit.io.parsing.lazy import pd
from hyperjit.io.parsing.sheet import frame_sheet


def from_pandas(
    table: Any,
    *,
    nodes: Any = None,
    id_column: str | int | None = None,
    edge_column: str | int | None = None,
    node_column: str | int | None = None,
    time_column: str | int | None = None,
    role_column: str | int | None = None,
    date_format: str | None = None,
) -> Hypergraph:
    """From a pandas, polars or Arrow table with one edge and one node on each row.

    The options are those of `hj.read`. `from_polars` and `from_arrow` are this same function.
    """
    options = checked_source(
        Path(),
        edge_column=edge_column,
        node_column=node_column,
        time_column=time_column,
        role_column=role_column,
        date_format=date_format,
    )
    H = as_sets(incidences.from_sheet(frame_sheet(table), options))
    return H if nodes is None else with_node_table(H, nodes, id_column)


from_polars = from_arrow = from_pandas


def to_pandas(H: Hypergraph) -> Any:
    """The incidence table, with a row too for each empty edge and each isolated node."""
    checked_hypergraph(H)
    losses.warn_of("a table", losses.metadata(H), losses.repeated_members(H, roles=True))
    columns = {}
    for name, (_, _, values, rows) in incidences.table_columns(H).items():
        values = objects(values.tolist()) if values.ndim > 1 else values
        gaps = values.dtype.kind in "iub" and rows.min(initial=0) < 0
        array = pd.array(values) if gaps else pd.Series(values).array  # the first kind holds NA
        columns[name] = array.take(rows, allow_fill=True)
    return pd.DataFrame(columns, copy=False)


def to_arrow(H: Hypergraph) -> Any:
    """As `to_pandas`, for Arrow."""
    return incidences.arrow_table(checked_hypergraph(H), "an Arrow table")


def to_polars(H: Hypergraph) -> Any:
    """As `to_pandas`, for polars."""
    polars = require("polars")
    return polars.from_arrow(incidences.arrow_table(checked_hypergraph(H), "a polars table"))
