"""Sample independent edges whose score is a tensor's, by thinning block by block.

Nearby nodes form groups, and a block is the candidates with given groups. Interval arithmetic on
the groups' boxes bounds the chance in each block. Candidates are proposed as Poisson points at the
bound's hazard, thinned and merged; a block whose bound passes 1/2 is listed instead.
"""

from typing import NamedTuple

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.coins import thinned
from hyperjit.engine.intrinsics import is_raised
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.random import Key, Stream, below, draw_key, open_stream, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, offsets, write_row
from hyperjit.engine.subsets import draw_set
from hyperjit.engine.threads import Stop, interruptible
from hyperjit.engine.tree import Tree, build_tree
from hyperjit.models.base import Request
from hyperjit.models.geometric.candidates import Weighted, all_sets, count_sets
from hyperjit.models.geometric.likelihood import Link, squash
from hyperjit.models.geometric.tensors import Tensor, tensor_score, tensor_scores

PROPOSALS_PER_BLOCK = 100.0
"""Blocks are refined while they would still average this many proposals."""
_CONTROLS_PER_BLOCK = 8
_MAX_BLOCKS = 2e6
_CHUNK_STEPS = 1 << 20


class Law(NamedTuple):
    """A candidate's chance is the link of `offset` plus the tensor's score."""

    tensor: Tensor
    offset: float
    link: Link
    repeats: bool


class Blocks(NamedTuple):
    """Group g holds `points[bounds[g]:bounds[g + 1]]`, and point i is node `order[i]`.

    Block b has the groups `groups[b]`, `counts[b]` candidates, and the score `scores[b]` at its
    centre. Its bound on the chances has the hazard `hazards[b]`, infinite if the block is listed.
    """

    points: Matrix[Float64s]
    order: Int32s
    bounds: Int64s
    groups: Matrix[Int32s]
    counts: Float64s
    scores: Float64s
    hazards: Float64s

    @property
    def work(self) -> Float64s:
        """The expected number of proposals in each block."""
        return self.counts * np.minimum(self.hazards, 1)


