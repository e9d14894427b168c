"""What a section of the report is given, and what it returns.

A section is a function from a `Subject` to a `Section`. It raises `NotApplicable` to have one line
say why it is absent. All text is plain: the page escapes it.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hyperjit.core.degrees import Population
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.result import Columns
from hyperjit.core.strata import Within
from hyperjit.engine.arrays import Float64s
from hyperjit.studies.statistic import Call
from hyperjit.studies.tasks import ExecutorLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class NotApplicable(Exception):
    """The message is a clause such as "the edges have no times"."""


class Valued(NamedTuple):
    """A numeric attribute, and the hypergraph in which every node has it."""

    H: Hypergraph
    values: Float64s
    name: str


@dataclass(frozen=True)
class Subject:
    """The data to report on. `H` is undirected, and if there are classes, every node has one."""

    H: Hypergraph
    labels: Labels | None
    valued: Valued | None
    seed: int
    samples: int | None
    threads: int | None
    with_roles: Hypergraph | None = None
    within: Within = None
    periods: int | None = None
    weights: str | None = None
    population: Population = "active"
    labels_name: str = "class"
    executor: ExecutorLike = None

    @cached_property
    def by_size(self) -> Hypergraph:
        """`H` with its edges in order of size, in which samples are drawn and measured faster."""
        return self.H.select_edges(self.H.layout.by_size.values)

    @property
    def classes(self) -> Labels:
        """The labels, for a section that needs at least two classes."""
        if self.labels is None:
            raise NotApplicable("no classes were given")
        if self.labels.num_classes < 2:
            raise NotApplicable("there is only one class")
        return self.labels

    def call(
        self, measure: Callable[..., Any], *args: Any, statistic: Any = None, **options: Any
    ) -> Call:
        """A call of one of our measures, with those of the report's options that it takes."""
        shared = {"weights": self.weights, "population": self.population, "threads": self.threads}
        taken = inspect.signature(measure).parameters
        options = {name: shared[name] for name in shared if name in taken} | options
        return Call(measure, args, options, statistic)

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
class CaptionedTable:
    """Folded away under its caption, unless it is `open`."""

    caption: str
    columns: Columns
    open: bool = False
    decimals: int = 6


@dataclass(frozen=True)
class Scores:
    """Single numbers for the table that sets every measure against a null.

    `call` computes them on a sample, in about `steps` nanosecond-sized steps. They get their
    default test unless `null` names a model, on `data` if that is not the subject's `H`.
    """

    observed: Mapping[str, float]
    call: Call
    steps: float
    null: str | None = None
    data: Hypergraph | None = None


@dataclass(frozen=True)
class Section:
    """One part of the page.

    `cuts` are clauses that say what was done less fully because the data is large. `findings` are
    the sentences that the printed report repeats. A section with any comes before the measures.
    """

    title: str
    paragraphs: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[CaptionedTable] = ()
    scores: Sequence[Scores] = ()
    cuts: Sequence[str] = ()
    findings: Sequence[str] = ()
