"""Each hypergraph's excess over chance, with errors that can be compared."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import as_column, factorise, objects
from hyperjit.core.errors import InputError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.phrases import counted, listed
from hyperjit.core.protocol import Influence, declaration
from hyperjit.core.result import Columns
from hyperjit.core.strata import Within, crossed
from hyperjit.engine.arrays import Array, Float64s, Matrix
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Key, Seed, draw_key, item_generator
from hyperjit.engine.threads import thread_count, useful_threads
from hyperjit.studies.comparison.clusters import Clusters, shared_clusters
from hyperjit.studies.comparison.covariance import (
    FOLDS,
    Covariance,
    dealt_into_folds,
    from_jackknife,
    from_scores,
    own_variance,
)
from hyperjit.studies.comparison.part import Excess, Part
from hyperjit.studies.comparison.result import PartComparison
from hyperjit.studies.statistic import Call, statistic_name
from hyperjit.studies.tasks import ExecutorLike, check_executor, map_tasks

SAMPLES = 12
"""Their noise widens an interval by about 4%."""
_MOST_NAMED = 5
_COPIES = 40


@with_shared_help
@with_serial_blas
def compare(
    data: Mapping[Any, Hypergraph],
    measure: Callable[..., Any],
    *args: Any,
    within: Within = None,
    periods: int | None = None,
    statistic: str | Callable[[Any], Any] | None = None,
    samples: int = SAMPLES,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
    **options: Any,
) -> PartComparison:
    """Compare how far `measure(H, *args, **options)` lies above chance in several hypergraphs.

    Each hypergraph has its own chance value, which is that of `null_test`. Nodes with the same id
    are taken to be the same person, and the tests of differences and of a trend allow for that.

    Parameters
    ----------
    data : dict of Hypergraph
        The hypergraphs by name, such as those from `Hypergraph.split`.
    measure : callable
        One of our measures, or any function of a hypergraph that `null_test` takes.
    *args
        What the measure takes after the hypergraph, such as its labels.
    %(within)s
    periods : int, optional
        How many spans of time to control for inside each hypergraph. By default a number is chosen
        if its edges have times, and 1 ignores time.
    statistic : str or callable, optional
        The column or field of the measure's result to compare, or a function of that result.
    samples : int, default 12
        The number of samples behind each chance value. The intervals allow for their noise.
    %(rng)s
    %(executor)s
    %(threads)s
    %(progress)s
    %(force)s
    **options
        The measure's own options, such as `weights` or `missing`.

    Returns
    -------
    PartComparison
        Each hypergraph's value, chance value and excess, with a 95% interval. `differences()` tests
        each pair, and `trend()` tests for a rise or fall.

    Raises
    ------
    InputError
        If the measure or a control does not suit one of the hypergraphs, which the message names.
    LimitError
        If the work or the table would be absurdly large, unless `force` is set.

    References
    ----------
    Cameron, Gelbach and Miller (2011). Robust inference with multiway clustering. Journal of
    Business and Economic Statistics 29.

    Examples
    --------
    >>> parts = {
    ...     name: hj.models.H3(class_sizes=(60, 40), homophily={2: h, 3: h}).sample(rng=0)
    ...     for name, h in {"before": 0.1, "after": 0.8}.items()
    ... }
    >>> found = hj.compare(parts, hj.same_class_share, "label", rng=0)
    >>> bool(found.high[0] < found.low[1])
    True
    """
    if not isinstance(data, Mapping) or not data:
        raise InputError(
            f"data must be a dict of hypergraphs, such as H.split(periods=5), not {data!r:.60}"
        )
    check_executor(executor)
    samples, generator = checks.integer("samples", samples, 2), checks.generator(rng)
    declared, seed = declaration(measure), int(draw_key(generator))
    call = Call(
        measure, args, options, declared.estimate if declared and statistic is None else statistic
    ).forced(force)
    parts = [Part.of(name, H, call, seed, within, periods, generator) for name, H in data.items()]
    hypergraphs = [part.data.H for part in parts]
    steps = 2 * sum(H.num_incidences for H in hypergraphs) + 1e5 * len(parts)
    checks.affordable("this comparison", steps=steps * (samples + 5 * FOLDS), force=force)

    clusters, largest = shared_clusters(hypergraphs), max(parts, key=lambda p: p.data.H.num_edges)
    in_closed_form = largest.closed_form() is not None
    whole, count = (True, 1) if in_closed_form else largest.shape()
    _afford_table(count, len(parts), force)
    if in_closed_form:
        task = partial(_in_closed_form, parts, samples, force, draw_key(generator))
    else:
        folds = dealt_into_folds(clusters, generator)
        task = partial(_by_jackknife, parts, folds, whole, samples, force, draw_key(generator))
    results = map_tasks(
        task,
        range(len(parts)),
        executor=executor,
        threads=useful_threads(thread_count(threads), int(steps * samples / len(parts))),
        progress="hypergraphs" if checks.flag("progress", progress) else None,
    )
    found = [excess for _, excess in results]
    keys, rows = _common_rows([excess.keys for excess in found])
    count = len(next(iter(keys.values()), [0]))
    _afford_table(count, len(parts), force)

    def table(values: Sequence[Array]) -> Array:
        """By row and part. A row that a part lacks is NaN."""
        whole = np.full((count, len(parts), *values[0].shape[1:]), np.nan)
        for part, (own, value) in enumerate(zip(rows, values, strict=True)):
            whole[own, part] = value
        return whole

    observed, null_mean, null_sd, excess = (
        table([one.columns[name] for one in found])
        for name in ("observed", "null_mean", "null_sd", "excess")
    )
    if in_closed_form:
        covariance = _from_influence([one.error for one in found], clusters)
    else:
        covariance = from_jackknife(table([one.error.transpose(2, 0, 1) for one in found]))
    fixed = (null_sd == 0) & (excess == 0)
    covariance = covariance.plus(np.where(fixed, np.nan, null_sd**2 / samples))
    return PartComparison(
        measure=call.name,
        statistic=statistic_name(call),
        parts=_names(list(data)),
        keys=keys,
        observed=observed.ravel(),
        null_mean=null_mean.ravel(),
        excess=excess.ravel(),
        edges=np.array([np.count_nonzero(H.sizes > 1) for H in hypergraphs]),
        covariance=covariance,
        notes=_notes(list(data), covariance.of(own_variance)),
    )


def _afford_table(rows: int, parts: int, force: bool) -> None:
    """Each row has a covariance for each pair of parts, and a jackknife for each part."""
    what = f"comparing {counted(rows, 'row')} of {counted(parts, 'hypergraph')}"
    checks.affordable(what, output=_COPIES * rows * parts * (parts + 3 * FOLDS), force=force)


def _in_closed_form(parts: list[Part], samples: int, force: bool, key: Key, index: int) -> Excess:
    return parts[index].with_influence(samples, item_generator(key, index), force)


def _by_jackknife(
    parts: list[Part],
    folds: list[Clusters],
    whole: bool,
    samples: int,
    force: bool,
    key: Key,
    index: int,
) -> Excess:
    rng = item_generator(key, index)
    return parts[index].with_jackknife(folds[index], whole, samples, rng, force)


def _from_influence(parts: Sequence[Influence], clusters: Sequence[Clusters]) -> Covariance:
    """A part's own variance is at least the one that `null_test` gives it."""
    covariance = from_scores([part.scores for part in parts], clusters)
    lacking = np.array([[part.variance for part in parts]]) - covariance.of(own_variance)
    return covariance.plus(np.maximum(lacking, 0))


