"""How each edge overlaps the edges before it: the table behind profiles and copying likelihoods."""

from hyperjit.measures.overlaps.arrivals import Arrivals, Cells, arrivals_of
from hyperjit.measures.overlaps.counting import Block, OverlapCounter
from hyperjit.measures.overlaps.table import OverlapTable, overlap_table

__all__ = [
    "Arrivals",
    "Block",
    "Cells",
    "OverlapCounter",
    "OverlapTable",
    "arrivals_of",
    "overlap_table",
]
