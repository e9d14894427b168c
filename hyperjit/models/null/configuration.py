"""The configuration model: every node keeps its degree, and every edge its size."""

from typing import Any, Self

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.labels import LabelsLike, resolve_labels
from hyperjit.core.protocol import Kept
from hyperjit.engine.arrays import Array
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.rows import Rows, row_of_values
from hyperjit.models.null.rewiring.blocks import blocks_in_place, gathered_blocks
from hyperjit.models.null.rewiring.model import Rewiring
from hyperjit.models.null.rewiring.plan import MOVES, SWEEP, Plan, Space, groups
from hyperjit.models.null.rewiring.start import check_inside, realise


class Configuration(Rewiring):
    """Hypergraphs with the data's degrees and edge sizes (Chodrow 2020), sampled by rewiring.

    The sample space has parallel edges unless `parallel=False`, and no repeated members unless
    `repeats=True`. The law is `"stub"`-labelled (uniform over incidence matrices) or
    `"vertex"`-labelled (uniform over multisets of edges). `by_size` also keeps each node's degree
    at each size. `classes` also keeps each edge's class composition, and with `by_composition` each
    node's degree in each composition; those two variants are ours.

    `move` is our `"sweep"`, Chodrow's `"reshuffle"`, or a `"trade"` (reconstructed after Kraakman
    and Stegehuis). All give the same law. Plain moves do not connect the spaces without parallel
    edges, so there the chain may pass through them, at a penalty that is tuned automatically.

    >>> H = hj.Hypergraph([[0, 1, 2], [0, 3], [2, 3, 4]])
    >>> hj.models.Configuration.fit(H).sample(rng=0).degrees
    array([2, 1, 2, 2, 1])
    """

    by_size: bool = False
    repeats: bool = False
    parallel: bool = True
    move: str = SWEEP
    classes: Array | None = None
    by_composition: bool = False

    @classmethod
    def fit(
        cls,
        H: Hypergraph,
        *,
        labelling: str = "stub",
        by_size: bool = False,
        repeats: bool = False,
        parallel: bool = True,
        move: str = SWEEP,
        labels: LabelsLike = None,
        by_composition: bool = False,
        missing: str = "error",
        passes: int | None = None,
    ) -> Self:
        """Start from `H`. With `labels`, only nodes of one class trade places."""
        H, classes = checked_hypergraph(H).undirected, None
        if labels is not None:
            labelled, found = resolve_labels(H, labels, missing)
            if labelled.num_incidences == H.num_incidences:  # unlabelled isolated nodes can stay
                classes = np.zeros(H.num_nodes, np.int32)
                classes[H.node_table.locate(labelled.node_ids)] = found.codes
            else:
                H, classes = labelled, found.codes
        return cls(
            data=H,
            labelling=labelling,
            by_size=by_size,
            repeats=repeats,
            parallel=parallel,
            move=move,
            classes=classes,
            by_composition=by_composition,
            passes=passes,
        )

    @classmethod
    def from_sequences(
        cls,
        degrees: Any,
        sizes: Any,
        *,
        repeats: bool = False,
        parallel: bool = True,
        **options: Any,
    ) -> Self:
        """Start from a degree per node and a size per edge. Other options are as for `fit`."""
        if options.get("by_size") or "labels" in options:
            raise InputError("by_size and labels need a hypergraph to fit, not sequences alone")
        space = Space(
            repeats=checks.flag("repeats", repeats), parallel=checks.flag("parallel", parallel)
        )
        return cls.fit(
            realise(degrees, sizes, space), repeats=repeats, parallel=parallel, **options
        )

    @property
    def preserves(self) -> Kept:
        by_size = self.by_size or self.by_composition
        return super().preserves | (Kept.DEGREES_BY_SIZE if by_size else Kept.NOTHING)

    @property
    def description(self) -> str:
        details = {
            f"{self.labelling}-labelled": True,
            "by size": self.by_size,
            "sizes pooled": not self.by_size and not self.by_composition,
            "repeated members allowed": self.repeats,
            "no parallel edges": not self.parallel,
            "keeping classes": self.classes is not None,
            "by composition": self.by_composition,
        }
        return f"Configuration ({', '.join(text for text, holds in details.items() if holds)})"

    def _make_plan(self) -> Plan:
        for name in ("by_size", "repeats", "parallel", "by_composition"):
            self._set(**{name: checks.flag(name, getattr(self, name))})
        checks.choice("move", self.move, MOVES)
        H = self.data.undirected
        space = Space(self.labelling == "vertex", self.repeats, self.parallel)
        check_inside(H, space)
        if self.classes is not None:
            return Plan(H, blocks_in_place(H.indptr), space, groups(self._class_groups(H)))
        if self.by_composition:
            raise InputError("by_composition needs labels")
        blocks = gathered_blocks(H, space, by_size=self.by_size, move=self.move)
        return Plan(H, blocks, space, groups(), self.move, self.by_size)

    def _class_groups(self, H: Hypergraph) -> Array:
        if self.move != SWEEP:
            raise InputError(f"keeping classes needs move='sweep', not {self.move!r}")
        last = H.num_nodes - 1
        classes: Any = checks.integers("classes", self.classes, 0, last, shape=(H.num_nodes,))
        self._set(classes=classes)
        held = classes[H.indices]
        kinds = H.sizes * self.by_size
        if self.by_composition:
            kinds = first_equal_rows(Rows(H.indptr, held.astype(np.int32)), H.num_nodes).astype(
                np.int64
            )
        return np.unique(held << 32 | kinds[row_of_values(H.indptr)], return_inverse=True)[1]
