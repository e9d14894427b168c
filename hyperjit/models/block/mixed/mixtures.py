"""The E-step for rates that are a sum, over components, of a product over the edge's members."""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Float64s, Int32s, Matrix, Out
from hyperjit.engine.kernel import kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.rows import Rows


class Mixture(NamedTuple):
    """Component k gives an edge of kind s exp(`offsets[s, k]` + its members' `node_logs[:, k]`).

    The last `len(log_mixing)` components are blends of the first ones, by the rows of `log_mixing`,
    and leave out the ways in which all members come from the same one.
    """

    node_logs: Matrix[Float64s]
    offsets: Matrix[Float64s]
    log_mixing: Matrix[Float64s]


class Shares(NamedTuple):
    """Expected numbers of edges by component: of each node and of each kind.

    For a blend, `nodes` counts the ways that are left out too, and debits them to the components
    that they come from. `left_out[blend, component]` totals their members.
    """

    nodes: Out[Matrix[Float64s]]
    kinds: Out[Matrix[Float64s]]
    left_out: Out[Matrix[Float64s]]


def share_edges(
    mixture: Mixture, edges: Rows, kinds: Int32s, counts: Float64s | None = None
) -> tuple[Float64s, Shares]:
    """The log of each edge's rate, and if edges have `counts`, how the components share them."""
    mixture = Mixture(*map(np.ascontiguousarray, mixture))
    shares = Shares(*(np.zeros(part.shape) for part in mixture))
    log_rates, scratch = np.empty(len(kinds)), np.empty((3, mixture.offsets.shape[1]))
    given = mixture, edges, kinds, np.empty(0) if counts is None else counts
    filled = scratch, np.empty(mixture.log_mixing.shape), log_rates, shares
    work = edges.indptr * (1 + (scratch.shape[1] + mixture.log_mixing.size) // 16)
    run_rows(lambda start, stop: _share_edges(*given, start, stop, *filled), work, threads=1)
    return log_rates, shares


@kernel
def _share_edges(
    mixture: Mixture,
    edges: Rows,
    kinds: Int32s,
    counts: Float64s,
    start: int,
    stop: int,
    scratch: Out[Matrix[Float64s]],
    pure: Out[Matrix[Float64s]],
    log_rates: Out[Float64s],
    shares: Shares,
) -> None:
    logs, terms, kept = scratch[0], scratch[1], scratch[2]
    width, plain = len(logs), len(logs) - len(pure)
    for edge in range(start, stop):
        members, kind = edges.values[edges.indptr[edge] : edges.indptr[edge + 1]], kinds[edge]
        top = -np.inf
        for component in range(width):
            total = 0.0
            for position in range(len(members)):
                total += mixture.node_logs[np.uint32(members[position]), component]
            logs[component] = total
            terms[component] = total + mixture.offsets[kind, component]
            top = max(top, terms[component])
        rate = 0.0
        for component in range(width):
            gap = terms[component] - top
            terms[component] = math.exp(gap) if gap > -230.0 else 0.0
            mixed = 1.0
            for source in range(pure.shape[1] if component >= plain else 0):
                gap = len(members) * mixture.log_mixing[component - plain, source]
                gap += logs[source] - logs[component]
                pure[component - plain, source] = math.exp(gap) if gap > -230.0 else 0.0
                mixed -= pure[component - plain, source]
            kept[component] = terms[component] * mixed if mixed > 1e-12 else 0.0
            rate += kept[component]
        log_rates[edge] = top + math.log(rate) if rate > 0.0 else -np.inf
        if len(counts) == 0 or rate == 0.0:
            continue
        scale = counts[edge] / rate
        for blend in range(len(pure)):
            for source in range(pure.shape[1]):
                share = terms[plain + blend] * pure[blend, source]
                terms[source] -= share
                shares.left_out[blend, source] += share * scale * len(members)
        for component in range(width):
            shares.kinds[kind, component] += kept[component] * scale
            share = terms[component] * scale
            for position in range(len(members)):
                shares.nodes[np.uint32(members[position]), component] += share
