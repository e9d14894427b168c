"""The test behind the verdict. A finding must hold against two nulls at once.

Rewiring keeps each node's degree at each size, but breaks up repeated and overlapping groups, so
where those abound it finds homophily even in classes dealt at random. Shuffling the attribute keeps
the groups, but not who is active where. The larger of the two p-values is valid under either null.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hyperjit.core.columns import as_column
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.protocol import Kept
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s
from hyperjit.measures import assortativity, same_class_share
from hyperjit.measures.undefined import quotient
from hyperjit.models.base import Mixing
from hyperjit.studies.significance import NullTest, null_tests
from hyperjit.studies.statistic import Call, as_statistic
from hyperjit.studies.tally import q_values
from hyperjit.views.marks import LEVEL, Compared, range_means, size_ranges
from hyperjit.views.reporting.section import Subject

ALL = -1
"""In place of a class or a size: the row is over all of them."""
DETAILED_CLASSES = 12
_SAMPLE_COUNTS = (1999, 999, 499, 199)
_BUDGET = 7e8
_WHOLE = 1 / 4  # with the fewest samples, the whole alone can then be a finding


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

    def written(self, value: float) -> str:
        """A share or a correlation, with the digits that tell the whole from chance."""
        whole, kind = self.overall, "f" if self.classes is None else "%"
        gap = abs(whole.observed - whole.null_mean).item() if whole.direction.item() else 1
        digits = int(np.clip(1 - np.log10(gap + 1e-9), 3, 6))
        return f"{value:z.{digits - 2 * (kind == '%')}{kind}}"

    @property
    def by_size(self) -> Rows:
        return self.rows.take(self.rows.size != ALL)

    @property
    def by_class(self) -> Rows:
        """From the class with the most members."""
        rows = self.rows.take(self.rows.code != ALL)
        return rows.take(np.argsort(-rows.members, kind="stable"))


class Question(NamedTuple):
    """What to test. `statistic` is `observed`, but for a shift that rewiring leaves alone.

    `keys` are the first four columns of `Rows`.
    """

    H: Hypergraph
    statistic: Callable[[Hypergraph], Float64s]
    keys: tuple[Array, Array, Array, Array]
    observed: Float64s
    classes: Array | None = None


def class_question(H: Hypergraph, labels: Labels) -> Question:
    """The share of group mates who are in a member's own class."""
    count, (sizes, last_sizes) = labels.num_classes, size_ranges(_mated_sizes(H))
    coded = Labels(labels.codes, np.arange(count))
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
        return 1 + quotient(alike - predicted, members)

    members, alike, _ = totals(H)
    keys = code, first, last, members
    return Question(H, excess, keys, quotient(alike, members), labels.classes)


def value_question(H: Hypergraph, values: Float64s) -> Question:
    """The rank correlation of a numeric attribute between group mates."""
    sizes = _mated_sizes(H)
    edges, (first, last) = H.layout.size_counts[sizes], size_ranges(sizes)
    ranked = as_statistic(H, Call(assortativity, (), {"values": values}), Kept.SIZES)

    def correlations(sample: Hypergraph) -> Float64s:
        found = np.asarray(ranked.evaluate(sample), np.float64)
        return 2 + np.append(found[-1], range_means(last, sizes, found[:-1], edges))

    members = np.bincount(np.searchsorted(last, sizes), sizes * edges)
    bounds = np.append(ALL, first), np.append(ALL, last)
    keys = np.full(len(first) + 1, ALL), *bounds, np.append(members.sum(), members)
    return Question(H, correlations, keys, correlations(H) - 2)


def sample_counts(questions: Sequence[Question]) -> tuple[int, int]:
    """Enough samples for one row alone to be a finding, and as many as the data's size allows.

    No clock has a say, so that one seed gives one report.
    """
    rows = max(np.count_nonzero(_parts(*question.keys)[0]) for question in questions)
    needed = 2 * (rows - 1) / (1 - _WHOLE) / LEVEL
    wanted = _SAMPLE_COUNTS[1:] if needed <= _SAMPLE_COUNTS[1] else _SAMPLE_COUNTS
    steps = questions[0].H.num_incidences * (1 if rows <= 100 else 3)  # many classes count slowly
    return wanted[0], next((n for n in wanted if n * steps <= _BUDGET), wanted[-1])


def answered(subject: Subject, questions: Sequence[Question], samples: int) -> list[Evidence]:
    """Questions on one hypergraph share their samples, which are most of the report's work."""
    H, calls = questions[0].H, [Call(question.statistic) for question in questions]
    if any(question.H is not H for question in questions):
        return [answered(subject, [question], samples)[0] for question in questions]
    rewired, shuffled = (
        null_tests(
            H, calls, null=null, samples=samples, rng=subject.rng(null), threads=subject.threads
        )
        for null in ("configuration", "label-permutation")
    )
    return list(map(_evidence, questions, rewired, shuffled))


def _evidence(question: Question, rewired: NullTest, shuffled: NullTest) -> Evidence:
    code, first, last, members = (column.astype(np.int64) for column in question.keys)
    observed, samples = question.observed, rewired.samples
    gap = rewired.observed - rewired.null_mean
    agree = (gap > 0) == (shuffled.observed > shuffled.null_mean)
    p_value = np.where(agree, np.fmax(rewired.p_value, shuffled.p_value), 1)
    # Where the data and all its rewirings agree, the degrees alone settle the value.
    fixed = ~(rewired.null_sd > 0) & (rewired.p_value == 1) & (samples + 1 >= 2 / LEVEL)
    p_value[fixed | np.isnan(rewired.p_value)] = np.nan
    null = observed - gap, rewired.null_sd, rewired.p_value, shuffled.p_value
    every = Rows(code, first, last, members, observed, *null, p_value, p_value)
    rows, cells = map(every.take, _parts(*question.keys))
    rows = replace(rows, q_value=_weighted_q_values(rows))
    cells = replace(cells, q_value=q_values(cells.p_value))
    if not rows.direction.any():  # the cells are no second chance for a finding
        least = np.nan_to_num(rows.q_value, nan=1).min(initial=1)
        cells = replace(cells, q_value=np.maximum(cells.q_value, least))
    description = rewired.null.description
    return Evidence(rows, cells, question.classes, samples, description, rewired.mixing)


def _weighted_q_values(rows: Rows) -> Float64s:
    """The whole has a fixed share of the weight, or many classes would drown it."""
    whole, count = (rows.code == ALL) & (rows.size == ALL), np.count_nonzero(rows.testable)
    if count * _WHOLE <= 1 or not rows.testable[whole].all():
        return q_values(rows.p_value)
    weights = count * np.where(whole, _WHOLE, (1 - _WHOLE) / (count - 1))
    return np.maximum(q_values(np.minimum(rows.p_value / weights, 1)), rows.p_value)


def _parts(code: Array, first: Array, last: Array, members: Array) -> tuple[Bools, Bools]:
    """The rows of the verdict, and the cells."""
    is_cell = (code != ALL) & (first != ALL)
    return ~is_cell & (members > 0), is_cell & (members > 0)


def _mated_sizes(H: Hypergraph) -> Int64s:
    return np.flatnonzero(H.layout.size_counts[2:]) + 2
