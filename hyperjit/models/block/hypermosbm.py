"""HyperMOSBM: Hy-MMSBM with one affinity matrix for each group of sizes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import Any, NamedTuple, Self, TypeAlias, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Cube, Float64s, Int64s
from hyperjit.engine.quads import in_quads
from hyperjit.engine.random import draw_key, item_generator
from hyperjit.engine.rows import Rows, join_rows, offsets, take_rows
from hyperjit.engine.subsets import draw_sets
from hyperjit.engine.threads import run
from hyperjit.models.block.common.observed import unseen
from hyperjit.models.block.mixed.base import checked_sizes
from hyperjit.models.block.mixed.em import (
    Counted,
    Search,
    SearchOptions,
    community_count,
    takes_options,
)
from hyperjit.models.block.mixed.pairwise import PairwiseModel, log_rates, padded
from hyperjit.models.block.mixed.pairwise_fit import (
    Estimate,
    Fitting,
    checked_priors,
    iteration_steps,
)

Partition: TypeAlias = tuple[tuple[int, ...], ...]

_FOLDS = 10
_LEAST_GAIN = 0.001
_EDGES_PER_PARAMETER = 5
_MOST_EXHAUSTIVE = 4
_USUAL_ROUNDS = 3


class HyperMOSBM(PairwiseModel):
    """HyperMOSBM (Nakajima, Sasaki, Uno and Aida 2025).

    Sample space: hypergraphs with parallel edges but no repeated members. It is `HyMMSBM`, except
    that the sizes listed in `groups[g]` have their own matrix `affinity[g]`.
    """

    affinity: Any
    groups: Any

    def __post_init__(self) -> None:
        self._check_memberships()
        self._set(groups=_checked_groups(self.groups, self.num_nodes))
        self._check_affinity(len(self.groups))

    @classmethod
    @takes_options(Search)
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int = 2,
        groups: Sequence[Sequence[int]] | None = None,
        assortative: bool = False,
        affinity_prior: float = 0.0,
        membership_prior: float = 0.0,
        weights: str | None = None,
        **options: Unpack[SearchOptions],
    ) -> Self:
        """Fit by EM, with the options of `HyMMSBM.fit`.

        Without `groups`, the sizes from 2 to the largest are grouped for the best AUC of link
        prediction in 10-fold cross-validation: over all groupings for up to four sizes, and by
        repeated cuts into runs otherwise. Each fold's trials start from its own one-group fit.
        """
        search = Search(**options)
        data = search.data(H, weights)
        count = community_count("num_communities", num_communities, H.num_nodes)
        diagonal = checks.flag("assortative", assortative)
        priors = checked_priors(affinity_prior, membership_prior)
        search.afford(f"fitting {count:,} communities", iteration_steps(data, H.num_nodes, count))
        if groups is None:
            groups = _choose_groups(data, H.num_nodes, count, diagonal, priors, search)
        groups = _checked_groups(groups, H.num_nodes)
        for size in np.setdiff1d(data.sizes, np.concatenate(groups)):
            raise InputError(f"the data has edges of size {size}, which is in none of the groups")
        fitting = Fitting(data, H.num_nodes, _arrays(groups), priors, search.threads)
        found, convergence = search.maximise(
            partial(fitting.start, count, diagonal), fitting.step, cls.__name__
        )
        memberships, matrices = fitting.readable(found, count)
        return cls(
            memberships=memberships,
            affinity=matrices,
            groups=groups,
            convergence=convergence,
            nodes=H.node_table,
        )

    @property
    def _groups(self) -> Sequence[Int64s]:
        return _arrays(self.groups)

    @property
    def _matrices(self) -> Cube[Float64s]:
        return self.affinity


class _Fold(NamedTuple):
    """The edges to train on, a fit of them as one group, and held-out edges beside non-edges."""

    training: Counted
    estimate: Estimate
    edges: Rows
    non_edges: Rows


def best_partition(
    sizes: tuple[int, ...], score: Callable[[Partition], float], enough: Callable[[Any], bool]
) -> Partition:
    """Search the groupings in which every group holds `enough` edges."""
    best: Partition = (sizes,)
    exhaustive = len(sizes) <= _MOST_EXHAUSTIVE
    while True:
        options = _partitions(sizes) if exhaustive else _cuts(best)
        allowed = [option for option in options if len(option) > 1 and all(map(enough, option))]
        if not allowed or not score(rival := max(allowed, key=score)) > score(best) + _LEAST_GAIN:
            return best
        best = rival


def _choose_groups(
    data: Counted,
    num_nodes: int,
    count: int,
    diagonal: bool,
    priors: tuple[float, float],
    search: Search,
) -> Partition:
    sizes, key = tuple(range(2, data.sizes[-1] + 1)), draw_key(search.rng)
    by_size, least = np.bincount(data.sizes), _EDGES_PER_PARAMETER * count * (count + 1) // 2
    fold_of = search.rng.permutation(len(data.counts)) % _FOLDS

    def prepare(fold: int) -> _Fold:
        rng, training = item_generator(key, fold), data.take(fold_of != fold)
        fitting = Fitting(training, num_nodes, _arrays((sizes,)), priors)
        starts = [fitting.start(count, diagonal, rng, alike) for alike in (True, False)]
        climbs = [search.climb(start, fitting.step) for start in starts]
        found = fitting.readable(max(climbs, key=lambda ended: ended[1][-1])[0], count)
        # EM cannot lift an entry from 0, and a group may need one that the whole did not.
        lift = 0.02 * found.matrices.max() * (np.eye(count) if diagonal else 1.0)
        spread = found.memberships + 0.02 * found.memberships.mean(axis=1, keepdims=True)
        found = Estimate(in_quads(spread), padded(found.matrices[0] + lift)[None])
        held_out = take_rows(data.edges, fold_of == fold)
        return _Fold(training, found, *_with_non_edges(held_out, data.edges, num_nodes, rng))

    @cache
    def folds() -> list[_Fold]:
        return list(run(prepare, _FOLDS, threads=search.threads, progress="preparing folds"))

    @cache
    def score(partition: Partition) -> float:
        groups, prepared = _arrays(partition), folds()

        def auc(index: int) -> tuple[float, int]:
            training, (memberships, matrices), edges, non_edges = prepared[index]
            fitting = Fitting(training, num_nodes, groups, priors)
            found = search.climb(fitting.scaled(memberships, matrices[0]), fitting.step)[0]
            real, made_up = (log_rates(rows, *found, groups) for rows in (edges, non_edges))
            return (real > made_up).sum() + (real == made_up).sum() / 2, len(real)

        title = f"trying {len(partition)} groups"
        wins, pairs = np.sum(list(run(auc, _FOLDS, threads=search.threads, progress=title)), axis=0)
        return wins / max(pairs, 1)

    def enough(group: tuple[int, ...]) -> bool:
        return by_size[list(group)].sum() >= least

    before = by_size.cumsum()[2:]
    cuts = np.count_nonzero((before >= least) & (before[-1] - before >= least))
    search.afford(
        f"choosing groups among {len(sizes):,} sizes (groups= avoids that)",
        iteration_steps(data, num_nodes, count) * cuts * _USUAL_ROUNDS,
        starts=_FOLDS,
    )
    return best_partition(sizes, score, enough)


def _with_non_edges(
    edges: Rows, known: Rows, num_nodes: int, rng: np.random.Generator
) -> tuple[Rows, Rows]:
    """Pair edges, in order of size, with uniform non-edges. One that finds none is left out."""
    paired, found = [], []
    for _ in range(20):
        sizes, counts = np.unique(np.diff(edges.indptr), return_counts=True)
        kinds = Rows(offsets(sizes), np.zeros(sizes.sum(), np.int32))
        drawn = draw_sets(np.array([num_nodes]), kinds, counts, draw_key(rng), 1)
        new = unseen(drawn, known, num_nodes)
        paired.append(take_rows(edges, new))
        found.append(take_rows(drawn, new))
        if new.all():
            break
        edges = take_rows(edges, ~new)
    return join_rows(paired), join_rows(found)


def _cuts(partition: Partition) -> Iterator[Partition]:
    for index, group in enumerate(partition):
        for cut in range(1, len(group)):
            yield (*partition[:index], group[:cut], group[cut:], *partition[index + 1 :])


def _partitions(sizes: tuple[int, ...]) -> Iterator[Partition]:
    if not sizes:
        yield ()
        return
    for rest in _partitions(sizes[:-1]):
        yield (*rest, sizes[-1:])
        for index, group in enumerate(rest):
            yield (*rest[:index], group + sizes[-1:], *rest[index + 1 :])


def _arrays(groups: Sequence[Sequence[int]]) -> list[Int64s]:
    return [np.array(group, np.int64) for group in groups]


def _checked_groups(groups: Any, num_nodes: int) -> Partition:
    if not (isinstance(groups, Sequence) or getattr(groups, "ndim", 0) > 0) or not len(groups):
        raise InputError(f"groups must be a list of lists of sizes, not {groups!r:.60}")
    checked = [checked_sizes(f"groups[{at}]", group, num_nodes) for at, group in enumerate(groups)]
    checked_sizes("groups", np.concatenate(checked), num_nodes)
    return tuple(tuple(group.tolist()) for group in checked)
