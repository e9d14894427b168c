"""The Euclidean distance model of Gong, Higham and Zygalakis (2023)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s, Int32s
from hyperjit.engine.random import Seed, draw_key, item_generator
from hyperjit.models.geometric.base import (
    PROBES,
    PerSize,
    at_size,
    checked_sizes,
    per_size,
    positive,
)
from hyperjit.models.geometric.distance_model import DistanceModel
from hyperjit.models.geometric.distances import Law, Space, flat_space, spread_likelihood
from hyperjit.models.geometric.fitting import (
    Search,
    edges_to_fit,
    falling_root,
)
from hyperjit.models.geometric.likelihood import CaseControl, Cases, Link
from hyperjit.models.geometric.spectral import co_membership, evenly_spaced, laplacian_positions
from hyperjit.models.geometric.stars import LEAST_STARS

_MAX_FACTOR = 1e100
_MAX_REFINEMENTS = 8
_LOG_DECAYS = -60.0, 60.0


class EuclideanDistance(DistanceModel):
    """Simple hypergraphs whose edges join nodes that are close in Euclidean space.

    Each set of k distinct nodes, for k in `sizes`, is an edge independently, with probability
    `1 / (1 + exp(decay * size_weights[k] * I))`, where I adds up the squared distances of its
    pairs. The default weight, one over the number of pairs, makes that their mean. With `periodic`,
    a position is one angle, and distances are chords of the unit circle.

    From Gong, Higham and Zygalakis (2023); confirmed from the authors' code for sizes 2 and 3. A
    `decay` that is left out follows from `mean_degree`. Drawn positions are uniform in a cube, one
    per unit of volume, or on the circle.

    >>> model = EuclideanDistance(positions=[0, 1, 3], sizes=[3], decay=1)
    >>> model.probabilities(Hypergraph([[0, 1, 2]])).round(6)
    array([0.009316])
    """

    decay: float | None = None
    size_weights: PerSize | None = None
    periodic: bool = False

    def __post_init__(self) -> None:
        self._set(periodic=checks.flag("periodic", self.periodic))
        super().__post_init__()
        sizes = checked_sizes(self.sizes, self.size_weights)
        self._set(
            sizes=sizes,
            decay=None if self.decay is None else positive("decay", self.decay, _MAX_FACTOR),
            size_weights=per_size("size_weights", self.size_weights, sizes, _MAX_FACTOR),
        )
        self._check_density("decay")
        if self.periodic and self.dimensions != 1:
            raise InputError(f"a periodic position is one angle, not {self.dimensions} coordinates")

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        dimensions: int | None = None,
        periodic: bool = False,
        sizes: Any = None,
        size_weights: PerSize | None = None,
        method: str = "likelihood",
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Fit the distinct edges of `sizes`, by default the four smallest above 1.

        `method="spectral"` is the authors' estimator: the lowest eigenvectors of a Laplacian, then
        the likeliest decay. It places the largest connected component, and lines up the rest beside
        it. Eigenvectors crowd nodes together, so that model can expect far too many edges.
        `"likelihood"` goes on from there to the likeliest positions, and then sets `size_weights`
        so that the model expects as many edges of each size as the data have.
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
        if not spectral:
            positions = evenly_spaced(positions)
        data = CaseControl(edges, H.num_nodes, False, threads)
        search = Search(data.exact, max_iterations, tolerance)
        model = replace(blank, positions=positions)._with_best_decay(data, rng)
        if not spectral:
            return model._climbed(data, search, rng)._with_counts_of(edges)
        if stray:
            warn(f"{stray:,} nodes outside the largest connected component were lined up beside it")
        expected, observed = sum(model.expected_edges().values()), sum(map(len, edges.values()))
        if expected > 3 * observed + 10:
            warn(
                f"the fit expects {expected:,.0f} edges where the data have {observed:,}: with no "
                "sparsity parameter, it can explain long edges only by making very many short ones"
            )
        return model

    def _with_counts_of(self, edges: dict[int, Int32s]) -> Self:
        """With no sparsity parameter, the likeliest weights buy long edges with many short ones."""
        weights = {}
        for size, members in edges.items():
            alone = self._changed(sizes=(size,), size_weights=self._weight(size))
            # Every node is probed, since one small crowd can hold most of the edges.
            decay = alone._decay_giving(members.size, max(PROBES, LEAST_STARS * self.num_nodes))
            weights[size] = self._weight(size) * decay / at_size(self.decay, size)
        return self._changed(size_weights=weights)

    def _with_best_decay(self, data: CaseControl, rng: np.random.Generator) -> Self:
        key = draw_key(rng)

        def excess(trial: Self) -> float:
            """The expected sum of scores over the observed one: they agree at the maximum."""

            def terms(part: Cases) -> tuple[Any, Any]:
                scores = trial._scores(part.members)
                chances = trial._link(part.size).chances(scores)
                return -(part.weights * chances) @ scores, -scores[: part.present].sum()

            cases = data.cases(trial._rough_controls, item_generator(key))
            expected, observed = data.total(terms, cases)
            return math.log(max(expected, 1e-300)) - math.log(max(observed, 1e-300))

        return self._changed(decay=self._decay_for(excess, 1e-9 if data.exact else 1e-3))

    def _stepped(self, steps: Float64s) -> tuple[Float64s, float]:
        """The positions after the steps, and the length of a step of 1."""
        unit = min(self._law(size).rate for size in self.sizes) ** -0.5
        unit = min(unit, 1.0 if self.periodic else math.sqrt(self.num_nodes))
        return self._points + unit * steps, unit

    def _moved(self, steps: Float64s, logs: Float64s) -> Self:
        weights = {k: self._weight(k) * math.exp(x) for k, x in zip(self.sizes, logs, strict=True)}
        return replace(self, positions=self._stepped(steps)[0], size_weights=weights)

    def _objective(
        self, data: CaseControl, cases: list[Cases], steps: Float64s, logs: Float64s
    ) -> list[Any]:
        positions, unit = self._stepped(steps)
        space = self._space_of(positions)

        def terms(part: Cases) -> list[Any]:
            which = np.equal(self.sizes, part.size)
            law = self._law(part.size)
            law = law._replace(rate=law.rate * math.exp(logs @ which))
            value, _, by_rate, by_point, _ = spread_likelihood(space, law, part)
            return [value, by_point, by_rate * which]

        value, gradient, by_logs = data.total(terms, cases)
        if self.periodic:
            gradient = gradient[:, 1:] * np.cos(positions) - gradient[:, :1] * np.sin(positions)
        return [value, gradient * unit, by_logs]

    def _default_dimensions(self) -> int:
        return 1 if self.periodic else 2

    def _weight(self, size: int) -> float:
        given = self.size_weights
        return 1 / math.comb(size, 2) if given is None else at_size(given, size)

    def _law(self, size: int) -> Law:
        # I is size / 2 times the mean of the members' sums.
        rate = at_size(self.decay, size) * self._weight(size) * size / 2
        return Law(size, scale=1.0, rate=rate, exponent=1.0, envelope=1.0)

    def _space_of(self, points: Float64s) -> Space:
        return flat_space(np.hstack([np.cos(points), np.sin(points)]) if self.periodic else points)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        cube = np.column_stack([places, rng.random((self.num_nodes, self.dimensions - 1))])
        side = 2 * math.pi if self.periodic else self.num_nodes ** (1 / self.dimensions)
        return {"positions": cube * side}

    def _solved(self) -> dict[str, Any]:
        if self.decay is not None:
            return {}
        most = sum(size * math.comb(self.num_nodes, size) / 2 for size in self.sizes)
        wanted = self._wanted_incidences
        if wanted >= most:
            self._refuse_degree(f"no chance exceeds 1/2, which gives {most / self.num_nodes:.3g}")
            wanted = max(most, 1) / 2

        decay = self._decay_giving(wanted, PROBES)
        if math.log(decay) >= _LOG_DECAYS[1] - 1e-9:
            self._refuse_degree("nodes at equal positions give more at any decay")
        return {"decay": decay, "mean_degree": None}

    def _decay_giving(self, incidences: float, probes: int) -> float:
        """Close in on the decay with few probes, then reweigh one large set of them."""

        def excess(trial: Self, count: int, refine: bool) -> Callable[[float], float]:
            """The log of the expected over the wanted, by the log of a factor on the decay."""
            drawn = [trial._probes(size, count, refine=refine) for size in self.sizes]
            weights = np.concatenate([part.weights * part.members.shape[1] for part in drawn])
            scores = np.concatenate([trial._scores(part.members) for part in drawn])
            return lambda log: math.log(
                max(weights @ Link().chances(scores * math.exp(log)) / incidences, 1e-300)
            )

        decay = self._decay_for(lambda trial: excess(trial, probes // 8, False)(0), 0.1)
        for _ in range(_MAX_REFINEMENTS):
            trial = self._changed(decay=decay, mean_degree=None)
            log = falling_root(excess(trial, probes, True), 0, -1, 1, 1e-4)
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
