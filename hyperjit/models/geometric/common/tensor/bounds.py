"""Divide candidates into blocks, each with a bound on its chances that wastes few proposals."""

from typing import NamedTuple

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.engine.arrays import Array, Float64s, Int32s
from hyperjit.engine.spatial.tree import KdTree, leaves
from hyperjit.models.geometric.common.likelihood import Link
from hyperjit.models.geometric.common.tensor.scores import Tensor, tensor_scores

WASTE_PER_BLOCK = 300.0
"""A block that could waste more proposals than this is worth splitting."""
WASTED_SHARE = 0.3
"""Splitting stops once no more than this share of all proposals could be wasted."""


class TensorLaw(NamedTuple):
    """A candidate's chance is the link of `offset` plus the tensor's score."""

    tensor: Tensor
    offset: float
    link: Link
    repeats: bool


def refined_blocks(tree: KdTree, law: TensorLaw, most: float) -> list[Array]:
    """The cells of each block, its number of candidates, its central score and its bound."""
    centres, radii = (tree.high + tree.low) / 2, (tree.high - tree.low) / 2
    sizes, magnitudes = (tree.stop - tree.start).astype(np.float64), abs(centres)
    extents = magnitudes + radii
    unsigned = law.tensor._replace(entries=abs(law.tensor.entries))
    vagueness = radii.sum(axis=1) / (extents.sum(axis=1) + 1e-300)
    vagueness[leaves(tree)] = 0

    def measured(cells: Int32s) -> list[Array]:
        counts = _count_candidates(sizes, cells, law.repeats)
        cells, counts = cells[counts > 0], counts[counts > 0]
        outer = tensor_scores(unsigned, extents, cells)
        if not np.isfinite(outer).all():
            raise InputError("the scores overflow; scale down the positions or the tensor")
        slack = outer * (1 + 1e-14) - tensor_scores(unsigned, magnitudes, cells)
        scores = law.offset + tensor_scores(law.tensor, centres, cells)
        ceilings = law.link.chances(scores + slack)
        floors = law.link.chances(scores - slack)
        waste = counts * (ceilings - floors) * vagueness[cells].any(axis=1)
        return [cells, counts, scores, ceilings, waste]

    table = measured(np.zeros((1, law.tensor.axes.shape[1]), np.int32))
    while 0 < len(table[0]) < most:
        cells, counts, _, ceilings, waste = table
        split = waste > max(WASTE_PER_BLOCK, waste.mean() / 2)
        if not split.any() or waste.sum() <= WASTED_SHARE * (counts @ ceilings):
            break
        parts = measured(_halved(tree, cells[split], vagueness))
        table = [np.concatenate([old[~split], new]) for old, new in zip(table, parts, strict=True)]
    return table[:-1]


def _halved(tree: KdTree, cells: Int32s, vagueness: Float64s) -> Int32s:
    """Split each block's vaguest cell. Its m members fall into the two halves in m + 1 ways."""
    chosen = np.take_along_axis(cells, vagueness[cells].argmax(axis=1)[:, None], axis=1)
    ranks = np.cumsum(cells == chosen, axis=1)
    block, on_left = np.nonzero(np.arange(cells.shape[1] + 1) <= ranks[:, -1:])
    chosen, cells = chosen[block], cells[block]
    halves = np.where(ranks[block] <= on_left[:, None], chosen + 1, tree.after[chosen + 1])
    return np.where(cells == chosen, halves, cells)


def _count_candidates(sizes: Float64s, cells: Int32s, repeats: bool) -> Float64s:
    counts, run = np.ones(len(cells)), np.zeros(len(cells))
    for slot in range(cells.shape[1]):
        run = (run + 1) * (slot > 0) * (cells[:, slot] == cells[:, slot - 1])
        choices = sizes[cells[:, slot]] + (run if repeats else -run)
        counts = np.rint(counts * np.maximum(choices, 0) / (run + 1))
    return counts
