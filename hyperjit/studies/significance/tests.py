"""Test any measure against chance."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.protocol import declaration
from hyperjit.core.strata import Within
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed, draw_key
from hyperjit.engine.threads import thread_count
from hyperjit.models.base import Model
from hyperjit.studies.significance.design import matched_design
from hyperjit.studies.significance.given import fitted_null, tests_against
from hyperjit.studies.significance.homophily import homophily_tests
from hyperjit.studies.significance.result import NullTest
from hyperjit.studies.significance.sampling import Sampling
from hyperjit.studies.statistic import Call, Settled, check_options
from hyperjit.studies.tasks import ExecutorLike, check_executor

_STRUCTURE_ONLY = (
    "Rewiring alone tests structure, not homophily. If this function measures homophily, give it "
    "a parameter called labels or values, and pass the attribute there."
)


@with_shared_help
def null_test(
    H: Hypergraph,
    measure: Callable[..., Any],
    *args: Any,
    within: Within = None,
    periods: int | None = None,
    null: str | Model | None = None,
    null_options: Mapping[str, Any] | None = None,
    statistic: str | Callable[[Any], Any] | None = None,
    samples: int = 999,
    alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    keep_samples: bool = False,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
    **options: Any,
) -> NullTest:
    """Test whether `measure(H, *args, **options)` differs from what chance would give.

    A measure of labels or values gets the test of homophily. It asks whether alike nodes meet more
    than can be explained by how active they are, what sizes of group they join, when they are
    active, and whatever `within` names. Any other measure is compared with rewired data.

    Parameters
    ----------
    %(H)s
    measure : callable
        One of our measures, or any function of a hypergraph that returns a number, an array, a
        dict or a Series. Your own function gets the test of homophily if its attribute is passed
        to a parameter called `labels` or `values`, or if its first argument names a node attribute.
    *args
        What the measure takes after the hypergraph, such as its labels.
    %(within)s
    %(periods)s
    null : str or Model, optional
        A fitted model, or the name of one to fit. The data is then compared with that model alone.
    null_options : dict, optional
        Options for fitting the named null, or else the rewiring, such as `{"passes": 50}`.
    statistic : str or callable, optional
        The column or field of the measure's result to test, or a function of that result.
    samples : int, default 999
        The number of samples. No two-sided p-value is below 2 / (samples + 1).
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Which departures from chance count.
    keep_samples : bool, default False
        Keep the value on every sample, in the result's `null_distribution`.
    rng : int or numpy.random.Generator, optional
        The seed. It also seeds a measure that is itself random.
    %(executor)s
    %(threads)s
    %(progress)s
    %(force)s
    **options
        The measure's own options, such as `weights` or `missing`.

    Returns
    -------
    NullTest
        One row for each row of the measure's table, and its single value in `overall`.

    Raises
    ------
    InputError
        If a control is not an attribute of the data, or the null does not suit the measure.
    LimitError
        If the samples would take absurdly long, unless `force` is set.

    References
    ----------
    Besag and Clifford (1989). Generalized Monte Carlo significance tests. Biometrika 76.

    Examples
    --------
    >>> H = hj.models.H3(class_sizes=(60, 40), homophily={2: 0.4, 3: 0.4}).sample(rng=0)
    >>> hj.null_test(H, hj.same_class_share, "label", samples=199, rng=0).overall.p_value
    0.01
    """
    return null_tests(
        H,
        [Call(measure, args, options, statistic).forced(force)],
        within=within,
        periods=periods,
        null=null,
        null_options=null_options,
        samples=samples,
        alternative=alternative,
        keep_samples=keep_samples,
        rng=rng,
        executor=executor,
        threads=threads,
        progress=progress,
        force=force,
    )[0]


@with_shared_help
@with_serial_blas
def null_tests(
    H: Hypergraph,
    calls: Sequence[Call],
    *,
    within: Within = None,
    periods: int | None = None,
    null: str | Model | None = None,
    null_options: Mapping[str, Any] | None = None,
    samples: int = 999,
    alternative: Literal["two-sided", "greater", "less"] = "two-sided",
    keep_samples: bool = False,
    rng: Seed = None,
    executor: ExecutorLike = None,
    threads: int | None = None,
    progress: bool = True,
    force: bool = False,
) -> list[NullTest]:
    """Test several measures as `null_test` does, sharing their samples.

    Calls on one attribute share the samples of the test of homophily. The other calls share those
    of the first one's default null. With `null`, all calls share its samples.

    Parameters
    ----------
    %(H)s
    calls : list of Call
        Each holds a measure, its arguments and the statistic to test.
    %(within)s
    %(periods)s
    null, null_options, samples, alternative, keep_samples : optional
        As in `null_test`.
    %(rng)s
    %(executor)s
    %(threads)s
    %(progress)s
    %(force)s

    Returns
    -------
    list of NullTest
        One for each call, in order.

    Examples
    --------
    >>> H = hj.models.H3(class_sizes=(60, 40), homophily={2: 0.4, 3: 0.4}).sample(rng=0)
    >>> calls = [hj.Call(hj.modularity, ("label",)), hj.Call(hj.same_class_share, ("label",))]
    >>> [test.overall.p_value for test in hj.null_tests(H, calls, samples=99, rng=0)]
    [0.02, 0.02]
    """
    H = checked_hypergraph(H)
    if not (isinstance(calls, Sequence) and calls and all(isinstance(c, Call) for c in calls)):
        raise InputError(f"calls must be a list of at least one Call, not {calls!r:.60}")
    check_options("null_options", null_options := {} if null_options is None else null_options)
    check_executor(executor)
    sampling = Sampling(
        checks.integer("samples", samples, 1),
        checks.generator(rng),
        thread_count(threads),
        checks.choice("alternative", alternative, ("two-sided", "greater", "less")),
        executor,
        checks.flag("progress", progress),
        force,
        checks.flag("keep_samples", keep_samples),
    )
    sampling.afford(H, 0)
    seed = int(draw_key(sampling.rng))
    controls: dict[str, Any] = {
        k: v for k, v in (("within", within), ("periods", periods)) if v is not None
    }
    if isinstance(null, Model):
        _check_fitted(null, H, bool(null_options or controls))
        return tests_against(null, H, [call.settle(H, seed) for call in calls], sampling)

    name = null.__name__ if isinstance(null, type) else null
    if not isinstance(name, str | None):
        raise InputError(f"null must be a model's name or a fitted model, not {null!r:.60}")
    settled = [call.settle(H, seed).as_repeats() for call in calls]
    attributes = [None if name else one.tested_attribute() for one in settled]
    results: dict[int, NullTest] = {}
    for positions in _sharing(calls, settled, attributes):
        together, attribute = [settled[at] for at in positions], attributes[positions[0]]
        if attribute is None:
            options = {"rng": seed + 1, **controls, **null_options}
            found = _against_named(name, together, options, sampling)
        else:
            data = together[0].H
            design = matched_design(
                data, attribute, sampling.rng, null_options=null_options, **controls
            )
            found = homophily_tests(design, [one.call for one in together], sampling)
        results.update(zip(positions, found, strict=True))
    return [results[position] for position in range(len(calls))]


def _check_fitted(null: Model, H: Hypergraph, has_options: bool) -> None:
    if has_options:
        raise InputError(
            "within, periods and null_options are for fitting a null given by name; "
            "a fitted model takes them in its fit"
        )
    if null.as_fitted(H) is not H:
        raise InputError(
            f"{type(null).__name__} cannot make hypergraphs like the data, such as ones with "
            "parallel edges, so the two cannot be compared; test null.as_fitted(H) instead"
        )


def _sharing(
    calls: Sequence[Call], settled: Sequence[Settled], attributes: Sequence[Any]
) -> list[list[int]]:
    """The positions of the calls that can share samples: one attribute, on the same data."""
    groups: dict[Any, list[int]] = {}
    for position, (call, one, attribute) in enumerate(zip(calls, settled, attributes, strict=True)):
        values = attribute.codes if isinstance(attribute, Labels) else attribute
        data = one.H.num_incidences, one.H.node_ids.tobytes(), np.asarray(values).tobytes()
        groups.setdefault((call.weights, None if values is None else data), []).append(position)
    return list(groups.values())


def _against_named(
    name: str | None, calls: Sequence[Settled], options: Mapping[str, Any], sampling: Sampling
) -> list[NullTest]:
    declared = declaration(calls[0].call.measure)
    default = declared.null if declared else "configuration"
    H, model = fitted_null(name or default, calls[0], options)
    return [
        test if name or declaration(one.call.measure) else replace(test, notes=(_STRUCTURE_ONLY,))
        for one, test in zip(calls, tests_against(model, H, calls, sampling), strict=True)
    ]
