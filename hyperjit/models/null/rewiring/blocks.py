"""Lay a hypergraph out as blocks, in the order in which the chain works on it."""

import numpy as np

from hyperjit.core.degrees import DegreesBySize, degrees_by_group
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.strata import Strata, crossed
from hyperjit.engine.arrays import Bools, Int32s, Int64s
from hyperjit.engine.rows import Rows, group_by, offsets, row_of_values
from hyperjit.models.null.rewiring.layout import (
    PLAIN_SPACE,
    ChainSetup,
    EdgeBlocks,
    EdgeParts,
    Move,
    SampleSpace,
    SlotRanges,
    Sources,
    groups,
)

_TILE_POSITIONS, _PARTNER_ROWS = 2048, 256
_LEAST_DUAL_SIZE, _LEAST_DUAL_GAIN = 16, 2
_NONE32, _NONE64 = np.empty(0, np.int32), np.empty(0, np.int64)


def in_blocks(
    H: Hypergraph,
    space: SampleSpace,
    strata: Strata | None = None,
    move: Move = "sweep",
    *,
    dual: bool | None = None,
) -> ChainSetup:
    """A chain with a block for each stratum. The plain chain runs on the dual if that is faster."""
    parts, block_of = None, strata.edges if strata else None
    if strata and strata.nodes is not None:
        parts, block_of = _cut_into_parts(H, strata.edges, strata.nodes)
    blocks = _gathered_blocks(parts.edges if parts else H, block_of, space, move, dual)
    return ChainSetup(H, blocks, space, move=move, parts=parts)


def in_groups(H: Hypergraph, space: SampleSpace, strata: Strata) -> ChainSetup:
    """A chain with one block, and a group of positions for each stratum."""
    blocks = block_in_place(H.indptr)
    of_nodes = () if strata.nodes is None else (strata.nodes[H.indices],)
    return ChainSetup(H, blocks, space, groups(crossed(strata.edges[blocks.slot_of], *of_nodes)))


