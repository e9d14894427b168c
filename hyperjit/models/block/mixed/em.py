"""Expectation-maximisation from several starts, and the data that it works on."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeAlias, TypedDict, TypeVar

import numpy as np

from hyperjit.core import checks
from hyperjit.core.cells import by_size
from hyperjit.core.errors import ConvergenceError, InputError, warn
from hyperjit.core.help import SHARED, filled_in
from hyperjit.core.hypergraph import Hypergraph, checked_hypergraph
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int64s, Out, frozen
from hyperjit.engine.jit import kernel
from hyperjit.engine.merging import first_equal_rows
from hyperjit.engine.random import Seed, draw_key, item_generator
from hyperjit.engine.rows import Rows, take_rows
from hyperjit.engine.threads import progress_bar, run, thread_count
from hyperjit.models.block.common.observed import edges_over, log_factorials
from hyperjit.models.block.mixed.starts import SPECTRAL, Start, numbered_start
from hyperjit.models.communities import communities

State = TypeVar("State")
F = TypeVar("F", bound=Callable[..., Any])
Leap: TypeAlias = Callable[[State, State, float], State]
"""From a state, the one before it and a share, the state that much further along."""

_MOST_CHOSEN = 16
NEGLIGIBLE = 1e-100
"""Fitted weights below this become 0, long before their products lose precision."""


_PATIENCE = 5
_PLAIN_ITERATIONS = 3
_FAIR_TRIAL = 30  # iterations, in which a start can leave its first plateau
_USUAL_ITERATIONS = 100


SHARED["em_options"] = filled_in("""\
restarts : int, default 10
    The number of starts, of which the best is kept. The third is spectral, and the others
    are random.
max_iterations : int, default 1000
    The most iterations of one start.
tolerance : float, default 1e-6
    A start ends when five iterations in a row each gain less than this share of the
    log-likelihood.
