"""Sparse incidence matrices, with a row for each node and a column for each edge."""

from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.io import losses


def from_scipy(matrix: Any, *, node_ids: Any = None, edge_ids: Any = None) -> Hypergraph:
    """Each nonzero entry is an incidence. Unless all are 1, they become its attribute `weight`."""
    from scipy import sparse

    if (
        getattr(matrix, "ndim", None) != 2
        or np.dtype(getattr(matrix, "dtype", "O")).kind not in "biuf"
    ):
        raise InputError(f"expected a sparse or dense matrix of numbers, not {matrix!r:.60}")
    columns = sparse.csc_array(matrix, copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    if not np.isfinite(columns.data).all():
        raise InputError("the matrix holds NaN or infinity; fill such entries with 0 or 1")
    return Hypergraph.from_csr(
        columns.indptr,
        columns.indices,
        num_nodes=columns.shape[0],
        node_ids=node_ids,
        edge_ids=edge_ids,
        incidence_attrs=None if (columns.data == 1).all() else {"weight": columns.data},
    )


def to_scipy(H: Hypergraph, *, weights: str | None = None) -> Any:
    """A `csc_array` whose rows follow `H.node_ids`, and whose columns follow `H.edge_ids`.

    An entry counts a node's incidences in an edge, or adds up their attribute `weights`.
    """
    from scipy import sparse

    data: Any = np.ones(checked_hypergraph(H).num_incidences, np.int64)
    if weights is not None:
        checks.choice("weights", weights, H.incidence_attrs)
        data = checks.numbers(weights, H.incidence_table.attr(weights))
    losses.warn_of(
        "a matrix",
        losses.attributes(H.node_table),
        losses.attributes(H.edge_table),
        losses.attributes(H.incidence_table, kept=[] if weights is None else [weights]),
        losses.metadata(H),
    )
    shape = (H.num_nodes, H.num_edges)
    matrix = sparse.csc_array((data, H.indices, H.indptr), shape=shape, copy=True)
    matrix.sum_duplicates()
    return matrix
