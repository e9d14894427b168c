"""The edge-copying model: everything that a user calls."""

import math
from dataclasses import field
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.columns import as_column
from hyperjit.core.errors import InfeasibleError, InputError
from hyperjit.core.hypergraph import Hypergraph, assemble
from hyperjit.core.result import Columns, Result
from hyperjit.core.tables import Edges, Nodes
from hyperjit.engine.arrays import Array, Bools, Float64s, Int32s
from hyperjit.engine.random import Seed
from hyperjit.measures.intersections import IntersectionProfile, checkpoints_of
from hyperjit.measures.overlaps import Arrivals, arrivals_of
from hyperjit.models.base import Model, Request
from hyperjit.models.copying import fitting, growth, pairs, parents, sizes
from hyperjit.models.copying.evidence import Evidence, map_posteriors
from hyperjit.models.copying.step import RULES, Step, mean_count

_LARGEST_COUNT = 10**7


class Likelihood(Result):
    """Each edge's log probability given the edges before it, in the order of the hypergraph.

    It is NaN for the start and for empty edges. An edge is not `explained`, and has -inf, if all
    its nodes are new or it needs counts beyond the ends of beta and gamma. `value` leaves those
    out, so totals compare only between models that explain the same edges.
    """

    edge_ids: Array
    edge_scores: Float64s
    explained: Bools

    @property
    def value(self) -> float:
        return float(self.edge_scores[self.explained].sum())

    @property
    def unexplained(self) -> int:
        return int(np.count_nonzero(~self.explained & ~np.isnan(self.edge_scores)))

    def summary(self) -> str:
        return f"log-likelihood {self.value:,.2f}; {self.unexplained:,} edges are unexplained"

    def columns(self) -> Columns:
        return {
            "edge": self.edge_ids,
            "log_likelihood": self.edge_scores,
            "explained": self.explained,
        }


