"""Maximum likelihood by batch or stochastic EM, with standard errors."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.errors import InfeasibleError, warn
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Bools, Float64s, Int64s, Matrix
from hyperjit.engine.random import draw_key
from hyperjit.engine.rows import offsets
from hyperjit.engine.threads import interruptible, progress_bar, run, useful_threads
from hyperjit.measures.overlaps import Arrivals
from hyperjit.models.copying import em
from hyperjit.models.copying.evidence import (
    Chances,
    Evidence,
    by_slot,
    chances_of,
    explainable,
    log_constants,
    map_evidence,
)
from hyperjit.models.copying.step import Step, mean_count

_FEWEST_TASKS = 40  # starting the threads of an iteration costs about as much
_MOST_ERRORS = 2048
"""The information matrix is dense, so rarer counts of gamma than these many are held fixed."""


class Estimate(Result):
    """How a fit went. A standard error is NaN where the parameter is at the edge of its range.

    `explained` edges entered the fit, and `unexplained` ones could not have been copied from any
    earlier edge. Stochastic EM reads only the `examined` ones, and scales its totals up from them.
    `trace` holds alpha, the mean of gamma and, for batch EM, the log-likelihood, by iteration.
    """

    alpha: float
    beta: Float64s
    gamma: Float64s
    alpha_error: float
    beta_errors: Float64s
    gamma_errors: Float64s
    log_likelihood: float
    explained: int
    unexplained: int
    examined: int
    iterations: int
    trace: dict[str, Float64s]

    def summary(self) -> str:
        return (
            f"log-likelihood {self.log_likelihood:,.2f} over {self.explained:,} edges "
            f"({self.unexplained:,} more are unexplained), after {self.iterations:,} iterations"
        )

    def columns(self) -> Columns:
        laws = {"beta": self.beta, "gamma": self.gamma}
        names = [f"{name}[{count}]" for name, law in laws.items() for count in range(len(law))]
        return {
            "parameter": np.array(["alpha", *names], object),
            "value": np.r_[self.alpha, self.beta, self.gamma],
            "standard_error": np.r_[self.alpha_error, self.beta_errors, self.gamma_errors],
        }


class Plan(NamedTuple):
    """A fit's checked options. Without `initial`, the supports may be None: as long as needed."""

    anchored: bool
    first: int
    novel_counts: int | None
    extant_counts: int | None
    initial: Step | None
    batch_size: int | None
    max_iterations: int
    tolerance: float
    rng: np.random.Generator
    threads: int | None
    force: bool


@dataclass(frozen=True)
class _Data:
    """`sizes` are those of the possible parents, and `most_rows` bounds the rows of one edge."""

    blocks: list[Evidence]
    edges: int
    sizes: Int64s
    most_rows: int
    threads: int | None

    def expect(self, step: Step) -> tuple[float, Chances, em.Totals]:
        chances = chances_of(step, self.sizes[-1])

        def one(number: int) -> tuple[float, em.Totals]:
            totals = em.new_totals(chances, self.most_rows)
            return em.expect(self.blocks[number], chances, totals), totals

        value, totals = 0.0, em.new_totals(chances)
        for part, more in run(one, len(self.blocks), threads=self.threads):
            value += part
            for total, added in zip(totals[:3], more[:3], strict=True):
                total += added
        return value, chances, totals


