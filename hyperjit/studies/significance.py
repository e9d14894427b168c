"""Test any measure against any null model."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph, keep_nodes
from hyperjit.core.protocol import Kept, Statistic, declaration
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int64s
from hyperjit.engine.random import Key, Seed, draw_key, item_generator
from hyperjit.engine.threads import thread_count, useful_threads
from hyperjit.models.base import Chain, Mixing, Model, Request
from hyperjit.models.catalogue import null_named
from hyperjit.studies.statistic import Call, as_statistic, check_options, statistic_name
from hyperjit.studies.tally import Tally, q_values
from hyperjit.studies.tasks import ExecutorLike, PerProcess, check_executor, map_tasks

_STEPS_PER_INCIDENCE = 2


class Comparison(NamedTuple):
    observed: float
    null_mean: float
    null_sd: float
    z: float
    p_value: float
    left_out: int


class NullTest(Result):
    """One comparison per row of `keys`, and `overall` for a measure's single value.

    `left_out` counts the samples on which a row was undefined. `null` is the fitted model, and
    `mixing` says how well its chain forgot the data, if it has one.
    """

    measure: str
    statistic: str
    keys: Columns
    observed: Float64s
    null_mean: Float64s
    null_sd: Float64s
    z: Float64s
    p_value: Float64s
    q_value: Float64s
    left_out: Int64s
    overall: Comparison | None
    null: Model
    samples: int
    alternative: str
    mixing: Mixing | None

    def columns(self) -> Columns:
        names = "observed", "null_mean", "null_sd", "z", "p_value", "q_value", "left_out"
        return {**self.keys, **{name: getattr(self, name) for name in names}}

    def summary(self) -> str:
        lines = [
            f"{self.measure} ({self.statistic}) against {self.null.description}: "
            f"{self.samples:,} samples, {self.alternative}"
        ]
        if self.overall and self.keys:
            observed, mean, sd, _, p_value, _ = self.overall
            lines.append(f"overall {observed:.4g}; null {mean:.4g} ± {sd:.2g}; p = {p_value:.3g}")
        return "\n".join(lines + ([str(self.mixing)] if self.mixing else []))


def null_test(
    H: Hypergraph,
    measure: Callable[..., Any],
    *args: Any,
    null: str | Model | None = None,
    null_options: Mapping[str, Any] | None = None,
    statistic: str | Callable[[Any], Any] | None = None,
    samples: int = 999,
    alternative: str = "two-sided",
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
    **options: Any,
) -> NullTest:
    """Compare `measure(H, *args, **options)` with its values on samples of a null model.

    `measure` is one of ours, or any function of a hypergraph that returns numbers. `null` is a
    fitted model, or the name of one to fit with `null_options`; the default keeps each node's
    degree at each size. `statistic` is a column or field of the measure's result, or a function of
    it. `alternative` is `"two-sided"`, `"greater"` or `"less"`. `executor` is any
    `concurrent.futures.Executor` or a Dask client, and does not change the result. `force`
    lifts the limits on the work of one sample.

    A Markov chain is run backwards from the data to a hub, and from there once per sample (Besag
    and Clifford 1989), so p-values are valid even if it is too short to mix.

    >>> H = hj.Hypergraph([[0, 1], [1, 2], [0, 2], [3, 4], [4, 5], [3, 5]] * 3)
    >>> hj.null_test(H, hj.modularity, list("aaabbb"), samples=199, rng=0).overall.p_value
    0.01
    """
    settings: dict[str, Any] = {"samples": samples, "alternative": alternative, "rng": rng}
    settings |= {"null_options": null_options, "executor": executor, "force": force}
    if force is True and declaration(measure) and "force" in inspect.signature(measure).parameters:
        options["force"] = force
    call = Call(measure, args, options, statistic)
    return null_tests(H, [call], null=null, threads=threads, progress=progress, **settings)[0]


def null_tests(
    H: Hypergraph,
    calls: Sequence[Call],
    *,
    null: str | Model | None = None,
    null_options: Mapping[str, Any] | None = None,
    samples: int = 999,
    alternative: str = "two-sided",
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
) -> list[NullTest]:
    """As `null_test`, for several calls on the same samples. The first sets the default null."""
    H, samples = checked_hypergraph(H), checks.integer("samples", samples, 1)
    checks.choice("alternative", alternative, ("two-sided", "greater", "less"))
    if (
        not isinstance(calls, Sequence)
        or not calls
        or not all(isinstance(call, Call) for call in calls)
    ):
        raise InputError(f"calls must be a list of at least one Call, not {calls!r:.60}")
    check_options("null_options", {} if null_options is None else null_options)
    check_executor(executor)
    generator, threads = checks.generator(rng), thread_count(threads)
    key, seed = draw_key(generator), int(draw_key(generator))
    settled = [call.settled(H, seed=seed) for call in calls]
    if null_options and isinstance(null, Model):
        raise InputError("null_options are for fitting a null given by name")
    H, model = _fitted(H, null, {"rng": seed + 1, **(null_options or {})}, *settled[0])
    prepared = PerProcess(_statistics, H, model, calls, settled)
    statistics = prepared.get()
    tallies = [Tally(s.evaluate(H), _rows(s) + s.overall) for s in statistics]

    hub, mixing = None, None
    if isinstance(model, Chain):
        hub, mixing = model.hub(Request(generator, threads, force))
        if not mixing.mixed:
            warn(f"{mixing}. The p-values hold, but the null means and z-scores need more passes")

    for _, values in map_tasks(
        partial(_measure_sample, model, hub, prepared, key, force),
        range(samples),
        executor=executor,
        threads=useful_threads(threads, _STEPS_PER_INCIDENCE * H.num_incidences),
        progress="null samples" if checks.flag("progress", progress) else None,
    ):
        for tally, value in zip(tallies, values, strict=True):
            tally.add(value)
    shared: dict[str, Any] = {"null": model, "samples": samples, "mixing": mixing}
    return [
        _result(call, statistic, tally, alternative, shared)
        for call, statistic, tally in zip(calls, statistics, tallies, strict=True)
    ]


def _measure_sample(
    model: Model,
    hub: Hypergraph | None,
    prepared: PerProcess[list[Statistic]],
    key: Key,
    force: bool,
    index: int,
) -> list[Any]:
    request = Request(item_generator(key, index), 1, force)
    if isinstance(model, Chain):
        sample = model.run(hub, request)
    else:
        sample = model.sample(rng=request.rng, force=force)
    try:
        return [statistic.evaluate(sample) for statistic in prepared.get()]
    except InputError as error:  # the data passed, so the fault is not where the message says
        raise InputError(f"on a sample of {type(model).__name__}: {error}") from error


def _fitted(
    H: Hypergraph, null: Any, options: Mapping[str, Any], labelled: Hypergraph, call: Call
) -> tuple[Hypergraph, Model]:
    """The null, and the data to compare with it.

    A null given by name is fitted to what the rule for missing labels keeps. If the model
    cannot make some of the data's edges, its fit leaves them out with a warning, and so must we.
    """
    if isinstance(null, Model):
        if null.as_fitted(H) is not H:
            raise InputError(
                f"{type(null).__name__} cannot make hypergraphs like the data, such as ones with "
                "parallel edges, so the two cannot be compared; test null.as_fitted(H) instead"
            )
        return H, null
    declared = declaration(call.measure)
    name = (declared.null if declared else "configuration") if null is None else null
    name = name.__name__ if isinstance(name, type) else name
    if not isinstance(name, str):
        raise InputError(f"null must be a model's name or a fitted model, not {null!r:.60}")
    labels = call.attribute if declared and declared.takes == "labels" else None
    model = null_named(name, labelled, labels, **options)
    return model.as_fitted(labelled), model


def _statistics(
    H: Hypergraph, model: Model, calls: Sequence[Call], settled: Sequence[tuple[Hypergraph, Call]]
) -> list[Statistic]:
    return [_statistic(H, model, call, *ready) for call, ready in zip(calls, settled, strict=True)]


def _statistic(
    H: Hypergraph, model: Model, given: Call, labelled: Hypergraph, call: Call
) -> Statistic:
    """How to evaluate a call on `H`, and on the samples of a model of `H`."""
    kept = model.preserves
    if isinstance(model, Chain) and not model.starts_from(H):
        kept &= Kept.NODES
    if call.attribute is None:
        return as_statistic(H, call, kept)
    if model.nodes is None or not np.array_equal(model.nodes.ids, H.node_ids):
        raise InputError(
            f"{call.name} needs a null on the data's nodes, but this {type(model).__name__} has "
            "nodes of its own; use a model that was fitted to the data and keeps its nodes"
        )
    if labelled.num_nodes == H.num_nodes and np.array_equal(labelled.node_ids, H.node_ids):
        return as_statistic(H, call, kept)

    # The model holds unlabelled nodes, so each sample loses them as the data did.
    missing = given.missing
    staying = labelled.node_table.locate(H.node_ids) >= 0
    if np.count_nonzero(staying) < labelled.num_nodes:
        raise InputError("calls tested together must lack labels for the same nodes")
    unharmed = Kept.DEGREES in kept and not H.degrees[~staying].any()
    statistic = as_statistic(labelled, call, kept if unharmed else Kept.NODES)

    def evaluate(sample: Hypergraph) -> Any:
        if not missing.startswith("drop") and sample.degrees[~staying].any():
            raise InputError(
                "this null puts nodes without a label into edges; "
                "pass the null by name, so that it is fitted to the labelled nodes"
            )
        return statistic.evaluate(keep_nodes(sample, staying, trim=missing == "drop-nodes"))

    return replace(statistic, evaluate=evaluate)


def _rows(statistic: Statistic) -> int:
    return len(next(iter(statistic.keys.values()), [0]))


def _result(
    call: Call, statistic: Statistic, tally: Tally, alternative: str, shared: dict[str, Any]
) -> NullTest:
    columns = tally.columns(alternative)
    overall = None
    if statistic.overall or not statistic.keys:
        overall = Comparison(*(column.item(-1) for column in columns.values()))
    table: dict[str, Any] = {name: column[: _rows(statistic)] for name, column in columns.items()}
    return NullTest(
        measure=call.name,
        statistic=statistic_name(call),
        keys=statistic.keys,
        q_value=q_values(table["p_value"]),
        overall=overall,
        alternative=alternative,
        **table,
        **shared,
    )
