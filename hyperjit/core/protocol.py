"""What measures and models declare, so that studies can combine them without knowing any."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto
from typing import Any, Literal, NamedTuple, TypeVar

from hyperjit.core.help import with_shared_help
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.result import Columns
from hyperjit.core.strata import Strata
from hyperjit.engine.arrays import Float64s, Int64s, Matrix
from hyperjit.engine.random import Key
from hyperjit.engine.rows import Rows

F = TypeVar("F", bound=Callable[..., Any])


class Kept(Flag):
    """What every sample of a model has in common with the data that it was fitted to."""

    NOTHING = 0
    NODES = auto()
    """The nodes, with their ids and attributes."""
    SIZES = auto()
    """The number of edges of each size."""
    DEGREES = auto()
    DEGREES_BY_SIZE = auto()
    """Each node's degree in the edges of each size."""
    ACTIVE_NODES = auto()
    """Which nodes count as being in some edge."""
    ACTIVITY = auto()
    """Which nodes are in some edge, and roughly how active each class is at each size."""


class Sparse(NamedTuple):
    """The values of some distinct cells. All the others are 0."""

    cells: Int64s
    values: Float64s


class Proportions(NamedTuple):
    """The proportion that each cell rises with, so that its interval can stay in range.

    `evaluate` gives the proportions, and `to_cells` turns one proportion per cell into the cells'
    values. In the data, each is a proportion of about `edges` edges, of `size` nodes (0 for all).
    """

    evaluate: Callable[[Hypergraph], Float64s | Sparse]
    to_cells: Callable[[Float64s], Float64s]
    edges: Float64s
    size: Int64s


class Shuffles(NamedTuple):
    """A centred statistic on the data, and on `batch` shuffles at once, one in each row."""

    observed: Float64s
    batch: int
    draw: Callable[[Key], Matrix[Float64s]]


class Influence(NamedTuple):
    """What each incidence adds to the error of the overall excess, and that error's variance."""

    scores: Float64s
    variance: float


@dataclass(frozen=True)
class Statistic:
    """A fixed table of cells, and how to compute them on the data or on a sample.

    `keys` names the cells. With `overall`, `evaluate` returns one more cell at the end: the value
    for the whole hypergraph. The cells must never be chosen by their observed values.

    `centred` is `evaluate` less roughly what the classes' activity in that sample predicts, give
    or take a constant. It varies less than `evaluate` does, so a test of it has more power.
    `proportions` is called only when intervals are wanted. `resampled` is a quick approximation to
    the measure, with its own baseline, on a resample of the data. A `curved` statistic is not
    scaled by its room above chance, so its excess is far from linear in the classes' shares.

    A statistic that has closed forms for the test of homophily gives them too. `shuffles` takes the
    strata and the cells of the matched shuffle, and may return None. `variance` is that of each
    cell's excess over rewiring within the strata: one row for the side of 0, and one for the other.
    `influence` breaks the last cell's error down, so that its covariance with other data on the
    same people can be found.
    """

    keys: Columns
    evaluate: Callable[[Hypergraph], Float64s | Sparse]
    overall: bool = False
    centred: Callable[[Hypergraph], Float64s] | None = None
    resampled: Callable[[Hypergraph], Float64s] | None = None
    curved: bool = False
    proportions: Callable[[], Proportions] | None = None
    shuffles: Callable[[Strata, Rows], Shuffles | None] | None = None
    variance: Callable[[Strata], Matrix[Float64s]] | None = None
    influence: Callable[[Strata], Influence] | None = None

    @property
    def rows(self) -> int:
        """Without keys, there is one."""
        return len(next(iter(self.keys.values()), [0]))

    @property
    def cells(self) -> int:
        return self.rows + self.overall


@dataclass(frozen=True)
class Measure:
    """A measure's declaration.

    takes: what follows the hypergraph: classes, a numeric attribute, or nothing.
    keys: the columns of its table that name a row.
    statistic: the column, or the field of its result, that studies use by default.
    null: the name of its default null model. With "configuration", a measure that is given labels
        or values gets the test of homophily instead.
    rewiring: if false, rewiring would break what it needs, so it gets the test of homophily with
        the matched shuffle alone, whatever `null` is.
    resampling: whether resampling edges gives valid intervals for it.
    prepare: `prepare(H, kept, statistic, *args, **options)` may return a `Statistic` that does
        once whatever `kept` allows, or None to have the measure called on each sample.
    estimate: the column that intervals and sweeps give by default, before `statistic` or `value`.
    recentre: whether resampling shifts its value, so that intervals must be moved back.
    closed: whether it takes downward-closed data, in which a trimmed edge is an edge already.
    """

    takes: Literal["labels", "values", None]
    keys: tuple[str, ...]
    statistic: str
    null: str = "configuration"
    resampling: bool = False
    prepare: Callable[..., Statistic | None] | None = None
    estimate: str | None = None
    recentre: bool = False
    closed: bool = False
    rewiring: bool = True

    def __call__(self, function: F) -> F:
        function.measure = self  # type: ignore[attr-defined]
        # The result type carries it too, for a user's function that wraps the measure.
        if isinstance(result := function.__annotations__.get("return"), type):
            result.measure = self  # type: ignore[attr-defined]
        return with_shared_help(function)


def declaration(function: Callable[..., Any]) -> Measure | None:
    """The declaration of one of our measures or result types; None for any other function."""
    found = getattr(function, "measure", None)
    return found if isinstance(found, Measure) else None
