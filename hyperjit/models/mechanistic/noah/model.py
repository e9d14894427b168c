"""The parameters of NoAH, and its public methods."""

from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, without_repeats
from hyperjit.core.labels import LabelsLike
from hyperjit.engine.arrays import Bools, Float64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.random import Seed
from hyperjit.engine.rows import Rows
from hyperjit.engine.threads import thread_count
from hyperjit.measures.options import MissingLabel
from hyperjit.models.arguments import one_of, same_nodes
from hyperjit.models.base import Model, Request
from hyperjit.models.mechanistic.common.laws import draw_indices, shares
from hyperjit.models.mechanistic.noah.attributes import find_profiles, resolve_attributes
from hyperjit.models.mechanistic.noah.core_choice import flip_borderline, likeliest_core
from hyperjit.models.mechanistic.noah.core_loss import CoreLoss
from hyperjit.models.mechanistic.noah.fringe_loss import FringeLoss
from hyperjit.models.mechanistic.noah.hitting_sets import draw_core
from hyperjit.models.mechanistic.noah.recruiting import recruit
from hyperjit.models.mechanistic.noah.training import AdamOptions, Penalties, train

_FEW_PROFILES = 256
_REFITS, _FEW_FLIPS = 8, 2
_SMALL = 4e6
"""Up to this many nodes times incidences, every node is tried on the other side of the core."""


class _Complete(NamedTuple):
    """The parameters of one sample, with nothing left to a default."""

    attributes: Bools
    core: Bools
    founders: Float64s
    core_affinity: Float64s
    fringe_affinity: Float64s


