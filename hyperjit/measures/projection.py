"""The clique projection, which joins two nodes if an edge holds both, and its pairwise measures."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.degrees import Population, in_population
from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels, LabelsLike
from hyperjit.core.protocol import Kept, Measure, Shuffles, Statistic
from hyperjit.core.result import Columns, Result
from hyperjit.core.strata import Strata
from hyperjit.core.weights import as_tally, resolve_weights
from hyperjit.engine.arrays import Array, Float64s, Int64s, Matrix
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows, repeats_in_rows
from hyperjit.measures.assortativity import agreement
from hyperjit.measures.count_table import class_sizes_among
from hyperjit.measures.counts import type_counts
from hyperjit.measures.neighbours import neighbour_counts, neighbour_lists, shared_weights
from hyperjit.measures.options import MissingLabel, resolve_weighted
from hyperjit.measures.shuffled_projection import MOST_ENDS, shuffled_ends
from hyperjit.measures.undefined import quotient

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ProjectionHomophily(Result):
    """The pairwise measures of the clique projection.

    Attributes
    ----------
    assortativity : float
        Newman's nominal coefficient, which is also `value`.
    classes : ndarray
        The classes that have nodes in the population. The arrays below follow their order.
    ends : ndarray
        How many ends of projected edges are in the class.
    homophily_index, baseline : ndarray
        The share of those whose other end is in the class too, and that share by chance.
    coleman_index : ndarray
        Its excess over the baseline, scaled to run from -1 to 1.
    ba_homophily : ndarray
        For two classes, the preference that homophilic preferential attachment would need to grow
        this graph, where 0.5 is none.
    weighted : bool
        Whether a pair counted once for each edge that holds it.
    """

    assortativity: float
    classes: Array
    ends: Array
    homophily_index: Float64s
    baseline: Float64s
    coleman_index: Float64s
    ba_homophily: Float64s
    weighted: bool

    @property
    def value(self) -> float:
        return self.assortativity

    def columns(self) -> Columns:
        names = "ends", "homophily_index", "baseline", "coleman_index", "ba_homophily"
        return {"class": self.classes, **{name: getattr(self, name) for name in names}}

    def summary(self) -> str:
        kind = "weighted" if self.weighted else "simple"
        return f"Nominal assortativity of the {kind} clique projection: {self.value:.6g}"


def _prepare(
    H: Hypergraph, kept: Kept, statistic: str, labels: Labels, **options: Any
) -> Statistic | None:
    """Shuffles leave the projection as it is, so it is listed once for all of them."""
    plain = not options.get("weighted") and options.get("weights") is None
    if not plain or statistic not in ("coleman_index", "value") or Kept.ACTIVITY not in kept:
        return None
    data, by_class = projection_homophily(H, labels, **options), statistic != "value"
    members = class_sizes_among(labels, in_population(H, options.get("population", "active")))
    if not 0 < data.ends.sum() <= MOST_ENDS:
        return None

    def evaluate(sample: Hypergraph) -> Float64s:
        found = projection_homophily(sample, labels, **options)
        return np.append(found.coleman_index if by_class else [], found.value)

    def cells_of(ends: Float64s, inside: Float64s) -> Float64s:
        value = agreement(inside.sum(), ends @ ends, ends.sum())
        index = _coleman_index(quotient(inside, ends), data.baseline)
        return np.append(index if by_class else [], value)

    def shuffles(_: Strata, cells: Rows) -> Shuffles | None:
        if (totals := shuffled_ends(H, labels, cells)) is None:
            return None

        def draw(key: Key | None) -> Matrix[Float64s]:
            return np.array([*map(cells_of, *totals(key)[..., members > 0])])

        observed = draw(None)
        return Shuffles(observed[0], len(observed), draw)

    keys = {"class": data.classes} if by_class else {}
    return Statistic(keys, evaluate, overall=by_class, shuffles=shuffles)


def _coleman_index(affinity: Float64s, baseline: Float64s) -> Float64s:
    return quotient(affinity - baseline, np.where(affinity < baseline, baseline, 1 - baseline))


@Measure(takes="labels", keys=("class",), statistic="coleman_index", prepare=_prepare)
def projection_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    weighted: bool = False,
    weights: str | None = None,
    population: Population = "active",
    missing: MissingLabel = "error",
    threads: int | None = None,
    force: bool = False,
) -> ProjectionHomophily:
    """The pairwise measures of the clique projection, which is never stored.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    weighted : bool, default False
        Whether a pair counts once for each edge that holds it, instead of once in all.
    weights : str, optional
        The name of an edge attribute. An edge of weight w counts as w parallel edges, so without
        `weighted=True` it matters only whether w is 0.
    population : {"active", "all"}, default "active"
        Which nodes the baseline counts: those that are in some edge, or all of them.
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    ProjectionHomophily
        The assortativity, and a table of indices by class.

    References
    ----------
    Newman (2003). Mixing patterns in networks. Physical Review E 67, 026126.

    Karimi, Génois, Wagner, Singer and Strohmaier (2018). Homophily influences ranking of minorities
    in social networks. Scientific Reports 8, 11077.

    Examples
    --------
    >>> H = Hypergraph([[0, 1, 2], [3, 4, 5], [2, 3]])
    >>> round(projection_homophily(H, list("aaabbb")).assortativity, 4)
    0.7143
    """
    H, labels, _ = resolve_weighted(H, labels, missing, weights)
    members = class_sizes_among(labels, in_population(H, population, threads))
    if checks.flag("weighted", weighted):
        ends, inside = _weighted_ends(H, labels, weights, threads)
    else:
        neighbours = neighbour_counts(H, labels.codes, threads, force)
        ends, inside = (_by_class(labels.codes, counts, labels) for counts in neighbours)
    classes, ends, inside, members = (
        c[members > 0] for c in (labels.classes, ends, inside, members)
    )
    affinity, baseline = quotient(inside, ends), quotient(members - 1, members.sum() - 1)
    bias = _coleman_index(affinity, baseline)
    value = float(agreement(inside.sum(), np.square(ends, dtype=float).sum(), ends.sum()))
    growth = _ba_homophily(ends, inside, members)
    return ProjectionHomophily(
        value, classes, ends, affinity, baseline, bias, growth, bool(weighted)
    )


@with_shared_help
def clique_projection(
    H: Hypergraph,
    *,
    weighted: bool = False,
    weights: str | None = None,
    threads: int | None = None,
    force: bool = False,
) -> "csr_array":
    """The symmetric adjacency matrix, in node order and with an empty diagonal.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    weighted : bool, default False
        Whether an entry is the number of edges that hold both nodes, instead of 1.
    weights : str, optional
        The name of an edge attribute. An edge of weight w counts as w parallel edges, so without
        `weighted=True` it matters only whether w is 0.
    threads : int, optional
        The most threads to use. The result does not depend on it.
    %(force)s

    Returns
    -------
    scipy.sparse.csr_array
        One row and one column for each node.

    Examples
    --------
    >>> clique_projection(Hypergraph([[0, 1, 2], [0, 1]]), weighted=True).toarray()
    array([[0, 2, 1],
           [2, 0, 1],
           [1, 1, 0]])
    """
    from scipy.sparse import csr_array

    H, weighted = checked_hypergraph(H).undirected, checks.flag("weighted", weighted)
    H, amounts = resolve_weights(H, weights)
    indptr, columns, entries = neighbour_lists(H, threads, force)
    if not weighted:
        entries[:] = 1
    elif amounts is not None:
        entries = as_tally(shared_weights(H, amounts, Rows(indptr, columns), threads))
    if indptr[-1] <= checks.MAX_COUNT:  # or SciPy would widen the columns to match
        indptr = indptr.astype(np.int32)
    return csr_array((entries, columns, indptr), shape=(H.num_nodes, H.num_nodes))


def _ba_homophily(ends: Array, inside: Array, class_sizes: Int64s) -> Float64s:
    """Invert the growth model of Karimi et al. (2018) at its fixed point."""
    if len(class_sizes) != 2:
        return np.full(len(class_sizes), np.nan)
    degree_share = quotient(ends, ends.sum())
    own = quotient(inside * float(class_sizes.sum()), float(ends.sum()) * class_sizes)
    pull = own * (1 - degree_share)
    return np.where(own <= 1, quotient(pull, pull + (1 - own) * degree_share), np.nan)


def _weighted_ends(
    H: Hypergraph, labels: Labels, weights: str | None, threads: int | None
) -> tuple[Array, Array]:
    """With multiplicity, the pairs follow from the type counts, in linear time."""
    counts = type_counts(H, labels, weights=weights, population="all", threads=threads)
    # A node held twice is not its own neighbour: its r further copies make r (r + 1) ordered pairs.
    copies = np.flatnonzero(repeats_in_rows(H.rows, H.num_nodes))
    edges = np.searchsorted(H.indptr, copies, side="right")
    places, further = np.unique(edges << 32 | H.indices[copies], return_counts=True)
    amounts = resolve_weights(H, weights)[1]
    pairs = further * (further + 1) * (1 if amounts is None else amounts[(places >> 32) - 1])
    loops = _by_class(labels.codes[places & 0xFFFFFFFF], pairs, labels)
    ends, inside = (
        _by_class(counts.class_index, counts.count * (counts.type * (mates - 1.0)), labels) - loops
        for mates in (counts.size, counts.type)
    )
    return ends, inside


def _by_class(codes: Array, amounts: Array, labels: Labels) -> Array:
    return as_tally(np.bincount(codes, amounts, labels.num_classes))
