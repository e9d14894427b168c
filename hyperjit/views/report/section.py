"""What a section of the report is given, and what it returns.

A section is a function from a `Subject` to a `Section`. It raises `NotApplicable` to have one line
say why it is absent. All text is plain: the page escapes it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.result import Columns
from hyperjit.engine.arrays import Float64s

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class NotApplicable(Exception):
    """The message is a clause such as "the edges have no times"."""


@dataclass(frozen=True)
class Subject:
    """The data to report on. If it has classes, `H` is undirected and every node has one."""

    H: Hypergraph
    labels: Labels | None
    values: tuple[Hypergraph, Float64s] | None
    """The hypergraph in which every node has the numeric attribute, and that attribute."""
    seed: int
    samples: int | None
    threads: int | None

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator of its own for each purpose, so that sections do not disturb each other."""
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class Chart:
    """`draw(ax)` fills one set of axes. Two charts stand side by side, unless they are `wide`."""

    caption: str
    draw: Callable[["Axes"], Any]
    wide: bool = False
    height: float = 3.2


@dataclass(frozen=True)
class Table:
    """Folded away under its caption, unless it is `open`."""

    caption: str
    columns: Columns
    open: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