class NoAH(Model):
    """Edges that grow from a core node, by the affinities of several binary attributes.

    Each edge starts from a founder in the core, which is its first member. Another core node joins
    with the product, over the attributes l, of `core_affinity[l, founder's value, its value]`. A
    node of the fringe then joins with the same product of `fringe_affinity`, whose two rows are
    mixed by the mean of attribute l over the edge's core members. One-node and parallel edges
    occur. Nodes carry `attributes`, `core` and, unless they come from data, the first attribute as
    `label`.

    Parameters
    ----------
    num_nodes : int, optional
        Without `attributes`, each sample draws fair ones for this many nodes.
    num_attributes : int, default 4
        The number of attributes to draw.
    attributes : array_like, optional
        A 0/1 matrix with a row for each node.
    num_edges : int, optional
        The number of edges, by default one per node.
    core : float or array_like of bool, default 0.25
        Which nodes are in the core: a share of them, from the first on, or a mask.
    founder_weights : array_like, optional
        One weight for each core node, by which founders are drawn. By default they are equal.
    core_affinity, fringe_affinity : array_like, optional
        A 2 x 2 matrix of probabilities for each attribute, or one for all of them.
    homophily : float, default 0.8
        An affinity that is not given has this share on its diagonal.
    mean_size : float, default 4
        It is scaled so that edges have about this many members under fair attributes. If that would
        take an entry past 1, the size is kept and the homophily weakens.
    %(nodes)s

    References
    ----------
    Chun et al. (2025). Attributed hypergraph generation with realistic interplay between structure
    and attributes. Our version follows the paper and the authors' code.

    Examples
    --------
    >>> H = NoAH(num_nodes=200, num_attributes=2, homophily=0.9).sample(rng=0)
    >>> NoAH.fit(H, "attributes", max_iterations=20, rng=0).core_affinity.shape
    (2, 2, 2)
    """

    num_nodes: int | None = None
    num_edges: int | None = None
    num_attributes: int = 4
    attributes: Any = None
    core: Any = 0.25
    founder_weights: Any = None
    homophily: float = 0.8
    mean_size: float = 4.0
    core_affinity: Any = None
    fringe_affinity: Any = None

    def __post_init__(self) -> None:
        one_of(num_nodes=self.num_nodes, attributes=self.attributes)
        if self.attributes is None:
            self._set(num_nodes=checks.integer("num_nodes", self.num_nodes, 1))
        else:
            bits = _binary("attributes", self.attributes, (None, None))
            self._set(attributes=bits, num_attributes=bits.shape[1])
        if self.num_edges is not None:
            self._set(num_edges=checks.integer("num_edges", self.num_edges))
        if isinstance(self.core, Real):
            self._set(core=checks.number("core", self.core, 0, 1))
        else:
            self._set(core=_binary("core", self.core, (self._count,)))
        if not self._core_size:
            raise InputError("the core needs at least one node, to found the edges")
        if self.founder_weights is not None:
            weights = shares("founder_weights", self.founder_weights, self._core_size)
            self._set(founder_weights=weights)
        self._set(
            num_attributes=checks.integer("num_attributes", self.num_attributes, 1),
            homophily=checks.number("homophily", self.homophily, 0, 1),
            mean_size=checks.number("mean_size", self.mean_size, 1),
        )
        for name in ("core_affinity", "fringe_affinity"):
            if (given := getattr(self, name)) is not None:
                shared = np.array(given, object).ndim < 3
                shape = (2, 2) if shared else (self.num_attributes, 2, 2)
                self._set(**{name: checks.numbers(name, given, 0, 1, shape=shape)})

    @classmethod
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        labels: LabelsLike,
        *,
        fringe: bool = True,
        hitting_sets: int | None = None,
        method: Literal["exact", "incidences"] = "exact",
        degree_penalty: float = 0.01,
        size_penalty: float = 0.01,
        learning_rate: float = 0.05,
        max_iterations: int = 200,
        patience: int = 30,
        missing: MissingLabel = "error",
        rng: Seed = None,
        threads: int | None = None,
        force: bool = False,
    ) -> Self:
        """Find a core, then fit symmetric affinities and founder weights by Adam (NoAHFit).

        Parameters
        ----------
        H : Hypergraph
            The data. Empty edges are left out.
        labels : array_like or str
            A 0/1 matrix with a row per node, or the name of one; or classes, which become one
            attribute if there are two, and otherwise one each.
        fringe : bool, default True
            If false, all nodes are in the core.
        hitting_sets : int, optional
            Make the core the union of this many random minimal sets that meet every edge, as the
            authors do. By default the union of 10 gives way to a likelier core, if the `method` is
            "exact".
        method : {"exact", "incidences"}, default "exact"
            Score the core by its likelihood, or like the authors' code as independent coins, which
            favours edges that are too small.
        degree_penalty, size_penalty : float, default 0.01
            The weights of the mean squared gaps between sorted expected and observed values.
        learning_rate : float, default 0.05
            The length of Adam's steps. The authors take up to 500 steps of 0.01.
        max_iterations : int, default 200
            The most steps that Adam takes. The best point that it visits is kept.
        patience : int, default 30
            Adam also stops after this many steps without a gain.
        %(missing)s
        %(rng)s
        %(threads)s
        %(force)s

        Returns
        -------
        NoAH
            A model on the nodes of `H`.

        Raises
        ------
        InputError
            If no edge of `H` has a member.
        LimitError
            If the core has more than about 11,000 different rows of attributes, or the work is
            absurd.

        References
        ----------
        Chun et al. (2025). Attributed hypergraph generation with realistic interplay between
        structure and attributes.

        Examples
        --------
        >>> H = NoAH(num_nodes=100, num_edges=2000).sample(rng=0)
        >>> int(NoAH.fit(H, "attributes", max_iterations=5, rng=0).core.sum())
        25
        """
        H, attributes = resolve_attributes(H, labels, missing, force)
        rows = without_repeats(H.select_sizes(1)).rows
        if not len(rows.values):
            raise InputError("NoAH cannot be fitted to a hypergraph without a non-empty edge")
        exact = checks.choice("method", method, ("exact", "incidences")) == "exact"
        penalties = Penalties(
            checks.number("degree_penalty", degree_penalty, 0, 1e50),
            checks.number("size_penalty", size_penalty, 0, 1e50),
        )
        adam = AdamOptions(
            checks.number("learning_rate", learning_rate, 0, 1e3, strict=True),
            checks.integer("max_iterations", max_iterations),
            checks.integer("patience", patience, 1),
        )
        rounds = checks.integer("hitting_sets", 10 if hitting_sets is None else hitting_sets, 1)
        request = Request(checks.generator(rng), thread_count(threads), force)
        core = np.ones(H.num_nodes, np.bool_)
        searched = checks.flag("fringe", fringe) and exact and hitting_sets is None
        if fringe:
            core = draw_core(rows, H.num_nodes, rounds, request)
        # A fit's cost grows with the square of the number of profiles in the core.
        few = searched and len(find_profiles(attributes).values) <= _FEW_PROFILES
        if searched:
            core = likeliest_core(rows, core, len(core) if few else int(core.sum()), request)
        passes = adam.max_iterations + 1

        def fitted(core: Bools) -> Any:
            inside = CoreLoss(rows, attributes, core, exact, penalties, passes, request)
            outside = FringeLoss(rows, attributes, core, penalties, passes, request)
            core_affinity, founders = inside.unpack(train(inside, inside.start(), adam))
            return cls(
                nodes=H.node_table,
                num_edges=len(rows.indptr) - 1,
                attributes=attributes,
                core=core,
                founder_weights=founders,
                core_affinity=core_affinity,
                fringe_affinity=outside.unpack(train(outside, outside.start(), adam)),
            )

        def judge(core: Bools) -> float:
            if not np.logical_or.reduceat(core[rows.values], rows.indptr[:-1]).all():
                return -np.inf
            return float(model._with_core(core)._log_chances(rows, request).sum())

        small = few and H.num_nodes * len(rows.values) <= _SMALL
        for _ in range(_REFITS if small else 1):
            model = fitted(core)
            if not searched:
                return model
            core = flip_borderline(core, H.degrees, judge, small)
            if np.count_nonzero(core != model.core) <= _FEW_FLIPS:
                break
        return model._with_core(core)

    def _with_core(self, core: Bools) -> Self:
        """A node that enters the core founds as many edges as its median member."""
        weights = np.full(len(core), np.median(self.founder_weights))
        weights[self.core] = self.founder_weights
        return replace(self, core=core, founder_weights=weights[core])

    def score_edges(
        self, candidates: Hypergraph, *, threads: int | None = None, force: bool = False
    ) -> Float64s:
        """The logarithm of the chance that one drawn edge is each candidate.

        Parameters
        ----------
        candidates : Hypergraph
            The node sets to score, as the edges of a hypergraph on the model's nodes.
        %(threads)s
        %(force)s

        Returns
        -------
        numpy.ndarray
            One number for each candidate, which is -inf if it misses the core. Chances of joining
            are kept 1e-300 above 0 and 1e-15 below 1, so other scores are finite.

        Raises
        ------
        InputError
            If the nodes differ from the model's, or the model has no `attributes`.

        Examples
        --------
        >>> model = NoAH(attributes=[[0], [0]], core=1, core_affinity=np.full((2, 2), 0.5))
        >>> np.exp(model.score_edges(Hypergraph([[0, 1], [1]])))
        array([0.5 , 0.25])
        """
        if self.attributes is None:
            raise InputError("to score edges, the model needs attributes rather than num_nodes")
        candidates = same_nodes(candidates, self._count, self.nodes)
        request = Request(np.random.default_rng(0), thread_count(threads), force)
        return self._log_chances(without_repeats(candidates).rows, request)

    def _log_chances(self, rows: Rows, request: Request) -> Float64s:
        model, none = self._complete(self.attributes), Penalties(0, 0)
        inside = CoreLoss(rows, model.attributes, model.core, True, none, 1, request)
        outside = FringeLoss(rows, model.attributes, model.core, none, 1, request)
        scores = inside.log_chances(model.core_affinity, model.founders)
        return scores + outside.log_chances(model.fringe_affinity)

    def log_likelihood(
        self, H: Hypergraph, *, threads: int | None = None, force: bool = False
    ) -> float:
        """The log-probability of the edges of `H` in their order, given their number.

        Parameters
        ----------
        %(H)s
        %(threads)s
        %(force)s

        Returns
        -------
        float
            The sum of `score_edges(H)`.

        Raises
        ------
        InputError
            If the nodes differ from the model's, or the model has no `attributes`.

        Examples
        --------
        >>> model = NoAH(attributes=[[0], [0]], core=1, core_affinity=np.full((2, 2), 0.5))
        >>> round(model.log_likelihood(Hypergraph([[0, 1], [1]])), 3)
        -2.079
        """
        return float(self.score_edges(H, threads=threads, force=force).sum())

    @property
    def _count(self) -> int:
        return self.num_nodes or len(self.attributes)

    @property
    def _core_size(self) -> int:
        if isinstance(self.core, float):
            return int(np.ceil(self.core * self._count - 1e-9))
        return int(self.core.sum())

    def _complete(self, attributes: Bools) -> _Complete:
        count, size = self._count, self._core_size
        core = np.arange(count) < size if isinstance(self.core, float) else self.core
        founders = np.full(size, 1 / size) if self.founder_weights is None else self.founder_weights
        recruits = (self.mean_size - 1) / (1 + (size < count))
        pattern = np.where(np.eye(2), self.homophily, 1 - self.homophily)
        affinities = []
        for given, pool in ((self.core_affinity, size - 1), (self.fringe_affinity, count - size)):
            if given is None:
                scale = 2 * (recruits / max(pool, 1)) ** (1 / self.num_attributes)
                given = np.minimum(np.maximum(scale * pattern, scale - 1), 1)
            affinities.append(np.broadcast_to(given, (self.num_attributes, 2, 2)).copy())
        return _Complete(attributes, core, founders, *affinities)

    def _sample(self, request: Request) -> Hypergraph:
        count, attributes = self._count, self.attributes
        num_edges = count if self.num_edges is None else self.num_edges
        request.afford(edges=num_edges, incidences=count * self.num_attributes)
        if attributes is None:
            attributes = request.rng.integers(2, size=(count, self.num_attributes), dtype=np.bool_)
        model = self._complete(attributes)
        inside, outside = (np.flatnonzero(m).astype(np.int32) for m in (model.core, ~model.core))
        founders = inside.take(draw_indices(model.founders, num_edges, request))
        rows = Rows(np.arange(num_edges + 1), founders)
        for pool, affinity in ((inside, model.core_affinity), (outside, model.fringe_affinity)):
            rows = recruit(rows, attributes, pool, affinity, request)
        truth = {"attributes": attributes, "core": model.core}
        if self.nodes is None:
            truth["label"] = attributes[:, 0].astype(np.int32)
        return self._hypergraph(rows, count, node_attrs=truth)


def _binary(name: str, values: Any, shape: tuple[int | None, ...]) -> Any:
    return checks.integers(name, values, 0, 1, shape=shape, dtype=np.bool_)