def plan_blocks(positions: Float64s, law: Law) -> Blocks:
    """Double the number of groups for as long as bounding costs less than it can save."""
    num_nodes, size = len(positions), law.tensor.axes.shape[1]
    blocks = _blocks(build_tree(positions, num_nodes), law, 1)

    def limit() -> float:
        return min(blocks.work.sum() / PROPOSALS_PER_BLOCK, _MAX_BLOCKS)

    tree = build_tree(positions, num_nodes // _most_groups(num_nodes, size, limit()))
    num_groups = 2
    while num_groups <= _most_groups(num_nodes, size, limit()):
        blocks, num_groups = _blocks(tree, law, num_groups), 2 * num_groups
    return blocks


def block_controls(positions: Float64s, law: Law, count: int, rng: np.random.Generator) -> Weighted:
    """About `count` candidates that stand for all: half uniform, half where chances are high."""
    num_nodes, size = len(positions), law.tensor.axes.shape[1]
    num_groups = _most_groups(num_nodes, size, count / _CONTROLS_PER_BLOCK)
    blocks = _blocks(build_tree(positions, num_nodes // num_groups), law, num_groups)
    logs = law.link.log_chances(blocks.scores)
    chances = np.exp(np.minimum(logs - logs[blocks.counts > 0].max(), 0))
    rates = count / 2 * (chances / (chances @ blocks.counts) + 1 / blocks.counts.sum())
    # One offset for all blocks rounds each number without bias, and keeps the total.
    drawn = np.diff(np.floor(np.cumsum(rates * blocks.counts) + rng.random()), prepend=0)
    drawn = drawn.astype(np.int64)
    members, taken = np.empty((drawn.sum(), size), np.int32), np.zeros(num_nodes, np.bool_)
    _draw_candidates(draw_key(rng), blocks, law.repeats, drawn, taken, members)
    return Weighted(blocks.order[members], np.repeat(1 / rates, drawn))


def sample_blocks(blocks: Blocks, law: Law, request: Request) -> Rows:
    size, listed = blocks.groups.shape[1], np.isinf(blocks.hazards)
    steps = size * (2 + len(law.tensor.entries))
    request.afford(steps=10 * steps * blocks.work.sum())
    counts = np.where(listed, blocks.work, request.rng.poisson(blocks.work * ~listed))
    starts, key = offsets(counts.astype(np.int64)), request.key()

    def fill(start: int, stop: int, writer: RowWriter) -> None:
        first, last = np.searchsorted(starts, [start, stop - 1], side="right") - 1
        members, nodes = np.empty((2, size), np.int32)
        taken = np.zeros(len(blocks.order), np.bool_)
        interruptible(
            lambda halt: _propose(
                key, blocks, law, starts, first, start, stop, taken, members, nodes, writer, halt
            ),
            steps=steps * (starts[last + 1] - start if listed[last] else stop - start),
        )

    rows = collect_rows(
        fill,
        int(starts[-1]),
        max(_CHUNK_STEPS // steps, 1024),
        rows_per_item=0.85,
        values_per_item=0.85 * size,
        threads=request.threads,
    )
    return merge_rows(rows, len(blocks.order), request.threads)


def _most_groups(num_nodes: int, size: int, num_blocks: float) -> int:
    """The largest power of two whose blocks are no more than that many, or else 1."""
    powers = [2**power for power in range(num_nodes.bit_length())]
    return max((n for n in powers if count_sets(n, size, repeats=True) <= num_blocks), default=1)


def _blocks(tree: Tree, law: Law, num_groups: int) -> Blocks:
    """The groups are the cells at one depth, and there are at most `num_groups`."""
    cells = np.zeros(1, np.int64)
    for _ in range(num_groups.bit_length() - 1):
        leaves = tree.after[cells] == cells + 1
        lefts = cells[~leaves] + 1
        cells = np.sort(np.concatenate([cells[leaves], lefts, tree.after[lefts]]))
    groups = all_sets(len(cells), law.tensor.axes.shape[1], repeats=True)
    low, high = tree.low[cells], tree.high[cells]
    centres, radii = (high + low) / 2, (high - low) / 2
    unsigned = law.tensor._replace(entries=abs(law.tensor.entries))
    outer = tensor_scores(unsigned, abs(centres) + radii, groups)
    if not np.isfinite(outer).all():
        raise InputError("the scores overflow; scale down the positions or the tensor")
    slack = outer * (1 + 1e-14) - tensor_scores(unsigned, abs(centres), groups)
    scores = law.offset + tensor_scores(law.tensor, centres, groups)
    chances = law.link.chances(scores + slack)

    bounds = np.append(tree.start[cells], len(tree.order)).astype(np.int64)
    counts, run = np.ones(len(groups)), np.zeros(len(groups))
    for slot in range(groups.shape[1]):
        run = (run + 1) * (slot > 0) * (groups[:, slot] == groups[:, slot - 1])
        choices = np.diff(bounds)[groups[:, slot]] + (run if law.repeats else -run)
        counts = np.rint(counts * np.maximum(choices, 0) / (run + 1))
    hazards = np.where(chances > 0.5, np.inf, -np.log1p(-np.minimum(chances, 0.5)))
    return Blocks(tree.points, tree.order, bounds, groups, counts, scores, hazards)


@kernel
def _propose(
    key: Key,
    blocks: Blocks,
    law: Law,
    starts: Int64s,
    block: int,
    start: int,
    stop: int,
    taken: Out[Bools],
    members: Out[Int32s],
    nodes: Out[Int32s],
    writer: RowWriter,
    halt: Stop,
) -> None:
    """Make proposals start..stop. A listed block belongs wholly to the range that it begins in."""
    stream = open_stream(key, start)
    while starts[block] < stop:
        groups, hazard = blocks.groups[block], blocks.hazards[block]
        listed = hazard == np.inf
        count = min(stop, starts[block + 1]) - max(start, starts[block])
        if listed:
            count = starts[block + 1] - starts[block] if starts[block] >= start else 0
        for proposal in range(count):
            if listed:
                if is_raised(halt):
                    return
                _list_next(blocks.bounds, groups, law.repeats, proposal == 0, members)
            else:
                _draw(stream, blocks.bounds, groups, law.repeats, taken, members)
            score = law.offset + tensor_score(law.tensor, blocks.points, members)
            chance = law.link.scale * squash(score, law.link.probit)
            if uniform(stream) < chance if listed else thinned(stream, chance, hazard):
                for slot in range(len(members)):
                    nodes[slot] = blocks.order[np.uint32(members[slot])]
                write_row(writer, nodes)
        block += 1


@kernel
def _draw_candidates(
    key: Key,
    blocks: Blocks,
    repeats: bool,
    counts: Int64s,
    taken: Out[Bools],
    members: Out[Matrix[Int32s]],
) -> None:
    stream, row = open_stream(key, 0), 0
    for block in range(len(counts)):
        for _ in range(counts[block]):
            _draw(stream, blocks.bounds, blocks.groups[block], repeats, taken, members[row])
            row += 1


@inner
def _draw(
    stream: Stream,
    bounds: Int64s,
    groups: Int32s,
    repeats: bool,
    taken: Out[Bools],
    out: Out[Int32s],
) -> None:
    """A uniform candidate of a block."""
    if not repeats:
        draw_set(stream, bounds, groups, taken, out)
        return
    # Polya's urn makes every multiset equally likely: each draw adds a copy of itself.
    run = 0
    for slot in range(len(out)):
        run = run + 1 if slot > 0 and groups[slot] == groups[slot - 1] else 0
        lowest, limit = bounds[np.uint32(groups[slot])], bounds[np.uint32(groups[slot] + 1)]
        point = lowest + below(stream, limit - lowest + run)
        out[slot] = point if point < limit else out[slot - 1 - (point - limit)]


@inner
def _list_next(
    bounds: Int64s, groups: Int32s, repeats: bool, first: bool, members: Out[Int32s]
) -> None:
    """Step to a block's next candidate in lexical order, which must exist."""
    gap, slot = 1 - repeats, -1 if first else len(members) - 1
    while slot >= 0:
        followed = slot + 1 < len(members) and groups[slot + 1] == groups[slot]
        if members[slot] < (members[slot + 1] - gap if followed else bounds[groups[slot] + 1] - 1):
            members[slot] += 1
            break
        slot -= 1
    for later in range(slot + 1, len(members)):
        follows = later > 0 and groups[later] == groups[later - 1]
        members[later] = members[later - 1] + gap if follows else bounds[groups[later]]
