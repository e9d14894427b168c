"""Functions from a hypergraph to a result, one module per family."""

from hyperjit.measures.assortativity import assortativity, dynamical_assortativity
from hyperjit.measures.message_passing import message_passing_homophily
from hyperjit.measures.segregation import walk_segregation
from hyperjit.measures.walks import random_walks

__all__ = [
    "assortativity",
    "dynamical_assortativity",
    "message_passing_homophily",
    "random_walks",
    "walk_segregation",
]
