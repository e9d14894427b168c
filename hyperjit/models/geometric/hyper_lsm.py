"""The hypergraph latent space model of Lyu, Xia and Zhang (2023)."""

import math
from dataclasses import replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError, LimitError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.engine.arrays import Float64s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import repeats_in_rows
from hyperjit.models.arguments import DERIVED, positive
from hyperjit.models.geometric.common.candidates import MAX_SIZE, count_sets
from hyperjit.models.geometric.common.fitting import (
    Optimiser,
    edges_to_fit,
    falling_root,
    node_degrees,
    offset_for,
)
from hyperjit.models.geometric.common.likelihood import CaseControl, Cases, Link, bernoulli
from hyperjit.models.geometric.common.spectral import tensor_starts
from hyperjit.models.geometric.common.tensor.bounds import TensorLaw
from hyperjit.models.geometric.common.tensor.model import TensorModel
from hyperjit.models.geometric.common.tensor.scores import (
    Tensor,
    diagonal_tensor,
    listed_tensor,
    tensor_gradients,
    tensor_scores,
)

_LINKS = ("logistic", "probit")
_MAX_FITTED_ENTRIES = 10_000
_QUICK_ENTRIES = 64
_MAX_MEAN_SQUARE = 9.0
_MAX_MOVE = 1.0


