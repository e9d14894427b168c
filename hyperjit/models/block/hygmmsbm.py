"""HyGMMSBM: a block model in which each node draws its class afresh for each candidate."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

import numpy as np

from hyperjit.core import checks
from hyperjit.core.cells import Cells, Form, find_cells
from hyperjit.core.compositions import needed_parts, weigh_cells
from hyperjit.core.errors import InfeasibleError, InputError, LimitError, warn
from hyperjit.core.hypergraph import Hypergraph, assemble, checked_hypergraph
from hyperjit.core.result import Columns, frame
from hyperjit.core.tables import Nodes
from hyperjit.engine.arrays import Bools, Float64s, Int64s
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.coins import kappa
from hyperjit.engine.combinatorics import log
from hyperjit.engine.merging import merge_rows
from hyperjit.engine.rows import Rows, join_rows, repeats_in_rows, take_rows
from hyperjit.models.base import Request, drawable
from hyperjit.models.block.common.affinities import (
    as_affinity,
    cell_columns,
    cell_names,
    own_copy,
    parse_affinity,
    sized_counts,
)
from hyperjit.models.block.common.observed import MAX_LISTED, edges_over, simple
from hyperjit.models.block.common.pools import (
    EdgePools,
    column_pools,
    draw_thinned,
    log_products,
    product_pools,
)
from hyperjit.models.block.hsbm import HSBM
from hyperjit.models.block.mixed.base import MixedMembership
from hyperjit.models.block.mixed.em import EMOptions, EMSearch, chosen_count, takes_options
from hyperjit.models.block.mixed.lattice import (
    Lattice,
    affordable_classes,
    build_lattice,
    set_chances,
    sweep_classes,
)
from hyperjit.models.block.mixed.lattice_fit import (
    LatticeEM,
    all_observed,
    log_outcomes,
    with_outcomes,
)

if TYPE_CHECKING:
    import pandas as pd

_STEPS_PER_DRAW = 50
_FEW_CANDIDATES = 10_000
_CANDIDATES_PER_EDGE = 5


class HyGMMSBM(MixedMembership):
    """The block model in which each node draws its class afresh for each possible edge.

    For each set of nodes, every member draws one of the classes 0, 1, and so on. The set is an edge
    with the probability that `affinity` gives those classes. Samples have no parallel edges or
    repeated members.

    Parameters
    ----------
    memberships : array of shape (nodes, classes)
        Each node's chance of drawing each class. Each row adds up to 1.
    %(affinity)s
    uniform_edges : mapping, optional
        The expected number of edges at larger sizes, where classes play no part.
    %(convergence)s
    %(nodes)s

    Raises
    ------
    InfeasibleError
        If a probability is above 1.

    References
    ----------
    Sales-Pardo et al. (2023). Hyperedge prediction and the statistical mechanisms of higher-order
    and lower-order interactions in complex networks.

    Examples
    --------
    >>> model = HyGMMSBM(memberships=[[1, 0], [0.5, 0.5]], affinity={(0, 0): 0.8})
    >>> np.exp(model.score_edges(hj.Hypergraph([[0, 1]])))
    array([0.4])
    """

    affinity: Any
    form: Form = "table"
    uniform_edges: Any = None

    def __post_init__(self) -> None:
        classes = np.arange(self._check_memberships(1.0))
        shares = checks.distribution("memberships", self.memberships, shape=(None, None))
        cells, values = self._listed
        self._set(memberships=shares, affinity=own_copy(self.affinity))
        for cell in np.flatnonzero(values > 1):
            raise InfeasibleError(
                f"affinity gives the edges of size {cells.sizes[cell]} and cell "
                f"{cell_names(cells, classes)[cell]!r} a probability of {values[cell]}, above 1"
            )
        if self.uniform_edges is not None:
            counts = sized_counts("uniform_edges", self.uniform_edges, checks.number)
            self._set(uniform_edges=counts)
            for size in self._uniform._cells.sizes.tolist():
                checks.integer("a size in uniform_edges", size, cells.largest + 1)

    @classmethod
    @takes_options(EMSearch)
    @with_serial_blas
    def fit(
        cls,
        H: Hypergraph,
        *,
        num_communities: int | None = None,
        assortative: bool = False,
        non_edges: Hypergraph | None = None,
        max_listed: int | None = None,
        max_size: int = 25,
        **options: Unpack[EMOptions],
    ) -> Self:
        """Fit by EM.

        Parameters
        ----------
        %(H)s
        num_communities : int, optional
            The number of classes.
            By default it is the number that `hj.communities` finds, kept between 2 and 16, and
            lower if nodes have few edges, or if large edges would make the fit slow.
        assortative : bool, default False
            Allow only edges whose members draw one class.
        non_edges : Hypergraph, optional
            With it, only these sets and the edges are observed, and a set may be listed many times.
            Otherwise every other set of an observed size is a non-edge.
        max_listed : int, optional
            Sizes of at most so many candidates are exact: by default 10,000, or five for each edge
            of that size if that is more. The others take the limit for small probabilities, in
            which the expected number of edges, summed exactly, stands for the non-edges.
        max_size : int, default 25
            Larger edges, which have too many compositions, become `uniform_edges`.
        %(em_options)s

        Returns
        -------
        HyGMMSBM
            The best estimate found, on the nodes of `H`.

        Examples
        --------
        >>> model = HyGMMSBM.fit(Hypergraph([[0, 1], [1, 2], [2, 3]]), num_communities=1, rng=0)
        >>> round(model.affinity[0, 0], 3)
        0.5
        """
        H = checked_hypergraph(H)
        count = chosen_count(num_communities, H)
        search = EMSearch(**options)
        edges = edges_over(H, H.node_table, H.num_nodes)
        if max_listed is not None:
            max_listed = checks.integer("max_listed", max_listed, 0, MAX_LISTED)
        max_size, uniform = checks.integer("max_size", max_size, 1), None
        if non_edges is None:
            edges = simple(edges, H.num_nodes, search.threads)
            if (large := np.diff(edges.indptr) > max_size).any():
                sizes, counts = np.unique(np.diff(edges.indptr)[large], return_counts=True)
                uniform = dict(zip(sizes.tolist(), counts.tolist(), strict=True))
                edges = take_rows(edges, ~large)
                warn(f"{large.sum():,} edges over max_size={max_size} are fitted without classes")
            sizes, counts = np.unique(np.diff(edges.indptr), return_counts=True)
            usual = (_CANDIDATES_PER_EDGE * counts).clip(_FEW_CANDIDATES, MAX_LISTED)
            limit = usual if max_listed is None else max_listed
            data = all_observed(edges, sizes, H.num_nodes, limit)
        else:
            data = with_outcomes(edges, edges_over(non_edges, H.node_table, H.num_nodes), [])
        if not data.present.any():
            raise InputError(f"there is no edge{' within max_size' if uniform else ''} to fit")
        assortative = checks.flag("assortative", assortative)
        if num_communities is None:
            count = affordable_classes(np.diff(edges.indptr), H.num_nodes, count)
        fitting = LatticeEM(data, H.num_nodes, count, assortative, search.threads)
        search.afford(f"fitting {count:,} classes to edges this large", fitting.steps)
        found, convergence = fitting.maximise(search, cls.__name__)
        used = found.chances > 0
        cells = Cells("table", take_rows(fitting.compositions, used), fitting.sizes[used])
        return cls(
            memberships=found.memberships.clip(max=1.0),
            affinity=as_affinity(cells, found.chances[used], np.arange(count)),
            uniform_edges=uniform,
            convergence=convergence,
            nodes=H.node_table,
        )

    @classmethod
    def as_fitted(cls, H: Hypergraph) -> Hypergraph:
        """`H` simplified, and without empty edges.

        Parameters
        ----------
        %(H)s

        Returns
        -------
        Hypergraph
            The data as `fit` sees it, with which samples can be compared. It is `H` itself if
            nothing had to change.
        """
        return drawable(H, 1, parallel=False)

    def columns(self) -> Columns:
        """One row for each cell."""
        (cells, values), classes = self._listed, np.arange(self.memberships.shape[1])
        return {**cell_columns(cells, classes), "affinity": values.copy()}

    def to_frame(self) -> "pd.DataFrame":
        """The parameters, as a table with one row for each cell.

        Returns
        -------
        pandas.DataFrame
            The `affinity` of each cell, which is its probability.
        """
        return frame(self.columns())

    def score_edges(self, candidates: Hypergraph, *, threads: int | None = None) -> Float64s:
        """The log of each candidate's probability.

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
        >>> HyGMMSBM.fit(H, num_communities=1, rng=0).score_edges(H).shape
        (4,)
        """
        return self._log_chances(self._edges(candidates), threads)

    def log_likelihood(
        self,
        H: Hypergraph,
        *,
        non_edges: Hypergraph | None = None,
        approximate: bool = False,
        threads: int | None = None,
    ) -> float:
        """The log-probability of the edges and the non-edges.

        Parameters
        ----------
        H : Hypergraph
            A hypergraph on the model's nodes.
        non_edges : Hypergraph, optional
            The sets that are known not to be edges. By default all other sets are.
        approximate : bool, default False
            Take the limit for small probabilities, which lists no candidates.
        %(threads)s

        Returns
        -------
        float
            The natural logarithm, with all its constants. It is -inf if the model cannot make `H`.

        Raises
        ------
        LimitError
            If the exact value would list over 20 million candidates.

        Examples
        --------
        >>> H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2]])
        >>> HyGMMSBM.fit(H, num_communities=1, rng=0).log_likelihood(H) < 0
        True
        """
        approximate, total = checks.flag("approximate", approximate), 0.0
        if non_edges is not None:
            data = with_outcomes(self._edges(H), self._edges(non_edges), [])
        else:
            sizes = np.unique(np.diff(self._table[1].indptr)[self._table[2] > 0])
            edges = simple(self._edges(H), self.num_nodes, threads)
            limit = MAX_LISTED // max(len(sizes), 1)
            if self.uniform_edges:
                large = np.diff(edges.indptr) > self._listed[0].largest
                rest = assemble(take_rows(edges, large), Nodes(self.num_nodes))
                total = self._uniform.log_likelihood(rest, threads=threads)
                edges = take_rows(edges, ~large)
            data = all_observed(edges, sizes, self.num_nodes, 0 if approximate else limit)
            if data.sparse and not approximate:
                raise LimitError(
                    f"the exact likelihood would list over {limit:,} candidates of size "
                    f"{data.sparse[0]}; pass approximate=True"
                )
        lattice, _, chances = self._table
        if data.sparse:
            total -= float(sweep_classes(lattice, self.memberships, chances)[1] @ chances)
        return float(total + log_outcomes(self._log_chances(data.sets, threads), data.present))

    @cached_property
    def _uniform(self) -> HSBM:
        counts = {(size,): count for size, count in self.uniform_edges.items()}
        return HSBM(class_sizes=[self.num_nodes], affinity=counts, form="shape", scale="expected")

    @cached_property
    def _listed(self) -> tuple[Cells, Float64s]:
        return parse_affinity(self.affinity, self.form, np.arange(self.memberships.shape[1]))

    @cached_property
    def _table(self) -> tuple[Lattice, Rows, Float64s]:
        """Every composition, and its probability."""
        (cells, values), count = self._listed, self.memberships.shape[1]
        lattice, compositions = build_lattice(count, min(cells.largest, self.num_nodes))
        found = find_cells(cells, compositions, np.arange(count, dtype=np.int32), 1)
        return lattice, compositions, np.append(values, 0.0)[found]

    @cached_property
    def _proposal(self) -> tuple[EdgePools, Float64s, Float64s]:
        """How to draw a set from each class, and each composition's mean and boost."""
        _, compositions, chances = self._table
        used = chances > 0
        cells = Cells("table", take_rows(compositions, used), np.diff(compositions.indptr)[used])
        peaks = np.zeros(cells.largest + 1)
        np.maximum.at(peaks, cells.sizes, chances[used])
        members, weights = column_pools(self.memberships)
        needed = needed_parts(cells, self.memberships.shape[1])[:-1]
        logs, walk = weigh_cells(cells, log_products(members, log(weights), needed))
        plan = EdgePools(cells.keys, cells.sizes, walk, *product_pools(members, weights, needed))
        boosts = kappa(peaks)[cells.sizes]
        with np.errstate(over="ignore"):
            return plan, np.exp(logs + np.log(chances[used])) * boosts, boosts

    def _chances_of(self, sets: Rows, threads: int | None) -> Float64s:
        lattice, _, chances = self._table
        return set_chances(lattice, self.memberships, chances, sets, threads)[0].clip(max=1.0)

    def _log_chances(self, sets: Rows, threads: int | None) -> Float64s:
        logs = log(self._chances_of(sets, threads))
        if not self.uniform_edges:
            return logs
        return np.maximum(logs, self._uniform._log_rates(sets, threads))

    def _sample(self, request: Request) -> Hypergraph:
        plan, means, boosts = self._proposal
        lattice, _, chances = self._table
        expected = means / boosts
        if expected @ plan.sizes > checks.MAX_OUTPUT:  # that bound includes repeated nodes
            expected = (sweep_classes(lattice, self.memberships, chances)[1] * chances)[chances > 0]
        work = _STEPS_PER_DRAW * plan.sizes + (1 - 1 / boosts) * lattice.levels[plan.sizes]
        incidences, steps = float(expected @ plan.sizes), float(means @ work)
        request.afford(edges=expected.sum(), incidences=incidences, steps=steps)

        def keep(edges: Rows, cells: Int64s, levels: Float64s) -> Bools:
            """Draws that repeat no node hit a set at the boost times its probability."""
            levels *= boosts[cells]
            repeats = np.flatnonzero(repeats_in_rows(edges, self.num_nodes))
            levels[np.searchsorted(edges.indptr, repeats, side="right") - 1] = np.inf
            kept, close = levels < 1.0, (levels >= 1.0) & (levels < np.inf)
            kept[close] = levels[close] < kappa(self._chances_of(take_rows(edges, close), 1))
            return kept

        edges = draw_thinned(plan, means, keep, request)
        edges = merge_rows(edges, self.num_nodes, request.threads)
        if self.uniform_edges:
            edges = join_rows([edges, self._uniform._sample(request).rows])
        return self._with_communities(edges)
