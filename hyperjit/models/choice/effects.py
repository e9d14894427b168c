"""The table of effects, and the errors for terms that cannot have one."""

from collections.abc import Sequence

import numpy as np

from hyperjit.core.columns import objects
from hyperjit.core.errors import InfeasibleError
from hyperjit.core.phrases import counted, listed
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array, Bools, Float64s
from hyperjit.models.choice.comparisons import Comparisons
from hyperjit.models.choice.design import DesignMatrix
from hyperjit.models.choice.logit import Logit, maximise, residuals, solve
from hyperjit.models.choice.sandwich import sandwich

_MOST_NAMED = 6


class Effects(Result):
    """The coefficients of a fitted `GroupChoice`, one in each row.

    Attributes
    ----------
    term : array of str
        Such as `same:gender`.
    level : array of str
        The sizes, times or value of an edge attribute that the row is for; empty if it is for all.
    estimate, se : array of float
        The log odds ratio, and its standard error.
    df : array of float
        The degrees of freedom of the t distribution behind the interval and the p-value. They are
        few when a few nodes carry most of the evidence.
    comparisons : int
        The number of exchanges compared with the data, of those that would change some term.
    notes : tuple of str
        What was controlled for, and what was left out.
    """

    term: Array
    level: Array
    estimate: Float64s
    se: Float64s
    df: Float64s
    comparisons: int
    notes: tuple[str, ...]

    def columns(self) -> Columns:
        from scipy.special import stdtr, stdtrit

        margin = stdtrit(self.df, 0.975) * self.se
        with np.errstate(over="ignore"):
            odds_ratio = np.exp(self.estimate)
        return {
            "term": self.term,
            **({"level": self.level} if any(self.level) else {}),
            "estimate": self.estimate,
            "se": self.se,
            "low": self.estimate - margin,
            "high": self.estimate + margin,
            "odds_ratio": odds_ratio,
            "p_value": 2 * stdtr(self.df, -abs(self.estimate) / self.se),
        }

    def summary(self) -> str:
        head = (
            f"Log odds ratios with 95% intervals, from {counted(self.comparisons, 'comparison')}."
        )
        return " ".join([head, *self.notes])


def estimate_effects(
    design: DesignMatrix, batches: Sequence[Comparisons], threads: int | None
) -> tuple[Float64s, Effects]:
    """All coefficients, with 0 for a level that says nothing, and the table of the others."""
    slopes = np.array([term.kind == "slope" for term in design.terms])[design.term_of]
    wanted, notes = _identified(design)
    fit = maximise(batches, wanted, threads)
    # A slope only refines its range of sizes, so it goes if it is what cannot be estimated.
    while (failed := slopes & fit.separated).any():
        wanted &= ~failed
        fit = maximise(batches, wanted, threads)
    _refuse_failures(design, fit, slopes)
    if (blank := fit.constant & wanted & ~slopes).any():
        notes.append(f"No exchange changes {_named(design, blank)}, so there is no estimate.")
    if design.controls:
        notes.insert(0, f"Members are compared within {design.controls}.")
    scored = (batch._replace(x=batch.x * residuals(batch, fit.theta)) for batch in batches)
    contrasts = solve(fit.information, fit.free, np.eye(len(fit.free)))[fit.free]
    se, df = sandwich(design.H, design.blocks, design.columns, scored, contrasts)
    theta = fit.theta / design.units
    return theta, Effects(
        objects([term.name for term in design.terms])[design.term_of[fit.free]],
        objects(design.level_names)[fit.free],
        theta[fit.free],
        se / design.units[fit.free],
        df,
        sum(batch.x.shape[1] for batch in batches),
        tuple(notes),
    )


def least_unanimous_size(class_sizes: Array) -> int:
    """With two classes, a triple is unanimous exactly if it has three alike pairs and not one."""
    return 3 if np.count_nonzero(class_sizes) > 2 else 4


def _identified(design: DesignMatrix) -> tuple[Bools, list[str]]:
    """The coefficients to estimate, which leaves out unanimity in edges too small to show it."""
    wanted, notes = np.ones(design.bounds[-1], np.bool_), []
    for at, term in enumerate(design.terms):
        if term.kind != "unanimous":
            continue
        least = least_unanimous_size(design.class_sizes(term))
        telling = design.blocks[design.H.sizes >= least]
        if not len(telling):
            raise InfeasibleError(
                f"{term.name} is constant, or collinear with same:{term.attribute}: with "
                f"{'two' if least == 4 else 'these'} classes it needs edges of {least} or more"
            )
        wanted[design.term_of == at] = False
        wanted[design.columns[telling, at]] = True
        if least == 4:
            notes.append(f"With two classes, only sizes from 4 count for {term.name}.")
    return wanted, notes


def _refuse_failures(design: DesignMatrix, fit: Logit, slopes: Bools) -> None:
    varying = np.bincount(design.term_of, ~fit.constant | slopes) > 0
    if names := [term.name for term, ok in zip(design.terms, varying, strict=True) if not ok]:
        within = f" within {design.controls}" if design.controls else ""
        raise InfeasibleError(
            f"{listed(names)} cannot be estimated, being constant: no exchange of two members"
            f"{within} makes a difference. That happens if all nodes have one value, if no two "
            "share one, if the attribute is also a control, or if there are too few edges"
        )
    if (redundant := fit.redundant & ~slopes).any():
        column, spread = redundant.argmax(), np.sqrt(fit.information.diagonal())
        shares = solve(fit.information, fit.free, fit.information[column]) * spread
        tied = abs(shares) > 1e-4 * spread[column]
        tied[column] = True
        raise InfeasibleError(
            f"{_named(design, tied)} are collinear: every exchange changes them in step, so their "
            "effects cannot be told apart; leave one of them out"
        )
    if fit.separated.any():
        raise InfeasibleError(
            f"the data is separated by {_named(design, fit.separated)}: it is as extreme as any "
            "exchange could make it, so the odds ratio is 0 or infinite. Leave the term out, "
            "control for its attribute with within=, or split it into fewer levels"
        )


def _named(design: DesignMatrix, chosen: Bools) -> str:
    columns = np.flatnonzero(chosen)
    names = [
        design.terms[design.term_of[column]].name
        + (f" ({level})" if (level := design.level_names[column]) else "")
        for column in columns[:_MOST_NAMED]
    ]
    rest = len(columns) - len(names)
    return listed([*names, f"{rest:,} more"] if rest else names)
