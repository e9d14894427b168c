"""The 95% interval of a statistic's excess over chance, from a short bootstrap.

Chance follows the activity of the classes, so noise in that activity cancels in the excess. What
is resampled is therefore a count less what the sample's own activity predicts, or a measure with
the sample's own baseline. For a user's function, the jackknife of a rewired copy of the data shows
how each group of people moves chance, and that is taken off.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.protocol import Proportions, Sparse, Statistic, declaration
from hyperjit.core.result import Columns
from hyperjit.engine.arrays import Bools, Float64s
from hyperjit.engine.random import draw_key, item_generator
from hyperjit.engine.threads import useful_threads
from hyperjit.studies.intervals.cells import FollowedCells, Resampling, values_at
from hyperjit.studies.intervals.ends import margin_of_error, percentile_intervals
from hyperjit.studies.intervals.jackknife import Jackknife, Variance, halves
from hyperjit.studies.intervals.resampling import HELD, edge_resampler, with_what_is_read
from hyperjit.studies.significance.design import Design
from hyperjit.studies.significance.sampling import Sampling
from hyperjit.studies.statistic import Call, as_statistic, statistic_name
from hyperjit.studies.tasks import PerProcess

CONFIDENCE, NORMAL = 0.95, 1.959964
_FEWEST_SAMPLES, _MOST_SAMPLES = 32, 128
_LARGE = 200_000
"""With more incidences, half the samples keep the intervals a small part of the test's cost."""
_MOST_ROWS_AT_ONCE = 250_000
_ROUNDING = 1e-9


class Margins(NamedTuple):
    """How far an interval reaches below the estimate, and above it."""

    below: Float64s
    above: Float64s


class _Joined(NamedTuple):
    """Some statistics' cells, end to end.

    `centred` marks those that allow for chance themselves, and `custom` those of users' functions.
    """

    cells: FollowedCells
    centred: Bools
    custom: Bools


def resampled_margins(
    design: Design,
    calls: Sequence[Call],
    statistics: PerProcess[list[Statistic]],
    tables: Sequence[Columns],
    sampling: Sampling,
) -> list[Margins]:
    """For each call, whose table has `excess` and `null_sd`. The calls share their samples."""
    H = with_what_is_read(design.shuffle.data, calls)
    margins, parallel = _margins_of_error(
        H, design, PerProcess(_joined, H, calls, statistics), sampling
    )
    ends, found = np.cumsum([statistic.cells for statistic in statistics.get()]), []
    concentration = np.square(H.degrees / H.num_incidences).sum()
    for statistic, table, margin in zip(
        statistics.get(), tables, np.split(margins, ends[:-1]), strict=True
    ):
        by_chance = NORMAL * table["null_sd"]
        if statistic.proportions:
            extra = _for_rare_outcomes(H, statistic.proportions(), parallel)
        else:  # nothing but chance shows how much a row could vary that never did
            extra = Margins(*[np.where(margin > _ROUNDING * by_chance, 0, by_chance)] * 2)
        # A curve errs even where its slope, and so the jackknife's variance, is zero.
        bend = NORMAL * concentration * abs(table["excess"]) if statistic.curved else 0
        reach = _towards_chance(margin := margin + bend, table["excess"], by_chance)
        below = np.fmax(margin + extra.below, reach * (table["excess"] > 0))
        above = np.fmax(margin + extra.above, reach * (table["excess"] < 0))
        found.append(Margins(below, above))
    return found


