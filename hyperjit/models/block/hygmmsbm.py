"""HyGMMSBM: a block model in which each node draws its class afresh for each candidate."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.cells import Cells, find_cells
from hyperjit.core.compositions import needed_parts, weigh_cells
from hyperjit.core.errors import InfeasibleError, InputError, LimitError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.result import Columns, frame
from hyperjit.engine.arrays import Bools, Float64s, Int64s, Matrix
from hyperjit.engine.coins import kappa
from hyperjit.engine.combinatorics import log, log_binomial, ratio
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.rows import (
    Rows,
    first_equal_rows,
    join_rows,
    offsets,
    repeats_in_rows,
    take_rows,
)
from hyperjit.engine.subsets import distinct_sets
from hyperjit.models.base import Request
from hyperjit.models.block.common.affinities import (
    as_affinity,
    cell_columns,
    cell_names,
    own_copy,
    parse_affinity,
)
from hyperjit.models.block.common.observed import at_least, drawable, edges_over, simple
from hyperjit.models.block.common.pools import (
    Plan,
    column_pools,
    draw_thinned,
    log_products,
    product_pools,
)
from hyperjit.models.block.hdcbm import MAX_LISTED
from hyperjit.models.block.mixed.base import MixedMembership
from hyperjit.models.block.mixed.em import (
    Search,
    SearchOptions,
    community_count,
    maximise,
    passes_options_to,
    random_memberships,
)
from hyperjit.models.block.mixed.lattice import Lattice, build_lattice, set_chances, sweep_classes

if TYPE_CHECKING:
    import pandas as pd

_LOG_MOST_CANDIDATES = 500.0
_STEPS_PER_DRAW = 50


class HyGMMSBM(MixedMembership):
    """The hypergraph mixed-membership block model of Sales-Pardo et al. (2023).

    Sample space: simple hypergraphs. For each set of nodes, every member draws a class from its row
    of `memberships`, which adds up to 1, and the set is an edge with the probability that
    `affinity` gives those classes. Classes are 0, 1, ...; `affinity` and `form` are as in `HSBM`.
    """

    simplifies: ClassVar[bool] = True

    affinity: Any
    form: str = "table"

    def __post_init__(self) -> None:
        classes = np.arange(self._check_memberships(1.0))
        self._set(
            memberships=checks.distribution("memberships", self.memberships, shape=(None, None))
        )
        cells, values = self._listed
        self._set(affinity=own_copy(self.affinity))
        for cell in np.flatnonzero(values > 1):
            raise InfeasibleError(
                f"affinity gives the edges of size {cells.sizes[cell]} and cell "
                f"{cell_names(cells, classes)[cell]!r} a probability of {values[cell]}, above 1"
            )

    @classmethod
    @passes_options_to(Search.checked)
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int = 2,
        assortative: bool = False,
        non_edges: Hypergraph | None = None,
        max_listed: int = 10_000,
        **options: Unpack[SearchOptions],
    ) -> Self:
        """Fit by EM. `assortative` allows only edges whose members draw one class.

        With `non_edges`, only those sets and the edges are observed, and a set may be listed many
        times. Otherwise every other set of an observed size is a non-edge. Sizes of at most
        `max_listed` candidates are exact; the others take the limit for small probabilities, in
        which the expected number of edges, summed exactly, stands for the non-edges.
        """
        H = checked_hypergraph(H)
        count = community_count("num_communities", num_communities, H.num_nodes)
        search = Search.checked(**options)
        edges = edges_over(H, H.node_table, H.num_nodes)
        if not len(edges.values):
            raise InputError("there is no edge to fit")
        if non_edges is None:
            edges, limit = (
                simple(edges, H.num_nodes),
                checks.integer("max_listed", max_listed, 0, MAX_LISTED),
            )
            data = _all_observed(edges, np.unique(np.diff(edges.indptr)), H.num_nodes, limit)
        else:
            absent = edges_over(non_edges, H.node_table, H.num_nodes)
            data = _outcomes(edges, absent, [])
        fitting = Fitting(data, H.num_nodes, count, checks.flag("assortative", assortative))
        search.afford(f"fitting {count:,} classes to edges this large", fitting.steps)
        found, convergence = maximise(fitting.start, fitting.step, search, cls.__name__)
        used = found.chances > 0
        cells = Cells("table", take_rows(fitting.compositions, used), fitting.sizes[used])
        return cls(
            memberships=found.memberships.clip(max=1.0),
            affinity=as_affinity(cells, found.chances[used], np.arange(count)),
            convergence=convergence,
            nodes=H.node_table,
        )

    @classmethod
    def as_fitted(cls, H: Hypergraph) -> Hypergraph:
        """`H` simplified, and without empty edges."""
        return drawable(H, 1, parallel=False)

    def columns(self) -> Columns:
        """One row for each cell."""
        (cells, values), classes = self._listed, np.arange(self.memberships.shape[1])
        return {**cell_columns(cells, classes), "affinity": values.copy()}

    def to_frame(self) -> "pd.DataFrame":
        return frame(self.columns())

    def score_edges(self, candidates: Hypergraph) -> Float64s:
        """The log of each candidate's probability."""
        return log(self._chances_of(self._edges(candidates)))

    def log_likelihood(
        self, H: Hypergraph, *, non_edges: Hypergraph | None = None, approximate: bool = False
    ) -> float:
        """The log-probability of the edges and non-edges, which are as in `fit`.

        It must list all the candidates, unless `approximate` takes the limit for small
        probabilities.
        """
        approximate = checks.flag("approximate", approximate)
        if non_edges is not None:
            data = _outcomes(self._edges(H), self._edges(non_edges), [])
        else:
            sizes = np.unique(np.diff(self._table[1].indptr)[self._table[2] > 0])
            edges, limit = simple(self._edges(H), self.num_nodes), MAX_LISTED // max(len(sizes), 1)
            data = _all_observed(edges, sizes, self.num_nodes, 0 if approximate else limit)
            if data.sparse and not approximate:
                raise LimitError(
                    f"the exact likelihood would list over {limit:,} candidates of size "
                    f"{data.sparse[0]}; pass approximate=True"
                )
        lattice, _, chances = self._table
        expected = (
            sweep_classes(lattice, self.memberships, chances)[1] @ chances if data.sparse else 0
        )
        return _log_outcomes(self._chances_of(data.sets), data.present) - float(expected)

    @cached_property
    def _listed(self) -> tuple[Cells, Float64s]:
        return parse_affinity(self.affinity, self.form, np.arange(self.memberships.shape[1]))

    @cached_property
    def _table(self) -> tuple[Lattice, Rows, Float64s]:
        """Every composition, and its probability."""
        (cells, values), count = self._listed, self.memberships.shape[1]
        lattice, compositions = build_lattice(count, min(cells.largest, self.num_nodes))
        found = find_cells(cells, compositions, np.arange(count, dtype=np.int32))
        return lattice, compositions, np.append(values, 0.0)[found]

    @cached_property
    def _proposal(self) -> tuple[Plan, Float64s, Float64s]:
        """How to draw a set from each class, the means by composition, and each size's boost."""
        _, compositions, chances = self._table
        used = chances > 0
        cells = Cells("table", take_rows(compositions, used), np.diff(compositions.indptr)[used])
        peaks = np.zeros(cells.largest + 1)
        np.maximum.at(peaks, cells.sizes, chances[used])
        members, weights = column_pools(self.memberships)
        needed = needed_parts(cells, self.memberships.shape[1])[:-1]
        logs, walk = weigh_cells(cells, log_products(members, log(weights), needed))
        with np.errstate(over="ignore"):
            means = np.exp(logs + np.log(chances[used])) * kappa(peaks)[cells.sizes]
        plan = Plan(cells.keys, cells.sizes, walk, *product_pools(members, weights, needed))
        return plan, means, kappa(peaks)

    def _chances_of(self, sets: Rows) -> Float64s:
        return set_chances(self._table[0], self.memberships, self._table[2], sets)[0].clip(max=1.0)

    def _sample(self, request: Request) -> Hypergraph:
        plan, means, boosts = self._proposal
        lattice, _, chances = self._table
        expected = means / boosts[plan.sizes]
        if expected @ plan.sizes > checks.MAX_OUTPUT:  # that bound includes repeated nodes
            expected = (sweep_classes(lattice, self.memberships, chances)[1] * chances)[chances > 0]
        work = (
            _STEPS_PER_DRAW * plan.sizes + (1 - 1 / boosts[plan.sizes]) * lattice.levels[plan.sizes]
        )
        incidences, steps = float(expected @ plan.sizes), float(means @ work)
        request.afford(edges=expected.sum(), incidences=incidences, steps=steps)

        def keep(edges: Rows, counts: Int64s) -> Bools:
            """Draws that repeat no node hit a set at the boost times its probability."""
            level = request.rng.random(counts.sum()) * np.repeat(boosts[plan.sizes], counts)
            repeats = np.flatnonzero(repeats_in_rows(edges, self.num_nodes))
            level[np.searchsorted(edges.indptr, repeats, side="right") - 1] = np.inf
            kept, close = level < 1.0, (level >= 1.0) & (level < np.inf)
            kept[close] = level[close] < kappa(self._chances_of(take_rows(edges, close)))
            return kept

        edges = draw_thinned(plan, means, keep, request)
        return self._with_communities(merge_rows(edges, self.num_nodes, request.threads))


