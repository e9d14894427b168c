"""Let each node of a pool join each group independently. Both of NoAH's stages are this."""

import math
from typing import NamedTuple

import numpy as np

from hyperjit.engine.arrays import Bools, Bytes, Cube, Float64s, Int32s, Out
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.random import Key, Stream, exponential, open_stream, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, group_by, write_row
from hyperjit.models.base import Request
from hyperjit.models.mechanistic.noah.linear import Fill, linear_sampler

_LISTED_ATTRIBUTES = 8
"""Up to so many attributes, listing every possible profile beats a search."""
_PILOT_GROUPS = 32


def recruit(
    groups: Rows, attributes: Bools, pool: Int32s, affinity: Float64s, request: Request
) -> Rows:
    """The groups, each followed by those of the pool who join it. None joins what it founded."""
    count, width = len(groups.indptr) - 1, attributes.shape[1]
    if not count or not len(pool):
        return groups
    sampler = _listing_sampler if width <= _LISTED_ATTRIBUTES else linear_sampler
    fill, steps = sampler(request.key(), groups, attributes, pool, affinity)
    # Founders are independent, so the first few groups show the size of all.
    pilot = RowWriter(np.empty(0, np.int32), np.empty(0, np.int32), np.zeros(2, np.int64))
    fill(0, min(count, _PILOT_GROUPS), pilot)
    size = pilot.used[1] / pilot.used[0]
    steps += size * (width + 30)
    request.afford(incidences=count * size, steps=count * steps)
    return collect_rows(
        fill,
        count,
        int(2**23 / steps),
        rows_per_item=1,
        values_per_item=1.5 * size,
        threads=request.threads,
    )


class _Listing(NamedTuple):
    """A node's profile has its attributes as bits. `pool` has a row for every possible one."""

    key: Key
    groups: Rows
    profile: Bytes
    pool: Rows
    affinity: Cube[Float64s]


def _listing_sampler(
    key: Key, groups: Rows, attributes: Bools, pool: Int32s, affinity: Float64s
) -> tuple[Fill, float]:
    profile, count = np.zeros(len(attributes), np.uint8), 2 ** attributes.shape[1]
    for bit, column in enumerate(attributes.T):
        profile |= column.view(np.uint8) << bit
    bounds, places = group_by(profile.take(pool).astype(np.int32), count)
    listing = _Listing(key, groups, profile, Rows(bounds, pool.take(places)), affinity)

    def fill(start: int, stop: int, writer: RowWriter) -> None:
        edge = np.empty(len(attributes) + 1, np.int32)
        _recruit(listing, start, stop, np.empty(count), edge, writer)

    return fill, 4 * count


@kernel
def _recruit(
    listing: _Listing,
    start: int,
    stop: int,
    chances: Out[Float64s],
    edge: Out[Int32s],
    writer: RowWriter,
) -> None:
    for group in range(start, stop):
        first, size = listing.groups.indptr[group], 0
        for place in range(first, listing.groups.indptr[group + 1]):
            edge[np.uint32(size)] = listing.groups.values[np.uint64(place)]
            size += 1
        _list_chances(listing, edge[:size], chances)
        size = _flip_coins(open_stream(listing.key, group), listing.pool, chances, edge, size)
        write_row(writer, edge[:size])


@inner
def _list_chances(listing: _Listing, members: Int32s, chances: Out[Float64s]) -> None:
    chances[0] = 1.0
    for bit in range(len(listing.affinity)):
        having, table = 0, listing.affinity[bit]
        for member in members:
            having += (listing.profile[np.uint32(member)] >> bit) & 1
        mean = having / len(members)
        factors = (
            (1 - mean) * table[0, 0] + mean * table[1, 0],
            (1 - mean) * table[0, 1] + mean * table[1, 1],
        )
        for profile in range(1 << bit):
            chances[np.uint32(profile + (1 << bit))] = chances[np.uint32(profile)] * factors[1]
            chances[np.uint32(profile)] *= factors[0]


@inner
def _flip_coins(stream: Stream, pool: Rows, chances: Float64s, edge: Out[Int32s], size: int) -> int:
    """Add the nodes whose coins come up to the edge, and return its size."""
    # The hazard left until the next hit carries over between profiles, so most cost no draw.
    wait = exponential(stream)
    for profile in range(len(chances)):
        chance, place, end = chances[profile], pool.indptr[profile], pool.indptr[profile + 1]
        if chance > 0.5:
            for node in pool.values[place:end]:
                edge[size] = node
                size += (uniform(stream) < chance) & (node != edge[0])
            continue
        hazard = chance / (
            1 - chance
        )  # which hits a node a little too often, but needs no logarithm
        while wait < hazard * (end - place):
            place = min(place + int(wait / hazard), end - 1) + 1
            wait, coin, node = (
                exponential(stream),
                uniform(stream),
                pool.values[np.uint64(place - 1)],
            )
            edge[np.uint32(size)] = node
            if coin * hazard < chance or -coin * math.expm1(-hazard) < chance:
                size += node != edge[0]
        wait -= hazard * (end - place)
    return size
