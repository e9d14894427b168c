"""Edge weights. An edge of weight w counts as w parallel edges, so one of weight 0 is absent."""

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.tables import Edges, remembered
from hyperjit.engine.arrays import Array, Float64s, frozen
from hyperjit.engine.rows import Rows, row_positions

MAX_WEIGHT = 1e50
"""Measures take up to the fourth power of sums of weights, which must stay finite."""

UNWEIGHTED = frozen(np.empty(0))
"""What a kernel is given when every edge counts once."""

_MOST_INCIDENCES = 2e7
_COPIES_PER_EDGE = 4


def edge_weights(H: Hypergraph, weights: str) -> Float64s:
    """The edge attribute of that name, as finite floats of at least 0."""
    if not isinstance(weights, str):
        raise InputError(f"weights must be the name of an edge attribute, not {weights!r:.60}")
    return _checked_weights(H.edge_table, weights)


def resolve_weights(H: Hypergraph, weights: str | None) -> tuple[Hypergraph, Float64s | None]:
    """The hypergraph without its edges of weight 0, and the weights of the others, if any."""
    if weights is None:
        return H, None
    values = edge_weights(H, weights)
    return (H, values) if values.all() else (H.select_edges(values > 0), values[values > 0])


def as_tally(totals: Array) -> Array:
    """Totals of weights, as integers if they are all whole, like the counts of repeated edges."""
    if totals.dtype.kind == "f" and (np.floor(totals) == totals).all() and totals.sum() < 2**40:
        return totals.astype(np.int64)
    return totals


def for_kernel(weights: Float64s | None, start: int = 0, stop: int | None = None) -> Float64s:
    """The weights of a range of edges, or none."""
    return UNWEIGHTED if weights is None else weights[start:stop]


def edges_by_size(H: Hypergraph, weights: Float64s | None) -> Array:
    """The number, or the total weight, of the edges of each size from 0 to the largest."""
    if weights is None:
        return H.layout.size_counts
    return as_tally(np.bincount(H.sizes, weights, 1))


def as_repeats(H: Hypergraph, weights: str | None) -> tuple[Hypergraph, str | None]:
    """Split each edge into consecutive copies, which can be rewired or resampled one by one.

    Whole weights give that many copies and leave no weights. Fractional weights, and those too
    large for that, give about four copies per edge, which share the weight equally. The second
    value is the name of the attribute that holds those shares, or None. Copies have no ids.
    """
    if weights is None:
        return H, None
    values, attrs = edge_weights(H, weights), dict(H.edge_attrs)
    room = max(_MOST_INCIDENCES, _COPIES_PER_EDGE * max(H.num_incidences, H.num_edges))
    incidences = values @ np.maximum(H.sizes, 1)
    if whole := incidences <= room and not (values % 1).any():
        copies = values
        del attrs[weights]
    else:  # rounding up adds half a copy to each edge
        unit = max(values.sum() / ((_COPIES_PER_EDGE - 0.5) * H.num_edges), incidences / room)
        copies = np.maximum(np.ceil(values / max(unit, np.finfo(float).tiny)), values > 0)
        attrs[weights] = values / np.maximum(copies, 1)
    edges = np.repeat(np.arange(H.num_edges), copies.astype(np.int64))
    indptr, places = row_positions(H.indptr, edges)
    repeated = assemble(
        Rows(indptr, H.indices[places]),
        H.node_table,
        Edges(len(edges), None, {name: column[edges] for name, column in attrs.items()}),
        H.incidence_table.take(places),
    )
    return repeated.with_attrs(metadata=H.metadata), None if whole else weights


@remembered
def _checked_weights(edges: Edges, name: str) -> Float64s:
    column = edges.attr(name)
    valid = np.full(edges.count, column.ndim == 1 and column.dtype.kind in "biuf")
    if column.ndim == 1 and column.dtype.kind == "O":
        valid = np.fromiter(map(checks.fits_a_float, column), np.bool_, edges.count)
    if valid.all():
        values = column.astype(np.float64).ravel()
        if (valid := (values >= 0) & (values <= MAX_WEIGHT)).all():
            return frozen(values)
    place = int(valid.argmin())
    raise InputError(
        f"weights must be numbers from 0 to {MAX_WEIGHT:g}, but {name!r} is "
        f"{column[place : place + 1].tolist()[0]!r:.60} for edge {edges.ids.item(place)!r}"
    )
