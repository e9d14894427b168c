"""Confidence intervals for any measure, allowing for chance in both the people and their edges."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial, singledispatch
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, LimitError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import resolve_labels
from hyperjit.core.protocol import Kept, Measure, Proportions, declaration
from hyperjit.core.result import Columns, Result
from hyperjit.core.weights import as_repeats, resolve_weights
from hyperjit.engine.arrays import Float64s, Int32s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed, draw_key
from hyperjit.engine.threads import thread_count, useful_threads
from hyperjit.measures.counts import TypeCounts
from hyperjit.studies.intervals.cells import FollowedCells, Resampling
from hyperjit.studies.intervals.ends import (
    Ends,
    percentile_intervals,
    proportion_intervals,
    widened,
)
from hyperjit.studies.intervals.jackknife import Jackknife, Variance, halves
from hyperjit.studies.intervals.resampling import (
    HELD,
    edge_resampler,
    resampled_counts,
    with_what_is_read,
)
from hyperjit.studies.statistic import Call, as_statistic, statistic_name
from hyperjit.studies.tasks import ExecutorLike, PerProcess, check_executor

Resample: TypeAlias = Literal["people", "edges"]

_MOST_VALUES = 25 * 10**7
_STEPS_PER_CALL = 10**5
_MOST_LEVELS = 8
_SMALL_EDGE, _MOST_EFFORT = 8, 4


class Interval(NamedTuple):
    observed: float
    low: float
    high: float
    standard_error: float
    left_out: int


class Bootstrap(Result):
    """Confidence intervals for a measure: one for each row of its table, and one overall.

    Attributes
    ----------
    measure, statistic : str
        The name of the measure, and of the part of its result that the intervals are for.
    keys : dict of str to array
        The columns that name each row, such as class and size.
    observed : array of float
        The values in the data.
    low, high : array of float
        The ends of the intervals.
    standard_error : array of float
        The standard error of each value. For a count, a share or a score made from one, it is the
        one that the interval's width implies, so it is above 0 even for a count of 0.
    left_out : array of int
        The number of resamples of the edges on which each row was undefined.
    overall : Interval or None
        The same five numbers for the measure's single value, if it has one.
    samples : int
        The number of resamples of the edges.
    confidence : float
        The level of the intervals.
    resample : {"people", "edges"}
        Whether the intervals are about new people, or about new edges among the same people.
    """

    measure: str
    statistic: str
    keys: Columns
    observed: Float64s
    low: Float64s
    high: Float64s
    standard_error: Float64s
    left_out: Int64s
    overall: Interval | None
    samples: int
    confidence: float
    resample: Resample

    def columns(self) -> Columns:
        return {**self.keys, **{name: getattr(self, name) for name in Interval._fields}}

    def summary(self) -> str:
        line = (
            f"{self.measure} ({self.statistic}): {100 * self.confidence:g}% intervals "
            f"from {self.samples:,} resamples, {self.scope}"
        )
        if self.overall and self.keys:
            line += "\noverall {:.4g} [{:.4g}, {:.4g}]".format(*self.overall)
        return line

    @property
    def scope(self) -> str:
        """Whom the intervals are about, in words."""
        return "for people like these" if self.resample == "people" else "for these same people"


@with_shared_help
@with_serial_blas
def bootstrap(
    H: Hypergraph | TypeCounts,
    measure: Callable[..., Any],
    *args: Any,
    statistic: str | Callable[[Any], Any] | None = None,
    resample: Resample | None = None,
    samples: int = 999,
    confidence: float = 0.95,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
    **options: Any,
) -> Bootstrap:
    """Give confidence intervals for `measure(H, *args, **options)`.

    By default the intervals say how much the measure would vary with other people from the same
    population, and as many of each class. They allow for chance in who met whom, by resampling the
    edges of each size, and for the likeness of edges that share a person, by a jackknife.

    Parameters
    ----------
    H : Hypergraph or TypeCounts
        The data. Type counts, such as published ones, can stand in for a hypergraph and its labels
        if the measure is by class and size.
    measure : callable
        One of our measures, or any function of a hypergraph that returns numbers.
    *args
        What follows the hypergraph in the call, such as the labels. Give a function of your own
        its labels here, so that the sizes of the classes can be held fixed.
    statistic : str or callable, optional
        The column or field of the result that the intervals are for, or a function of the result.
        The default is the measure's main one, which is `ratio` for `hypergraph_homophily`.
    resample : {"people", "edges"}, optional
        `"people"`, the default for a hypergraph, supports claims about people like these.
        `"edges"` asks only what would happen if these same people met again, and takes their edges
        to be independent. Type counts do not record people, so they always use `"edges"`.
    samples : int, default 999
        The number of resamples of the edges. The jackknife takes about as many again, or up to
        four times as many if the edges are large.
    confidence : float, default 0.95
        The level of the intervals, between 0 and 1.
    %(rng)s
    %(executor)s
    %(threads)s
    %(progress)s
    force : bool, default False
        Whether to lift the limit on work, here and in the measure.
    **options
        Passed to the measure. If `weights` names an edge attribute of whole numbers, an edge of
        weight w is resampled as w edges. With other weights, each edge is resampled as one.

    Returns
    -------
    Bootstrap
        An interval for each row of the measure's table, and `overall` for its single value.

    Raises
    ------
    InputError
        If the measure depends on how edges join up, which resampling distorts, or if there are too
        few samples for the confidence level.
    LimitError
        If rows times samples exceed 250 million, or if the work would take many hours.

    See Also
    --------
    null_test : Whether there is an effect at all.

    References
    ----------
    Efron and Tibshirani (1993), An Introduction to the Bootstrap.

    Korn and Graubard (1998), Confidence intervals for proportions with small expected number of
    positive counts estimated from survey data, Survey Methodology 24.

    Examples
    --------
    >>> H = hj.Hypergraph([[i, (i + step) % 40] for i in range(40) for step in (1, 2, 3)] * 5)
    >>> labels = [i // 10 % 2 for i in range(40)]
    >>> people = hj.bootstrap(H, hj.modularity, labels, rng=0).overall
    >>> edges = hj.bootstrap(H, hj.modularity, labels, resample="edges", rng=0).overall
    >>> people.low < edges.low < edges.observed < edges.high < people.high
    True
    """
    samples = checks.integer("samples", samples, 2)
    confidence = checks.number("confidence", confidence, 0, 1, strict=True)
    if (samples + 1) * (1 - confidence) < 2 - 1e-9:
        raise InputError(
            f"an interval of confidence {confidence:g} needs at least "
            f"{np.ceil(2 / (1 - confidence) - 1 - 1e-9):,.0f} samples, not {samples:,}"
        )
    if resample is not None:
        checks.choice("resample", resample, get_args(Resample))
    check_executor(executor)
    progress, threads = checks.flag("progress", progress), thread_count(threads)
    generator = checks.generator(rng)
    key, seed = draw_key(generator), int(draw_key(generator))
    call = Call(measure, args, options, statistic).forced(checks.flag("force", force))
    data, call, declared, draw, steps, classes = _subject(H, call, resample, seed)
    work = samples * (steps + _STEPS_PER_CALL) * (1 if classes is None else 2)
    checks.affordable(f"{samples:,} samples", steps=work, force=force)
    if declared and call.statistic is None:
        call = replace(call, statistic=declared.estimate)

    prepared = PerProcess(_prepared, data, call, _held(call))
    keys, observed, cells, shares = prepared.get()
    if len(cells.varying) * samples > _MOST_VALUES:
        raise LimitError(
            f"{samples:,} resamples of {len(cells.varying):,} rows are over the limit of "
            f"{_MOST_VALUES:,} values; take fewer samples, or narrow the table"
        )
    threads, rows = useful_threads(threads, steps), range(len(cells.varying))
    resampling = Resampling(PerProcess(_cells, prepared), executor, threads, progress, rows)
    draws = resampling.of_edges(draw, key, samples)
    centres = cells.base[cells.varying] if declared and declared.recentre else None
    found = percentile_intervals(draws, confidence, centres)
    del draws
    undefined = np.isnan(observed)
    constant = cells.base, cells.base, np.where(undefined, np.nan, 0), undefined * samples
    ends = Ends(*map(cells.filled, constant, found))

    people, parallel = Variance(*np.zeros((2, len(cells.base)))), None
    if classes is not None and data.num_incidences:
        effort = _jackknife_effort(data, len(rows) * samples)
        jackknife = Jackknife.plan(data, classes, samples, generator, effort)
        # Replacing a person's edges takes away their degree, which says nothing about people.
        steady = PerProcess(_prepared, data, call, _held(call) | Kept.DEGREES)
        resampling = replace(resampling, cells=PerProcess(_cells, steady))
        changes = jackknife.undiluted(resampling.of_people(jackknife, draw_key(generator)))
        variance = jackknife.variance(changes)
        people = Variance(*map(cells.filled, people, variance))
        parallel = jackknife.parallel

    if shares:
        trials = shares.edges if parallel is None else shares.edges / parallel[shares.size]
        ends = proportion_intervals(cells.base, ends, people, trials, shares.to_cells, confidence)
    else:
        ends = widened(ends, cells.base, people, confidence)
    ends.low[undefined] = ends.high[undefined] = np.nan
    table = {"observed": observed, **ends._asdict()}
    count = len(next(iter(keys.values()), [0]))
    has_overall = len(observed) > count or not keys
    return Bootstrap(
        measure=call.name,
        statistic=statistic_name(call),
        keys=keys,
        overall=Interval(*(c.item(-1) for c in table.values())) if has_overall else None,
        samples=samples,
        confidence=confidence,
        resample="edges" if classes is None else "people",
        **{name: column[:count] for name, column in table.items()},
    )


def _jackknife_effort(H: Hypergraph, values: int) -> float:
    """Its noise grows with the size of the edges, so large ones get more samples, if they fit."""
    wanted = np.clip(H.num_incidences / H.num_edges / _SMALL_EDGE, 1, _MOST_EFFORT)
    return float(min(wanted, _MOST_VALUES / max(values, 1)))


class _Subject(NamedTuple):
    """What to resample and the call to make on it. Without `classes`, only edges are resampled."""

    data: Any
    call: Call
    declared: Measure | None
    draw: Callable[[np.random.Generator], Any]
    steps: int
    classes: Int32s | None


@singledispatch
def _subject(data: Any, call: Call, resample: Resample | None, seed: int) -> _Subject:
    H, call = _with_repeats(checked_hypergraph(data), call)
    H, call = call.settled(H, seed=seed)
    H, declared = with_what_is_read(H, [call]), call.declared_on(H)
    if declared and not declared.resampling:
        raise InputError(
            f"{call.name} depends on how edges join up, which resampling edges distorts, so its "
            "intervals would be wrong; compare it with a null model by null_test instead"
        )
    classes = None if resample == "edges" else _classes(H, call)
    return _Subject(H, call, declared, edge_resampler(H), H.num_incidences, classes)


@_subject.register
def _(data: TypeCounts, call: Call, resample: Resample | None, seed: int) -> _Subject:
    declared = declaration(call.measure)
    by_class = declared and declared.resampling and declared.keys[:2] == ("class", "size")
    if not by_class or call.attribute is not None:
        raise InputError(
            "type counts do not say which classes share an edge, so they give intervals only for "
            f"measures by class and size, with no labels; give {call.name} the hypergraph"
        )
    if resample == "people":
        raise InputError(
            'type counts do not say who is in each edge, so they allow only resample="edges"; '
            "give the hypergraph for intervals about people"
        )
    return _Subject(data, call, declared, partial(resampled_counts, data), 0, None)


def _with_repeats(H: Hypergraph, call: Call) -> tuple[Hypergraph, Call]:
    """Whole weights become repeated edges. An edge with any other weight is one observation."""
    options, ours = dict(call.options), declaration(call.measure)
    name = options.get("weights")
    if name is None or not (ours or (isinstance(name, str) and name in H.edge_attrs)):
        return H, call
    repeated, shares = as_repeats(H, name)
    if shares:
        return resolve_weights(H, name)[0], call
    if ours:
        return repeated, replace(call, options=options | {"weights": None})
    return repeated.with_attrs(edge_attrs={name: np.ones(repeated.num_edges, np.int64)}), call


def _classes(H: Hypergraph, call: Call) -> Int32s:
    """Each node's class, if the call was given any. A quantity is cut at its median."""
    given = call.attribute
    if not declaration(call.measure):
        given = call.options.get("labels", next(iter(call.args), None))
    with suppress(InputError):
        labelled, labels = resolve_labels(H, given, "own-class")
        if labelled.num_nodes == H.num_nodes:
            numeric = labels.classes.dtype.kind == "f" and labels.num_classes > _MOST_LEVELS
            return halves(labels.codes) if numeric else labels.codes
    return np.zeros(H.num_nodes, np.int32)


class _Prepared(NamedTuple):
    """The cells are the proportions if there are any, or else the observed values themselves."""

    keys: Columns
    observed: Float64s
    cells: FollowedCells
    proportions: Proportions | None


def _prepared(data: Any, call: Call, held: Kept) -> _Prepared:
    statistic = as_statistic(data, call, held)
    proportions = statistic.proportions() if statistic.proportions else None
    own = FollowedCells.of(statistic.evaluate, data, statistic.cells)
    cells = FollowedCells.of(proportions.evaluate, data, statistic.cells) if proportions else own
    return _Prepared(statistic.keys, own.base, cells, proportions)


def _cells(prepared: PerProcess[_Prepared]) -> FollowedCells:
    return prepared.get().cells


def _held(call: Call) -> Kept:
    """A table by type keeps to the classes that occur at each size. No resample fills the rest."""
    declared = declaration(call.measure)
    return HELD | Kept.DEGREES_BY_SIZE if declared and "type" in declared.keys else HELD
