"""Random-walk hypersegregation (Failla, Rossetti and Cauteruccio 2025)."""

from dataclasses import field
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.random import Seed
from hyperjit.engine.threads import run_chunks
from hyperjit.measures.exact_walks import expected_counts
from hyperjit.measures.options import Method, MissingLabel, resolve_weighted
from hyperjit.measures.undefined import defined_mean, quotient
from hyperjit.measures.walks import MAX_LENGTH, StepRule, Walk, Walker, step_rule, walks_per_chunk


class WalkSegregation(Result):
    """Two scores for each node, NaN if it cannot move.

    Attributes
    ----------
    meet : ndarray
        The share of a walk's visits that are to the class of its start.
    jump : ndarray
        The share of its steps after the first that stay within one class.
    node_ids, labels
        The nodes, in the order of the scores, and their classes.
    """

    meet: Float64s
    jump: Float64s
    node_ids: Array = field(repr=False)
    labels: Labels = field(repr=False)

    @property
    def value(self) -> float:
        """The mean meet-wise score."""
        return defined_mean(self.meet)

    @property
    def mean_jump(self) -> float:
        """The mean jump-wise score."""
        return defined_mean(self.jump)

    def columns(self) -> Columns:
        classes = self.labels.classes[self.labels.codes]
        return {"node": self.node_ids, "class": classes, "meet": self.meet, "jump": self.jump}

    def summary(self) -> str:
        return (
            f"Walk segregation: mean meet-wise score {self.value:.6g}, "
            f"mean jump-wise score {self.mean_jump:.6g}"
        )


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    """Spare each sample the table, with its ids and class names."""
    if statistic != "meet":
        return None

    def evaluate(sample: Hypergraph) -> Float64s:
        result = walk_segregation(sample, labels, **options)
        return np.append(result.meet, result.value)

    return Statistic({"node": H.node_ids}, evaluate, overall=True)


@Measure(takes="labels", keys=("node",), statistic="meet", prepare=_prepare)
def walk_segregation(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    length: int = 10,
    walk: Walk = "uniform",
    method: Method = "exact",
    walks: int = 100,
    sigma: float | None = None,
    edge_weights: str | None = None,
    incidence_weights: str | None = None,
    weights: str | None = None,
    missing: MissingLabel = "error",
    rng: Seed = None,
    threads: int | None = None,
    force: bool = False,
) -> WalkSegregation:
    """How far walks of `length` steps from each node stay in its class.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    length : int, default 10
        The number of steps in a walk.
    walk : {"uniform", "clique", "carletti", "lazy", "edge-dependent"}, default "uniform"
        The rule for a step. `random_walks` describes each.
    method : {"exact", "monte-carlo"}, default "exact"
        "exact" gives the expected scores, in time proportional to incidences x length x classes.
        "monte-carlo" averages real walks, in time proportional to nodes x walks x length.
    walks : int, default 100
        How many walks the Monte Carlo method takes from each node.
    sigma : float, optional
        The exponent of the "carletti" walk, which is 1 by default.
    edge_weights, incidence_weights : str, optional
        The attributes by which the "edge-dependent" walk picks an edge, and then a member.
    %(weights)s
    %(missing)s
    rng : int or numpy.random.Generator, optional
        The seed of the random draws.
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    WalkSegregation
        Two scores for each node, with the mean `meet` score as `value`.

    References
    ----------
    Failla, Rossetti and Cauteruccio (2025). Beyond boundaries: capturing social segregation on
    hypernetworks.

    Examples
    --------
    >>> H = Hypergraph([[0, 1], [1, 2]])
    >>> walk_segregation(H, ["a", "a", "b"], length=2).meet
    array([0.75, 0.75, 0.25])
    """
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    length = checks.integer("length", length, 1, MAX_LENGTH)
    walks = checks.integer("walks", walks, 1)
    exact = checks.choice("method", method, ("exact", "monte-carlo")) == "exact"
    rule = step_rule(H, walk, sigma, edge_weights, incidence_weights, amounts, threads)
    if exact:
        checks.affordable(
            f'exact walks for {labels.num_classes:,} classes (unlike method="monte-carlo")',
            steps=length * (H.num_incidences + H.num_nodes) * (labels.num_classes + 1),
            force=force,
        )
        meetings, stays = expected_counts(rule, labels, length, threads)
    else:
        checks.affordable("these walks", steps=H.num_nodes * walks * length, force=force)
        meetings, stays = _sampled_counts(rule, labels, length, walks, rng, threads)
    meet, jump = (
        np.where(rule.can_move, np.clip(share, 0, 1), np.nan)
        for share in (meetings / length, quotient(stays, length - 1))
    )
    return WalkSegregation(meet, jump, H.node_ids, labels)


def _sampled_counts(
    rule: StepRule, labels: Labels, length: int, walks: int, rng: Seed, threads: int | None
) -> tuple[Float64s, Float64s]:
    walker, starts = Walker.following(rule, rng, threads), np.flatnonzero(rule.can_move)

    def chunk(first: int, stop: int) -> tuple[Int64s, Int64s]:
        paths = np.empty((stop - first, length + 1), np.int32)
        walker.fill(paths, first, starts, walks)
        nodes = starts[first // walks : (stop - 1) // walks + 1]
        counts = np.zeros((len(nodes), 2), np.int64)
        _count_visits(paths, labels.codes, first % walks, walks, counts)
        return nodes, counts

    totals, size = np.zeros((len(labels.codes), 2), np.int64), walks_per_chunk(length)
    for nodes, counts in run_chunks(chunk, len(starts) * walks, size, threads=threads):
        totals[nodes] += counts
    return totals[:, 0] / walks, totals[:, 1] / walks


@kernel
def _count_visits(
    paths: Matrix[Int32s], codes: Int32s, done: int, walks: int, counts: Out[Matrix[Int64s]]
) -> None:
    """Add up meetings and stays by start. The first start has had `done` of its walks already."""
    start = 0
    for walk in range(len(paths)):
        home, previous = codes[np.uint32(paths[walk, 0])], np.int32(-1)
        meetings = stays = 0
        for step in range(1, paths.shape[1]):
            code = codes[np.uint32(paths[walk, np.uint64(step)])]
            meetings += code == home
            stays += code == previous
            previous = code
        counts[start, 0] += meetings
        counts[start, 1] += stays
        done += 1
        if done == walks:
            start, done = start + 1, 0
