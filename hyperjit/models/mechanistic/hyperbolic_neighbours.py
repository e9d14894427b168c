"""Edges of nearest neighbours in a hyperbolic disc (Kovács, Benedek and Palla 2025)."""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError, InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.combinatorics import log_binomials
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.merging import repeated_rows
from hyperjit.engine.rows import Rows, join_rows, offsets
from hyperjit.engine.threads import run_chunks
from hyperjit.models.base import Model, Request
from hyperjit.models.geometric.base import DERIVED, coordinates
from hyperjit.models.geometric.candidates import as_rows
from hyperjit.models.geometric.distances import check_radii, disc_radii, lengths

MAX_RADIUS = 100.0
_SIZE_LAWS = ("uniform", "constant", "binomial", "power")
_BAND_WIDTH = 3.0
_CHUNK_STEPS = 1 << 21


class HyperbolicNeighbours(Model):
    """Each edge is a centre and its nearest nodes in the hyperbolic plane.

    Nodes lie in a disc whose radius follows from `mean_degree`, at uniform angles and with a
    density of radii in proportion to sinh(`radial_exponent` * r). Or they lie at `positions`, each
    its direction from the origin times its distance; clustered directions give communities.

    Sizes run from `min_size` to `max_size`. By `size_law` they are `"uniform"`, `"constant"` at the
    least, `"binomial"` with `mean_size` (by default the middle), or a `"power"` law with
    `size_exponent`. For each size, centres are taken in a random order until enough different edges
    are made. So the result is simple, and a warning says if the centres run out.

    From Kovács, Benedek and Palla (2025); confirmed from the authors' code.

    >>> model = HyperbolicNeighbours(num_nodes=1000, mean_degree=6, min_size=3, max_size=5)
    >>> model.sample(rng=0).num_edges
    1500
    """

    num_nodes: int = DERIVED
    mean_degree: float = 10.0
    radial_exponent: float = 1.0
    min_size: int = 10
    max_size: int = DERIVED
    size_law: str = "uniform"
    mean_size: float | None = None
    size_exponent: float = 3.0
    positions: Float64s | None = None

    def __post_init__(self) -> None:
        if self.num_nodes is not None:
            self._set(num_nodes=checks.integer("num_nodes", self.num_nodes, 1))
        if self.positions is not None:
            positions = coordinates("positions", self.positions, self.num_nodes, 2)
            self._set(positions=positions, num_nodes=len(positions))
            check_radii(positions, MAX_RADIUS)
        elif self.num_nodes is None:
            raise InputError("HyperbolicNeighbours needs num_nodes or positions")
        low = checks.integer("min_size", self.min_size, 1)
        constant = checks.choice("size_law", self.size_law, _SIZE_LAWS) == "constant"
        high = (low if constant else 2 * low) if self.max_size is None else self.max_size
        self._set(
            mean_degree=checks.number("mean_degree", self.mean_degree, 0, strict=True),
            radial_exponent=checks.number(
                "radial_exponent", self.radial_exponent, 0.5, 1e6, strict=True
            ),
            min_size=low,
            max_size=checks.integer("max_size", high, low),
            size_exponent=checks.number("size_exponent", self.size_exponent, -100, 100),
        )
        if self.mean_size is not None:
            self._set(mean_size=checks.number("mean_size", self.mean_size, low, self.max_size))
            if self.size_law != "binomial":
                raise InputError(f"mean_size is for size_law='binomial', not {self.size_law!r}")
        if self.max_size > self.num_nodes:
            raise InfeasibleError(
                f"max_size={self.max_size:,} needs as many nodes, but there are {self.num_nodes:,}"
            )
        if self.positions is None and not 0 < self.radius <= MAX_RADIUS:
            raise InfeasibleError(
                f"mean_degree={self.mean_degree:g} and radial_exponent={self.radial_exponent:g} "
                f"give {self.num_nodes:,} nodes a disc of radius {self.radius:.3g}, "
                f"outside (0, {MAX_RADIUS:g}]"
            )

    @property
    def radius(self) -> float:
        """The radius of the disc in which positions are drawn."""
        shape = self.radial_exponent / (2 * self.radial_exponent - 1)
        return 2 * math.log(8 * self.num_nodes * shape**2 / (math.pi * self.mean_degree))

    def _size_shares(self) -> Float64s:
        span = self.max_size - self.min_size
        extra = np.arange(span + 1)
        if self.size_law == "binomial":
            from scipy.special import xlog1py, xlogy

            share = (
                0.5 if self.mean_size is None else (self.mean_size - self.min_size) / max(span, 1)
            )
            logs = log_binomials(span, span) + xlogy(extra, share) + xlog1py(span - extra, -share)
        elif self.size_law == "power":
            logs = -self.size_exponent * np.log(self.min_size + extra)
        else:
            logs = np.where((extra == 0) | (self.size_law == "uniform"), 0, -np.inf)
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def _sample(self, request: Request) -> Hypergraph:
        rng, count = request.rng, self.num_nodes
        incidences = count * self.mean_degree
        request.afford(incidences=incidences + 2 * count, steps=incidences * (30 + self.max_size))
        positions = self.positions
        if positions is None:
            angles = rng.uniform(-math.pi, math.pi, count)
            radii = disc_radii(count, self.radius, self.radial_exponent, rng)
            positions = np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])
        sizes, shares = np.arange(self.min_size, self.max_size + 1), self._size_shares()
        total = math.ceil(incidences / (sizes @ shares) * (1 - 1e-12))
        request.afford(edges=total)
        disc, targets = build_disc(positions), rng.multinomial(total, shares)
        pairs = zip(sizes[targets > 0].tolist(), targets[targets > 0].tolist(), strict=True)
        rows = join_rows([_distinct_groups(disc, size, target, request) for size, target in pairs])
        if (made := len(rows.indptr) - 1) < total:
            warn(
                f"made {made:,} of {total:,} edges: the nodes have no more different "
                "neighbourhoods of these sizes"
            )
        return self._hypergraph(rows, count, node_attrs={"position": positions})


