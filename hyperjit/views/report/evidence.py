"""The test behind the verdict. A finding must hold against two nulls at once.

Rewiring keeps each node's degree at each size, but breaks up repeated and overlapping groups, so
where those abound it finds homophily even in classes dealt at random. Shuffling the attribute keeps
the groups, but not who is active where. The larger of the two p-values is valid under either null.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hyperjit.core.columns import as_column
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s
from hyperjit.measures import assortativity, same_class_share
from hyperjit.models.base import Mixing
from hyperjit.studies.significance import null_test
from hyperjit.studies.tally import q_values
from hyperjit.views.marks import LEVEL, Compared
from hyperjit.views.report.section import Subject

ALL = -1
"""In place of a class or a size: the row is over all of them."""
DETAILED_CLASSES = 12
_MOST_SINGLE_SIZES = 30
_SAMPLE_COUNTS = (1999, 999, 499, 199)
_BUDGET = 7e8


@dataclass(frozen=True)
class Rows:
    """One test per row, on a class and on the edges of `size` to `last_size` nodes.

    `members` counts the row's incidences. The mean and sd are those of rewired data.
    """

    code: Int64s
    size: Int64s
    last_size: Int64s
    members: Int64s
    observed: Float64s
    null_mean: Float64s
    null_sd: Float64s
    p_rewired: Float64s
    p_shuffled: Float64s
    p_value: Float64s
    q_value: Float64s

    def take(self, chosen: Array | slice) -> "Rows":
        return Rows(**{name: column[chosen] for name, column in vars(self).items()})

    @property
    def size_names(self) -> Array:
        bounds = zip(self.size.tolist(), self.last_size.tolist(), strict=True)
        return as_column("sizes", [a if a == b else f"{a} to {b}" for a, b in bounds])

    @property
    def testable(self) -> Bools:
        return ~np.isnan(self.p_value)

    @property
    def direction(self) -> Int64s:
        """1 above chance, -1 below, and 0 without evidence of either."""
        return np.where(self.q_value <= LEVEL, np.where(self.observed > self.null_mean, 1, -1), 0)

    @property
    def compared(self) -> Compared:
        return Compared(self.observed, self.null_mean, self.null_sd, self.direction != 0)


@dataclass(frozen=True)
class Evidence:
    """`rows` are the whole, the sizes and the classes; `cells` are the largest classes by size."""

    rows: Rows
    cells: Rows
    classes: Array | None
    samples: int
    null: str
    mixing: Mixing | None

    @property
    def overall(self) -> Rows:
        return self.rows.take((self.rows.code == ALL) & (self.rows.size == ALL))

    @property
    def by_size(self) -> Rows:
        return self.rows.take(self.rows.size != ALL)

    @property
    def by_class(self) -> Rows:
        """From the class with the most members."""
        rows = self.rows.take(self.rows.code != ALL)
        return rows.take(np.argsort(-rows.members, kind="stable"))


def class_evidence(subject: Subject, labels: Labels) -> Evidence:
    """Test the share of group mates who are in a member's own class."""
    H, count = subject.H, labels.num_classes
    coded, (sizes, last_sizes) = Labels(labels.codes, np.arange(count)), _size_ranges(H)
    data = same_class_share(H, coded).columns()
    activity = np.bincount(data["class"], data["members"], count)
    detailed = np.argsort(-activity, kind="stable")[:DETAILED_CLASSES]
    slot = np.full(count, len(detailed))
    slot[detailed] = np.arange(len(detailed))
    code = np.concatenate([[ALL] * (1 + len(sizes)), range(count), detailed.repeat(len(sizes))])
    first, last = (
        np.concatenate([[ALL], bounds, [ALL] * count, np.tile(bounds, len(detailed))])
        for bounds in (sizes, last_sizes)
    )

    def totals(sample: Hypergraph) -> Float64s:
        """Members, alike mates, and the alike mates that the classes' activity predicts."""
        table = same_class_share(sample, coded).columns()
        members, column = table["members"], np.searchsorted(last_sizes, table["size"])
        predicted = (members - 1) / (np.bincount(table["size"], members)[table["size"]] - 1)
        cell, cells = slot[table["class"]] * len(sizes) + column, len(detailed) * len(sizes)
        pools = (0 * column, 1), (column, len(sizes)), (table["class"], count), (cell, cells)
        return np.array(
            [
                np.concatenate([np.bincount(pool, members * share, n)[:n] for pool, n in pools])
                for share in (1, table["share"], predicted)
            ]
        )

    def excess(sample: Hypergraph) -> Float64s:
        """Plus 1, since ties are judged relative to the value."""
        members, alike, predicted = totals(sample)
        return 1 + (alike - predicted) / np.where(members > 0, members, np.nan)

    members, alike, _ = totals(H)
    share = alike / np.where(members > 0, members, np.nan)
    return _tested(subject, H, excess, (code, first, last, members), share, labels.classes)


