import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click
import numpy as np

import hyperjit as hj
from hyperjit.cli import calls, options, output
from hyperjit.cli.generate import constructor_named, loaded
from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.protocol import declaration
from hyperjit.io.atomic import atomic_path
from hyperjit.studies.statistic import Call

_KEYS = ("model", "parameters", "grid", "measures", "replicates", "seed", "store")
_SCALES = {"linear": np.linspace, "log": np.geomspace}
_PICTURES = (".png", ".svg", ".pdf")
_TOTALS = ("num_nodes", "num_edges", "num_incidences")


def _plan(file: Path) -> dict[str, Any]:
    """The arguments of `sweep`. A file can name our models and measures, but cannot run code."""
    plan = tomllib.loads(file.read_text("utf-8-sig"))
    if unknown := plan.keys() - _KEYS:
        raise InputError(f"there is no setting {min(unknown)!r}; there are {', '.join(_KEYS)}")
    fixed, grid, measures = (_table(plan, key) for key in ("parameters", "grid", "measures"))
    if not isinstance(name := plan.get("model"), str) or not measures:
        raise InputError('it needs model = "NAME" and a [measures] table')
    if both := fixed.keys() & grid.keys():
        raise InputError(f"{min(both)} is in both [parameters] and [grid]")
    saved = name.endswith(".json")
    model: Any = (
        loaded(file.parent / name, fixed) if saved else partial(constructor_named(name), **fixed)
    )
    store = plan.get("store")
    return {
        "model": model,
        "grid": {name: _values(name, values) for name, values in grid.items()},
        "measures": {name: _measure(name, entry) for name, entry in measures.items()},
        "replicates": plan.get("replicates", 1),
        "rng": plan.get("seed"),
        "store": file.parent / Path(store).expanduser() if isinstance(store, str) else store,
    }


def _table(plan: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(table := plan.get(key, {}), dict):
        raise InputError(f"{key} must be a table, as in [{key}], not {table!r:.60}")
    return {name: _with_number_keys(value) for name, value in table.items()}


def _with_number_keys(value: Any) -> Any:
    """TOML's keys are all text, but those of `{3 = 100}` are meant as sizes."""
    if isinstance(value, dict):
        return {int(k) if k.isdecimal() else k: _with_number_keys(v) for k, v in value.items()}
    return list(map(_with_number_keys, value)) if isinstance(value, list) else value


def _values(name: str, values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    if values.keys() - {"scale"} != {"from", "to", "count"}:
        raise InputError(f"{name} in [grid] must be a list, or a table of from, to and count")
    scale = checks.choice(f"{name}.scale", values.get("scale", "linear"), _SCALES)
    low = 0 if scale == "log" else -np.inf
    ends = [checks.number(f"{name}.{end}", values[end], low, strict=True) for end in ("from", "to")]
    count = checks.integer(f"{name}.count", values["count"], 1, 10**6)
    # Rounded, so that 0.3 is the same point in every range that passes through it.
    digits = 13 - int(np.log10(max(map(abs, ends)) or 1))
    spaced = _SCALES[scale](*ends, count).tolist()  # type: ignore[operator]
    points = [float(f"{x:.12g}") if scale == "log" else round(x, digits) for x in spaced]
    return list(map(int, points)) if all(point.is_integer() for point in points) else points


def _total(H: hj.Hypergraph, name: str) -> int:
    return getattr(H, name)


def _measure(column: str, entry: Any) -> Callable[..., Any]:
    settings = dict(entry) if isinstance(entry, dict) else {"measure": entry}
    name, statistic = settings.pop("measure", None), settings.pop("statistic", None)
    known = [*calls.MEASURES, *(total.replace("_", "-") for total in _TOTALS)]
    name = checks.choice(f"the measure of {column}", str(name).replace("_", "-"), known)
    if name not in calls.MEASURES:
        return Call(_total, (name.replace("-", "_"),))
    measure = calls.MEASURES[name]
    declared = declaration(measure)
    if declared and declared.takes == "labels":
        settings.setdefault("labels", "label")
    if statistic is not None and not isinstance(statistic, str):
        raise InputError(f"the statistic of {column} must be a name, not {statistic!r:.60}")
    return Call(measure, (), settings, statistic)


def _picture(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in _PICTURES:
        raise click.BadParameter(f"{path.name!r} must end in one of {', '.join(_PICTURES)}")
    return output.in_a_folder(ctx, option, path)


@click.command("sweep")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--store",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder that keeps finished rows, so that the same command resumes.",
)
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_picture,
    help="Save a picture of the table.",
)
@options.seed
@options.force
@options.threads
@options.scheduler
@output.table
def command(
    file: Path,
    store: Path | None,
    plot: Path | None,
    seed: int | None,
    force: bool,
    executor: Any,
    output: output.Output,
) -> None:
    """Measure samples of a model over a grid of parameters.

    FILE is TOML. If a row fails, the others are still written, and the exit status is 1.

    \b
    model = "HSBM.planted"
    replicates = 20
    [parameters]
    class_sizes = [100, 100]
    edges_by_size = {3 = 500}
    [grid]
    homogeneous = {from = 0.1, to = 0.9, count = 9}
    [measures]
    q = "modularity"
    """
    try:
        plan = _plan(file)
    except (ValueError, click.UsageError) as error:
        raise InputError(f"{file}: {error}") from None
    plan |= {name: value for name, value in (("store", store), ("rng", seed)) if value is not None}
    table = hj.sweep(**plan, force=force, executor=executor)
    output.write(table, f"{len(table):,} rows, with the seed {table.attrs['seed']}")
    if plot is not None:
        from matplotlib.figure import Figure

        figure = Figure(layout="constrained")
        hj.plot(table, figure.subplots())
        with atomic_path(plot) as temporary:
            figure.savefig(temporary, dpi=150)
    if "error" in table:
        raise SystemExit(1)
