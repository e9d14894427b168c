"""Extended latent class analysis, which clusters edges."""

import math
from functools import cached_property, partial
from typing import Any, NamedTuple, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Bools, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.coins import ALMOST_ONE
from hyperjit.engine.combinatorics import log, ratio
from hyperjit.engine.jit import kernel
from hyperjit.engine.ragged import items_per_chunk
from hyperjit.engine.random import Key, open_stream, poisson, uniform
from hyperjit.engine.rows import Rows, RowWriter, collect_rows, offsets, write_row
from hyperjit.engine.sampling import AliasTable, alias_table, draw_weighted
from hyperjit.models.base import Request, drawable
from hyperjit.models.block.common.pools import column_pools, draw_each
from hyperjit.models.block.mixed.base import MixedMembership
from hyperjit.models.block.mixed.em import (
    CountedEdges,
    EMOptions,
    EMSearch,
    community_count,
    takes_options,
)
from hyperjit.models.block.mixed.mixtures import Mixture, share_edges
from hyperjit.models.block.mixed.starts import Start

_MARGIN = 1e-12


class ELCA(MixedMembership):
    """Extended latent class analysis, which clusters edges and not nodes; reconstructed.

    Each edge takes a topic g and a size class k. Node i then joins it with probability
    `size_factors[k] * memberships[i, g]`. With one size class this is latent class analysis.
    Samples can have empty and parallel edges, and carry the edge attributes `topic` and
    `size_class`.

    Parameters
    ----------
    memberships : array of shape (nodes, topics)
        Each node's chance of joining an edge of each topic, in the largest size class.
    num_edges : int
        The number of edges.
    topic_weights : sequence of float
        The probability of each topic.
    size_weights : sequence of float, default (1.0,)
        The probability of each size class.
    size_factors : sequence of float, default (1.0,)
        The factor of each size class. They are positive, and rise to 1.
    %(convergence)s
    %(nodes)s

    References
    ----------
    Ng and Murphy (2022). Model-based clustering for random hypergraphs.

    Examples
    --------
    >>> ELCA(memberships=[[1], [1], [0]], num_edges=2, topic_weights=[1]).sample(rng=0).to_lists()
    [[0, 1], [0, 1]]
    """

    num_edges: int
    topic_weights: Any
    size_weights: Any = (1.0,)
    size_factors: Any = (1.0,)

    def __post_init__(self) -> None:
        topics = self._check_memberships(1.0)
        size_weights = checks.distribution("size_weights", self.size_weights)
        factors = checks.numbers("size_factors", self.size_factors, 0, 1, shape=size_weights.shape)
        if factors[0] == 0 or factors[-1] != 1 or (np.diff(factors) < 0).any():
            raise InputError(f"size_factors must be positive and rise to 1, not {factors.tolist()}")
        self._set(
            num_edges=checks.integer("num_edges", self.num_edges),
            topic_weights=checks.distribution("topic_weights", self.topic_weights, shape=(topics,)),
            size_weights=size_weights,
            size_factors=factors,
        )

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_topics: int = 2,
        num_size_classes: int = 2,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by expectation-maximisation, with steps in closed form that are derived here.

        Parameters
        ----------
        %(H)s
        num_topics : int, default 2
            The number of topics. Compare fits with different numbers by their `bic`.
        num_size_classes : int, default 2
            The number of size classes.
        %(em_options)s

        Returns
        -------
        ELCA
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> ELCA.fit(H, num_topics=1, num_size_classes=1, rng=0).memberships.ravel()
        array([0.5 , 0.75, 0.75, 0.25])
        """
        search = EMSearch(**options)
        data = search.data(H, None, 0)
        topics = community_count("num_topics", num_topics, H.num_nodes)
        size_classes = community_count("num_size_classes", num_size_classes, H.num_nodes * topics)
        steps = topics * size_classes * (len(data.edges.values) + 20.0 * H.num_nodes)
        search.afford(f"fitting {topics:,} topics of {size_classes:,} size classes", steps)
        shares = H.undirected.degrees[:, None] / H.num_edges

        def start(first: Start) -> _TopicParameters:
            memberships = shares * first.memberships / first.memberships.mean()
            factors = np.append(np.sort(first.rng.uniform(0.3, 0.9, size_classes - 1)), 1.0)
            even = np.full(topics, 1 / topics), np.full(size_classes, 1 / size_classes)
            return _TopicParameters(
                (memberships / factors.mean()).clip(_MARGIN, 0.9), *even, factors
            )

        found, convergence = search.maximise(
            data, (H.num_nodes, topics), start, partial(improve, data, search.threads), "ELCA"
        )
        rising = np.argsort(found.size_factors, kind="stable")
        return cls(
            memberships=found.memberships,
            num_edges=H.num_edges,
            topic_weights=found.topic_weights,
            size_weights=found.size_weights[rising],
            size_factors=found.size_factors[rising],
            convergence=convergence,
            nodes=H.node_table,
        )

    @classmethod
    def as_fitted(cls, H: Hypergraph) -> Hypergraph:
        """`H` without repeated members.

        Parameters
        ----------
        %(H)s

        Returns
        -------
        Hypergraph
            The data as `fit` sees it, with which samples can be compared. It is `H` itself if
            nothing had to change.
        """
        return drawable(H, 0)

    def score_edges(self, candidates: Hypergraph, *, threads: int | None = None) -> Float64s:
        """The log-probability of each candidate as one edge. A chance of 1 counts as 1 - 2^-53.

        Parameters
        ----------
        candidates : Hypergraph
            Its edges are the sets to score, on the model's nodes.
        %(threads)s

        Returns
        -------
        ndarray
            One score for each candidate, or -inf if the model cannot make it.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> ELCA.fit(H, num_topics=1, num_size_classes=1, rng=0).score_edges(H).shape
        (4,)
        """
        edges = self._edges(candidates)
        return share_edges(self._estimate.mixture(), edges, _one_kind(edges), None, threads)[0]

    def log_likelihood(self, H: Hypergraph, *, threads: int | None = None) -> float:
        """The log-probability of the edges of `H` in their order, given their number.

        Parameters
        ----------
        H : Hypergraph
            A hypergraph on the model's nodes.
        %(threads)s

        Returns
        -------
        float
            The natural logarithm, with all its constants. It is -inf if the model cannot make `H`.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> ELCA.fit(H, num_topics=1, num_size_classes=1, rng=0).log_likelihood(H) < 0
        True
        """
        return float(self.score_edges(H, threads=threads).sum())

    def bic(self, H: Hypergraph) -> float:
        """The Bayesian information criterion, which is lower for a better model.

        Parameters
        ----------
        %(H)s

        Returns
        -------
        float
            Minus twice the log-likelihood, plus the log of the number of edges for each parameter.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> round(ELCA.fit(H, num_topics=1, num_size_classes=1, rng=0).bic(H), 1)
        24.6
        """
        topics, size_classes = len(self.topic_weights), len(self.size_weights)
        parameters = self.memberships.size + topics + 2 * size_classes - 3
        return -2 * self.log_likelihood(H) + parameters * math.log(max(H.num_edges, 1))

    def topics(self, H: Hypergraph, *, threads: int | None = None) -> Matrix[Float64s]:
        """The posterior probability of each topic, for each edge.

        Parameters
        ----------
        %(H)s
        %(threads)s

        Returns
        -------
        ndarray of shape (edges, topics)
            Each row adds up to 1, or is NaN if the model cannot make that edge.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> ELCA.fit(H, num_topics=1, num_size_classes=1, rng=0).topics(H).ravel()
        array([1., 1., 1., 1.])
        """
        edges, (node_logs, shifts, none) = self._edges(H), self._estimate.mixture()
        parts = (np.split(table, len(self.topic_weights), axis=1) for table in (node_logs, shifts))
        mixtures = [Mixture(logs, offset, none) for logs, offset in zip(*parts, strict=True)]
        kinds = _one_kind(edges)
        logs = np.array([share_edges(own, edges, kinds, None, threads)[0] for own in mixtures])
        with np.errstate(invalid="ignore"):
            shares = np.exp(logs - logs.max(axis=0))
        return (shares / shares.sum(axis=0)).T

    @property
    def _estimate(self) -> "_TopicParameters":
        return _TopicParameters(
            self.memberships, self.topic_weights, self.size_weights, self.size_factors
        )

    @cached_property
    def _coins(self) -> "_TopicCoins":
        chances = self._estimate.chances().T
        checks.integer("the number of nodes times topics times size classes", chances.size)
        likely = chances > 0.5
        rates = -np.log1p(-chances * ~likely)
        table = alias_table(rates.ravel(), np.arange(len(rates) + 1) * self.num_nodes)
        likely_nodes, likely_chances = column_pools((chances * likely).T)
        return _TopicCoins(likely_nodes, likely_chances, rates.sum(axis=1), table)

    def _sample(self, request: Request) -> Hypergraph:
        size = self.memberships.sum(axis=0) @ self.topic_weights
        size *= self.size_weights @ self.size_factors
        request.afford(edges=self.num_edges, incidences=self.num_edges * size)
        key, coins, components = request.key(), self._coins, np.empty(self.num_edges, np.int32)
        weights = alias_table(np.outer(self.topic_weights, self.size_weights).ravel())
        count_key = request.key()

        def fill(start: int, stop: int, writer: RowWriter) -> None:
            own, counts = components[start:stop], np.empty(stop - start, np.int64)
            _count_draws(count_key, start, weights, coins.mean_draws, own, counts)
            draws = Rows(offsets(counts), np.repeat(own, counts))
            scratch = np.zeros(self.num_nodes, np.bool_), np.empty(self.num_nodes + 1, np.int32)
            _draw_edges(key, start, coins, own, draws, draws.values.copy(), *scratch, writer)

        edges = collect_rows(
            fill,
            self.num_edges,
            items_per_chunk(values=size + 1),
            rows_per_item=1,
            values_per_item=size,
            threads=request.threads,
        )
        topic, size_class = np.divmod(components.astype(np.int64), len(self.size_weights))
        return self._with_communities(edges, {"topic": topic, "size_class": size_class})


class _TopicCoins(NamedTuple):
    """For each component, a topic and a size class: the `likely` nodes, which flip their `chances`,
    and the others, which join if any of a Poisson number of weighted draws hits them."""

    likely: Rows
    chances: Float64s
    mean_draws: Float64s
    others: AliasTable


class _TopicParameters(NamedTuple):
    memberships: Matrix[Float64s]
    topic_weights: Float64s
    size_weights: Float64s
    size_factors: Float64s

    def chances(self) -> Matrix[Float64s]:
        """By node, for each size class of each topic in turn."""
        chances = np.repeat(self.memberships, len(self.size_factors), axis=1)
        chances *= np.tile(self.size_factors, len(self.topic_weights))
        return chances.clip(max=ALMOST_ONE, out=chances)

    def mixture(self) -> Mixture:
        chances = self.chances()
        misses = np.log1p(-chances)
        shifts = log(np.outer(self.topic_weights, self.size_weights)).ravel() + misses.sum(axis=0)
        return Mixture(log(chances) - misses, shifts[None], np.empty((0, 0)))


def improve(
    data: CountedEdges, threads: int | None, estimate: _TopicParameters
) -> tuple[float, _TopicParameters]:
    """A node joins if its own coin and that of the size class both succeed. Count their heads."""
    memberships, _, _, factors = estimate
    logs, shares = share_edges(
        estimate.mixture(), data.edges, _one_kind(data.edges), data.counts, threads
    )
    num_nodes, topics = memberships.shape
    edges, joined = shares.kinds.reshape(topics, -1), shares.nodes
    missed = (shares.kinds - joined).clip(0.0) / (1 - estimate.chances())
    joined, missed = joined.reshape(-1, len(factors)), missed.reshape(-1, len(factors))
    own = memberships.ravel()
    node_heads = (joined @ np.ones(len(factors)) + own * (missed @ (1 - factors))).reshape(
        -1, topics
    )
    class_heads = np.ones(len(own)) @ joined + factors * ((1 - own) @ missed)
    factors = ratio(class_heads, num_nodes * edges.sum(axis=0)).clip(_MARGIN, 1.0)
    factors[-1] = 1.0
    return float(data.counts @ logs), _TopicParameters(
        ratio(node_heads, edges.sum(axis=1)).clip(_MARGIN, 1 - _MARGIN),
        edges.sum(axis=1) / edges.sum(),
        edges.sum(axis=0) / edges.sum(),
        factors,
    )


def _one_kind(edges: Rows) -> Int32s:
    return np.zeros(len(edges.indptr) - 1, np.int32)


@kernel
def _count_draws(
    key: Key, index: int, weights: AliasTable, means: Float64s, kinds: Out[Int32s], out: Out[Int64s]
) -> None:
    stream = open_stream(key, index)
    for edge in range(len(out)):
        kinds[edge] = draw_weighted(stream, weights, 0)
        out[edge] = poisson(stream, means[kinds[edge]])


@kernel
def _draw_edges(
    key: Key,
    index: int,
    coins: _TopicCoins,
    components: Int32s,
    draws: Rows,
    items: Out[Int32s],
    taken: Out[Bools],
    members: Out[Int32s],
    writer: RowWriter,
) -> None:
    stream = open_stream(key, index)
    draw_each(stream, coins.others, draws.values, items)
    for edge in range(len(components)):
        component, size = components[edge], 0
        for place in range(draws.indptr[edge], draws.indptr[edge + 1]):
            node = np.uint32(items[np.uint64(place)] - component * len(taken))
            members[np.uint64(size)] = node
            size += not taken[node]
            taken[node] = True
        for position in range(size):
            taken[np.uint32(members[position])] = False
        for place in range(coins.likely.indptr[component], coins.likely.indptr[component + 1]):
            members[np.uint64(size)] = coins.likely.values[place]
            size += uniform(stream) < coins.chances[place]
        write_row(writer, members[:size])