%(rng)s
%(threads)s
%(force)s""")
SHARED["convergence"] = filled_in("""\
convergence : Convergence, optional
    How the fit went. Only `fit` sets it.""")


class Convergence(Result):
    """How a fit by expectation-maximisation went.

    Attributes
    ----------
    trace : ndarray
        The log-likelihood of the best start at each iteration.
    restarts : ndarray
        The last log-likelihood of every start. On large data, `HyGMMSBM` gives a lower bound for
        all but the best. `HyperMOSBM` may end a start early that cannot catch up.
    converged : bool
        Whether the best start met the tolerance.
    """

    trace: Float64s
    restarts: Float64s
    converged: bool

    def columns(self) -> Columns:
        return {"iteration": np.arange(len(self.trace)), "log_likelihood": self.trace}

    def summary(self) -> str:
        outcome = "converged" if self.converged else "stopped without converging"
        return (
            f"The best of {len(self.restarts):,} starts {outcome} after {len(self.trace) - 1:,} "
            f"iterations, at a log-likelihood of {self.trace[-1]:.8g}"
        )


class Climb(NamedTuple, Generic[State]):
    """Where one start ended, and the log-likelihood at each iteration up to that state."""

    state: State
    trace: list[float]
    converged: bool

    @property
    def value(self) -> float:
        return self.trace[-1]


class EMOptions(TypedDict, total=False):
    """The options that every fit by EM takes."""

    restarts: int
    max_iterations: int
    tolerance: float
    rng: Seed
    threads: int | None
    force: bool


class CountedEdges(NamedTuple):
    """Distinct edges in order of size, and how often each occurs."""

    edges: Rows
    counts: Float64s

    @property
    def sizes(self) -> Int64s:
        return np.diff(self.edges.indptr)

    def take(self, chosen: Any) -> "CountedEdges":
        return CountedEdges(take_rows(self.edges, chosen), self.counts[chosen])

    def degrees(self, num_nodes: int) -> Float64s:
        degrees = np.zeros(num_nodes)
        np.add.at(degrees, self.edges.values, np.repeat(self.counts, self.sizes))
        return degrees

    def log_factorials(self) -> float:
        return log_factorials(self.counts)


@dataclass(kw_only=True)
class EMSearch:
    """`EMOptions`, checked and with their defaults."""

    restarts: int = 10
    max_iterations: int = 1000
    tolerance: float = 1e-6
    rng: Seed = None
    threads: int | None = None
    force: bool = False

    def __post_init__(self) -> None:
        self.restarts = checks.integer("restarts", self.restarts, 1)
        self.max_iterations = checks.integer("max_iterations", self.max_iterations, 1)
        self.tolerance = checks.number("tolerance", self.tolerance, 0)
        self.rng, self.threads = checks.generator(self.rng), thread_count(self.threads)
        checks.flag("force", self.force)

    def afford(self, what: str, steps: float, starts: int | None = None) -> None:
        """Refuse a fit whose iterations, of so many steps each, would take absurdly long."""
        iterations = (starts or self.restarts) * min(self.max_iterations, _USUAL_ITERATIONS)
        checks.affordable(what, steps=float(steps) * iterations, force=self.force)

    def data(self, H: Hypergraph, weights: str | None, min_size: int = 2) -> CountedEdges:
        """The edges to fit, with a warning about those that are too small for the model."""
        H = checked_hypergraph(H)
        edges = edges_over(H, H.node_table, H.num_nodes)
        data = counted(edges, H.num_nodes, multiplicities(H, weights), min_size, self.threads)
        if not len(data.edges.values):
            raise InputError(f"there is no edge of {max(min_size, 1)} or more nodes to fit")
        if small := np.count_nonzero(np.diff(edges.indptr) < min_size):
            warn(f"{small:,} edges of fewer than {min_size} nodes were left out of the fit")
        return data

    def maximise(
        self,
        data: CountedEdges,
        shape: tuple[int, int],
        start: Callable[[Start], State],
        step: Callable[[State], tuple[float, State]],
        title: str,
        leap: Leap[State] | None = None,
        finish: Callable[[State], Climb[State]] | None = None,
        known: Climb[State] | None = None,
    ) -> tuple[State, Convergence]:
        """The best state found. `step` gives a state's log-likelihood, and a new state no worse.

        `start` makes a state out of each `Start`, whose memberships have this `shape`. If `step`
        works on a lower bound of the likelihood, `finish` climbs on from the best state. A `known`
        fit takes the place of the spectral start, and is the rival of the others.
        """
        key, finals = draw_key(self.rng), []
        best: Climb[State] | None = None
        with progress_bar(f"fitting {title}", self.restarts * self.max_iterations) as advance:

            def attempt(index: int) -> Climb[State]:
                if known and index == min(SPECTRAL, self.restarts - 1):
                    advance(self.max_iterations)
                    return known
                first = numbered_start(index, *data, shape, item_generator(key, index))
                return self.climb(start(first), step, leap, known, advance)

            for found in run(attempt, self.restarts, threads=self.threads):
                finals.append(found.value)
                if math.isfinite(finals[-1]) and (best is None or finals[-1] > best.value):
                    best = found
        if best is None:
            raise ConvergenceError(f"no start of {title} had a finite likelihood")
        state, trace, converged = best
        if finish:
            state, rest, converged = finish(state)
            finals[finals.index(trace[-1])], trace = rest[-1], trace + rest[1:]
        if not converged and self.tolerance > 0:
            warn(f"{title} was still improving after max_iterations={self.max_iterations:,}")
        return state, Convergence(frozen(np.array(trace)), frozen(np.array(finals)), converged)

    def climb(
        self,
        state: State,
        step: Callable[[State], tuple[float, State]],
        leap: Leap[State] | None = None,
        rival: Climb[State] | None = None,
        advance: Callable[[int], Any] = lambda _: None,
    ) -> Climb[State]:
        """Iterate from one state. The trace ends with the log-likelihood of the state returned.

        With `leap`, the steps gather momentum (Nesterov 1983). A leap that lowers the likelihood
        is taken back, and the momentum starts again from nothing. A climb also ends once it is too
        slow to reach its `rival` within `max_iterations`.
        """
        trace: list[float] = []
        calm, momentum, following, plain = 0, 0, state, state
        for iteration in run(int, self.max_iterations + 1, threads=1):
            value, after = step(following)
            if following is not plain and not value >= trace[-1]:
                (value, after), following, momentum = step(plain), plain, 0
            if trace and not math.isfinite(value):
                break
            least = self.tolerance * max(abs(value), 1.0)
            if rival and least and iteration >= _FAIR_TRIAL:
                least = max(least, (rival.value - value) / self.max_iterations)
            small = bool(trace) and abs(value - trace[-1]) < least
            state, calm = following, calm + 1 if small else 0
            trace.append(value)
            advance(iteration > 0)
            if calm == _PATIENCE:
                break
            following = (
                leap(after, plain, momentum / (momentum + 3)) if leap and momentum else after
            )
            plain, momentum = after, momentum + (iteration >= _PLAIN_ITERATIONS)
        advance(self.max_iterations + 1 - len(trace))
        return Climb(state, trace, calm == _PATIENCE)


def takes_options(target: Callable[..., Any]) -> Callable[[F], F]:
    """Spell out a function's `**options` in its signature, for `help` and for fits by name."""

    def decorate(function: F) -> F:
        signature, theirs = inspect.signature(function), inspect.signature(target).parameters
        *own, _ = signature.parameters.values()
        own += [option for option in theirs.values() if option.kind is option.KEYWORD_ONLY]
        vars(function)["__signature__"] = signature.replace(parameters=own)
        return function

    return decorate


