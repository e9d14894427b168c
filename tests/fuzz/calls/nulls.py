from functools import cache

from hyperjit import models
from tests.models.examples.rewiring import DIRECTED, H
from tests.support import sampled

FITTED = (
    "BetaModel",
    "ChungLu",
    "DKSeries",
    "ErdosRenyi",
    "LabelPermutation",
    "RandomIncidence",
    "SoftConfiguration",
)
METHODS = {
    "BetaModel.log_likelihood": {"H": H},
    "BetaModel.score_edges": {"candidates": H},
    "ChungLu.incidence_probabilities": {"nodes": [0, 3], "edges": [1, 1]},
    "ChungLu.log_likelihood": {"H": H},
    "Configuration.trace": {"statistic": lambda G: G.num_edges, "steps": 2},
    "DKSeries.distances": {"H": H},
    "ErdosRenyi.log_likelihood": {"H": H},
    "RandomIncidence.log_likelihood": {"H": H},
    "SoftConfiguration.incidence_probabilities": {"nodes": [0, 3], "edges": [1, 1]},
    "SoftConfiguration.log_likelihood": {"H": H},
}


@cache
def method(name):
    kind, _, attribute = name.partition(".")
    return getattr(getattr(models, kind).fit(H), attribute), METHODS[name]


VALID = {f"{name}.fit": (sampled(getattr(models, name).fit), {"H": H}) for name in FITTED} | {
    "BetaModel.from_degrees": (
        sampled(models.BetaModel.from_degrees),
        {"degrees": [3, 2, 2, 1, 1], "sizes": [2, 3]},
    ),
    "BetaModel.from_degrees by size": (
        sampled(models.BetaModel.from_degrees),
        {"degrees": {2: [2, 2, 1, 1], 3: [1, 1, 1, 1]}},
    ),
    "Configuration.fit by trades": (
        sampled(models.Configuration.fit),
        {"H": H, "labelling": "vertex", "move": "trade", "by_size": True},
    ),
    "Configuration.fit with classes": (
        sampled(models.Configuration.fit),
        {"H": H, "labels": list("xxxyyyxy"), "by_composition": True},
    ),
    "DirectedConfiguration.fit, joint": (
        sampled(models.DirectedConfiguration.fit),
        {"H": DIRECTED, "labelling": "vertex", "joint": True},
    ),
}
CALLS = {name: lambda call=call: call for name, call in VALID.items()}
CALLS |= {name: lambda name=name: method(name) for name in METHODS}