def block_in_place(indptr: Int64s, roles: int = 1) -> EdgeBlocks:
    """One block that is not gathered, for a chain with groups."""
    slots, singletons = np.array([0, len(indptr) - 1]), np.zeros(1, np.int64)
    sources = Sources(_NONE64, _NONE32, _NONE64, _NONE32)
    tiles = _tiles(indptr, slots, slots, np.ones(1, np.bool_))
    no_ranges = SlotRanges(np.empty((0, 2), np.int64), 0 * slots)
    slot_of = row_of_values(indptr)
    return EdgeBlocks(indptr, slot_of, roles, slots // roles, singletons, sources, tiles, no_ranges)


def block_degrees(H: Hypergraph, edges: Rows) -> DegreesBySize:
    """The nodes of each block, and their degrees in it. Row b of `edges` lists block b's."""
    if len(edges.indptr) > 2:
        return degrees_by_group(H, edges)
    nodes = np.flatnonzero(H.degrees)
    return DegreesBySize(np.array([0, len(nodes)]), nodes.astype(np.int32), H.degrees[nodes])


def _cut_into_parts(
    H: Hypergraph, edge_strata: Int32s, node_strata: Int32s
) -> tuple[EdgeParts, Int32s]:
    """Cut each edge into one part for each stratum of nodes, and give each part its block."""
    edge_of, held = row_of_values(H.indptr), node_strata[H.indices]
    keys = edge_of.astype(np.int64) << 32 | held
    positions = np.argsort(keys, kind="stable")
    indptr = np.flatnonzero(np.diff(keys[positions], prepend=-1, append=-2))
    parts = assemble(Rows(indptr, H.indices[positions]), H.node_table)
    first = positions[indptr[:-1]]
    return EdgeParts(parts, positions), crossed(edge_strata[edge_of[first]], held[first])


def _gathered_blocks(
    H: Hypergraph, block_of: Int32s | None, space: SampleSpace, move: Move, dual: bool | None
) -> EdgeBlocks:
    edges, edge_bounds = H.layout.by_size.values, np.array([0, H.num_edges])
    if block_of is not None and block_of.any():
        edge_bounds, order = group_by(block_of[edges], int(block_of.max()) + 1)
        edges = edges[order]
    plain = space == PLAIN_SPACE and move == "sweep"
    by_degree = _dual(H, Rows(edge_bounds, edges), dual) if plain else None
    bounds, nodes, sizes = by_degree or (edge_bounds, _NONE32, H.sizes.take(edges))
    indptr, runs = offsets(sizes), _runs_of_one_size(sizes, bounds)
    run_sizes, run_blocks = sizes[runs[:-1]], bounds.searchsorted(runs[:-1], "right") - 1
    tiled = run_sizes > (1 if plain else 0)
    if by_degree:  # a node that is in every edge stays there
        tiled &= run_sizes < np.diff(edge_bounds)[run_blocks]
    singletons, alone = np.zeros(len(bounds) - 1, np.int64), (run_sizes == 1) & plain
    singletons[run_blocks[alone]] = (runs[1:] - runs[:-1])[alone]
    return EdgeBlocks(
        indptr=indptr,
        slot_of=_NONE32 if move == "sweep" else row_of_values(indptr),
        roles=1,
        bounds=bounds,
        singletons=singletons,
        sources=Sources(H.indptr, edges, edge_bounds, nodes),
        tiles=_tiles(indptr, bounds, runs, tiled),
        partner_ranges=_partner_ranges(indptr, bounds, runs, run_blocks),
    )


def _dual(H: Hypergraph, edges: Rows, wanted: bool | None) -> DegreesBySize | None:
    """Each block's nodes by degree, by default only if they make much smaller slots than its edges.

    The plain law is uniform over incidence matrices, so it cannot tell edges from nodes.
    """
    squares = H.layout.size_counts @ np.arange(len(H.layout.size_counts)) ** 2.0
    if not (squares > _LEAST_DUAL_SIZE * H.num_incidences if wanted is None else wanted):
        return None
    bounds, nodes, degrees = block_degrees(H, edges)
    if not wanted and squares <= _LEAST_DUAL_GAIN * (degrees @ degrees.astype(np.float64)):
        return None
    # Ties go by number: a chain that depended on the data's state would spoil null tests.
    kinds = crossed(row_of_values(bounds), degrees).astype(np.int64)
    kinds_and_nodes = np.sort(kinds << 32 | nodes)
    of_kind = np.empty(len(nodes), np.int64)
    of_kind[kinds] = degrees
    return DegreesBySize(bounds, kinds_and_nodes.astype(np.int32), of_kind[kinds_and_nodes >> 32])


def _runs_of_one_size(sizes: Int64s, bounds: Int64s) -> Int64s:
    """The slots at which the size or the block changes, from 0 to the number of slots."""
    changes = np.zeros(len(sizes) + 1, np.bool_)
    changes[1:-1] = sizes[1:] != sizes[:-1]
    changes[bounds] = True
    return changes.nonzero()[0]


def _tiles(indptr: Int64s, bounds: Int64s, runs: Int64s, tiled: Bools) -> SlotRanges:
    """Cut the runs that are marked as `tiled` into short ranges.

    A pass keeps an eighth of any trend along its order (Mossel, Peres and Sinclair 2004). So it
    takes the tiles in strides of the golden ratio, along which data has no trend.
    """
    cuts = np.concatenate([runs, indptr.searchsorted(np.arange(0, indptr[-1], _TILE_POSITIONS))])
    cuts.sort()
    kept = (cuts[:-1] < cuts[1:]).nonzero()[0]
    kept = kept[tiled[runs.searchsorted(cuts[kept], "right") - 1]]
    blocks = bounds.searchsorted(cuts[kept], "right") - 1
    order = (blocks + np.arange(len(blocks)) * 0.6180339887 % 1).argsort()
    return _slot_ranges(cuts, kept[order], blocks, bounds)


def _partner_ranges(indptr: Int64s, bounds: Int64s, runs: Int64s, blocks: Int64s) -> SlotRanges:
    """List each run about as often as its share of its block's positions, and once if it is all."""
    positions = indptr[runs[1:]] - indptr[runs[:-1]]
    whole = indptr[bounds[blocks + 1]] - indptr[bounds[blocks]]
    copies = -(-np.minimum(whole, _PARTNER_ROWS) * positions // np.maximum(whole, 1))
    copies[positions == whole] = 1
    listed = np.arange(len(copies)).repeat(copies)
    return _slot_ranges(runs, listed, blocks[listed], bounds)


def _slot_ranges(cuts: Int64s, chosen: Int64s, blocks: Int64s, bounds: Int64s) -> SlotRanges:
    """The ranges from each chosen cut to the next, which lie in these ascending blocks."""
    rows = cuts[chosen[:, None] + (0, 1)] - bounds[blocks, None]
    return SlotRanges(rows, blocks.searchsorted(np.arange(len(bounds))))