def estimate(arrivals: Arrivals, plan: Plan) -> Estimate:
    widest = int(arrivals.sizes.max(initial=0)) + 1
    eligible = asked = explainable(arrivals, plan.first, plan.novel_counts or widest)
    if plan.batch_size and len(eligible) > (draws := plan.batch_size * plan.max_iterations):
        asked = np.sort(plan.rng.choice(eligible, draws, replace=False, shuffle=False))
    allowed = np.ones(2 * min(plan.extant_counts or widest, widest), np.bool_)
    allowed = by_slot(plan.initial.gamma) > 0 if plan.initial else allowed
    data = _data(arrivals, asked, allowed, plan)
    novel = _novel_histogram(arrivals, eligible, asked, data, plan.novel_counts or 0)
    explained, beta = round(novel.sum()), novel / novel.sum()
    counts = plan.extant_counts or max(int(block.slots.max()) for block in data.blocks) // 2 + 1
    step = plan.initial or Step(0.5, beta, np.full(counts, 1 / counts), plan.anchored)
    step = Step(min(max(step.alpha, em.MARGIN), 1 - em.MARGIN), beta, step.gamma, plan.anchored)
    constant = sum(log_constants(beta, arrivals, block).sum() for block in data.blocks)
    if plan.batch_size:
        step, trace = _stochastic(data, step, plan.batch_size, plan.max_iterations, plan.rng)
    else:
        step, trace = _batch(data, step, plan.max_iterations, plan.tolerance)
        trace["log_likelihood"] += constant
    value, chances, _ = data.expect(step)
    identified = any(block.sizes.max() > 1 for block in data.blocks)
    alpha_error, gamma_errors = _standard_errors(data, step, chances, identified)
    spread = beta * (1 - beta)
    return Estimate(
        alpha=step.alpha if identified else np.nan,
        beta=beta,
        gamma=step.gamma,
        alpha_error=alpha_error,
        beta_errors=np.sqrt(np.where(spread > 0, spread, np.nan) / explained),
        gamma_errors=gamma_errors,
        log_likelihood=float(value + constant) * explained / data.edges,
        explained=explained,
        unexplained=len(arrivals) - plan.first - explained,
        examined=data.edges,
        iterations=len(trace["alpha"]),
        trace=trace,
    )


def _data(arrivals: Arrivals, asked: Int64s, allowed: Bools, plan: Plan) -> _Data:
    options: dict[str, Any] = {"threads": plan.threads, "force": plan.force}
    found = map_evidence(lambda block, _: block, arrivals, asked, allowed, **options)
    if not (blocks := [block for block in found if len(block.edges)]):
        limited = " within the counts allowed" if plan.novel_counts or plan.extant_counts else ""
        raise InfeasibleError(
            f"no edge is explained: of {len(arrivals):,} edges, none after the first "
            f"{plan.first:,} can be a copy of an earlier one{limited}"
        )
    rows_per_task = sum(len(block.sizes) for block in blocks) // max(len(blocks), _FEWEST_TASKS)
    edges, (_, sizes, overlaps) = sum(len(block.edges) for block in blocks), arrivals.cells
    threads = useful_threads(plan.threads, rows_per_task)
    return _Data(blocks, edges, sizes[overlaps == 1], len(sizes), threads)


def _novel_histogram(
    arrivals: Arrivals, eligible: Int64s, asked: Int64s, data: _Data, length: int
) -> Float64s:
    """The explained edges by their number of new nodes; scaled up if only some were asked."""
    explained = np.concatenate([block.edges for block in data.blocks])
    total = np.bincount(arrivals.novel[eligible], minlength=length)
    tried, found = (
        np.bincount(arrivals.novel[e], minlength=len(total)) for e in (asked, explained)
    )
    histogram: Array = total * np.where(tried > 0, found / np.maximum(tried, 1), 1.0)
    return histogram if length else np.trim_zeros(histogram, "b")


def _batch(
    data: _Data, step: Step, max_iterations: int, tolerance: float
) -> tuple[Step, dict[str, Float64s]]:
    trace = []
    with progress_bar("EM" if data.edges > 100_000 else None, max_iterations) as advance:
        for _ in range(max_iterations):
            value, chances, totals = data.expect(step)
            trace.append((step.alpha, mean_count(step.gamma), value))
            statistics = em.new_statistics(data.sizes, step.gamma)
            alpha = em.maximise(chances, totals, data.edges, statistics)
            change = max(abs(alpha - step.alpha), abs(statistics.extant - step.gamma).max())
            step = step._replace(alpha=alpha, gamma=statistics.extant / statistics.extant.sum())
            if change < tolerance:
                break
            advance(1)
        else:
            warn(f"EM stopped at max_iterations={max_iterations}, still moving by {change:.2g}")
    alphas, means, values = np.array(trace).T
    return step, {"alpha": alphas, "mean_extant": means, "log_likelihood": values}


