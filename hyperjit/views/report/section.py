"""What a section of the report is given, and what it returns.

A section is a function from a `Subject` to a `Section`. It raises `NotApplicable` to have one line
say why it is absent. All text is plain: the page escapes it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.result import Columns
from hyperjit.studies.statistic import Call

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class NotApplicable(Exception):
    """The message is a clause such as "the edges have no times"."""


@dataclass(frozen=True)
class Subject:
    """The data to report on. If it has classes, `H` is undirected and every node has one."""

    H: Hypergraph
    labels: Labels | None
    values: tuple[Hypergraph, str] | None
    """The hypergraph in which every node has the numeric attribute, and that attribute's name."""
    seed: int
    samples: int | None
    threads: int | None

    @property
    def classes(self) -> Labels:
        """The labels, for a section that needs at least two classes."""
        if self.labels is None:
            raise NotApplicable("no classes were given")
        if self.labels.num_classes < 2:
            raise NotApplicable("there is only one class")
        return self.labels

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator of its own for each purpose, so that sections do not disturb each other."""
        return np.random.default_rng([self.seed, *purpose.encode()])


@dataclass(frozen=True)
class Chart:
    """`draw(ax)` fills one set of axes. A line holds two charts, three `small` or one `wide`."""

    caption: str
    draw: Callable[["Axes"], Any]
    wide: bool = False
    small: bool = False
    height: float = 3.2


@dataclass(frozen=True)
class Table:
    """Folded away under its caption, unless it is `open`."""

    caption: str
    columns: Columns
    open: bool = False
    decimals: int = 6


@dataclass(frozen=True)
class Scores:
    """Single numbers for the table that sets every measure against a null.

    `call` computes them on a sample, in about `steps` nanosecond-sized steps.
    """

    observed: Mapping[str, float]
    call: Call
    steps: float
    null: str = "configuration"


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    scores: Sequence[Scores] = ()