def value_evidence(subject: Subject, H: Hypergraph, name: str) -> Evidence:
    """Test the rank correlation of a numeric attribute between group mates."""

    def correlations(sample: Hypergraph) -> Float64s:
        result = assortativity(sample, name)
        return 2 + np.append(result.value, result.values)

    sizes = _mated_sizes(H)
    members = sizes * H.layout.size_counts[sizes]
    size = np.append(ALL, sizes)
    keys = np.full(len(size), ALL), size, size, np.append(members.sum(), members)
    return _tested(subject, H, correlations, keys, correlations(H) - 2, None)


def _tested(
    subject: Subject,
    H: Hypergraph,
    statistic: Callable[[Hypergraph], Float64s],
    keys: tuple[Array, Array, Array, Array],
    observed: Float64s,
    classes: Array | None,
) -> Evidence:
    """`statistic` is `observed`, but for a shift that rewiring leaves alone."""
    code, first, last, members = (column.astype(np.int64) for column in keys)
    is_cell = (code != ALL) & (first != ALL)
    samples = subject.samples or _default_samples(H, np.sum(~is_cell & (members > 0)))
    rewired, shuffled = (
        null_test(
            H, statistic, null=null, samples=samples, rng=subject.rng(null), threads=subject.threads
        )
        for null in ("configuration", "label-permutation")
    )
    gap = rewired.observed - rewired.null_mean
    agree = (gap > 0) == (shuffled.observed > shuffled.null_mean)
    p_value = np.where(agree, np.fmax(rewired.p_value, shuffled.p_value), 1)
    # Where the data and all its rewirings agree, the degrees alone settle the value.
    fixed = ~(rewired.null_sd > 0) & (rewired.p_value == 1) & (samples + 1 >= 2 / LEVEL)
    p_value[fixed | np.isnan(rewired.p_value)] = np.nan
    null = observed - gap, rewired.null_sd, rewired.p_value, shuffled.p_value
    every = Rows(code, first, last, members, observed, *null, p_value, p_value)
    rows, cells = (
        replace(part, q_value=q_values(part.p_value))
        for part in (every.take(~is_cell & (members > 0)), every.take(is_cell & (members > 0)))
    )
    if not rows.direction.any():  # the cells are no second chance for a finding
        cells = replace(cells, q_value=np.maximum(cells.q_value, _least(rows.q_value)))
    return Evidence(rows, cells, classes, samples, rewired.null.description, rewired.mixing)


def _least(q_values: Float64s) -> float:
    return np.nan_to_num(q_values, nan=1).min(initial=1)


def _mated_sizes(H: Hypergraph) -> Int64s:
    return np.flatnonzero(H.layout.size_counts[2:]) + 2


def _size_ranges(H: Hypergraph) -> tuple[Int64s, Int64s]:
    """The first and last size of each range. Of many sizes, the large have too few edges each."""
    sizes = _mated_sizes(H)
    if len(sizes) <= _MOST_SINGLE_SIZES:
        return sizes, sizes
    ranges = np.where(sizes <= 10, sizes, 10 + np.ceil(np.log(sizes / 10) / np.log(1.5)))
    starts = np.unique(ranges, return_index=True)[1]
    return sizes[starts], sizes[np.append(starts[1:], len(sizes)) - 1]


def _default_samples(H: Hypergraph, rows: int) -> int:
    """Enough for one row alone to be a finding, if the size of the data allows.

    No clock has a say, so that one seed gives one report.
    """
    wanted = _SAMPLE_COUNTS[1:] if 2 * rows / LEVEL <= _SAMPLE_COUNTS[1] else _SAMPLE_COUNTS
    steps = H.num_incidences * (1 if rows <= 100 else 3)  # many classes take longer to count
    return next((n for n in wanted if n * steps <= _BUDGET), _SAMPLE_COUNTS[-1])
