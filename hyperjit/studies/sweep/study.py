"""Measure samples of a model at each point of a grid."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.threads import thread_count
from hyperjit.io.atomic import PathLike
from hyperjit.studies.statistic import Call
from hyperjit.studies.sweep.fingerprint import fingerprint
from hyperjit.studies.sweep.grid import ParameterGrid, as_seed, checked_replicates
from hyperjit.studies.sweep.rows import (
    Cells,
    Failure,
    RowTask,
    Sampler,
    checked_calls,
    gives_counts,
)
from hyperjit.studies.sweep.store import RowKey, Store
from hyperjit.studies.tasks import ExecutorLike, check_executor, map_tasks

if TYPE_CHECKING:
    import pandas as pd

_FAILURES_SHOWN = 5
_TRIAL_ROWS = 8


@with_serial_blas
def sweep(
    model: Any,
    grid: Mapping[str, Any],
    measures: Mapping[str, Callable[..., Any]],
    *,
    replicates: int | Sequence[int] = 1,
    rng: Seed = None,
    executor: ExecutorLike = None,
    store: PathLike | None = None,
    threads: int | None = None,
    force: bool = False,
    progress: bool = True,
) -> "pd.DataFrame":
    """Draw samples of a model at each point of a grid of parameters, and measure each sample.

    A row depends only on the seed, its point and its replicate. So the table is the same wherever
    it is computed, and adding points, replicates or measures changes no earlier value.

    Parameters
    ----------
    model : class, function or model
        It is called as `model(**point)`, and must return a model or a hypergraph. If it is a model
        already, such as a fitted one, each point replaces some of its fields.
    grid : mapping
        The values of each parameter. The points are all their combinations, and the last parameter
        varies fastest.
    measures : mapping
        A function of a hypergraph, or a `Call`, for each column name. One of our measures that
        needs classes gets the node attribute `label`. A measure or a model function that has a
        parameter `rng` gets a generator of its own for each row.
    replicates : int or sequence of int, default 1
        The number of samples at each point, or a list of the replicates that you want.
    rng : int or numpy.random.Generator, optional
        The seed. Without it we use the seed of `store`, or else a new one.
    executor : concurrent.futures.Executor or Dask client, optional
        Where the rows are computed. By default they run on this machine's threads.
    store : path, optional
        A folder that keeps finished rows, so that the same call computes only what is missing.
        A store that another version of hyperjit wrote gives its rows, but is never extended.
    threads : int, optional
        The number of threads, if there is no executor. By default, one for each core.
    force : bool, default False
        Lift the limits on the size of each sample and on the work of the whole sweep.
    progress : bool, default True
        Show a progress bar in a terminal or a notebook.

    Returns
    -------
    pandas.DataFrame
        One row for each point and replicate, with columns for the parameters, `replicate` and the
        measures. `attrs["seed"]` holds the seed that repeats it. A row that failed has no values,
        and its reason is in a warning and in a further column, `error`.

    Raises
    ------
    InputError
        If the grid does not fit the model, `store` belongs to another sweep, or every row fails.
    LimitError
        If there are over 10 million rows, or all the samples together would have over 10**12 nodes
        and incidences.

    See Also
    --------
    sweep_sample : The hypergraph behind one row.

    Examples
    --------
    >>> def planted(homogeneous):
    ...     return hj.models.HSBM.planted(
    ...         class_sizes=[50, 50], edges_by_size={3: 200}, homogeneous=homogeneous
    ...     )
    >>> table = hj.sweep(planted, {"homogeneous": [0.25, 1]}, {"q": hj.modularity}, rng=0)
    >>> list(table), (table.q > 0.4).tolist()
    (['homogeneous', 'replicate', 'q'], [False, True])
    """
    points, calls = ParameterGrid(grid), checked_calls(measures)
    numbers = checked_replicates(replicates, points.count)
    _refuse_clashes([*points.axes, *calls, "replicate", "error"])
    check_executor(executor)
    threads = thread_count(threads)
    sampler = Sampler(model, points, as_seed(rng), checks.flag("force", force))
    title = "sweep" if checks.flag("progress", progress) else None
    kept = None
    if store is not None:
        parts = {name: [c.measure, c.args, c.options, c.statistic] for name, c in calls.items()}
        prints = {name: fingerprint(part) for name, part in parts.items()}
        kept = Store(store, fingerprint(model), prints, None if rng is None else sampler.seed)
        sampler.seed = kept.seed

    def key(row: int) -> RowKey:
        return points.text(row // len(numbers)), numbers[row % len(numbers)]

    count, stored = points.count * len(numbers), kept.rows if kept else {}
    rows: list[Any] = [stored.get(key(row)) for row in range(count)] if stored else [None] * count
    missing = [row for row in range(count) if rows[row] is None]
    if kept and kept.closed and missing:
        rows = _without_new_rows(rows, kept.closed)
    else:
        task = RowTask(sampler, calls, numbers)
        results = _computed(
            task, missing, force, executor=executor, threads=threads, progress=title
        )
        with closing(results), kept.saving() if kept else nullcontext() as save:
            for row, result in results:
                rows[row] = result
                if save and not isinstance(result, Failure):
                    save(key(row), result)
        _report_failures(points, numbers, rows)
    table = _table(points, numbers, calls, rows)
    table.attrs["seed"] = sampler.seed
    return table


def sweep_sample(
    model: Any, point: Mapping[str, Any], *, replicate: int = 0, rng: Seed, force: bool = False
) -> Hypergraph:
    """Draw again the hypergraph behind one row of a sweep.

    Parameters
    ----------
    model : class, function or model
        The model that `sweep` was given.
    point : mapping
        The row's value of each parameter of the grid.
    replicate : int, default 0
        The row's replicate.
    rng : int
        The sweep's seed, which its table holds in `attrs["seed"]`.
    force : bool, default False
        Lift the limit on the size of the sample.

    Returns
    -------
    Hypergraph
        The very sample that the row measured, if this version of hyperjit computed the row.

    Raises
    ------
    InputError
        If the point does not fit the model.

    Examples
    --------
    >>> model = hj.models.ErdosRenyi(num_nodes=20, edges_by_size={3: 30})
    >>> measures = {"largest": lambda H: H.degrees.max()}
    >>> table = hj.sweep(model, {"num_nodes": [20, 50]}, measures, replicates=2, rng=0)
    >>> H = hj.sweep_sample(model, {"num_nodes": 50}, replicate=1, rng=0)
    >>> bool(H.degrees.max() == table.largest[3])
    True
    """
    if not isinstance(point, Mapping):
        raise InputError(f"point must map parameter names to values, not {point!r:.60}")
    grid = ParameterGrid({name: [value] for name, value in point.items()})
    return Sampler(model, grid, as_seed(rng), force).draw(0, checks.integer("replicate", replicate))


def _computed(
    task: RowTask, rows: list[int], force: bool, **where: Any
) -> Generator[tuple[int, Cells | Failure], None, None]:
    """Each row with its result, as they finish.

    Nothing tells the size of a sample before it is drawn. So a sweep with enough rows to pass the
    limit on work starts with a few from all over the grid, and is judged by those.
    """
    trial = []
    if len(rows) * checks.MAX_OUTPUT > checks.MAX_STEPS and not force:
        trial = [rows[(2 * i + 1) * len(rows) // (2 * _TRIAL_ROWS)] for i in range(_TRIAL_ROWS)]
        rows = trial + [row for row in rows if row not in trial]
    crash, sizes = (Failure("each worker that tried it died"), 0), []
    results = map_tasks(task, rows, ordered=False, on_crash=lambda _: crash, **where)
    with closing(results):
        for position, (result, size) in results:
            yield rows[position], result
            if position < len(trial):
                sizes.append(size)
                steps = sum(sizes) / len(trial) * len(rows)
                checks.affordable(f"a sweep of {len(rows):,} samples", steps=steps, force=force)


def _without_new_rows(rows: list[Cells | None], reason: str) -> list[Cells | Failure]:
    if (lacking := rows.count(None)) == len(rows):
        raise InputError(f"none of these rows is stored, and {reason}")
    warn(f"{lacking:,} of {len(rows):,} rows are left empty: {reason}")
    absent = Failure("not in the store, which another version of hyperjit wrote")
    return [absent if row is None else row for row in rows]


def _refuse_clashes(names: list[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"two columns would be named {twice[0]!r}; the parameters and the measures need "
            "names that differ from each other, and from 'replicate' and 'error'"
        )


def _report_failures(
    points: ParameterGrid, numbers: list[int], rows: list[Cells | Failure]
) -> None:
    failed = {row: result for row, result in enumerate(rows) if isinstance(result, Failure)}
    if not failed:
        return
    first_at = {row // len(numbers): row for row in reversed(failed)}
    lines = []
    for number in sorted(first_at)[:_FAILURES_SHOWN]:
        row, point = first_at[number], points.point(number)
        given = [f"{name}={value!s:.60}" for name, value in point.items()]
        given.append(f"replicate {numbers[row % len(numbers)]}")
        lines.append(f"at {', '.join(given)}: {failed[row].reason}")
    if len(failed) == len(rows):
        raise InputError(f"every row of the sweep failed, the first {lines[0]}")
    head = f"{len(failed):,} of {len(rows):,} rows failed; the column 'error' has each reason."
    warn("\n".join([head, *lines]))


def _table(
    points: ParameterGrid,
    numbers: list[int],
    calls: Mapping[str, Call],
    rows: list[Cells | Failure],
) -> "pd.DataFrame":
    import pandas as pd

    found: dict[str, dict[str | None, list[Any]]] = {name: {} for name in calls}
    counts = [name for name, call in calls.items() if gives_counts(call)]
    zeros = [np.nan if isinstance(cells, Failure) else 0 for cells in rows]
    for row, cells in enumerate(rows):
        for name, key, value in [] if isinstance(cells, Failure) else cells:
            if key not in found[name]:
                found[name][key] = zeros.copy() if name in counts else [np.nan] * len(rows)
            found[name][key][row] = value
    columns: dict[str, Any] = points.columns(np.arange(len(rows)) // len(numbers))
    columns["replicate"] = np.tile(numbers, points.count)
    for name, keyed in found.items():
        columns |= {name if key is None else f"{name}[{key}]": keyed[key] for key in keyed}
    if any(reasons := [row.reason if isinstance(row, Failure) else None for row in rows]):
        columns["error"] = reasons
    return pd.DataFrame(columns)
