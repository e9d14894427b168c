"""The loss of the fringe's incidences and its gradient.

Fringe nodes of equal attributes are taken together, as are edges whose cores have equal means.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import factorise
from hyperjit.engine.arrays import Bools, Float64s
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.rows import Rows, count_values, group_by, row_of_values, take_rows
from hyperjit.engine.threads import run_chunks
from hyperjit.models.base import Request
from hyperjit.models.mechanistic.noah.attributes import (
    GREATEST_CHANCE,
    LEAST_CHANCE,
    find_profiles,
    restricted,
)
from hyperjit.models.mechanistic.noah.training import (
    Penalties,
    SortedGap,
    affinity_of,
    by_logits,
    even_logits,
)

T = TypeVar("T")


class FringeLoss:
    """A function of three logits per attribute."""

    def __init__(
        self,
        edges: Rows,
        attributes: Bools,
        core: Bools,
        penalties: Penalties,
        passes: int,
        request: Request,
    ) -> None:
        from scipy.sparse import csr_array

        self.threads, self.width = request.threads, attributes.shape[1]
        inside, outside = restricted(edges, core), restricted(edges, ~core)
        # Cores with the same profiles have the same means, so only the first of them needs any.
        profiles = find_profiles(attributes[core])
        cores = Rows(inside.indptr, profiles.code.take(inside.values))
        firsts, alike = factorise("cores", first_equal_rows(cores, len(profiles.values)))
        indptr, held = take_rows(cores, firsts)
        checks.affordable(
            "the edges' attributes", output=4 * len(firsts) * self.width, force=request.force
        )
        members = csr_array((np.ones(len(held)), held, indptr), (len(firsts), len(profiles.values)))
        means = (members @ csr_array(profiles.values)).toarray()
        self.means, kinds, _ = find_profiles(means / np.maximum(np.diff(indptr), 1)[:, None])
        self.kind = kinds.take(alike)
        self.copies = count_values(self.kind, len(self.means)).astype(np.float64)
        values, code, self.counts = find_profiles(attributes[~core])
        self.values = values.astype(np.float64)
        self.edge, self.profile = row_of_values(outside.indptr), code[outside.values]
        self.degree_gap = SortedGap(count_values(outside.values, len(code)), penalties.degrees)
        self.size_gap = SortedGap(np.diff(outside.indptr), penalties.sizes)
        checks.affordable(
            f"a fringe with {len(values):,} different sets of attributes",
            steps=passes * len(self.means) * len(values) * (self.width / 8 + 10),
            force=request.force,
        )

    @cached_property
    def present(self) -> Any:
        """The incidences of each profile in each kind of edge."""
        from scipy.sparse import csr_array

        cells, shape = (self.kind[self.edge], self.profile), (len(self.means), len(self.values))
        return csr_array((np.ones(len(self.edge)), cells), shape)

    def start(self) -> Float64s:
        return even_logits(len(self.edge) / max(len(self.kind) * self.counts.sum(), 1), self.width)

    def unpack(self, point: Float64s) -> Float64s:
        return affinity_of(point)

    def log_chances(self, affinity: Float64s) -> Float64s:
        """The log probability of each edge's fringe, given its core."""
        kinds, odds = self.kind[self.edge], np.empty(len(self.edge))
        starts, order = group_by(kinds, len(self.means))

        def block(rows: slice, _: Float64s, chances: Float64s) -> Float64s:
            mine = order[starts[rows.start] : starts[rows.stop]]
            joined = chances[kinds[mine] - rows.start, self.profile[mine]]
            odds[mine] = np.log(joined / (1 - joined))
            return np.log1p(-chances) @ self.counts

        nobody = np.concatenate([np.empty(0), *self._blocks(affinity, block)])
        return nobody[self.kind] + np.bincount(self.edge, odds, len(self.kind))

    def __call__(self, point: Float64s) -> tuple[float, Float64s]:
        affinity = affinity_of(point)
        margins = self._blocks(
            affinity, lambda rows, _, chances: (chances @ self.counts, self.copies[rows] @ chances)
        )
        sizes, degrees = zip(*margins, strict=True)
        size_value, by_size = self.size_gap(np.concatenate(sizes), self.copies)
        degree_value, by_degree = self.degree_gap(np.sum(degrees, axis=0), self.counts)

        incidences = self.present

        def block(rows: slice, factors: Float64s, chances: Float64s) -> tuple[float, Float64s]:
            present, copies = incidences[rows].toarray(), self.copies[rows, None]
            absent = copies * self.counts - present
            value = -np.vdot(present, np.log(chances)) - np.vdot(absent, np.log1p(-chances))
            pushes = by_size[rows, None] * self.counts + copies * by_degree
            by_logs = (absent / (1 - chances) + pushes) * chances - present
            having = by_logs @ self.values
            by_factors = (
                np.stack([by_logs.sum(axis=1)[:, None] - having, having], axis=-1) / factors
            )
            ones = np.einsum("gl,glb->lb", self.means[rows], by_factors)
            return value, np.stack([by_factors.sum(axis=0) - ones, ones], axis=1)

        values, gradients = zip(*self._blocks(affinity, block), strict=True)
        gradient = by_logits(np.sum(gradients, axis=0) * affinity, affinity)
        return sum(values) + size_value + degree_value, gradient

    def _blocks(
        self, affinity: Float64s, task: Callable[[slice, Float64s, Float64s], T]
    ) -> list[T]:
        """Call `task(rows, factors, chances)` on a few kinds of edge at a time.

        `factors[g, l, b]` is what value b of attribute l gives to a node's chance to join kind g.
        """

        def one(start: int, stop: int) -> T:
            means = self.means[start:stop, :, None]
            factors = np.maximum(
                (1 - means) * affinity[:, 0] + means * affinity[:, 1], LEAST_CHANCE
            )
            without, having = np.moveaxis(np.log(factors), 2, 0)
            logs = without.sum(axis=1)[:, None] + (having - without) @ self.values.T
            chances = np.clip(np.exp(logs), LEAST_CHANCE, GREATEST_CHANCE)
            return task(slice(start, stop), factors, chances)

        chunk = max(2**17 // (len(self.values) + self.width), 64)
        return run_chunks(one, len(self.means), chunk, threads=self.threads)
