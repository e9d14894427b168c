import hyperjit as hj
from hyperjit.models import NoAH
from tests.models.examples.mechanistic import DATA
from tests.support import sampled

FIT = {"H": DATA, "labels": "label", "max_iterations": 3, "rng": 0}
SPREAD = {"H": DATA, "labels": "label", "runs": 3, "rng": 0}
BITS = [[0, 1], [1, 1], [0, 0], [1, 0], [0, 1], [1, 1]]

CALLS = {
    "NoAH.fit": lambda: (sampled(NoAH.fit), FIT),
    "NoAH.fit to a matrix": lambda: (
        sampled(NoAH.fit),
        FIT | {"labels": BITS, "method": "incidences"},
    ),
    "NoAH.score_edges": lambda: (NoAH(attributes=BITS).score_edges, {"candidates": DATA}),
    "NoAH.log_likelihood": lambda: (NoAH(attributes=BITS).log_likelihood, {"H": DATA}),
    "contagion": lambda: (hj.contagion, SPREAD),
    "contagion with recovery": lambda: (
        hj.contagion,
        SPREAD | {"rate": [[1, 2], [0, 1]], "exponent": [2, 1], "recovery": 1, "seeds": {"x": 1}},
    ),
    "Contagion.prevalence": lambda: (hj.contagion(**SPREAD).prevalence, {"times": [1, 90]}),
}