class HyperLSM(TensorModel):
    """Edges of one size, with a chance set by a tensor of the members' positions.

    Each multiset of `size` nodes is an edge independently, with probability `sparsity * link(offset
    + score)`. The score contracts `tensor` with one member's position along each axis. No edges are
    parallel. Nodes carry `position` and `label`.

    Parameters
    ----------
    num_nodes : int, optional
        Without `positions`, each sample draws this many, with each class near an axis of its own.
    positions : array_like, optional
        One row of coordinates for each node, the same in every sample.
    labels : array_like of int, optional
        The class of each node. It can only be given with `positions`.
    dimensions : int, optional
        The number of coordinates of drawn positions. By default it fits `tensor`, or else equals
        `num_classes`.
    num_classes : int, default 2
        Drawn positions fall in this many groups.
    homophily : float, default 1
        The chance that a drawn node's label is the number of its group, and not a uniform class.
    size : int, optional
        The size of the edges, up to 32. By default it fits `tensor`, or else is 3.
    tensor : array_like, optional
        A symmetric array with `size` axes of length `dimensions`. The default has ones on its
        diagonal, which brings alike nodes together.
    offset, mean_degree : float, optional
        Give at most one. An `offset` that is left out follows from `mean_degree`, by default 10.
    sparsity : float, default 1
        The greatest chance. The published model has `sparsity=1` and `offset=0`.
    link : {"logistic", "probit"}, default "logistic"
        The function that turns a score into a chance.
    repeats : bool, default True
        Whether a node can occur more than once in an edge.
    %(nodes)s

    Raises
    ------
    InfeasibleError
        When sampling, if the positions cannot give `mean_degree`.

    References
    ----------
    Lyu, Xia and Zhang (2023). Latent space model for higher-order networks and generalized tensor
    decomposition.

    Examples
    --------
    >>> H = HyperLSM(num_nodes=500, size=3, mean_degree=6).sample(rng=0)
    >>> set(H.sizes.tolist()), sorted(H.node_attrs)
    ({3}, ['label', 'position'])
    """

    size: int = DERIVED
    tensor: Float64s | None = None
    offset: float | None = None
    sparsity: float = 1.0
    link: Literal["logistic", "probit"] = "logistic"
    repeats: bool = True

    def __post_init__(self) -> None:
        tensor = None if self.tensor is None else _symmetric(self.tensor)
        if tensor is not None and self.positions is None and self.dimensions is None:
            self._set(dimensions=len(tensor))
        super().__post_init__()
        size = (3 if tensor is None else tensor.ndim) if self.size is None else self.size
        self._set(
            size=checks.integer("size", size, 2, MAX_SIZE),
            tensor=tensor,
            offset=None if self.offset is None else checks.number("offset", self.offset),
            sparsity=positive("sparsity", self.sparsity, 1),
            link=checks.choice("link", self.link, _LINKS),
            repeats=checks.flag("repeats", self.repeats),
        )
        self._check_density("offset")
        if tensor is not None and tensor.shape != (wanted := (self.dimensions,) * self.size):
            raise InputError(f"tensor must have shape {wanted}, not {tensor.shape}")

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        size: int | None = None,
        dimensions: int = 2,
        link: Literal["logistic", "probit"] = "logistic",
        repeats: bool | None = None,
        max_iterations: int = 200,
        tolerance: float = 1e-6,
        rng: Seed = None,
        threads: int | None = None,
    ) -> Self:
        """Maximise the likelihood of the distinct edges of one size, from the best of a few starts.

        Parameters
        ----------
        H : Hypergraph
            The data. Only distinct edges of the fitted size are used, and a warning counts the
            others.
        size : int, optional
            By default the commonest size whose tensor has at most 64 entries (up to size 6 in two
            dimensions), or else the least size.
        dimensions : int, default 2
            The number of coordinates.
        link : {"logistic", "probit"}, default "logistic"
            The function that turns a score into a chance.
        repeats : bool, optional
            Whether a node can repeat in an edge. By default it can if one does in `H`.
        max_iterations : int, default 200
            The most steps that the search takes.
        tolerance : float, default 1e-6
            The search also ends when its relative gain falls below this.
        %(rng)s
        %(threads)s

        Returns
        -------
        HyperLSM
            A model on the nodes of `H`. Its positions have orthogonal columns of mean square 1.
            Only their span and the scores are identified.

        Raises
        ------
        InputError
            If `H` has no edge of that size.
        LimitError
            If the tensor would have more than 10,000 entries.

        References
        ----------
        Lyu, Xia and Zhang (2023). Latent space model for higher-order networks and generalized
        tensor decomposition. Our estimator is reconstructed.

        Examples
        --------
        >>> H = HyperLSM(num_nodes=40, size=2).sample(rng=0)
        >>> HyperLSM.fit(H, rng=0).tensor.shape
        (2, 2)
        """
        H, rng = checked_hypergraph(H).undirected, checks.generator(rng)
        dimensions = checks.integer("dimensions", dimensions, 1, H.num_nodes)
        size = _usual_size(H, dimensions) if size is None else size
        size = checks.integer("size", size, 2, MAX_SIZE)
        if repeats is None:
            repeats = bool(repeats_in_rows(H.rows, H.num_nodes).any())
        edges = edges_to_fit(H, size, checks.flag("repeats", repeats))
        if dimensions**size > _MAX_FITTED_ENTRIES:
            raise LimitError(
                f"edges of size {size} in {dimensions} dimensions need a tensor of "
                f"{dimensions**size:,} entries, and a fit handles {_MAX_FITTED_ENTRIES:,}; "
                "use smaller edges or fewer dimensions, or fit HEM or LatentIncidence instead"
            )
        squash = Link(probit=checks.choice("link", link, _LINKS) == "probit")

        data = CaseControl(edges, H.num_nodes, repeats, threads)
        axes = listed_tensor(np.ones((dimensions,) * size)).axes
        orbits = np.unique(np.sort(axes), axis=0, return_inverse=True)[1].ravel()
        degrees = 1 + node_degrees(edges, H.num_nodes)[:, None]
        # Eigenvectors give the directions, but leave nodes of low degree too near the origin to
        # move, since a gradient is a product of the other members' coordinates.
        starts = [
            (degrees / degrees.mean()) ** 0.3 * x / np.sqrt((x**2).mean(axis=1) + 1e-3)[:, None]
            for x in tensor_starts(edges, H.num_nodes, dimensions, rng)
        ]
        entries = np.zeros(orbits.max() + 1)
        density = len(edges[size]) / (count_sets(H.num_nodes, size, repeats) + 1)
        offset: Any = offset_for(np.zeros(1), np.ones(1), squash, density)
        shared = len(edges[size]) ** -0.5
        units = [degrees**-0.5, shared, shared]

        def model_at(positions: Float64s, entries: Float64s, offset: Any) -> Any:
            positions, tensor = _whitened(positions, entries[orbits].reshape((dimensions,) * size))
            return cls(
                positions=positions,
                tensor=tensor,
                offset=float(offset),
                link=link,
                repeats=repeats,
                nodes=H.node_table,
            )

        def controls(state: list[Any]) -> list[Cases]:
            return data.cases(model_at(*state)._controls, rng)

        def climbed(state: list[Any], optimiser: Optimiser) -> list[Any]:
            for _ in optimiser.rounds():
                objective = partial(_objective, data, controls(state), axes, orbits, squash)
                state = optimiser.climb(objective, state, units, _MAX_MOVE)
            return state

        optimiser = Optimiser(data.exact, max_iterations, tolerance)
        trials = [climbed([first, entries, offset], optimiser.trial()) for first in starts]
        trials = [climbed(trial, optimiser.trial()) for trial in trials]  # one round tells little
        best = max(trials, key=lambda one: model_at(*one)._likelihood(data, controls(one)))
        state = climbed(best, optimiser)

        # The last controls are flattered by the fit, so the density is set on fresh ones.
        model = model_at(*state)
        cases = data.cases(model._controls, rng, effort=4)
        scored = [(part, model._scores(part.members)) for part in cases]

        def slope(shift: float) -> float:
            return sum(bernoulli(part, scores + shift, squash)[1].sum() for part, scores in scored)

        return replace(model, offset=float(state[2]) + falling_root(slope, 0, -30, 30))

    @property
    def _sizes(self) -> tuple[int, ...]:
        return (self.size,)

    @property
    def _repeats(self) -> bool:
        return self.repeats

    def _law(self, size: int) -> TensorLaw:
        given = self.tensor
        tensor = diagonal_tensor(self.dimensions, size) if given is None else listed_tensor(given)
        link = Link(self.sparsity, self.link == "probit")
        return TensorLaw(tensor, self.offset or 0.0, link, self.repeats)

    def _drawn(self, places: Float64s, rng: np.random.Generator) -> dict[str, Any]:
        # A probit of a sparse hypergraph is about four times as steep as a logit.
        within = 3.0 if self.link == "logistic" else 0.75
        own = within ** (1 / self.size)
        return {"positions": self._near_axes(places, 1.0, 0.0, rng, 0.3 / self.size) * own}

    def _solved(self) -> dict[str, Any]:
        if self.offset is not None:
            return {}
        most = self.sparsity * count_sets(self.num_nodes, self.size, self.repeats)
        wanted = self._wanted_incidences / self.size
        if wanted >= most:
            self._refuse_degree(f"it takes {wanted:,.0f} edges, and there can be {most:,.0f}")
            return {"offset": 0.0}
        offset = 0.0
        for attempt in range(6):  # each time, the probes know better where the chances are high
            trial = self._changed(offset=offset, mean_degree=None)
            members, weights = trial._probes(self.size, refine=attempt > 0)
            shift = offset_for(trial._scores(members), weights, self._link(self.size), wanted)
            offset += shift
            if abs(shift) < 0.1:
                break
        return {"offset": offset, "mean_degree": None}


