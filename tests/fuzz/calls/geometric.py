from functools import cache, partial

from hyperjit.models import HEM, EuclideanDistance, HyperbolicDistance, HyperLSM, LatentIncidence
from tests.support import sampled

FAMILY = HyperLSM, HEM, EuclideanDistance, HyperbolicDistance, LatentIncidence


@cache
def planted(kind):
    model = kind(num_nodes=7).fix(rng=0)
    return model, model.sample(rng=0)


def fit(kind):
    return sampled(kind.fit), {"H": planted(kind)[1], "max_iterations": 2}


def fix(kind):
    return kind(num_nodes=7).fix, {"rng": 0}


def method(kind, name, argument):
    model, H = planted(kind)
    return getattr(model, name), {argument: H}


METHODS = {"as_fitted": "H", "log_likelihood": "H", "score_edges": "candidates"}
CALLS = {
    f"{kind.__name__}.{call.__name__}": partial(call, kind)
    for kind in FAMILY
    for call in (fit, fix)
}
CALLS |= {
    f"{kind.__name__}.{name}": partial(method, kind, name, argument)
    for kind in FAMILY
    for name, argument in METHODS.items()
}
CALLS["HEM.probabilities"] = partial(method, HEM, "probabilities", "candidates")
