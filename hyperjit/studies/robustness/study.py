"""Test measures on each scenario, with and without a preference, and count the outcomes."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import objects
from hyperjit.core.errors import InputError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, assemble, checked_hypergraph
from hyperjit.core.protocol import declaration
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Edges, Nodes
from hyperjit.engine.arrays import Array, Float64s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.io.atomic import PathLike
from hyperjit.measures.simplex_tree import is_downward_closed
from hyperjit.studies.robustness.scenarios import CHANCES, SCENARIOS, Scenario
from hyperjit.studies.significance import null_tests
from hyperjit.studies.statistic import Call, parameter_names
from hyperjit.studies.sweep import sweep
from hyperjit.studies.tasks import ExecutorLike
from hyperjit.studies.verdict import LEVEL

if TYPE_CHECKING:
    import pandas as pd

_OUTCOMES = "value", "raw_excess", "excess", "found"
_PLAIN_SHUFFLES = 4
_LEAST_SAMPLES = round(2 / LEVEL) - 1


class Robustness(Result):
    """How each measure fared in each scenario.

    The first five numbers are in the measure's own units. They are NaN for a measure that has a
    table but no single value.

    Attributes
    ----------
    measure, scenario : array of str
        The names of each row.
    value : array of float
        The measure's mean without a preference.
    raw_bias : array of float
        How far that lies above its mean when the classes are dealt out at random. This is what
        the scenario does to a reader who takes the measure as it is.
    bias : array of float
        The mean excess that `null_test` gives without a preference, which should be 0.
    spread : array of float
        The standard deviation of that excess from run to run.
    effect : array of float
        The mean excess with the preference.
    false_findings, power : array of float
        The share of runs with a finding at the 5% level, without and with the preference.
    runs : array of int
        The number of runs without a preference in which the measure could be tested.
    preference : float
        The strength of the planted preference.
    seed : int
        The seed that repeats the study.
    """

    measure: Array
    scenario: Array
    value: Float64s
    raw_bias: Float64s
    bias: Float64s
    spread: Float64s
    effect: Float64s
    false_findings: Float64s
    power: Float64s
    runs: Int64s
    preference: float
    seed: int

    def columns(self) -> Columns:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def summary(self) -> str:
        return (
            f"Bias and false findings without a preference, and power with one of "
            f"{self.preference:g}, at the {LEVEL:.0%} level"
        )


@with_shared_help
@with_serial_blas
def robustness(
    measures: Mapping[str, Callable[..., Any]] | Sequence[Callable[..., Any]] | Callable[..., Any],
    *,
    scenarios: str | Sequence[str] | None = None,
    structure: Hypergraph | None = None,
    preference: float = 0.5,
    runs: int = 100,
    samples: int = 99,
    rng: Seed = None,
    executor: ExecutorLike = None,
    store: PathLike | None = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
) -> Robustness:
    """Find out whether measures of homophily can be trusted, on data where the truth is known.

    In each scenario the classes go with something else, such as activity, time or a classroom.
    Each is drawn `runs` times without any preference for alike partners, and as often with one.
    Every measure then gets the default test of `null_test`, with the control that the scenario
    calls for.

    Parameters
    ----------
    measures : callable, list or dict
        Our measures, your own functions, or `Call`s. A dict also gives them names. The data has
        the classes in the node attribute `label` and a number in `score`. Your own function is
        called as `measure(H, labels="label")`, or with `values="score"` if it has that parameter.
    scenarios : str or list of str, optional
        Some of "independent", "class imbalance", "repeats", "activity", "size taste",
        "nestedness", "shifts", "drift", "drift, repeated", "numeric confounder", "node confounder"
        and "edge confounder". By default all that apply are run.
    structure : Hypergraph, optional
        Your own groups, to use in place of synthetic ones. Only their members and times are used.
        They serve for "class imbalance", "repeats", "activity" and "size taste", and for "shifts"
        if they have times.
    preference : float, default 0.5
        How much a node's class leans towards its mates', from above 0 to 1. At 1, its mates count
        as much as its own luck.
    runs : int, default 100
        The number of data sets for each scenario, both with and without the preference.
    samples : int, default 99
        The number of shuffles in each test. A finding needs at least 39.
    %(rng)s
    %(executor)s
    store : path, optional
        A folder that keeps finished runs, as in `sweep`.
    %(threads)s
    %(progress)s
    %(force)s

    Returns
    -------
    Robustness
        One row for each measure and scenario. A measure that needs downward-closed data is tested
        only where the data is.

    Raises
    ------
    InputError
        If a scenario is unknown, or a function takes neither labels nor values.

    Examples
    --------
    >>> found = hj.robustness(hj.modularity, scenarios="drift", preference=1, runs=3, rng=0)
    >>> found.power
    array([1.])
    """
    calls, groups = _named_calls(measures), None if structure is None else _bare(structure)
    names = _scenario_names(scenarios, groups)
    if not (preference := checks.number("preference", preference, 0, 1)):
        raise InputError("preference must be above 0; the runs without one are always made")
    samples = checks.integer("samples", samples, _LEAST_SAMPLES)
    runs = checks.integer("runs", runs, 1)
    checks.affordable(f"{runs:,} runs", steps=1e5 * runs * samples * len(names), force=force)
    table = sweep(
        partial(_drawn, groups),
        {"scenario": names, "preference": [0.0, preference]},
        {"test": partial(_outcomes, list(calls.values()), samples, force)},
        replicates=runs,
        rng=rng,
        executor=executor,
        store=store,
        threads=threads,
        progress=progress,
        force=force,
    )
    rows = [_summed_up(table, index) for index in range(len(calls))]
    return Robustness(
        measure=objects(list(calls)).repeat(len(names)),
        scenario=np.tile(objects(names), len(calls)),
        preference=preference,
        seed=table.attrs["seed"],
        **{name: np.concatenate([row[name].to_numpy() for row in rows]) for name in rows[0]},
    )


def _named_calls(measures: Any) -> dict[str, Call]:
    given = [measures] if callable(measures) else measures
    if not isinstance(given, Mapping | list | tuple) or not given:
        raise InputError(f"measures must be a list or dict of functions, not {measures!r:.60}")
    if isinstance(given, Mapping):
        return {name: _on_attribute(measure) for name, measure in given.items()}
    calls = [_on_attribute(measure) for measure in given]
    if len(named := {call.name: call for call in calls}) < len(calls):
        raise InputError("two of the measures have the same name; give them names in a dict")
    return named


def _on_attribute(measure: Any) -> Call:
    if isinstance(measure, Call):
        return measure
    if (declared := declaration(measure)) is None:
        parameters = parameter_names(Call(measure).measure)  # which refuses what is no function
        takes = next((kind for kind in ("labels", "values") if kind in parameters), None)
    else:
        takes = declared.takes
    if takes is None:
        name = Call(measure).name if declared is None else measure.__name__
        raise InputError(
            f"{name} has no parameter called labels or values, so it cannot be "
            "given the attribute to measure"
        )
    return Call(measure, (), {takes: "label" if takes == "labels" else "score"})


def _bare(structure: Hypergraph) -> Hypergraph:
    H = checked_hypergraph(structure).undirected
    if H.sizes.max(initial=0) < 2:
        raise InputError("structure has no edge of two or more nodes")
    times = {name: column for name, column in H.edge_attrs.items() if name == "time"}
    return assemble(H.rows, Nodes(H.num_nodes), Edges(H.num_edges, None, times))


def _scenario_names(scenarios: Any, groups: Hypergraph | None) -> list[str]:
    known = list(SCENARIOS)
    if groups is not None:
        known = [name for name in CHANCES if name != "shifts" or "time" in groups.edge_attrs]
    names = known if scenarios is None else scenarios
    names = names if isinstance(names, list | tuple) and names else [names]
    return list(dict.fromkeys(checks.choice("each scenario", name, known) for name in names))


def _drawn(
    groups: Hypergraph | None, scenario: str, preference: float, rng: np.random.Generator
) -> Hypergraph:
    own = groups is not None and Scenario(groups, CHANCES[scenario](groups))
    drawn = own or SCENARIOS[scenario](rng)
    return drawn.labelled(rng, preference).with_attrs(metadata={"within": drawn.within})


def _outcomes(
    calls: list[Call], samples: int, force: bool, H: Hypergraph, rng: np.random.Generator
) -> Float64s:
    """A row of `_OUTCOMES` for each call. The calls share their samples."""
    outcomes = np.full((len(calls), len(_OUTCOMES)), np.nan)
    needs_closure = [getattr(declaration(call.measure), "closed", False) for call in calls]
    is_closed = any(needs_closure) and is_downward_closed(H)
    if not (usable := [at for at, needs in enumerate(needs_closure) if is_closed or not needs]):
        return outcomes
    test = partial(
        null_tests, H, [calls[at] for at in usable], rng=rng, progress=False, force=force
    )
    matched = test(within=H.metadata["within"], samples=samples)
    plain = test(null="label-permutation", samples=_PLAIN_SHUFFLES)
    for at, net, raw in zip(usable, matched, plain, strict=True):
        if net.overall and raw.overall:
            outcomes[at, :-1] = net.overall.observed, raw.overall.excess, net.overall.excess
        p_value = net.overall.p_value if net.overall else np.fmin.reduce(net.q_value, initial=1)
        outcomes[at, -1] = np.nan if np.isnan(p_value) else p_value <= LEVEL
    return outcomes


def _summed_up(table: "pd.DataFrame", call: int) -> dict[str, "pd.Series"]:
    """The columns of one measure, with a row for each scenario."""
    first = call * len(_OUTCOMES)
    runs = table.rename(columns={f"test[{at}]": name for at, name in enumerate(_OUTCOMES, first)})
    without, planted = (
        runs[(runs["preference"] > 0) == has].groupby("scenario", sort=False)
        for has in (False, True)
    )
    return {
        "value": without["value"].mean(),
        "raw_bias": without["raw_excess"].mean(),
        "bias": without["excess"].mean(),
        "spread": without["excess"].std(),
        "effect": planted["excess"].mean(),
        "false_findings": without["found"].mean(),
        "power": planted["found"].mean(),
        "runs": without["found"].count(),
    }
