"""The clique projection, which joins two nodes if an edge holds both, and its pairwise measures."""

from typing import TYPE_CHECKING

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Measure
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Float64s, Int64s
from hyperjit.engine.rows import repeats_in_rows
from hyperjit.measures.assortativity import agreement
from hyperjit.measures.counts import type_counts
from hyperjit.measures.neighbours import neighbour_counts, neighbour_lists
from hyperjit.measures.undefined import quotient

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class ProjectionHomophily(Result):
    """Newman's nominal `assortativity` of the projection, and three indices for each class.

    ends: the ends of projected edges that are in the class.
    homophily_index: the share of those whose other end is in it too. `baseline` is that of chance.
    coleman_index: its excess over the baseline, scaled to run from -1 to 1.
    ba_homophily: for two classes, the preference that homophilic preferential attachment would
        need to grow this graph, where 0.5 is none.
    """

    assortativity: float
    classes: Array
    ends: Int64s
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


@Measure(takes="labels", keys=("class",), statistic="coleman_index")
def projection_homophily(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    weighted: bool = False,
    missing: str = "error",
    threads: int | None = None,
    force: bool = False,
) -> ProjectionHomophily:
    """The pairwise measures of the clique projection, which is never stored.

    A pair counts once, or with `weighted` once for each edge that holds it.

    >>> H = Hypergraph([[0, 1, 2], [3, 4, 5], [2, 3]])
    >>> round(projection_homophily(H, list("aaabbb")).assortativity, 4)
    0.7143
    """
    H, labels = resolve_labels(H, labels, missing)
    if checks.flag("weighted", weighted):
        ends, inside = _weighted_ends(H, labels, threads)
    else:
        neighbours = neighbour_counts(H, labels.codes, threads, force)
        ends, inside = (_by_class(labels.codes, counts, labels) for counts in neighbours)
    affinity, baseline = quotient(inside, ends), quotient(labels.class_sizes - 1, H.num_nodes - 1)
    bias = quotient(affinity - baseline, np.where(affinity < baseline, baseline, 1 - baseline))
    value = float(agreement(inside.sum(), np.square(ends, dtype=float).sum(), ends.sum()))
    growth = _ba_homophily(ends, inside, labels.class_sizes)
    return ProjectionHomophily(
        value, labels.classes, ends, affinity, baseline, bias, growth, bool(weighted)
    )


def clique_projection(
    H: Hypergraph, *, weighted: bool = False, threads: int | None = None, force: bool = False
) -> "csr_array":
    """The symmetric adjacency matrix, in node order and with an empty diagonal.

    An entry is 1, or with `weighted` the number of edges that hold both nodes.

    >>> clique_projection(Hypergraph([[0, 1, 2], [0, 1]]), weighted=True).toarray()
    array([[0, 2, 1],
           [2, 0, 1],
           [1, 1, 0]])
    """
    from scipy.sparse import csr_array

    H, weighted = checked_hypergraph(H).undirected, checks.flag("weighted", weighted)
    indptr, columns, weights = neighbour_lists(H, threads, force)
    if not weighted:
        weights[:] = 1
    if indptr[-1] <= checks.MAX_COUNT:  # or SciPy would widen the columns to match
        indptr = indptr.astype(np.int32)
    return csr_array((weights, columns, indptr), shape=(H.num_nodes, H.num_nodes))


def _ba_homophily(ends: Int64s, inside: Int64s, class_sizes: Int64s) -> Float64s:
    """Invert the growth model of Karimi et al. (2018) at its fixed point."""
    if len(class_sizes) != 2:
        return np.full(len(class_sizes), np.nan)
    degree_share = quotient(ends, ends.sum())
    own = quotient(inside * float(class_sizes.sum()), float(ends.sum()) * class_sizes)
    pull = own * (1 - degree_share)
    return np.where(own <= 1, quotient(pull, pull + (1 - own) * degree_share), np.nan)


def _weighted_ends(H: Hypergraph, labels: Labels, threads: int | None) -> tuple[Int64s, Int64s]:
    """With multiplicity, the pairs follow from the type counts, in linear time."""
    counts = type_counts(H, labels, threads=threads)
    # A node held twice is not its own neighbour: its r further copies make r (r + 1) ordered pairs.
    copies = np.flatnonzero(repeats_in_rows(H.rows, H.num_nodes))
    edges = np.searchsorted(H.indptr, copies, side="right")
    places, further = np.unique(edges << 32 | H.indices[copies], return_counts=True)
    loops = _by_class(labels.codes[places & 0xFFFFFFFF], further * (further + 1), labels)
    ends, inside = (
        _by_class(counts.class_index, counts.count * counts.type * (mates - 1), labels) - loops
        for mates in (counts.size, counts.type)
    )
    return ends, inside


def _by_class(codes: Array, amounts: Array, labels: Labels) -> Int64s:
    return np.bincount(codes, amounts, labels.num_classes).astype(np.int64)
