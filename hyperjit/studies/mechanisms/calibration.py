"""Fit a model by simulation: approximate Bayesian computation."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import objects
from hyperjit.core.errors import InfeasibleError, InputError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike
from hyperjit.core.phrases import listed
from hyperjit.core.result import Columns, Result, frame
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s, Matrix
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.measures.options import MissingLabel
from hyperjit.models.base import Model
from hyperjit.studies.mechanisms.statistics import ASPECTS, Summariser, compared, is_missed
from hyperjit.studies.sweep import sweep
from hyperjit.studies.sweep.grid import MOST_ROWS
from hyperjit.studies.tasks import ExecutorLike

if TYPE_CHECKING:
    import pandas as pd

_LEAST_SIMULATIONS = 50


class Calibration(Result):
    """The parameters with which a model's samples come nearest to the data.

    Attributes
    ----------
    parameter : array of str
        The name of each row.
    estimate, low, high : array of float
        The median of the kept draws, and their central interval.
    level : float
        The share of the posterior that each interval holds.
    draws : dict
        By parameter, its values in the kept simulations, the nearest first.
    statistics : mapping
        The columns of `check`.
    model : Model
        The model with the estimates as its parameters.
    """

    parameter: Array
    estimate: Float64s
    low: Float64s
    high: Float64s
    level: float
    draws: dict[str, Array]
    statistics: Columns
    model: Model

    def columns(self) -> Columns:
        return {name: getattr(self, name) for name in ("parameter", "estimate", "low", "high")}

    def check(self) -> "pd.DataFrame":
        """How near the kept simulations come to the data.

        Returns
        -------
        pandas.DataFrame
            A row for each statistic, with the columns of `compare_models`.
        """
        return frame(self.statistics)

    def summary(self) -> str:
        head = f"Medians and {100 * self.level:g}% intervals of the nearest simulations."
        if missed := list(dict.fromkeys(self.statistics["aspect"][~self.statistics["reproduced"]])):
            return f"{head} Even these miss {listed(missed)}, so the model does not fit."
        return f"{head} They reproduce every statistic."


@with_shared_help
@with_serial_blas
def calibrate(
    model: Any,
    ranges: Mapping[str, tuple[float, float] | range],
    H: Hypergraph,
    *,
    labels: LabelsLike = None,
    missing: MissingLabel = "error",
    statistics: str | Sequence[str] | None = None,
    simulations: int = 1000,
    keep: int = 40,
    level: float = 0.95,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
) -> Calibration:
    """Fit any model by simulation, with intervals.

    Parameters are drawn uniformly from their ranges, and each draw gives one sample. The draws
    whose samples are most like the data, on the statistics of `compare_models`, are kept. A
    regression of the parameters on the statistics decides how much each statistic counts.

    Parameters
    ----------
    model : class, function or model
        It is called as `model(**parameters)`, and must return a model. If it is a model already,
        the parameters replace some of its fields.
    ranges : mapping
        The `(low, high)` of each parameter to fit, or a `range` for one that is a whole number.
    %(H)s
    labels : str, sequence, mapping or list of sets, optional
        The classes, in any form that measures take. Without them, homophily is not compared.
    %(missing)s
    statistics : str or list of str, optional
        The statistics to fit to, or whole aspects: "sizes", "degrees", "repeats", "overlaps",
        "nestedness" and "homophily". By default all are used.
    simulations : int, default 1000
        The number of draws, 50 at least. More give narrower intervals.
    keep : int, default 40
        How many of them to keep, at most half.
    level : float, default 0.95
        The share of the posterior that each interval holds.
    %(rng)s
    %(executor)s
    %(threads)s
    %(progress)s
    %(force)s

    Returns
    -------
    Calibration
        A row for each parameter. The intervals assume that the model is right, which `check()`
        puts to the test.

    Raises
    ------
    InputError
        If a range is malformed, or no draw suits the model.
    InfeasibleError
        If so many simulations fail that too few are left.

    References
    ----------
    Fearnhead and Prangle (2012). Constructing summary statistics for approximate Bayesian
    computation. Journal of the Royal Statistical Society B 74, 419-474.

    Examples
    --------
    >>> truth = hj.models.EdgeCopying(alpha=0.7, beta=[0.6, 0.4], gamma=[0.5, 0.5], num_edges=300)
    >>> H = truth.sample(rng=0)
    >>> found = hj.calibrate(truth, {"alpha": (0, 1)}, H, simulations=100, keep=20, rng=0)
    >>> bool(0.4 < found.low[0] < 0.7 < found.high[0])
    True
    """
    if not callable(build := partial(_replaced, model) if isinstance(model, Model) else model):
        raise InputError(f"model must be a model, its class or a function, not {model!r:.60}")
    if not isinstance(ranges, Mapping) or not ranges:
        raise InputError(f"ranges must map parameter names to (low, high), not {ranges!r:.60}")
    simulations = checks.integer("simulations", simulations, _LEAST_SIMULATIONS, MOST_ROWS)
    keep = checks.integer("keep", keep, 2, simulations // 2)
    level, rng = checks.number("level", level, 0, 1, strict=True), checks.generator(rng)
    H, summarise = Summariser.of(H, labels, missing)
    data = summarise(H, rng)
    used = _chosen(statistics, defined := np.isfinite(data))
    draws = {name: _drawn(name, span, simulations, rng) for name, span in ranges.items()}
    table = sweep(
        partial(_built, build, draws),
        {"draw": range(simulations)},
        {"statistic": summarise},
        rng=rng,
        executor=executor,
        threads=threads,
        progress=progress,
        force=force,
    )
    values = table[[f"statistic[{at}]" for at in range(len(ASPECTS))]].to_numpy(float)
    ran = np.flatnonzero(np.isfinite(values[:, 0]))
    if len(ran) < max(2 * keep, _LEAST_SIMULATIONS):
        raise InfeasibleError(f"only {len(ran):,} simulations ran, too few; narrow the ranges")
    parameters = np.column_stack(list(draws.values()))
    nearest = ran[_by_nearness(parameters[ran], values[ran][:, used], data[used])[:keep]]
    kept = {name: column[nearest] for name, column in draws.items()}
    medians = {name: np.sort(column)[keep // 2].item() for name, column in kept.items()}
    ends = np.quantile(parameters[nearest], [0.5 - level / 2, 0.5 + level / 2], 0, method="weibull")
    check = compared(data[defined], values[nearest][:, defined], H.num_edges)
    return Calibration(
        parameter=objects(list(draws)),
        estimate=np.array(list(medians.values()), float),
        low=ends[0],
        high=ends[1],
        level=level,
        draws=kept,
        statistics={
            "aspect": objects(list(ASPECTS.values()))[defined],
            "statistic": objects(list(ASPECTS))[defined],
            **check,
            "role": np.where(used[defined], "fitted", "predicted").astype(object),
            "reproduced": ~is_missed(check["distance"]),
        },
        model=build(**medians),
    )


def _chosen(statistics: Any, defined: Bools) -> Bools:
    if statistics is None:
        return defined
    known = list(dict.fromkeys([*ASPECTS.values(), *ASPECTS]))
    names = statistics if isinstance(statistics, list | tuple) and statistics else [statistics]
    used = np.zeros(len(ASPECTS), np.bool_)
    for name in names:
        checks.choice("each statistic", name, known)
        if not (rows := defined & np.array([name in pair for pair in ASPECTS.items()])).any():
            raise InputError(f"{name} is not defined on this data; it needs labels, and such edges")
        used |= rows
    return used


def _drawn(name: str, span: Any, count: int, rng: np.random.Generator) -> Array:
    if isinstance(span, range) and len(span) > 1:
        return span.start + span.step * rng.integers(len(span), size=count)
    low, high = checks.numbers(f"ranges[{name!r}]", span, -1e100, 1e100, shape=(2,))
    if not low < high:
        raise InputError(f"ranges[{name!r}] must go from low to high, not {span!r:.60}")
    return rng.uniform(low, high, count)


def _replaced(model: Model, /, **parameters: Any) -> Model:
    return dataclasses.replace(model, **parameters)


def _built(build: Callable[..., Any], draws: dict[str, Array], draw: int) -> Any:
    return build(**{name: column.item(draw) for name, column in draws.items()})


def _by_nearness(parameters: Matrix[Array], values: Matrix[Float64s], data: Float64s) -> Int64s:
    """Order the simulations by how near the parameters that their statistics suggest are to those
    that the data's suggest. Ranks tame heavy tails, and keep the data within the simulated range.
    """
    from scipy.stats import rankdata

    ranks = rankdata(np.nan_to_num(np.vstack([data, values]), nan=-np.inf), axis=0)
    design = np.column_stack([np.ones(len(ranks)), ranks / len(ranks)])
    inverse = np.linalg.pinv(design[1:])
    suggested = design @ (inverse @ parameters)
    # Each simulation is predicted without itself, as the data is, or the intervals are too narrow.
    leverage = np.einsum("ij,ji->i", design[1:], inverse)
    errors = (parameters - suggested[1:]) / np.maximum(1 - leverage, 1e-9)[:, None]
    scale = np.maximum(np.median(np.abs(errors), axis=0), 1e-100)
    gaps = (parameters - errors - suggested[0]) / scale
    return np.argsort(np.square(gaps).sum(axis=1), kind="stable")
