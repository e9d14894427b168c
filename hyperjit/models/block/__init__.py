"""Models in which classes or memberships set the chance of an edge.

Each module here is one model. Their machinery is in `common` and `mixed`.
"""

from hyperjit.models.block.cardinality import CardinalityHSBM
from hyperjit.models.block.conditioned import ConditionedHyMMSBM
from hyperjit.models.block.degree_corrected import DegreeCorrectedHSBM
from hyperjit.models.block.elca import ELCA
from hyperjit.models.block.hdcbm import HDCBM
from hyperjit.models.block.hsbm import HSBM
from hyperjit.models.block.hygmmsbm import HyGMMSBM
from hyperjit.models.block.hymmsbm import HyMMSBM
from hyperjit.models.block.hypergraph_mt import HypergraphMT
from hyperjit.models.block.hypermosbm import HyperMOSBM
from hyperjit.models.block.omni_hype_smt import OmniHypeSMT
from hyperjit.models.block.simplicial import SimplicialSBM

__all__ = [
    "ELCA",
    "HDCBM",
    "HSBM",
    "CardinalityHSBM",
    "ConditionedHyMMSBM",
    "DegreeCorrectedHSBM",
    "HyGMMSBM",
    "HyMMSBM",
    "HyperMOSBM",
    "HypergraphMT",
    "OmniHypeSMT",
    "SimplicialSBM",
]