def _stochastic(
    data: _Data, step: Step, batch_size: int, steps: int, rng: np.random.Generator
) -> tuple[Step, dict[str, Float64s]]:
    indptr = offsets(np.concatenate([np.diff(block.indptr) for block in data.blocks]))
    evidence = Evidence._make(map(np.concatenate, zip(*data.blocks, strict=True)))
    evidence = evidence._replace(indptr=indptr)
    key, chances, trace = draw_key(rng), chances_of(step, data.sizes[-1]), np.zeros((steps, 2))
    running, average = (em.new_statistics(data.sizes, step.gamma) for _ in range(2))
    state = em.new_totals(chances, data.most_rows), running, average, trace
    alpha = interruptible(
        lambda stop: em.run_stochastic(key, evidence, chances, batch_size, *state, stop),
        steps=steps * (30 * batch_size * len(evidence.sizes) / data.edges + 50 * data.sizes[-1]),
    )
    step = step._replace(alpha=alpha, gamma=average.extant / average.extant.sum())
    return step, {"alpha": trace[:, 0], "mean_extant": trace[:, 1]}


def _standard_errors(
    data: _Data, step: Step, chances: Chances, identified: bool
) -> tuple[float, Float64s]:
    """From the outer products of the edges' scores, within the simplex of gamma."""
    largest = np.argsort(-step.gamma, kind="stable")[:_MOST_ERRORS]
    inside = np.sort(largest[step.gamma[largest] * data.edges > 1e-3])
    information = _information(data, step, chances, inside)
    # The free directions: alpha, and moving weight from the likeliest count to each other one.
    likeliest = 1 + step.gamma[inside].argmax()
    directions = np.eye(len(information))
    directions[likeliest, 1:] -= 1
    free = np.arange(len(information)) != likeliest
    free[0] = identified and 1e-6 < step.alpha < 1 - 1e-6
    errors = _square_roots_of_inverse(information, directions[:, free])
    gamma_errors = np.full(len(step.gamma), np.nan)
    gamma_errors[inside] = errors[1:]
    return float(errors[0]), gamma_errors


def _information(data: _Data, step: Step, chances: Chances, inside: Int64s) -> Matrix[Float64s]:
    alpha, size, width = step.alpha, np.arange(data.sizes[-1] + 1).clip(1), len(inside) + 1
    by_size, per_kept = -step.anchored / alpha - size / (1 - alpha), 1 / alpha + 1 / (1 - alpha)
    if not step.anchored:
        by_size += size * (1 - alpha) ** (size - 1) / np.expm1(size * np.log1p(-alpha))
    places = np.full(len(step.gamma), width)
    places[inside] = np.arange(1, width)

    def one(number: int) -> Array:
        scratch, part = (np.empty(data.most_rows), np.zeros(width + 1)), np.zeros((width, width))
        em.add_information(data.blocks[number], chances, by_size, per_kept, places, *scratch, part)
        return part

    lower = sum(run(one, len(data.blocks), threads=data.threads), np.zeros((width, width)))
    return lower + np.tril(lower, -1).T


def _square_roots_of_inverse(information: Matrix[Float64s], directions: Array) -> Float64s:
    """NaN for a parameter that no direction moves, or that moves along one with no information."""
    reduced = directions.T @ information @ directions
    scales = np.sqrt(np.where(reduced.diagonal() > 0, reduced.diagonal(), 1))
    values, vectors = np.linalg.eigh(reduced / scales / scales[:, None])
    loadings, flat = (directions / scales @ vectors) ** 2, values < 1e-10
    variances = loadings[:, ~flat] @ (1 / values[~flat])
    known = loadings[:, flat].sum(axis=1) < 1e-8 * loadings.sum(axis=1)
    return np.sqrt(np.where(known, variances, np.nan))