class Disc(NamedTuple):
    """Nodes in bands of radius, each sorted by angle. Point i is node `order[i]`.

    A row of `points` is e^r, e^-r, sinh r and the two coordinates of the direction. Band b holds
    the points from `bounds[b]`, and a row of `rims` is its least and its greatest e^r.
    """

    points: Matrix[Float64s]
    angles: Float64s
    order: Int32s
    bounds: Int64s
    rims: Matrix[Float64s]


def build_disc(positions: Float64s) -> Disc:
    angles = np.arctan2(positions[:, 1], positions[:, 0])
    radii = lengths(positions)
    bands = ((radii.max() - radii) / _BAND_WIDTH).astype(np.uint8)
    order = np.argsort(angles)
    order = order[np.argsort(-bands[order].astype(np.int8), kind="stable")]
    counts = np.bincount(bands)[::-1]
    bounds = offsets(counts[counts > 0])
    radii, directions = radii[order], positions.take(order, axis=0)
    directions /= radii[:, None]
    directions[radii <= 1e-100] = 1.0, 0.0
    grown = np.exp(radii)
    rims = np.column_stack([pick.reduceat(grown, bounds[:-1]) for pick in (np.minimum, np.maximum)])
    points = np.column_stack([grown, 1 / grown, np.sinh(radii), directions])
    return Disc(points, angles[order], order.astype(np.int32), bounds, rims)


