from functools import cache

from hyperjit import likelihood_modularity
from hyperjit import models as m
from tests.support import from_lists, sampled

EDGES = [[0, 1], [0, 1], [1, 2], [0, 2], [0, 1, 2], [3, 4], [4, 5], [2, 3, 5], [4], []]
H = from_lists(EDGES, 7, node_attrs={"label": list("aaabbba")})
LABELLED = {"H": H, "labels": "label"}
BRIEF = {"H": H, "restarts": 2, "max_iterations": 3, "rng": 0}

FITS = {
    m.HSBM: LABELLED,
    m.CardinalityHSBM: LABELLED,
    m.DegreeCorrectedHSBM: LABELLED,
    m.HDCBM: LABELLED | {"max_iterations": 5},
    m.SimplicialSBM: LABELLED,
    m.HyGMMSBM: BRIEF,
    m.HypergraphMT: BRIEF,
    m.OmniHypeSMT: BRIEF,
    m.HyMMSBM: BRIEF,
    m.HyperMOSBM: BRIEF,
    m.ELCA: BRIEF,
    m.ConditionedHyMMSBM: BRIEF,
}
METHODS = {
    "log_likelihood": {"H": H},
    "score_edges": {"candidates": H},
    "as_fitted": {"H": H},
    "homophily": {},
    "bic": {"H": H},
    "topics": {"H": H},
}
PLANTED = {"class_sizes": [5, 4], "edges_by_size": {2: 6, 3: 4}, "homogeneous": 0.5}


@cache
def fitted(kind):
    return kind.fit(**FITS[kind])


CALLS = {
    "likelihood_modularity": lambda: (likelihood_modularity, LABELLED),
    "HSBM.planted": lambda: (sampled(m.HSBM.planted), PLANTED),
}
CALLS |= {
    f"{kind.__name__}.fit": lambda kind=kind: (sampled(kind.fit), FITS[kind]) for kind in FITS
}
CALLS |= {
    f"{kind.__name__}.{name}": lambda kind=kind, name=name: (
        getattr(fitted(kind), name),
        METHODS[name],
    )
    for kind in FITS
    for name in METHODS
    if hasattr(kind, name) and (name != "as_fitted" or name in vars(kind))
}