class EdgeCopying(Model):
    """Each new edge is a noisy copy of a uniform earlier one, its parent.

    It keeps some of the parent's nodes at the rate `alpha`, adds x existing nodes from outside the
    parent with chance `gamma[x]` (all of them, if there are fewer), and z new ones with chance
    `beta[z]`. The rule `"anchor"` keeps one uniform node and tosses a coin for each other one;
    `"conditioned"` tosses a coin for each, given that one at least is kept.

    A sample is a sequence of `num_edges` node sets, with repeats and one-node edges, that begins
    with `start` (by default one edge of two nodes). Its edges carry `time` and `parent`.

    The model is that of He, Chodrow and Mucha, "Edge correlations and link prediction in growing
    hypergraphs" (2025), reconstructed from the authors' talks and code.

    >>> model = EdgeCopying(alpha=0.5, beta=[0.5, 0.3, 0.2], gamma=[0.6, 0.3, 0.1], num_edges=1000)
    >>> model.sample(rng=0).num_edges, round(model.mean_size(), 6)
    (1000, 3.4)
    """

    alpha: float
    beta: Float64s
    gamma: Float64s
    num_edges: int
    rule: str = "anchor"
    start: Any = field(default=((0, 1),), repr=False)
    estimate: fitting.Estimate | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.nodes is not None:
            raise InputError("EdgeCopying makes its own nodes; give it a start instead of nodes")
        if not isinstance(self.estimate, fitting.Estimate | None):
            raise InputError(f"estimate is set by fit, and cannot be {self.estimate!r:.60}")
        start = self.start if isinstance(self.start, Hypergraph) else Hypergraph(self.start)
        if not start.num_edges or not start.sizes.all():
            raise InputError("start must have one edge at least, and no empty edge")
        unknown = (
            self.estimate is not None and isinstance(self.alpha, float) and math.isnan(self.alpha)
        )
        self._set(
            alpha=self.alpha if unknown else checks.number("alpha", self.alpha, 0, 1),
            beta=checks.distribution("beta", self.beta),
            gamma=checks.distribution("gamma", self.gamma),
            num_edges=checks.integer("num_edges", self.num_edges, start.num_edges),
            rule=checks.choice("rule", self.rule, RULES),
            start=start,
        )

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        rule: str = "anchor",
        method: str = "batch",
        max_novel: int | None = None,
        max_extant: int | None = None,
        initial: "EdgeCopying | None" = None,
        start_edges: int = 1,
        arrival: str = "time",
        max_iterations: int = 2000,
        tolerance: float = 1e-7,
        batch_size: int = 30,
        rng: Seed = None,
        threads: int | None = None,
        force: bool = False,
    ) -> Self:
        """Maximise the exact likelihood by EM. The result's `estimate` has the standard errors.

        method: `"batch"`, or `"stochastic"`, which takes `max_iterations` steps of `batch_size`
            random edges, and so counts the overlaps of those alone.
        max_novel, max_extant: the last counts of beta and gamma; by default, all that occur.
        initial: a model to start from, which also sets those counts. Zeros in its gamma stay.
        start_edges: how many edges to take as given.
        arrival: `"time"` sorts stably by time if the edges have times; `"given"`; `"random"`.

        Alpha is NaN if every possible parent has one node, since the data then say nothing of it.
        """
        counts = [
            None if count is None else checks.integer(name, count, 0, _LARGEST_COUNT) + 1
            for name, count in (("max_novel", max_novel), ("max_extant", max_extant))
        ]
        if initial is not None:
            if not isinstance(initial, EdgeCopying) or any(counts):
                raise InputError("initial must be an EdgeCopying, without max_novel or max_extant")
            counts = [len(initial.beta), len(initial.gamma)]
        stochastic = checks.choice("method", method, ("batch", "stochastic")) == "stochastic"
        plan = fitting.Plan(
            anchored=checks.choice("rule", rule, RULES) == "anchor",
            first=checks.integer("start_edges", start_edges, 1),
            novel_counts=counts[0],
            extant_counts=counts[1],
            initial=None if initial is None else initial._step,
            batch_size=checks.integer("batch_size", batch_size, 1, 10**6) if stochastic else None,
            max_iterations=checks.integer("max_iterations", max_iterations, 1, 10**7),
            tolerance=checks.number("tolerance", tolerance, 0),
            rng=checks.generator(rng),
            threads=threads,
            force=force,
        )
        arrivals = arrivals_of(H, arrival, plan.rng)
        found = fitting.estimate(arrivals, plan)
        indptr, members = arrivals.first(plan.first).rows
        start = Hypergraph.from_csr(indptr, np.unique(members, return_inverse=True)[1])
        laws: dict[str, Any] = {"alpha": found.alpha, "beta": found.beta, "gamma": found.gamma}
        return cls(**laws, num_edges=len(arrivals), rule=rule, start=start, estimate=found)

    @property
    def mean_novel(self) -> float:
        return mean_count(self.beta)

    @property
    def mean_extant(self) -> float:
        return mean_count(self.gamma)

    def likelihood(
        self,
        H: Hypergraph,
        *,
        start_edges: int = 1,
        arrival: str = "time",
        rng: Seed = None,
        threads: int | None = None,
        force: bool = False,
    ) -> Likelihood:
        """The exact probability of each edge after the first `start_edges`, and their total."""
        arrivals = arrivals_of(H, arrival, rng)
        first = checks.integer("start_edges", start_edges, 1)
        scores, explained = np.full(H.num_edges, np.nan), np.zeros(H.num_edges, np.bool_)
        scores[arrivals.positions[first:]] = -np.inf

        def record(evidence: Evidence, _: Int32s, __: Float64s, logs: Float64s) -> None:
            positions = arrivals.positions[evidence.edges]
            scores[positions], explained[positions] = logs, True

        list(map_posteriors(record, self._step, arrivals, first, threads=threads, force=force))
        return Likelihood(H.edge_ids, scores, explained)

    def log_likelihood(self, H: Hypergraph, **options: Any) -> float:
        """The total of `likelihood`, over the edges that are explained."""
        return self.likelihood(H, **options).value

    def likely_parents(
        self,
        H: Hypergraph,
        *,
        top: int | None = 1,
        arrival: str = "time",
        rng: Seed = None,
        threads: int | None = None,
        force: bool = False,
    ) -> parents.LikelyParents:
        """For each edge, its `top` likeliest groups of equally likely parents; None gives all."""
        top = checks.MAX_COUNT if top is None else checks.integer("top", top, 1)
        arrivals = arrivals_of(H, arrival, rng)
        ids = H.edge_ids[arrivals.positions]
        return parents.likely_parents(self._step, arrivals, ids, top, threads=threads, force=force)

    def mean_size(self) -> float:
        """The limit of the mean edge size, which is neared like t^(alpha - 1)."""
        sizes.require_limit(self._step, "the limit of the mean size")
        if self.rule == "anchor":
            return 1 + (self.mean_novel + self.mean_extant) / (1 - self.alpha)
        return mean_count(self.size_law())

    def size_law(self) -> Float64s:
        """The limit of the share of edges of each size, indexed by size."""
        return sizes.size_law(self._step)

    def expected_size_law(self) -> Float64s:
        """The expected share of each size at `num_edges`, if extant nodes never run out."""
        return sizes.expected_size_law(self._step, np.bincount(self._start.sizes), self.num_edges)

    def growth_rate(self, overlap: int = 1) -> float:
        """The edges that hold `overlap` given nodes grow in number like t to this power."""
        overlap = checks.integer("overlap", overlap, 1, sizes.LARGEST_SIZE)
        sizes.require_limit(self._step, "the growth rate")
        return sizes.growth_rate(self._step, overlap, len(self.size_law()))

    def degree_exponent(self, method: str = "branching") -> float:
        """p, where the share of nodes of degree d falls like d^-p.

        `"branching"` follows the sizes of a node's own edges. `"mean-field"`, the authors'
        approximation, gives every node's edges the same sizes.
        """
        checks.choice("method", method, ("branching", "mean-field"))
        sizes.require_limit(self._step, "the degree exponent")
        if method == "branching":
            return 1 + 1 / self.growth_rate()
        return 1 + (mean := self.mean_size()) / (mean - self.mean_novel - self.mean_extant)

    def intersection_limits(self) -> pairs.IntersectionLimits:
        """How the share of pairs with each overlap decays, and its constant where it has one."""
        return pairs.intersection_limits(self._step)

    def expected_profile(
        self, *, checkpoints: Any = 25, force: bool = False
    ) -> IntersectionProfile:
        """The expected `intersection_profile` of a sample, at any alpha.

        It is exact if `gamma[0]` is 1. Otherwise it takes the nodes to be so many that extant ones
        seldom land in a given edge, and is NaN where that would make more pairs meet than exist.
        With few nodes, as in most contact data, average the profiles of samples instead.
        """
        marks = checkpoints_of(checkpoints, self.num_edges, self.start.num_edges)
        return pairs.expected_profile(self._step, self._start, marks, force)

    @property
    def _step(self) -> Step:
        if math.isnan(self.alpha):
            raise InfeasibleError(
                "alpha is unknown, since every possible parent in the data has one node; "
                "choose it with dataclasses.replace(model, alpha=...)"
            )
        return Step(self.alpha, self.beta, self.gamma, self.rule == "anchor")

    @property
    def _start(self) -> Arrivals:
        return arrivals_of(self.start)

    def _sample(self, request: Request) -> Hypergraph:
        start = self._start
        rows, num_nodes, parent = growth.grow(
            self._step, start.rows, start.num_nodes, self.num_edges, request
        )
        attrs = {"time": np.arange(self.num_edges, dtype=np.int32), "parent": parent}
        nodes = Nodes(num_nodes, _continued(self.start.node_table, num_nodes))
        return assemble(rows, nodes, Edges(self.num_edges, None, attrs))


def _continued(nodes: Nodes, count: int) -> Array | None:
    """The start's ids, then whole numbers from the first that is above all of them."""
    ids = nodes.ids
    if ids.dtype.kind in "iu" and np.array_equal(ids, np.arange(len(ids))):
        return None
    numbers = [id_ for id_ in ids.tolist() if isinstance(id_, int | float) and math.isfinite(id_)]
    first = math.floor(max(numbers, default=-1)) + 1
    return as_column("node ids", [*ids.tolist(), *range(first, first + count - len(ids))])
