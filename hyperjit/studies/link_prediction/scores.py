"""Score candidates from training edges, which are all that this module is ever given."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperjit.core import checks
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.arrays import Float64s
from hyperjit.engine.random import Key, item_generator
from hyperjit.models.base import Model
from hyperjit.models.catalogue import model_named, requires_labels
from hyperjit.models.next_edge import GrowthModel
from hyperjit.studies.link_prediction import combined
from hyperjit.studies.link_prediction.negatives import TrueEdges
from hyperjit.studies.link_prediction.terms import CandidateTerms

_BASELINES: dict[str, Callable[[CandidateTerms], Float64s]] = {
    "size": lambda terms: -terms.sizes,
    "degree": lambda terms: terms.degrees.total,
    "common": lambda terms: terms.pairs.common,
    "adamic_adar": lambda terms: terms.pairs.adamic_adar,
    "adjacent": lambda terms: terms.pairs.adjacent,
}
SCORES = ("combined", "lift", "likelihood", *_BASELINES)

Fitter = Callable[[Hypergraph, np.random.Generator], Any]


@dataclass(frozen=True)
class CandidateScorer:
    scores: tuple[str, ...]
    models: dict[str, Fitter]
    negatives: str
    in_time: bool
    growth_model: Fitter
    threads: int | None
    force: bool

    def __call__(
        self, training: Hypergraph, candidates: Hypergraph, key: Key
    ) -> dict[str, Float64s]:
        """`training` is in order of arrival, and has the candidates' nodes."""
        edges = TrueEdges.of(training, self.negatives)[0]
        nodes = training.node_table
        terms = CandidateTerms(edges.rows, candidates.rows, nodes, self.threads, self.force)
        found = {name: _BASELINES[name](terms) for name in self.scores if name in _BASELINES}
        if len(found) < len(self.scores):
            model = self.growth_model(training, item_generator(key, 0, 0))
            if not isinstance(model, GrowthModel):
                raise InputError(f"growth_model has no score_next: it is {model!r:.60}")
            growth = terms.next_edge(model)
            found |= {"lift": growth.lift, "likelihood": growth.likelihood}
            if "combined" in self.scores:
                data = edges, nodes, model, self.in_time, item_generator(key)
                rule = combined.learn(*data, threads=self.threads, force=self.force)
                found["combined"] = rule(terms, growth)
        found = {name: found[name] for name in self.scores}
        for number, (name, fit) in enumerate(self.models.items()):
            model = fit(training, item_generator(key, number))
            if isinstance(model, GrowthModel):
                found[name] = terms.next_edge(model).lift
            else:
                found[name] = _own_scores(name, model, candidates)
        return found


def checked_scores(scores: Any, models: Any) -> tuple[tuple[str, ...], dict[str, Fitter]]:
    """The names of our scores, and a function that fits each other model, by its name."""
    names = (
        SCORES if scores is None else [checks.choice("scores", s, SCORES) for s in _listed(scores)]
    )
    pairs = models.items() if isinstance(models, Mapping) else [(None, m) for m in _listed(models)]
    fitters: dict[str, Fitter] = {}
    for name, model in pairs:
        model = model_named(model) if isinstance(model, str) else model
        name = getattr(model, "__name__", "model") if name is None else name
        if name in fitters or name in (*SCORES, "candidate"):
            raise InputError(
                f"the name {name!r} is taken; give models as a dict from name to model"
            )
        fitters[name] = fitter(model)
    if not names and not fitters:
        raise InputError("there is nothing to compare: both scores and models are empty")
    return tuple(dict.fromkeys(names)), fitters


def _listed(values: Any) -> list[Any]:
    return [] if values is None else [*values] if isinstance(values, list | tuple) else [values]


def fitter(model: Any, **options: Any) -> Fitter:
    """A class is given its generator, and those of the `options` that its `fit` takes."""
    model = model_named(model) if isinstance(model, str) else model
    if isinstance(model, Model) or not callable(model):
        raise InputError(
            "models must be classes, names or functions of the training hypergraph, so that they "
            f"are fitted without the test edges; not {model!r:.60}"
        )
    if not isinstance(model, type):
        return lambda training, _: model(training)
    if not hasattr(model, "fit") or not (
        hasattr(model, "score_edges") or issubclass(model, GrowthModel)
    ):
        raise InputError(f"{model.__name__} cannot predict links: it needs fit and score_edges")
    parameters = inspect.signature(model.fit).parameters
    if requires_labels(model.fit):
        raise InputError(
            f"{model.__name__} needs labels; pass lambda H: {model.__name__}.fit(H, labels)"
        )

    def fit(training: Hypergraph, rng: np.random.Generator) -> Any:
        given = options | {"rng": rng}
        return model.fit(training, **{name: given[name] for name in given if name in parameters})

    return fit


def _own_scores(name: str, model: Any, candidates: Hypergraph) -> Float64s:
    if not hasattr(model, "score_edges"):
        raise InputError(f"the model {name!r} has no score_edges: it is {model!r:.60}")
    scores = np.asarray(model.score_edges(candidates), np.float64)
    if scores.shape != (candidates.num_edges,) or np.isnan(scores).any():
        raise InputError(
            f"the model {name!r} must give {candidates.num_edges:,} scores and no NaN, but gave "
            f"the shape {scores.shape} with {np.isnan(scores).sum():,} NaN"
        )
    return scores
