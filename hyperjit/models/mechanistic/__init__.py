"""Models defined by the process that builds them."""

from hyperjit.models.mechanistic.group_attractiveness.model import GroupAttractiveness
from hyperjit.models.mechanistic.h3.model import H3
from hyperjit.models.mechanistic.habcd.model import HABCD
from hyperjit.models.mechanistic.hyperbolic_neighbours import HyperbolicNeighbours
from hyperjit.models.mechanistic.modular_attachment import ModularAttachment
from hyperjit.models.mechanistic.noah.model import NoAH
from hyperjit.models.mechanistic.preferential_attachment import PreferentialAttachment
from hyperjit.models.mechanistic.random_spatial import RandomSpatial
from hyperjit.models.mechanistic.spatial_clusters import SpatialClusters
from hyperjit.models.mechanistic.stochastic_block_hypergraph import StochasticBlockHypergraph

__all__ = [
    "H3",
    "HABCD",
    "GroupAttractiveness",
    "HyperbolicNeighbours",
    "ModularAttachment",
    "NoAH",
    "PreferentialAttachment",
    "RandomSpatial",
    "SpatialClusters",
    "StochasticBlockHypergraph",
]