class Outcomes(NamedTuple):
    """Sets, whether each is an edge, and the sizes whose non-edges are observed but not listed."""

    sets: Rows
    present: Bools
    sparse: list[int]


class Estimate(NamedTuple):
    memberships: Matrix[Float64s]
    chances: Float64s
    totals: Float64s


class Fitting:
    """The start and the step of EM."""

    def __init__(self, data: Outcomes, num_nodes: int, count: int, assortative: bool) -> None:
        self.data, self.shape, sizes = data, (num_nodes, count), np.diff(data.sets.indptr)
        self.lattice, self.compositions = build_lattice(count, int(sizes.max()))
        self.sizes = np.diff(self.compositions.indptr)
        self.sparse = np.isin(self.sizes, data.sparse)
        (bounds, codes), sets = self.compositions, np.bincount(sizes).astype(np.float64)
        self.one_class = np.append(False, codes[bounds[1:-1]] == codes[bounds[2:] - 1])
        self.allowed = self.one_class | (not assortative)
        sets[data.sparse] = np.exp([log_binomial(num_nodes, size) for size in data.sparse])
        self.density = ratio(np.bincount(sizes, data.present), sets)[self.sizes]
        swept = num_nodes * len(self.lattice.up) * bool(data.sparse)
        self.steps = 3.0 * count * (self.lattice.levels[sizes].sum() + swept)

    def start(self, rng: np.random.Generator, alike: bool) -> Estimate:
        memberships = random_memberships(rng, *self.shape)
        memberships /= memberships.sum(axis=1, keepdims=True)
        leaning = (self.shape[1], 0.05) if alike else (0.05, 2.0)
        tilt = rng.uniform(0.5, 1.0, len(self.sizes)) * np.where(self.one_class, *leaning)
        chances = (self.density * tilt * self.allowed).clip(max=0.9)
        return self._estimate(memberships, chances, None)

    def step(self, estimate: Estimate) -> tuple[float, Estimate]:
        """Classes are drawn only behind a gate, a coin likelier than any edge of that size.

        That is the same model, but plain EM would let each non-edge pin the memberships.
        """
        (memberships, chances, totals), (sets, present, _) = estimate, self.data
        gates = (2 * np.maximum.reduceat(chances, self.lattice.levels[:-1])).clip(max=1.0)[
            self.sizes
        ]
        found, tallies = set_chances(
            self.lattice, memberships, chances, sets, present, gates - chances
        )
        value = _log_outcomes(found, present) - float(totals @ (chances * self.sparse))
        misses, hits = tallies.weights * [gates - chances, chances]
        hits *= hits > 1e-40
        chances = np.where(self.sparse, ratio(hits, totals), gates * ratio(hits, hits + misses))
        memberships, chances, totals = self._estimate(
            memberships, chances.clip(max=1.0), tallies.nodes
        )
        chances = np.where(self.sparse, ratio(hits, totals).clip(max=1.0), chances)
        return value, Estimate(memberships, chances, totals)

    def _estimate(
        self, memberships: Matrix[Float64s], chances: Float64s, counts: Matrix[Float64s] | None
    ) -> Estimate:
        totals = np.zeros(len(chances))
        if self.data.sparse:
            memberships, totals = sweep_classes(
                self.lattice, memberships, chances * self.sparse, counts
            )
        elif counts is not None:
            counts = counts * (counts > 1e-40)
            sums = counts.sum(axis=1, keepdims=True)
            memberships = np.where(sums > 0, ratio(counts, sums), memberships)
        return Estimate(memberships, chances, totals)