def _usual_size(H: Hypergraph, dimensions: int) -> int:
    """The commonest size of those whose tensor is quick to fit, or else the least."""
    counts = H.layout.size_counts
    sizes = [size for size in range(2, min(len(counts), MAX_SIZE + 1)) if counts[size]] or [2]
    quick = [size for size in sizes[1:] if dimensions**size <= _QUICK_ENTRIES]
    return max([sizes[0], *quick], key=lambda size: counts[size]) if quick else sizes[0]


def _symmetric(values: Any) -> Float64s:
    try:
        shape = np.shape(values)
    except ValueError:
        raise InputError("the rows of tensor differ in length") from None
    tensor = checks.numbers(
        "tensor", values, shape=shape[:1] * len(shape) if shape[1:] else (None, None)
    )
    for axis in range(1, tensor.ndim):
        if abs(tensor - tensor.swapaxes(0, axis)).max(initial=0) > 1e-9 * abs(tensor).max(
            initial=0
        ):
            raise InputError(f"tensor must be symmetric, but changes if axes 0 and {axis} swap")
    return tensor


def _objective(
    data: CaseControl,
    cases: list[Cases],
    axes: Any,
    orbits: Int64s,
    link: Link,
    positions: Float64s,
    entries: Float64s,
    offset: Float64s,
) -> list[Any]:
    """The log-likelihood, less smooth penalties that keep columns orthonormal and rows short.

    `orbits` maps each cell of the tensor to one of its distinct `entries`.
    """
    tensor = Tensor(entries[orbits], axes)

    def terms(part: Cases) -> list[Any]:
        scores = offset + tensor_scores(tensor, positions, part.members)
        value, slopes, _ = bernoulli(part, scores, link)
        return [value, *tensor_gradients(tensor, positions, part.members, slopes), slopes.sum()]

    value, by_position, by_cell, by_offset = data.total(terms, cases)
    num_nodes, dimensions = positions.shape
    skew = positions.T @ positions / num_nodes - np.eye(dimensions)
    excess = np.maximum((positions**2).mean(axis=1) - _MAX_MEAN_SQUARE, 0)
    value -= num_nodes * (skew**2).sum() + (excess**2).sum()
    by_position -= 4 * (positions @ skew + positions * excess[:, None] / dimensions)
    return [value, by_position, np.bincount(orbits, by_cell), by_offset]


def _whitened(positions: Float64s, tensor: Float64s) -> tuple[Float64s, Float64s]:
    """Take the polar factor of the positions, and change the tensor so that no score does."""
    left, values, right = np.linalg.svd(positions, full_matrices=False)
    root = math.sqrt(len(positions))
    for _ in range(tensor.ndim):
        tensor = np.tensordot(tensor, right.T * values / root @ right, (0, 0))
    return left @ right * root, tensor