def counted(
    edges: Rows, num_nodes: int, weights: Float64s | None, min_size: int, threads: int | None
) -> CountedEdges:
    sizes = np.diff(edges.indptr)
    counts = np.bincount(first_equal_rows(edges, num_nodes, threads), weights, len(sizes))
    firsts = np.flatnonzero((counts > 0) & (sizes >= min_size))
    firsts = firsts[by_size(sizes[firsts])]
    return CountedEdges(take_rows(edges, firsts, threads), counts[firsts].astype(np.float64))


def chosen_count(value: Any, H: Hypergraph, weights: str | None = None) -> int:
    """The number asked for, or else that of `communities`.

    At least two are fitted, since these models also find classes that repel their own kind. A node
    has a parameter for each, so there are no more than a node has edges on average.
    """
    if value is None:
        found = communities(H, weights=weights, rng=0).count if H.sizes.max(initial=0) > 1 else 1
        mean_degree = H.num_incidences // max(int(np.count_nonzero(H.degrees)), 1)
        value = max(min(found, mean_degree, _MOST_CHOSEN), 2)
    return community_count("num_communities", value, H.num_nodes)


def community_count(name: str, value: Any, num_nodes: int) -> int:
    """A fit holds about ten tables of nodes by communities."""
    return checks.integer(
        name, value, 1, min(10_000, int(checks.MAX_OUTPUT / 10 / max(num_nodes, 1)))
    )


def multiplicities(H: Hypergraph, weights: str | None) -> Float64s | None:
    if weights is None:
        return None
    if not isinstance(weights, str):
        raise InputError(f"weights must be the name of an edge attribute, not {weights!r:.60}")
    return checks.numbers(f"the edge attribute {weights!r}", H.edge_table.attr(weights), 0, 1e15)


def further(new: Float64s, old: Float64s, share: float) -> Float64s:
    """Go on by that share of each entry's growth, but at most halve or double it."""
    out = np.empty(new.shape)
    _go_further(new.ravel(), old.ravel(), share, out.ravel())
    return out


@kernel
def _go_further(new: Float64s, old: Float64s, share: float, out: Out[Float64s]) -> None:
    for place in range(len(out)):
        growth = new[place] / old[place] if old[place] > 0.0 else 1.0
        out[place] = new[place] * min(max(1.0 + share * (growth - 1.0), 0.5), 2.0)
