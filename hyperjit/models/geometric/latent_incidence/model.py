"""The latent embedding model of Wu, Xu and Zhu (2025), in which edges have positions too."""

import math
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InfeasibleError, InputError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.engine.arrays import Float64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import repeats_in_rows, row_of_values
from hyperjit.engine.spatial.tree import KdTree, build_tree
from hyperjit.engine.threads import run_chunks
from hyperjit.models.arguments import DERIVED, same_nodes
from hyperjit.models.base import Request, drawable
from hyperjit.models.geometric.common.base import Geometric, evenly_shared
from hyperjit.models.geometric.common.fitting import Optimiser, offset_for
from hyperjit.models.geometric.common.likelihood import Link
from hyperjit.models.geometric.latent_incidence.fit import fit_incidences
from hyperjit.models.geometric.latent_incidence.sampler import sample_incidences, with_constant
from hyperjit.models.positions import MAX_COORDINATE, coordinates

_DEFAULT_SIZE = 5.0
_PROBES = 1 << 15, 1 << 18, 1 << 21
"""How many scores stand for all: more, for as long as a few of them hold most of the members."""
_SCORING_POSITIONS = 1000
_BLOCK = 1 << 16


class LatentIncidence(Geometric):
    """Each node joins each edge independently, with a chance set by the positions of both.

    Node i joins edge e with probability `1 / (1 + exp(-s))`, where `s = offset + popularity[i] +
    positions[i] @ edge_positions[e]`. Empty, one-node and parallel edges all occur and are kept, so
    that edge e has row e of `edge_positions`. Nodes carry `position` and `label`, and edges carry
    `position`.

    Parameters
    ----------
    num_nodes, num_edges : int, optional
        Without positions, each sample draws this many. By default there are two edges per node.
    positions, edge_positions : array_like, optional
        One row of coordinates for each node, and for each edge. Give both or neither.
    labels : array_like of int, optional
        The class of each node. It can only be given with `positions`.
    dimensions : int, optional
        The number of coordinates of drawn positions, by default 2.
    num_classes : int, default 2
        Drawn positions fall in this many groups, the same for nodes and for edges.
    homophily : float, default 1
        The chance that a drawn node's label is the number of its group, and not a uniform class.
    popularity : array_like, optional
        One number for each node, by default 0.
    offset, mean_size : float, optional
        Give at most one. An `offset` that is left out follows from `mean_size`, by default 5.
    %(nodes)s

    Raises
    ------
    InfeasibleError
        If `mean_size` is not below the number of nodes.

    References
    ----------
    Wu, Xu and Zhu (2025). A general latent embedding approach for modeling non-uniform
    high-dimensional sparse hypergraphs with multiplicity.

    Examples
    --------
    >>> H = LatentIncidence(num_nodes=300, num_edges=1000, mean_size=4).sample(rng=0)
    >>> H.edge_attrs["position"].shape, round(H.sizes.mean())
    ((1000, 2), 4)
    """

    num_edges: int = DERIVED
    edge_positions: Float64s | None = None
    popularity: Float64s | None = None
    offset: float | None = None
    mean_size: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_edges is not None:
            self._set(num_edges=checks.integer("num_edges", self.num_edges, 1))
        if (self.positions is None) != (self.edge_positions is None):
            raise InputError("give both positions and edge_positions, or neither")
        if self.edge_positions is not None:
            given = coordinates(
                "edge_positions", self.edge_positions, self.num_edges, self.dimensions
            )
            self._set(edge_positions=given, num_edges=len(given))
        elif self.num_edges is None:
            self._set(num_edges=min(2 * self.num_nodes, checks.MAX_COUNT))
        limits = -MAX_COORDINATE, MAX_COORDINATE
        if self.popularity is not None:
            shape = (self.num_nodes,)
            self._set(
                popularity=checks.numbers("popularity", self.popularity, *limits, shape=shape)
            )
        if self.offset is not None:
            self._set(offset=checks.number("offset", self.offset, *limits))
        if self.mean_size is not None:
            self._set(mean_size=checks.number("mean_size", self.mean_size, 0, strict=True))
            if self.offset is not None:
                raise InputError("give mean_size or offset, not both")
            if self.mean_size >= self.num_nodes:
                raise InfeasibleError(
                    f"mean_size={self.mean_size:g} needs more than {self.num_nodes:,} nodes"
                )

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        dimensions: int = 2,
        penalty: float = 0.2,
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Maximise the log-likelihood, less a penalty on the squared coordinates.

        Parameters
        ----------
        H : Hypergraph
            The data. A repeated member counts once.
        dimensions : int, default 2
            The number of coordinates.
        penalty : float, default 0.2
            Half of this multiplies the sum of all squared coordinates. Without a penalty, sparse
            data drive the positions to infinity. A large one pulls small edges to the origin, and
            so takes the homophily out of samples.
        max_iterations : int, default 200
            The most steps that the search takes.
        tolerance : float, default 1e-6
            The search also ends when its relative gain falls below this.
        %(rng)s
        %(threads)s

        Returns
        -------
        LatentIncidence
            A model on the nodes of `H`. The edge positions are centred, and both sets of positions
            have the same diagonal second moments, so that only their signs are arbitrary.

        Raises
        ------
        InputError
            If no edge of `H` has a member.

        References
        ----------
        Wu, Xu and Zhu (2025). A general latent embedding approach for modeling non-uniform
        high-dimensional sparse hypergraphs with multiplicity. Our estimator is reconstructed.

        Examples
        --------
        >>> H = LatentIncidence(num_nodes=30, num_edges=50).sample(rng=0)
        >>> LatentIncidence.fit(H, rng=0).edge_positions.shape
        (50, 2)
        """
        H, rng = checked_hypergraph(H).undirected, checks.generator(rng)
        if not H.num_incidences:
            raise InputError("there are no incidences to fit")
        dimensions = checks.integer("dimensions", dimensions, 1)
        checks.affordable("the fit", output=dimensions * (H.num_nodes + H.num_edges), force=False)
        penalty = checks.number("penalty", penalty, 0, strict=True)
        levels, positions, edge_positions = fit_incidences(
            H,
            dimensions,
            penalty,
            partial(Optimiser, max_iterations=max_iterations, tolerance=tolerance),
            rng,
            threads,
        )
        return cls(
            positions=positions,
            edge_positions=edge_positions,
            popularity=levels - levels.mean(),
            offset=float(levels.mean()),
            nodes=H.node_table,
        )

    def as_fitted(self, H: Hypergraph) -> Hypergraph:
        """The data as a fit sees them, which is without repeated members.

        Parameters
        ----------
        %(H)s

        Returns
        -------
        Hypergraph
            The same edges, with each member once.

        Examples
        --------
        >>> H = Hypergraph.from_csr([0, 3], [0, 1, 1])
        >>> LatentIncidence(num_nodes=2).as_fitted(H).to_lists()
        [[0, 1]]
        """
        return drawable(H, 0)

    def log_likelihood(
        self, H: Hypergraph, *, threads: int | None = None, force: bool = False
    ) -> float:
        """The exact log-likelihood, which takes a visit to every node for every edge.

        Parameters
        ----------
        H : Hypergraph
            The data, with its edges in the order of `edge_positions`.
        %(threads)s
        %(force)s

        Returns
        -------
        float
            The log-likelihood, which is -inf if an edge repeats a member.

        Raises
        ------
        InputError
            If the nodes or the number of edges differ from the model's, or it has no positions.

        Examples
        --------
        >>> model = LatentIncidence(positions=[0, 0], edge_positions=[0], offset=0)
        >>> round(model.log_likelihood(Hypergraph([[0, 1]])), 3)
        -1.386
        """
        model, H = self._fixed, same_nodes(H, self.num_nodes, self.nodes)
        if H.num_edges != self.num_edges:
            raise InputError(
                f"the model has {self.num_edges:,} edges, but the hypergraph has {H.num_edges:,}"
            )
        if repeats_in_rows(H.rows, H.num_nodes).any():
            return -math.inf
        checks.affordable("the likelihood", steps=20.0 * H.num_nodes * H.num_edges, force=force)
        joined = (
            model._node_vectors[H.indices] * model._edge_vectors[row_of_values(H.indptr)]
        ).sum()
        return float(joined - model._normalisers(model._edge_vectors, threads).sum())

    def score_edges(self, candidates: Hypergraph, *, threads: int | None = None) -> Float64s:
        """The log-chance of each candidate, for a new edge that is placed like one of the model's.

        That averages over the edge positions, or over 1,000 evenly spaced rows if there are more.

        Parameters
        ----------
        candidates : Hypergraph
            The node sets to score, as the edges of a hypergraph on the model's nodes.
        %(threads)s

        Returns
        -------
        numpy.ndarray
            One number for each candidate, which is -inf if it repeats a member.

        Raises
        ------
        InputError
            If the nodes differ from the model's, or the model has no `positions` (see `fix`).

        Examples
        --------
        >>> model = LatentIncidence(positions=[0, 0], edge_positions=[0], offset=0)
        >>> model.score_edges(Hypergraph([[0, 1], [1]])).round(3)
        array([-1.386, -1.386])
        """
        model, H = self._fixed, same_nodes(candidates, self.num_nodes, self.nodes)
        places = model._edge_vectors[:: -(-self.num_edges // _SCORING_POSITIONS)]
        normalisers = model._normalisers(places, threads) + math.log(len(places))
        edges, columns = row_of_values(H.indptr), model._node_vectors[H.indices].T
        sums = np.column_stack([np.bincount(edges, column, H.num_edges) for column in columns])
        parts = run_chunks(
            lambda start, stop: _log_sums(sums[start:stop] @ places.T - normalisers),
            H.num_edges,
            _BLOCK // len(places),
            threads=threads,
        )
        scores = np.concatenate([np.empty(0), *parts])
        scores[edges[repeats_in_rows(H.rows, H.num_nodes)]] = -np.inf
        return scores

    def _normalisers(self, edge_vectors: Float64s, threads: int | None) -> Float64s:
        """For each edge, minus the log of the chance that it is empty."""
        nodes = self._node_vectors.T

        def block(start: int, stop: int) -> Float64s:
            scores = edge_vectors[start:stop] @ nodes
            if scores.max() > 700:  # exp would overflow
                return np.logaddexp(scores, 0).sum(axis=1)
            return np.log1p(np.exp(scores, out=scores), out=scores).sum(axis=1)

        chunk = _BLOCK // self.num_nodes
        return np.concatenate(run_chunks(block, len(edge_vectors), chunk, threads=threads))

    @cached_property
    def _node_vectors(self) -> Float64s:
        """A score is the product of a node's vector and an edge's."""
        popularity = 0.0 if self.popularity is None else self.popularity
        return with_constant(self._points, popularity + (self.offset or 0.0))

    @cached_property
    def _edge_vectors(self) -> Float64s:
        assert self.edge_positions is not None
        return with_constant(self.edge_positions, 1.0)

    @cached_property
    def _tree(self) -> KdTree:
        return build_tree(self._node_vectors, leaf_size=16)

    def _probe_scores(self, count: int) -> Float64s:
        """All scores, or the same few each time."""
        if self.num_nodes * self.num_edges <= count:
            return (self._node_vectors @ self._edge_vectors.T).ravel()
        rng = np.random.default_rng(0)
        nodes = self._node_vectors.take(rng.integers(self.num_nodes, size=count), axis=0)
        edges = self._edge_vectors.take(rng.integers(self.num_edges, size=count), axis=0)
        return np.einsum("ij,ij->i", nodes, edges)

    @cached_property
    def _expected_size(self) -> float:
        return self.num_nodes * float(Link().chances(self._probe_scores(_PROBES[0])).mean())

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        def near(groups: Any) -> Float64s:
            positions = rng.uniform(-0.4, 0.4, (len(groups), self.dimensions))
            turns = 2 * math.pi * np.arange(self.num_classes) / self.num_classes
            centres = 1.2 * np.column_stack([np.cos(turns), np.sin(turns)])[:, : self.dimensions]
            positions[:, :2] += centres.take(groups, axis=0)
            return positions

        return {
            "positions": near((places * self.num_classes).astype(np.int64)),
            "edge_positions": near(rng.integers(self.num_classes, size=self.num_edges)),
        }

    def _solved(self) -> dict[str, Any]:
        if self.offset is not None:
            return {}
        wanted = self.mean_size or min(_DEFAULT_SIZE, self.num_nodes / 2)
        for count in _PROBES:
            scores = self._probe_scores(count)
            weights = np.full(len(scores), self.num_nodes / len(scores))
            offset = offset_for(scores, weights, Link(), wanted)
            if len(scores) < count or evenly_shared(Link().chances(scores + offset)):
                break
        return {"offset": offset, "mean_size": None}

    def _sample(self, request: Request) -> Hypergraph:
        request.afford(incidences=self.num_edges * max(self.dimensions, self.mean_size or 0))
        model = self.fix(rng=request.rng, force=request.force)
        size = model._expected_size
        request.afford(incidences=size * self.num_edges)
        rows = sample_incidences(model._tree, model._edge_vectors, 0.0, size, request)
        assert model.edge_positions is not None
        return model._placed(rows, position=model.edge_positions)


def _log_sums(logs: Float64s) -> Float64s:
    """SciPy's `logsumexp` by rows, in place and several times as fast."""
    tops = logs.max(axis=1)
    logs -= tops[:, None]
    return tops + np.log(np.exp(logs, out=logs).sum(axis=1))
