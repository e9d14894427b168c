"""Each node's degree, split by the size of the edge and by its type."""

import numpy as np

from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike
from hyperjit.core.result import Columns, Result
from hyperjit.core.weights import as_tally
from hyperjit.engine.arrays import Array, Int32s, Int64s, Matrix, Out
from hyperjit.engine.jit import kernel
from hyperjit.engine.ragged import run_rows
from hyperjit.engine.rows import row_of_values
from hyperjit.measures.options import MissingLabel, resolve_weighted
from hyperjit.measures.tallies import tally_classes, type_slots


class TypedDegrees(Result):
    """Degrees by size and type.

    Attributes
    ----------
    node, size, type, degree : ndarray
        Node `node[i]` is in `degree[i]` edges of `size[i]` nodes that hold `type[i]` members of its
        class, itself included. Degrees of 0 are not stored.
    """

    node: Array
    size: Int64s
    type: Int64s
    degree: Array

    def columns(self) -> Columns:
        return {"node": self.node, "size": self.size, "type": self.type, "degree": self.degree}


@with_shared_help
def typed_degrees(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    weights: str | None = None,
    missing: MissingLabel = "error",
    threads: int | None = None,
) -> TypedDegrees:
    """Split each node's degree by the size of the edge and by its type for the node's class.

    Parameters
    ----------
    H : Hypergraph
        The data. Direction is ignored.
    %(labels)s
    %(weights)s
    %(missing)s
    threads : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    TypedDegrees
        A row for each node, size and type that occur together.

    References
    ----------
    Veldt, Benson and Kleinberg (2023). Combinatorial characterizations and impossibilities for
    higher-order homophily. Science Advances 9, eabq3200.

    Examples
    --------
    >>> H = hj.Hypergraph([[0, 1], [0, 2], [0, 1]])
    >>> hj.typed_degrees(H, ["a", "a", "b"]).to_frame().query("node == 0")
       node  size  type  degree
    0     0     2     1       1
    1     0     2     2       2
    """
    H, labels, amounts = resolve_weighted(H, labels, missing, weights)
    slots, keys = type_slots(H), np.empty(H.num_incidences, np.int64)

    def chunk(start: int, stop: int) -> None:
        tally = np.zeros(labels.num_classes, np.int64)
        _own_slots(H.indptr[start : stop + 1], H.indices, labels.codes, slots, tally, keys)

    run_rows(chunk, H.indptr, threads=threads)
    runs = None if amounts is None else np.unique(keys, return_inverse=True)[1]
    keys.sort()
    table = np.zeros((4, np.count_nonzero(keys[1:] != keys[:-1]) + bool(len(keys))), np.int64)
    _count_runs(keys, slots, row_of_values(slots), table)
    nodes, size, type_, degree = table
    if runs is not None and amounts is not None:
        degree = as_tally(np.bincount(runs, np.repeat(amounts, H.sizes)))
    return TypedDegrees(H.node_ids.take(nodes), size, type_, degree)


@kernel
def _own_slots(
    indptr: Int64s,
    indices: Int32s,
    codes: Int32s,
    slots: Int64s,
    tally: Out[Int64s],
    keys: Out[Int64s],
) -> None:
    """Each incidence's key is its node, and then the slot of its edge's type for that node."""
    for edge in range(len(indptr) - 1):
        start, stop = indptr[edge], indptr[edge + 1]
        tally_classes(indices, start, stop, codes, tally)
        for place in range(np.uint64(start), np.uint64(stop)):
            slot = slots[stop - start] + tally[np.uint32(codes[np.uint32(indices[place])])]
            keys[place] = np.int64(indices[place]) << 32 | slot
        for place in range(np.uint64(start), np.uint64(stop)):
            tally[np.uint32(codes[np.uint32(indices[place])])] = 0


@kernel
def _count_runs(keys: Int64s, slots: Int64s, sizes: Int32s, table: Out[Matrix[Int64s]]) -> None:
    """The node, size, type and count of each run of equal keys."""
    runs, previous = 0, -1
    for key in keys:
        runs, previous = runs + (key != previous), key
        run, slot = np.uint64(runs - 1), np.uint32(key)
        table[0, run], table[1, run] = key >> 32, sizes[slot]
        table[2, run] = slot - slots[np.uint32(sizes[slot])]
        table[3, run] += 1
