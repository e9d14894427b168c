"""Fit several models, and compare their samples with the data."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import objects
from hyperjit.core.errors import HyperjitError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike
from hyperjit.core.phrases import listed
from hyperjit.engine.arrays import Float64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Key, Seed, draw_key, item_generator
from hyperjit.measures.options import MissingLabel
from hyperjit.models.base import Model
from hyperjit.studies.mechanisms.candidates import Fit, named_fits, parameter_count, roles
from hyperjit.studies.mechanisms.held_out import Halves
from hyperjit.studies.mechanisms.result import ModelComparison, Standing
from hyperjit.studies.mechanisms.statistics import ASPECTS, Summariser, compared, is_missed
from hyperjit.studies.tasks import ExecutorLike, check_executor, map_tasks

SAMPLES = 20


class _Entrant(NamedTuple):
    model: Model
    parameters: int
    auc: float
    memorised: float


@with_shared_help
@with_serial_blas
def compare_models(
    H: Hypergraph,
    models: Any = None,
    *,
    labels: LabelsLike = None,
    missing: MissingLabel = "error",
    samples: int = SAMPLES,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
) -> ModelComparison:
    """Find out which mechanisms could have produced the data.

    Each model is fitted, and its samples are compared with the data on sizes, degrees, repeats,
    overlaps, nestedness and homophily. It is also fitted to half of the edges, to see whether it
    predicts the other half or only memorises. Direction, weights and repeated members are ignored.

    Parameters
    ----------
    %(H)s
    models : list or dict by name, optional
        Each is a model's name, its class, or a function from a hypergraph to a fitted model. By
        default they are `ErdosRenyi`, `Configuration`, `HSBM`, `DegreeCorrectedHSBM`, `EdgeCopying`
        and `LabelledCopying`, less those that need labels if there are none.
    labels : str, sequence, mapping or list of sets, optional
        The classes, in any form that measures take. Without them, homophily is not compared.
    %(missing)s
    samples : int, default 20
        The number of samples of each model.
    %(rng)s
    %(executor)s
    %(threads)s
    %(progress)s
    %(force)s

    Returns
    -------
    ModelComparison
        A row for each model and statistic, with a `ranking()` and a `verdict`. A model that refuses
        the data has only a row in the ranking, with its reason.

    Raises
    ------
    InputError
        If a model is unknown or already fitted, or the data has fewer than two groups.

    See Also
    --------
    calibrate : Fit a model that has no `fit`, on the same statistics.

    Examples
    --------
    >>> truth = hj.models.EdgeCopying(alpha=0.7, beta=[0.6, 0.4], gamma=[0.5, 0.5], num_edges=500)
    >>> found = hj.compare_models(truth.sample(rng=0), ["ErdosRenyi", "EdgeCopying"], rng=0)
    >>> found.ranking()["model"].tolist()
    ['EdgeCopying', 'ErdosRenyi']
    """
    H, summarise = Summariser.of(H, labels, missing)
    fits = named_fits(models, labels is not None, checks.flag("force", force))
    samples, rng = checks.integer("samples", samples, 2), checks.generator(rng)
    steps = samples * len(fits) * (1e6 + 100.0 * H.num_incidences)
    checks.affordable(f"{samples:,} samples of each model", steps=steps, force=force)
    check_executor(executor)
    shown = checks.flag("progress", progress)

    def each(title: str, task: Callable[[Any], Any], items: list[Any]) -> list[Any]:
        where: dict[str, Any] = {"executor": executor, "threads": threads}
        found = map_tasks(partial(_or_why, task), items, progress=title if shown else None, **where)
        return [result for _, result in found]

    key, data, halves = draw_key(rng), summarise(H, rng), Halves.of(H, rng, threads)
    entered = each("fits", partial(_entered, fits, halves, key, force), list(fits))
    outcomes = dict(zip(fits, entered, strict=True))
    fitted = {name: found.model for name, found in outcomes.items() if not isinstance(found, str)}
    items = [(name, number) for name in fitted for number in range(samples)]
    drawn = each("samples", partial(_summarised, fitted, summarise, key, force), items)
    by_model = {name: drawn[at * samples : (at + 1) * samples] for at, name in enumerate(fitted)}
    return _result(H, data, outcomes, by_model)


def _or_why(task: Callable[[Any], Any], item: Any) -> Any:
    try:
        return task(item)
    except HyperjitError as error:
        return str(error)


def _entered(fits: dict[str, Fit], halves: Halves, key: Key, force: bool, name: str) -> _Entrant:
    """All models get the same random streams, so that none depends on which others are there."""
    rng = item_generator(key, 0, 0)
    whole = fits[name](halves.H, rng)
    half = fits[name](whole.as_fitted(halves.training), rng)
    parameters = parameter_count(whole)
    # With a number for each incidence, a model can hold the data even if it renames the nodes.
    saturated = parameters >= halves.H.num_incidences
    memorised = 1.0 if saturated else halves.memorised(half.sample(rng=rng, force=force))
    return _Entrant(whole, parameters, halves.auc(half), memorised)


def _summarised(
    fitted: dict[str, Model], summarise: Summariser, key: Key, force: bool, item: tuple[str, int]
) -> Float64s:
    rng = item_generator(key, 1, item[1])
    return summarise(fitted[item[0]].sample(rng=rng, force=force), rng)


def _result(
    H: Hypergraph, data: Float64s, outcomes: dict[str, Any], drawn: dict[str, list[Any]]
) -> ModelComparison:
    used = np.isfinite(data)
    statistics, aspects = objects(list(ASPECTS))[used], objects(list(ASPECTS.values()))[used]
    standings, tables = [], {}
    for name, entrant in outcomes.items():
        if reasons := [
            found for found in (entrant, *drawn.get(name, ())) if isinstance(found, str)
        ]:
            standings.append(Standing(name, reason=reasons[0]))
            continue
        table = compared(data[used], np.array(drawn[name])[:, used], H.num_edges)
        tables[name] = table | {"role": objects(roles(entrant.model, H))[used]}
        missed = list(dict.fromkeys(aspects[is_missed(table["distance"])]))
        distance = float(np.nanmean(np.abs(table["distance"])))
        scores = distance, entrant.parameters, entrant.auc, entrant.memorised
        standings.append(Standing(name, len(missed), listed(missed), *scores))
    standings.sort(key=Standing.order)
    names = [row.model for row in standings if not row.reason]
    return ModelComparison(
        model=objects(names).repeat(len(aspects)),
        aspect=np.tile(aspects, len(names)),
        statistic=np.tile(statistics, len(names)),
        standings=standings,
        fitted={name: outcomes[name].model for name in names},
        **{
            column: np.ravel([tables[name][column] for name in names])
            for column in ("data", "mean", "spread", "distance", "role")
        },
    )
