"""A score test of unanimity, against pair effects that are free to differ by size and class."""

import math
from itertools import combinations

import numpy as np

from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Array
from hyperjit.models.choice.comparisons import Comparisons
from hyperjit.models.choice.design import DesignMatrix
from hyperjit.models.choice.logit import derivatives, maximise, residuals, solve
from hyperjit.models.choice.sandwich import sandwich
from hyperjit.models.choice.terms import Term

TEST_CELLS = 1e7
"""The test has many terms, so on large data it makes fewer comparisons than a fit does."""
_OWN_CLASSES, _PAIRED_CLASSES, _RIDGE = 10, 5, 0.01


class BeyondPairs(Result):
    """Whether groups of one class are commoner than preferences between pairs explain.

    Attributes
    ----------
    attribute : str
        The node attribute that holds the classes.
    z : float
        The excess of unanimous groups, in standard errors.
    p_value : float
        One-sided. It is NaN, like `z`, if the data cannot tell unanimity from pairs.
    min_size : int
        The smallest edges that count: 3, or 4 if there are only two classes.
    """

    attribute: str
    z: float
    p_value: float
    min_size: int

    @property
    def finding(self) -> bool:
        """Whether the p-value is at most 0.05."""
        return self.p_value <= 0.05

    def columns(self) -> Columns:
        names = "attribute", "z", "p_value", "min_size"
        return {name: np.array([getattr(self, name)]) for name in names}

    def summary(self) -> str:
        groups = f"groups of {self.min_size} or more"
        if math.isnan(self.p_value):
            return f"The {groups} are too few or too uniform to tell unanimity from pairs."
        claim = "Homophily" if self.finding else "There is no evidence that homophily"
        more = "more" if self.finding else "not clearly more"
        return (
            f"{claim} in {self.attribute!r} goes beyond pairs (p = {self.p_value:.2g}): {groups} "
            f"are {more} often of one class than pairs explain."
        )


def class_terms(same: Term, class_sizes: Array) -> list[Term]:
    """Terms that give the largest classes, and the pairs of those, weights of their own.

    Otherwise unanimity would stand in for a class that keeps to itself more than the others do.
    """
    ranked = np.argsort(-class_sizes, kind="stable")[: np.count_nonzero(class_sizes)].tolist()
    chosen = [(one,) for one in ranked[:_OWN_CLASSES]] if len(ranked) > 2 else []
    pairs = combinations(ranked[: min(_PAIRED_CLASSES, len(ranked) - 1)], 2)
    every = [*chosen, *(pairs if len(ranked) > 3 else ())]
    return [same._replace(by=("size",), classes=classes) for classes in every]


def score_test(
    design: DesignMatrix, batches: list[Comparisons], threads: int | None
) -> tuple[float, float]:
    """z and the one-sided p-value of the last coefficient, with the others fitted."""
    from scipy.special import stdtr

    others = np.arange(design.bounds[-1]) < design.bounds[-1] - 1
    # A faint penalty keeps a class that never mixes from sending its weight to infinity.
    ridge = np.array([_RIDGE * (term.kind != "near") for term in design.terms])[design.term_of]
    fit = maximise(batches, others, threads, ridge)
    gradient, information = derivatives(batches, fit.theta, threads)
    contrast = ~others - solve(information + np.diag(ridge), fit.free, information[-1])
    score, left = contrast @ gradient, contrast @ information @ contrast
    if left < max(1, 1e-6 * information[-1, -1]):
        return math.nan, math.nan

    def along_contrast(batch: Comparisons) -> Comparisons:
        x, chances = contrast[batch.columns] @ batch.x, residuals(batch, fit.theta)
        # The scores after one more Newton step, so that a real effect does not count as noise.
        scores = (x * chances * (1 - (1 - chances) * x * score / left)).astype(np.float32)
        return Comparisons(columns[0], scores[None], batch.places)

    columns, scored = np.zeros((len(design.columns), 1), np.int64), map(along_contrast, batches)
    (se,), (df,) = sandwich(design.H, design.blocks, columns, scored, np.ones((1, 1)))
    z = float(score / se)
    return z, float(stdtr(df, -z))
