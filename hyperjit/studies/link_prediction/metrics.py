"""How well scores separate true edges from false ones. Scores within 1e-9 count as tied."""

import numpy as np

from hyperjit.engine.arrays import Bools, Float64s


def auc_and_f1(scores: Float64s, truth: Bools) -> tuple[float, float]:
    """AUC with mid-ranks, and F1 when the scores above the median are called true.

    Candidates tied at the median share the places that are left, so that half are called true.
    """
    with np.errstate(over="ignore"):  # rounding a huge score would change nothing
        rounded = np.where(abs(scores) < 1e6, scores.round(9), scores)
    true, false, half = np.sort(rounded[truth]), np.sort(rounded[~truth]), len(scores) / 2
    beaten = false.searchsorted(true).sum() + false.searchsorted(true, "right").sum()
    median = np.sort(rounded)[int(half)]
    share = (half - np.count_nonzero(rounded > median)) / np.count_nonzero(rounded == median)
    found = np.count_nonzero(true > median) + share * np.count_nonzero(true == median)
    return float(beaten / (2 * len(true) * len(false))), 2 * found / (half + len(true))
