"""The search: partitions of the clique projection, refined under the hypergraph's objective."""

from collections.abc import Callable
from operator import itemgetter
from typing import Literal

import numpy as np

from hyperjit.core import checks
from hyperjit.core.degrees import weighted_degrees
from hyperjit.core.errors import InputError
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.strata import crossed
from hyperjit.core.weights import resolve_weights
from hyperjit.engine.arrays import Float64s, Int32s, Int64s, frozen
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import take_rows
from hyperjit.measures.modularity import checked_tau, modularity
from hyperjit.models.communities.louvain import Level, Objective, coarsened, moved, optimised
from hyperjit.models.communities.objectives import Objectives
from hyperjit.models.communities.result import Communities

_MOST_ROUNDS, _SMALL_GAIN = 8, 2e-3
_STEPS_OF_A_PAIR = 10

Judge = Callable[[Int32s], tuple[float, Objective]]


@with_shared_help
def communities(
    H: Hypergraph,
    *,
    objective: Literal["likelihood", "modularity"] = "likelihood",
    tau: float = 2,
    weights: str | None = None,
    rng: Seed = None,
    force: bool = False,
) -> Communities:
    """Divide the nodes into communities, without labels and without being told how many.

    The communities are fitted to the edges, so a test of homophily among them would be circular.
    The search is a heuristic, and another seed may find another partition.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    objective : {"likelihood", "modularity"}, default "likelihood"
        "likelihood" is the all-or-nothing `likelihood_modularity` less N ln q, for N nodes in q
        communities. It gives one community where there is no evidence of more. "modularity" is
        `modularity`, which always divides, and which suits data with few edges wholly inside one
        community.
    tau : float, default 2
        As in `modularity`. The likelihood does not use it.
    %(weights)s
    rng : int or numpy.random.Generator, optional
        The seed of the order in which nodes are moved.
    %(force)s

    Returns
    -------
    Communities
        `labels` in node order, the objective's `value`, and `agreement` with known classes.

    Raises
    ------
    InputError
        If no edge has two members.
    LimitError
        If the edges are so large that the search would take absurdly long, unless `force` is set.

    References
    ----------
    Chodrow, Veldt and Benson (2021). Generative hypergraph clustering: from blockmodels to
    modularity. Science Advances 7(28).

    Kamiński, Misiorek, Prałat and Théberge (2024). Modularity based community detection in
    hypergraphs. Journal of Complex Networks 12(5).

    Examples
    --------
    >>> H = hj.Hypergraph([[0, 1, 2, 3], [0, 1, 2], [1, 2, 3], [4, 5, 6]] * 3 + [[3, 4]])
    >>> hj.communities(H, rng=0).labels.tolist()
    [0, 0, 0, 0, 1, 1, 1]
    """
    checks.choice("objective", objective, ("likelihood", "modularity"))
    tau = checked_tau(tau)
    rng, data = checks.generator(rng), checked_hypergraph(H)
    H, amounts = resolve_weights(data.undirected, weights)
    if H.sizes.max(initial=0) < 2:
        raise InputError("communities need at least one edge with two members")
    active = rng.permutation(np.flatnonzero(H.degrees))
    level = _first_level(H, amounts, active)
    pairs = np.square(np.diff(level.edges.indptr), dtype=np.float64).sum()
    checks.affordable("finding communities", force=force, steps=_STEPS_OF_A_PAIR * pairs)
    objectives = Objectives(level, np.bincount(H.sizes, amounts).astype(np.float64))

    def of_all_nodes(labels: Int32s, idle: int) -> Int32s:
        codes = np.full(H.num_nodes, idle, np.int32)
        codes[active] = labels
        return codes

    judge: Judge = objectives.likelihood
    if objective == "modularity":
        fixed = objectives.modularity(tau)

        def judge(labels: Int32s) -> tuple[float, Objective]:
            classes = Labels(of_all_nodes(labels, 0), np.arange(labels.max() + 1))
            return modularity(H, classes, tau=tau, weights=weights, threads=1).value, fixed

    apart = np.arange(len(level.shares), dtype=np.int32)
    plain = objectives.projection(1.0)
    small = moved(level, apart, plain, rng)
    coarse = _regrouped(level, small, small, plain, rng)
    # Refining merges communities but seldom splits one, so the second start errs on the fine side.
    fine = optimised(level, apart, objectives.projection(2 * objectives.resolution(coarse)), rng)
    found = [_refined(level, start, judge, rng) for start in (coarse, fine)]
    # From the best partition, move large pieces on which both agree, and then small ones.
    agreed = crossed(*(labels for _, labels in found))
    for pieces in (agreed, small):
        best = max(found, key=itemgetter(0))[1]
        start = _regrouped(level, crossed(pieces, best), best, judge(best)[1], rng)
        found.append(_refined(level, start, judge, rng))
    value, labels = max((0.0, np.zeros_like(apart)), *found, key=itemgetter(0))
    first_members = np.unique(of_all_nodes(labels, -1)[H.degrees > 0], return_index=True)[1]
    ranks = np.argsort(np.lexsort((first_members, -np.bincount(labels))))
    return Communities(frozen(of_all_nodes(ranks[labels], -1)), value, objective, data)


def _first_level(H: Hypergraph, amounts: Float64s | None, active: Int64s) -> Level:
    """The distinct edges, on the `active` nodes, which are numbered in that order."""
    weights = np.bincount(first_equal_rows(H.rows, H.num_nodes), amounts).astype(np.float64)
    distinct = np.flatnonzero(weights)
    edges, degrees = take_rows(H.rows, distinct), weighted_degrees(H, amounts)
    counts, sizes = np.ones(len(edges.values), np.int32), H.sizes[distinct].astype(np.int32)
    level = Level(edges, counts, sizes, weights[distinct], degrees / degrees.sum())
    numbers = np.zeros(H.num_nodes, np.int32)
    numbers[active] = np.arange(len(active))
    return coarsened(level, numbers)


def _regrouped(
    level: Level, pieces: Int32s, labels: Int32s, objective: Objective, rng: np.random.Generator
) -> Int32s:
    """Improve a partition by moving whole pieces, each of which lies in one of its communities."""
    start = np.empty(pieces.max() + 1, np.int32)
    start[pieces] = labels
    return optimised(coarsened(level, pieces), start, objective, rng)[pieces]


def _refined(
    level: Level, labels: Int32s, judge: Judge, rng: np.random.Generator
) -> tuple[float, Int32s]:
    """Fit the objective to the partition and the partition to the objective, in turn."""
    value, objective = judge(labels)
    for _ in range(_MOST_ROUNDS):
        proposed = optimised(level, labels, objective, rng)
        before, (after, objective) = value, judge(proposed)
        if after > before:
            value, labels = after, proposed
        if after - before <= _SMALL_GAIN * abs(before):
            break
    return value, labels