def _margins_of_error(
    H: Hypergraph, design: Design, joined: PerProcess[_Joined], sampling: Sampling
) -> tuple[Float64s, Float64s]:
    """Each cell's margin, and by size how many edges are parallel.

    A long table is taken in blocks, for each of which the same samples are drawn again.
    """
    most = _MOST_SAMPLES // 2 if H.num_incidences > _LARGE else _MOST_SAMPLES
    resamples = min(max(sampling.samples, _FEWEST_SAMPLES), most) // 4
    given, (cells, centred, custom) = design.attribute, joined.get()
    classes = given.codes if isinstance(given, Labels) else halves(given)
    edges_key, people_key, groups_key = (draw_key(sampling.rng) for _ in range(3))
    copies = [H]
    if custom.any():
        copies.append(design.rewiring.sample(rng=sampling.rng, threads=1, force=sampling.force))
    jackknife, *of_chance = (
        Jackknife.plan(copy, classes, 3 * resamples, item_generator(groups_key)) for copy in copies
    )
    rows, threads = range(len(cells.varying)), useful_threads(sampling.threads, H.num_incidences)
    whole = Resampling(
        PerProcess(_cells, joined), sampling.executor, threads, sampling.progress, rows
    )
    draw, squares = edge_resampler(H), np.empty(len(rows))
    for first in rows[::_MOST_ROWS_AT_ONCE]:
        part = replace(whole, block=rows[first : first + _MOST_ROWS_AT_ONCE])
        ends = percentile_intervals(part.of_edges(draw, edges_key, resamples), CONFIDENCE, None)
        edges = Variance(ends.standard_error**2, np.subtract(resamples - 1.0, ends.left_out))
        changes, here = part.of_people(jackknife, people_key), cells.varying[part.block]
        for rewired in of_chance:
            changes[custom[here]] -= part.of_people(rewired, people_key)[custom[here]]
        # Where chance is left in, the sizes of the classes would move the value, not the excess.
        of_classes = jackknife.variance_of_class_sizes(changes) * (centred | custom)[here]
        squares[part.block] = NORMAL**2 * jackknife.understated * of_classes + sum(
            margin_of_error(variance, CONFIDENCE) ** 2
            for variance in (edges, jackknife.variance(changes))
        )
    margins = cells.filled(np.zeros(len(cells.base)), np.sqrt(np.fmax(squares, 0)))
    return margins, jackknife.parallel


def _joined(
    H: Hypergraph, calls: Sequence[Call], statistics: PerProcess[list[Statistic]]
) -> _Joined:
    parts, centred = zip(*map(partial(_form, H), calls, statistics.get()), strict=True)
    custom, counts = [not declaration(call.measure) for call in calls], [len(p.base) for p in parts]
    starts = np.cumsum(counts) - counts
    varying = np.concatenate([p.varying + start for p, start in zip(parts, starts, strict=True)])

    def evaluate(sample: Hypergraph) -> Sparse:
        return Sparse(varying, np.concatenate([part.on(sample) for part in parts]))

    cells = FollowedCells(evaluate, np.concatenate([part.base for part in parts]), varying)
    return _Joined(cells, np.repeat(centred, counts), np.repeat(custom, counts))


def _cells(joined: PerProcess[_Joined]) -> FollowedCells:
    return joined.get().cells


def _form(H: Hypergraph, call: Call, tested: Statistic) -> tuple[FollowedCells, bool]:
    """What to resample in place of the tested statistic, and whether that is centred."""
    declared = declaration(call.measure)
    if declared and not tested.proportions:  # the test's form may keep the baseline of the data
        evaluate = tested.resampled or as_statistic(H, call, HELD).evaluate
        cells = FollowedCells.of(evaluate, H, tested.cells)
        return cells, statistic_name(call) == declared.statistic
    cells = FollowedCells.of(tested.centred or tested.evaluate, H, tested.cells)
    if tested.proportions and not tested.centred:  # the empty rows of a long table stay empty
        filled = FollowedCells.of(tested.proportions().evaluate, H, tested.cells).varying
        cells = cells._replace(varying=filled)
    return cells, tested.centred is not None


def _towards_chance(margin: Float64s, excess: Float64s, by_chance: Float64s) -> Float64s:
    """The margin on the side of 0, if the statistic would vary more there than it does in the data.

    As in Wilson's (1927) interval, an end is judged by the variance that would hold at that end.
    We know it at the estimate and at 0, and take it to change evenly in between.
    """
    with np.errstate(all="ignore"):
        half = (by_chance**2 - margin**2) / (2 * abs(excess))
        return np.fmin(half + np.hypot(half, margin), by_chance)


def _for_rare_outcomes(H: Hypergraph, shares: Proportions, parallel: Float64s) -> Margins:
    """How far Wilson's interval for each proportion reaches past the normal one.

    That is nearly four edges above a count of 0, and matters little when the count is large.
    """
    share = values_at(np.arange(len(shares.edges)), shares.evaluate(H))
    with np.errstate(all="ignore"):
        step = NORMAL**2 * parallel[shares.size] / shares.edges
        normal = np.sqrt(step * share * (1 - share))
        centre, half = (share + step / 2) / (1 + step), np.hypot(normal, step / 2) / (1 + step)
        below, above = (
            side * (shares.to_cells(wilson.clip(0, 1)) - shares.to_cells(plain.clip(0, 1)))
            for side in (-1, 1)
            for wilson, plain in [(centre + side * half, share + side * normal)]
        )
    return Margins(np.fmax(below, 0), np.fmax(above, 0))