def _outcomes(edges: Rows, non_edges: Rows, sparse: list[int]) -> Outcomes:
    edges = at_least(edges, 1)
    sets = join_rows([edges, at_least(non_edges, 1)])
    return Outcomes(sets, np.arange(len(sets.indptr) - 1) < len(edges.indptr) - 1, sparse)


def _all_observed(edges: Rows, sizes: Iterable[int], num_nodes: int, max_listed: int) -> Outcomes:
    logs = {int(size): log_binomial(num_nodes, size) for size in sizes}
    for size in (size for size in logs if logs[size] > _LOG_MOST_CANDIDATES):
        raise LimitError(f"the probabilities of edges of size {size} underflow; use smaller edges")
    few = np.array([size for size in logs if round(math.exp(logs[size])) <= max_listed], np.int64)
    counts = np.array([math.comb(num_nodes, size) for size in few.tolist()], np.int64)
    kinds = Rows(offsets(few), np.zeros(few.sum(), np.int32))
    listed = distinct_sets(np.array([num_nodes]), kinds, counts, np.random.default_rng(0), 1)
    known = len(edges.indptr) - 1
    absent = first_equal_rows(join_rows([edges, listed]), num_nodes)[known:] >= known
    return _outcomes(edges, take_rows(listed, absent), [size for size in logs if size not in few])


def _log_outcomes(chances: Float64s, present: Bools) -> float:
    with np.errstate(divide="ignore"):
        return float(log(chances[present]).sum() + np.log1p(-chances[~present].clip(max=1.0)).sum())
