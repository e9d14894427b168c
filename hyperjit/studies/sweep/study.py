"""Measure samples of a model at each point of a grid."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.random import Seed
from hyperjit.engine.threads import thread_count
from hyperjit.io.atomic import PathLike
from hyperjit.measures.counts import type_counts
from hyperjit.studies.statistic import Call
from hyperjit.studies.sweep.fingerprint import fingerprint
from hyperjit.studies.sweep.grid import Grid, as_seed, checked_replicates
from hyperjit.studies.sweep.rows import Cells, Failure, RowTask, Sampler, checked_calls
from hyperjit.studies.sweep.store import RowKey, Store
from hyperjit.studies.tasks import ExecutorLike, check_executor, map_tasks

if TYPE_CHECKING:
    import pandas as pd

_FAILURES_SHOWN = 5
_SPARSE = (type_counts, None), (type_counts, "count")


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
    """Draw from `model(**point)` at each point of `grid`, and measure each sample.

    `grid` maps each parameter to its values, and the points are their Cartesian product.
    `measures` maps column names to functions of a hypergraph. `replicates` is a count, or a list
    of the replicates wanted. The table has the parameters, `replicate` and the measures, and its
    `attrs["seed"]` repeats it. A row depends only on that seed, its point and its replicate.

    `executor` is any `concurrent.futures.Executor` or a Dask client. `store` is a folder that keeps
    finished rows, so the same call computes only what is missing. A row that fails has no values,
    and its reason is in a warning and in a column `error`. If all fail, that is an error.

    >>> def planted(homogeneous):
    ...     return hj.models.HSBM.planted(
    ...         class_sizes=[50, 50], edges_by_size={3: 200}, homogeneous=homogeneous
    ...     )
    >>> table = hj.sweep(planted, {"homogeneous": [0.25, 1]}, {"q": hj.modularity}, rng=0)
    >>> list(table), (table.q > 0.4).tolist()
    (['homogeneous', 'replicate', 'q'], [False, True])
    """
    points, calls = Grid(grid), checked_calls(measures)
    numbers = checked_replicates(replicates, points.count)
    _refuse_clashes([*points.axes, *calls, "replicate", "error"])
    check_executor(executor)
    threads = thread_count(threads)
    sampler = Sampler(model, points, as_seed(rng), checks.flag("force", force))
    kept = None
    if store is not None:
        prints = {name: fingerprint(list(vars(call).values())) for name, call in calls.items()}
        kept = Store(store, fingerprint(model), prints, None if rng is None else sampler.seed)
        sampler.seed = kept.seed = sampler.seed if kept.seed is None else kept.seed

    def key(row: int) -> RowKey:
        return points.text(row // len(numbers)), numbers[row % len(numbers)]

    count = points.count * len(numbers)
    rows: list[Any] = [kept.rows.get(key(row)) if kept else None for row in range(count)]
    missing = [row for row in range(count) if rows[row] is None]
    results = map_tasks(
        RowTask(sampler, calls, numbers),
        missing,
        executor=executor,
        threads=threads,
        progress="sweep" if checks.flag("progress", progress) else None,
        ordered=False,
        on_crash=lambda _: Failure("each worker that tried it died"),
    )
    with closing(results), kept.saving() if kept else nullcontext() as save:
        for position, result in results:
            rows[missing[position]] = result
            if save and not isinstance(result, Failure):
                save(key(missing[position]), result)
    _report_failures(points, numbers, rows)
    table = _table(points, numbers, calls, rows)
    table.attrs["seed"] = sampler.seed
    return table


def sweep_sample(
    model: Any, point: Mapping[str, Any], *, replicate: int = 0, rng: Seed, force: bool = False
) -> Hypergraph:
    """The hypergraph behind one row of `sweep(model, ..., rng=rng)`."""
    if not isinstance(point, Mapping):
        raise InputError(f"point must map parameter names to values, not {point!r:.60}")
    grid = Grid({name: [value] for name, value in point.items()})
    return Sampler(model, grid, as_seed(rng), force).draw(0, checks.integer("replicate", replicate))


def _refuse_clashes(names: list[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(
            f"two columns would be named {twice[0]!r}; the parameters and the measures need "
            "names that differ from each other, and from 'replicate' and 'error'"
        )


def _report_failures(points: Grid, numbers: list[int], rows: list[Cells | Failure]) -> None:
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
    points: Grid, numbers: list[int], calls: Mapping[str, Call], rows: list[Cells | Failure]
) -> "pd.DataFrame":
    import pandas as pd

    found: dict[str, dict[str | None, list[Any]]] = {name: {} for name in calls}
    # Type counts list no cell that is 0. Any other cell that a sample lacks is undefined.
    counts = [n for n, c in calls.items() if (c.measure, c.statistic) in _SPARSE]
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