def _common_rows(keys: Sequence[Columns]) -> tuple[Columns, list[Array]]:
    """The rows that any part has, and each part's places among them."""
    if any(own.keys() != keys[0].keys() for own in keys):
        raise InputError("the statistic must have the same form on each hypergraph")
    if not keys[0]:
        return {}, [np.zeros(1, np.intp)] * len(keys)
    joined = {
        name: as_column(name, [v for own in keys for v in own[name].tolist()]) for name in keys[0]
    }
    row = crossed(*(factorise(name, column)[1] for name, column in joined.items()))
    first = np.unique(row, return_index=True)[1]
    bounds = np.cumsum([len(next(iter(own.values()))) for own in keys])[:-1]
    return {name: column[first] for name, column in joined.items()}, np.split(row, bounds)


def _names(names: list[Any]) -> Array:
    return np.array(names) if set(map(type, names)) in ({int}, {float}) else objects(names)


def _notes(names: list[Any], variance: Matrix[Float64s]) -> tuple[str, ...]:
    lacking = [repr(str(names[at])[:40]) for at in np.flatnonzero(np.isnan(variance).all(axis=0))]
    if not lacking:
        return ()
    more = [f"{len(lacking) - _MOST_NAMED:,} more"] * (len(lacking) > _MOST_NAMED)
    return (
        f"There is no interval for {listed(lacking[:_MOST_NAMED] + more)}: the measure is "
        "undefined there, rests on too few edges, or is left no room to vary by the controls.",
    )
