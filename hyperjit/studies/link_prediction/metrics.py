"""How well scores separate true edges from false ones. Scores within 1e-9 count as tied."""

import numpy as np

from hyperjit.engine.arrays import Bools, Float64s


def auc_and_f1(scores: Float64s, truth: Bools) -> tuple[float, float]:
    """AUC with mid-ranks, and F1 when the scores above the median are called true.

    Candidates tied at the median share the places that are left, so that half are called true.
    """
    small = abs(scores) < 1e6  # rounding a huge score would overflow, and change nothing
    rounded = np.where(small, np.round(np.where(small, scores, 0), 9), scores)
    levels = np.unique(rounded, return_inverse=True)[1]
    tied, true = np.bincount(levels), np.bincount(levels, truth)
    false = tied - true
    auc = true @ (false.cumsum() - false / 2) / (true.sum() * false.sum())
    called = np.clip((tied.cumsum() - len(scores) / 2) / tied, 0, 1)
    return float(auc), float(2 * called @ true / (called @ tied + true.sum()))
