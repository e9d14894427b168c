"""Ways to combine any measure with any model."""

from hyperjit.studies.significance import null_test, null_tests
from hyperjit.studies.statistic import Call

__all__ = [
    "Call",
    "null_test",
    "null_tests",
]