def nearest_groups(disc: Disc, centres: Int64s, size: int, threads: int | None) -> Int32s:
    """For each centre, a point of the disc, its node and then the nearest others, nearest first."""
    groups = np.empty((len(centres), size), np.int32)
    rows = np.argsort(disc.angles[centres])  # close centres share what is in the cache

    def fill(start: int, stop: int) -> None:
        _nearest(disc, centres, rows[start:stop], np.empty(size), groups)

    run_chunks(fill, len(centres), _CHUNK_STEPS // (size * (30 + size)), threads=threads)
    return groups


def _distinct_groups(disc: Disc, size: int, target: int, request: Request) -> Rows:
    """The first `target` different groups, of centres in a random order."""
    count, groups, taken = len(disc.order), np.empty((0, size), np.int32), 0
    centres = request.rng.choice(count, min(2 * target, count), replace=False)
    while len(groups) < target and taken < count:
        if taken == len(centres):
            others = np.delete(np.arange(count), centres)
            centres = np.append(centres, request.rng.permutation(others))
        # Enough centres for what is missing, at the rate of new groups so far.
        batch = centres[
            taken : taken + 16 + (target - len(groups)) * (taken + 1) // (len(groups) + 1)
        ]
        taken += len(batch)
        groups = np.concatenate([groups, nearest_groups(disc, batch, size, request.threads)])
        groups = np.delete(groups, repeated_rows(as_rows(groups), count, request.threads), axis=0)
    return as_rows(groups[:target])


@kernel
def _nearest(
    disc: Disc, centres: Int64s, rows: Int64s, best: Out[Float64s], groups: Out[Matrix[Int32s]]
) -> None:
    for row in rows:
        centre, group = centres[row], groups[row]
        for slot in range(len(best)):
            best[slot], group[slot] = math.inf, centre
        best[0] = -1.0
        own = len(disc.rims) - 1
        while disc.bounds[own] > centre:
            own -= 1
        for band in range(own, len(disc.rims)):
            _search_band(disc, band, centre, best, group)
        for band in range(own - 1, -1, -1):
            _search_band(disc, band, centre, best, group)
        for slot in range(len(best)):
            group[slot] = disc.order[np.uint32(group[slot])]


@inner
def _search_band(
    disc: Disc, band: int, centre: int, best: Out[Float64s], group: Out[Int32s]
) -> None:
    """Walk away from the centre's angle both ways, until no point ahead can be among the best.

    Distances are compared as 2 (cosh(distance) - 1), a sum of terms that do not cancel.
    """
    points, start, stop = disc.points, disc.bounds[band], disc.bounds[band + 1]
    grown, shrunk, sinh = points[centre, 0], points[centre, 1], points[centre, 2]
    inner_rim = disc.rims[band, 0]
    closest = min(max(grown, inner_rim), disc.rims[band, 1])
    radial = (grown - closest) ** 2 * shrunk / closest
    angular = sinh * (inner_rim - 1.0 / inner_rim) / 2
    place, span = start, stop - start
    while span > 1:
        half = span >> 1
        place += half * (disc.angles[np.uint32(place + half)] <= disc.angles[centre])
        span -= half
    if disc.angles[place] > disc.angles[centre]:
        place = stop - 1
    left, last = stop - start, np.uint32(len(best) - 1)
    back, ahead, step = place, place + 1 if place + 1 < stop else start, -1
    open_sides = 2
    while left and open_sides:
        point = np.uint32(back if step < 0 else ahead)
        chord = (points[point, 3] - points[centre, 3]) ** 2
        chord += (points[point, 4] - points[centre, 4]) ** 2
        if radial + angular * chord >= best[last]:
            open_sides, step = open_sides - 1, -step
            continue
        apart = (grown - points[point, 0]) ** 2 * shrunk * points[point, 1]
        apart += sinh * points[point, 2] * chord
        if apart < best[last] and point != centre:
            slot = np.int64(last)
            while best[np.uint32(slot - 1)] > apart:
                best[np.uint32(slot)] = best[np.uint32(slot - 1)]
                group[np.uint32(slot)] = group[np.uint32(slot - 1)]
                slot -= 1
            best[np.uint32(slot)], group[np.uint32(slot)] = apart, point
        if step < 0:
            back = back - 1 if back > start else stop - 1
        else:
            ahead = ahead + 1 if ahead + 1 < stop else start
        left, step = left - 1, -step if open_sides == 2 else step
