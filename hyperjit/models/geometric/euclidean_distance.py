"""The Euclidean distance model of Gong, Higham and Zygalakis (2023)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed, draw_key, item_generator
from hyperjit.engine.spatial.space import MetricSpace, flat_space
from hyperjit.models.arguments import positive
from hyperjit.models.geometric.common.base import PROBES, PerSize, at_size, checked_sizes, per_size
from hyperjit.models.geometric.common.candidates import WeightedSets, count_sets
from hyperjit.models.geometric.common.distance.centres import centred_probes
from hyperjit.models.geometric.common.distance.model import DistanceModel
from hyperjit.models.geometric.common.fitting import Optimiser, edges_to_fit, falling_root
from hyperjit.models.geometric.common.likelihood import CaseControl, Cases, Link
from hyperjit.models.geometric.common.spectral import (
    co_membership,
    evenly_spaced,
    laplacian_positions,
)

_MAX_FACTOR = 1e100
_MAX_REFINEMENTS = 8
_LOG_DECAYS = -60.0, 60.0
_LEAST_CENTRED_SIZE, _MAX_CENTRED_DIMENSIONS = 7, 4
"""Anchored proposals estimate sums well for smaller sizes, and centres badly in more dimensions."""


class EuclideanDistance(DistanceModel):
    """Simple hypergraphs whose edges join nodes that are close in Euclidean space.

    Each set of k distinct nodes, for k in `sizes`, is an edge independently, with probability `2 *
    sparsity / (1 + exp(decay * size_weights[k] * I))`, where I adds up the squared distances of its
    pairs. Nodes carry `position` and `label`.

    Parameters
    ----------
    num_nodes : int, optional
        Without `positions`, each sample draws this many: uniform in a cube, one per unit of volume,
        or uniform on the circle.
    positions : array_like, optional
        One row of coordinates for each node, the same in every sample.
    labels : array_like of int, optional
        The class of each node. It can only be given with `positions`.
    dimensions : int, optional
        The number of coordinates of drawn positions: by default 2, or 1 with `periodic`.
    num_classes : int, default 2
        Drawn positions fall in this many groups, which are slabs of the cube or arcs of the circle.
    homophily : float, default 1
        The chance that a drawn node's label is the number of its group, and not a uniform class.
    sizes : sequence of int, optional
        The sizes of the edges, up to 32. By default they are the keys of a mapping below, or else 2
        and 3.
    decay, mean_degree : float, optional
        Give at most one. A `decay` that is left out follows from `mean_degree`, by default 10.
    size_weights : float or mapping, optional
        By default one over the number of pairs, which makes I the mean over them.
    sparsity : float or mapping, default 0.5
        The chance of an edge whose members coincide. The authors' model has the default.
    periodic : bool, default False
        Whether a position is one angle, with chords of the unit circle as distances.
    %(nodes)s

    Raises
    ------
    InfeasibleError
        When sampling, if the positions cannot give `mean_degree`.

    References
    ----------
    Gong, Higham and Zygalakis (2023). Generative hypergraph models and spectral embedding. Sizes 2
    and 3 follow the authors' code.

    Examples
    --------
    >>> model = EuclideanDistance(positions=[0, 1, 3], sizes=[3], decay=1)
    >>> model.probabilities(Hypergraph([[0, 1, 2]])).round(6)
    array([0.009316])
    """

    sparsity: PerSize = 0.5
    decay: float | None = None
    size_weights: PerSize | None = None
    periodic: bool = False
    _FITTED_PER_SIZE = 2

    def __post_init__(self) -> None:
        self._set(periodic=checks.flag("periodic", self.periodic))
        super().__post_init__()
        by_size = self.sparsity if isinstance(self.sparsity, Mapping) else self.size_weights
        sizes = checked_sizes(self.sizes, by_size)
        self._set(
            sizes=sizes,
            sparsity=per_size("sparsity", self.sparsity, sizes, 1) or 0.5,
            decay=None if self.decay is None else positive("decay", self.decay, _MAX_FACTOR),
            size_weights=per_size("size_weights", self.size_weights, sizes, _MAX_FACTOR),
        )
        self._check_density("decay")
        if self.periodic and self.dimensions != 1:
            raise InputError(f"a periodic position is one angle, not {self.dimensions} coordinates")

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        dimensions: int | None = None,
        periodic: bool = False,
        sizes: Any = None,
        size_weights: PerSize | None = None,
        method: Literal["likelihood", "spectral"] = "likelihood",
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Find positions under which the distinct edges of `H` are likely.

        Parameters
        ----------
        H : Hypergraph
            The data. Only distinct edges of the fitted sizes are used, and a warning counts the
            others.
        dimensions : int, optional
            The number of coordinates: by default 2, or 1 with `periodic`.
        periodic : bool, default False
            Whether a position is one angle, with chords of the unit circle as distances.
        sizes : sequence of int, optional
            The sizes to fit. By default they are the four smallest above 1.
        size_weights : float or mapping, optional
            How much each size counts in the Laplacian. The spectral method keeps these weights.
        method : {"likelihood", "spectral"}, default "likelihood"
            "spectral" is the authors' estimator: the lowest eigenvectors of a Laplacian, then the
            likeliest decay at a sparsity of 1/2. It lines up small components beside the largest,
            and can expect far too many edges. "likelihood" goes on from the eigenvectors to the
            likeliest positions, `size_weights` and `sparsity`, and keeps the number of each size.
        max_iterations : int, default 200
            The most steps that the search takes.
        tolerance : float, default 1e-6
            The search also ends when its relative gain falls below this.
        %(rng)s
        %(threads)s

        Returns
        -------
        EuclideanDistance
            A model on the nodes of `H`.

        Raises
        ------
        InputError
            If `H` has no edge of the sizes to fit.

        References
        ----------
        Gong, Higham and Zygalakis (2023). Generative hypergraph models and spectral embedding.

        Examples
        --------
        >>> H = EuclideanDistance(num_nodes=40).sample(rng=0)
        >>> EuclideanDistance.fit(H, rng=0).positions.shape
        (40, 2)
        """
        edges, rng = edges_to_fit(H, sizes), checks.generator(rng)
        spectral = checks.choice("method", method, ("likelihood", "spectral")) == "spectral"
        blank = cls(
            num_nodes=H.num_nodes,
            dimensions=dimensions,  # type: ignore[arg-type]
            periodic=periodic,
            sizes=tuple(edges),
            size_weights=size_weights,
            nodes=H.node_table,
        )
        adjacency = co_membership(edges, H.num_nodes, blank._weight)
        positions, stray = laplacian_positions(adjacency, blank.dimensions, periodic, rng)
        data = CaseControl(edges, H.num_nodes, False, threads)
        optimiser = Optimiser(data.exact, max_iterations, tolerance)
        if not spectral:
            model = replace(blank, positions=evenly_spaced(positions), decay=1.0)
            return model._reaching(edges)._climbed(data, optimiser, rng)
        model = replace(blank, positions=positions)._with_best_decay(data, rng)
        if stray:
            warn(f"{stray:,} nodes outside the largest connected component were lined up beside it")
        expected, observed = sum(model.expected_edges().values()), sum(map(len, edges.values()))
        if expected > 3 * observed + 10:
            warn(
                f"the fit expects {expected:,.0f} edges where the data have {observed:,}: with no "
                "sparsity parameter, it can explain long edges only by making very many short ones"
            )
        return model

    def _reaching(self, edges: dict[int, Int32s]) -> Self:
        """Weights under which, among evenly spread nodes, edges would be as long as these are."""
        weights, sparsity = {}, {}
        for size, members in edges.items():
            # Controls cost more as more edges are expected, so the sparsity starts too low.
            sparsity[size] = len(members) / count_sets(self.num_nodes, size, False)
            usual = (size - 1) * self.dimensions / 2
            weights[size] = self._weight(size) * usual / -float(self._scores(members).mean())
        return self._changed(size_weights=weights, sparsity=sparsity)

    def _with_best_decay(self, data: CaseControl, rng: np.random.Generator) -> Self:
        key = draw_key(rng)

        def excess(trial: Self) -> float:
            """The expected sum of scores over the observed one: they agree at the maximum."""

            def terms(part: Cases) -> tuple[Any, Any]:
                scores = trial._scores(part.members)
                chances = trial._link(part.size).chances(scores)
                return -(part.weights * chances) @ scores, -scores[: part.present].sum()

            cases = data.cases(partial(DistanceModel._rough_controls, trial), item_generator(key))
            expected, observed = data.total(terms, cases)
            return math.log(max(expected, 1e-300)) - math.log(max(observed, 1e-300))

        return self._changed(decay=self._decay_for(excess, 1e-9 if data.exact else 1e-3))

    def _stepped(self, steps: Float64s) -> tuple[Float64s, float]:
        """The positions after the steps, and the length of a step of 1."""
        unit = min(self._law(size).rate for size in self.sizes) ** -0.5
        unit = min(unit, 1.0 if self.periodic else math.sqrt(self.num_nodes))
        return self._points + unit * steps, unit

    def _moved(self, steps: Float64s, logs: Float64s) -> Self:
        factors = zip(self.sizes, np.exp(logs[1]), strict=True)
        return replace(
            self,
            positions=self._stepped(steps)[0],
            sparsity=self._scaled_sparsity(logs[0]),
            size_weights={size: self._weight(size) * factor for size, factor in factors},
        )

    def _objective(
        self, data: CaseControl, cases: list[Cases], steps: Float64s, logs: Float64s
    ) -> list[Any]:
        positions, unit = self._stepped(steps)
        value, by_logs, gradient, _ = self._gradients(data, cases, self._space_of(positions), logs)
        if self.periodic:
            gradient = gradient[:, 1:] * np.cos(positions) - gradient[:, :1] * np.sin(positions)
        return [value, gradient * unit, by_logs]

    def _rough_controls(
        self, size: int, count: int, rng: np.random.Generator, threads: int | None
    ) -> WeightedSets:
        if size < _LEAST_CENTRED_SIZE or self.dimensions > _MAX_CENTRED_DIMENSIONS:
            return super()._rough_controls(size, count, rng, threads)
        return centred_probes(self._index.tree, self._law(size), count, rng)

    def _default_dimensions(self) -> int:
        return 1 if self.periodic else 2

    def _weight(self, size: int) -> float:
        given = self.size_weights
        return 1 / math.comb(size, 2) if given is None else at_size(given, size)

    def _rate_and_exponent(self, size: int) -> tuple[float, float]:
        # I is size / 2 times the mean of the members' sums.
        return at_size(self.decay, size) * self._weight(size) * size / 2, 1.0

    def _space_of(self, points: Float64s) -> MetricSpace:
        return flat_space(np.hstack([np.cos(points), np.sin(points)]) if self.periodic else points)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        cube = np.column_stack([places, rng.random((self.num_nodes, self.dimensions - 1))])
        side = 2 * math.pi if self.periodic else self.num_nodes ** (1 / self.dimensions)
        return {"positions": cube * side}

    def _solved(self) -> dict[str, Any]:
        if self.decay is not None:
            return {}
        most = sum(k * math.comb(self.num_nodes, k) * at_size(self.sparsity, k) for k in self.sizes)
        wanted = self._wanted_incidences
        if wanted >= most:
            self._refuse_degree(
                f"no chance exceeds sparsity, which gives {most / self.num_nodes:.3g}"
            )
            wanted = max(most, 1) / 2

        decay = self._decay_giving(wanted)
        if math.log(decay) >= _LOG_DECAYS[1] - 1e-9:
            self._refuse_degree("nodes at equal positions give more at any decay")
        return {"decay": decay, "mean_degree": None}

    def _decay_giving(self, incidences: float) -> float:
        """Close in on the decay with few probes, then reweigh one large set of them."""

        def excess(trial: Self, count: int, refine: bool) -> Callable[[float], float]:
            """The log of the expected over the wanted, by the log of a factor on the decay."""
            drawn = [trial._probes(size, count, refine=refine) for size in self.sizes]
            factors = [size * 2 * at_size(self.sparsity, size) for size in self.sizes]
            weights = np.concatenate([p.weights * f for p, f in zip(drawn, factors, strict=True)])
            scores = np.concatenate([trial._scores(part.members) for part in drawn])
            return lambda log: math.log(
                max(float(weights @ Link().chances(scores * math.exp(log))) / incidences, 1e-300)
            )

        decay = self._decay_for(lambda trial: excess(trial, PROBES // 8, False)(0), 0.1)
        for _ in range(_MAX_REFINEMENTS):
            trial = self._changed(decay=decay, mean_degree=None)
            log = falling_root(excess(trial, PROBES, True), 0, -1, 1, 1e-4)
            decay *= math.exp(log)
            if abs(log) < 0.2 or not _LOG_DECAYS[0] < math.log(decay) < _LOG_DECAYS[1]:
                break
        return decay

    def _decay_for(self, excess: Callable[[Self], float], tolerance: float) -> float:
        """The decay at which `excess`, which falls as the decay grows, is 0."""

        def at(log_decay: float) -> float:
            return excess(self._changed(decay=math.exp(log_decay), mean_degree=None))

        area = max(12 * float(self._space.points.var(axis=0).mean()), 1e-20)
        guess = 2 / self.dimensions * math.log(self.num_nodes) - math.log(area) - 1
        return math.exp(falling_root(at, guess, *_LOG_DECAYS, tolerance))
