"""The clique projection, which joins two nodes if an edge holds both, and its pairwise measures."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hyperjit.core import checks
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import Labels, LabelsLike, resolve_labels
from hyperjit.core.protocol import Measure
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Float64s, Int32s, Int64s, Matrix, Out
from hyperjit.engine.intrinsics import prefetch
from hyperjit.engine.kernel import inner, kernel
from hyperjit.engine.ragged import per_thread
from hyperjit.engine.rows import Rows, offsets, repeats_in_rows
from hyperjit.engine.threads import run_chunks
from hyperjit.measures.counts import TypeCounts, type_counts
from hyperjit.measures.grid import Grid
from hyperjit.measures.homophily import HypergraphHomophily
from hyperjit.measures.nominal import agreement
from hyperjit.measures.undefined import quotient

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHUNK_PAIRS = 1 << 22
_BLOCK, _BUFFERED = 8, 2048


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
        neighbours = _neighbour_counts(H, labels.codes, threads, force)
        ends, inside = (_by_class(labels.codes, counts, labels) for counts in neighbours)

    index, twos = np.arange(labels.num_classes), np.full(labels.num_classes, 2)
    cells = np.hstack([[index, twos, twos - 1, ends - inside], [index, twos, twos, inside // 2]])
    pairs = TypeCounts(labels.classes, labels.class_sizes, *cells[:, cells[3] > 0])
    grid = Grid(labels.classes, index, twos)
    scores = HypergraphHomophily(pairs, "standard", "exact", grid).columns()
    affinity, baseline, bias = (scores[name][1::2] for name in ("affinity", "baseline", "bias"))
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
    what, largest = "the clique projection", int(H.sizes.max(initial=0))
    checks.affordable(what, output=min(largest, H.num_nodes) ** 2, force=force)
    indptr = offsets(_neighbour_counts(H, np.zeros(H.num_nodes, np.int32), threads, force)[0])
    checks.affordable(what, output=indptr[-1], force=force)
    columns, weights = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.int64)
    scratch = per_thread(
        lambda: (np.zeros(H.num_nodes, np.int64), np.empty(H.num_nodes + 1, np.int32))
    )

    def chunk(scan: "_Scan", start: int, stop: int) -> None:
        tally, found = scratch()
        _fill_rows(scan, start, stop, tally, found, indptr, columns, weights)

    _over_nodes(H, chunk, threads, force)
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


class _Scan(NamedTuple):
    """What a thread needs to list a node's neighbours. The members end in a block of padding."""

    edges: Rows
    memberships: Rows
    buffer: Out[Int32s]


def _neighbour_counts(H: Hypergraph, codes: Int32s, threads: int | None, force: bool) -> Int32s:
    """Two rows: each node's distinct neighbours, and those of them in its class."""
    counts = np.empty((2, H.num_nodes), np.int32)
    marks = per_thread(lambda: np.column_stack([np.full_like(codes, -1), codes]))

    def chunk(scan: "_Scan", start: int, stop: int) -> None:
        _count_neighbours(scan, start, stop, marks(), counts)

    _over_nodes(H, chunk, threads, force)
    return counts


def _over_nodes(
    H: Hypergraph, task: Callable[[_Scan, int, int], None], threads: int | None, force: bool
) -> None:
    counts = H.layout.size_counts
    pairs = float(counts @ np.arange(len(counts), dtype=float) ** 2)
    what = f"projecting edges of up to {len(counts) - 1:,} nodes (select_sizes can cap that)"
    checks.affordable(what, steps=pairs, force=force)
    # The second bound is for a chunk whose nodes are all in the largest edge.
    nodes = min(_CHUNK_PAIRS * H.num_nodes / max(pairs, 1), 64 * _CHUNK_PAIRS / len(counts))
    rows = Rows(H.indptr, np.append(H.indices, np.zeros(_BLOCK, np.int32))), H.memberships
    scan = per_thread(lambda: _Scan(*rows, np.empty(_BUFFERED + len(counts) + _BLOCK, np.int32)))
    run_chunks(lambda *span: task(scan(), *span), H.num_nodes, int(nodes) + 1, threads=threads)


@inner
def _gather(scan: _Scan, place: int, stop: int) -> tuple[int, int]:
    """Copy the members of the edges from one place in the memberships on, until the buffer is full.

    Returns the next place and the number copied. Copying whole blocks, and scanning them in one
    long loop, avoids a mispredicted branch for each short edge.
    """
    (indptr, members), (_, edges), buffer = scan
    count, last = 0, len(edges) - 1
    while (place < stop) & (count < _BUFFERED):
        prefetch(indptr, edges[np.uint64(min(place + 32, last))])
        prefetch(members, indptr[np.uint32(edges[np.uint64(min(place + 16, last))])])
        edge = np.uint32(edges[np.uint64(place)])
        start, size = indptr[edge], indptr[np.uint32(edge + 1)] - indptr[edge]
        copied = 0
        while copied < size:
            for lane in range(_BLOCK):
                buffer[np.uint64(count + copied + lane)] = members[np.uint64(start + copied + lane)]
            copied += _BLOCK
        place, count = place + 1, count + size
    return place, count


@kernel
def _count_neighbours(
    scan: _Scan, start: int, stop: int, marks: Out[Matrix[Int32s]], counts: Out[Matrix[Int32s]]
) -> None:
    """A row of `marks` holds the last node that met this one, and this one's class."""
    for node in range(start, stop):
        marks[node, 0] = node
        own, neighbours, alike = marks[node, 1], 0, 0
        place, end = scan.memberships.indptr[node], scan.memberships.indptr[node + 1]
        while place < end:
            place, gathered = _gather(scan, place, end)
            for position in range(gathered):
                other = np.uint32(scan.buffer[position])
                new = marks[other, 0] != node
                marks[other, 0] = node
                neighbours += new
                alike += new & (marks[other, 1] == own)
        counts[0, node], counts[1, node] = neighbours, alike


@kernel
def _fill_rows(
    scan: _Scan,
    start: int,
    stop: int,
    tally: Out[Int64s],
    found: Out[Int32s],
    indptr: Int64s,
    columns: Out[Int32s],
    weights: Out[Int64s],
) -> None:
    for node in range(start, stop):
        tally[node], count = 1, 0
        place, end = scan.memberships.indptr[node], scan.memberships.indptr[node + 1]
        while place < end:
            place, gathered = _gather(scan, place, end)
            for position in range(gathered):
                other = np.uint32(scan.buffer[position])
                found[np.uint64(count)] = other
                count += tally[other] == 0
                tally[other] += 1
        tally[node] = 0
        for index in range(count):
            entry, other = np.uint64(indptr[node] + index), np.uint32(found[index])
            columns[entry], weights[entry] = other, tally[other]
            tally[other] = 0
