"""The models to compare: how each is fitted, and what it takes from the data."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.protocol import Kept
from hyperjit.models.base import Model
from hyperjit.models.catalogue import is_about_classes, model_named, requires_labels
from hyperjit.models.next_edge import GrowthModel
from hyperjit.studies.mechanisms.statistics import ASPECTS, CLASSES

DEFAULT_MODELS = (
    "ErdosRenyi",
    "Configuration",
    "HSBM",
    "DegreeCorrectedHSBM",
    "EdgeCopying",
    "LabelledCopying",
)
_ABOUT_CLASSES = "labels", "classes", "class_sizes"

Fit = Callable[[Hypergraph, np.random.Generator], Any]


def named_fits(models: Any, labelled: bool, force: bool) -> dict[str, Fit]:
    """By name, a function that fits each model."""
    if models is None:
        models = [name for name in DEFAULT_MODELS if labelled or not _needs_labels(name)]
    given = models if isinstance(models, Mapping | list | tuple) else [models]
    fits: dict[str, Fit] = {}
    for name, model in given.items() if isinstance(given, Mapping) else ((None, m) for m in given):
        model = model_named(model) if isinstance(model, str) else model
        if not callable(model):
            raise InputError(
                "models must be names, classes or functions from a hypergraph to a fitted model, "
                f"so that they can be fitted again without the held-out edges; not {model!r:.60}"
            )
        name = getattr(model, "__name__", "model") if name is None else str(name)
        if name in fits:
            raise InputError(f"two models are called {name!r}; give them names in a dict")
        fits[name] = partial(_fitted, model, labelled, force)
    if not fits:
        raise InputError("models is empty, so there is nothing to compare")
    return fits


def _needs_labels(name: str) -> bool:
    return requires_labels(model_named(name).fit)  # type: ignore[attr-defined]


def _fitted(model: Any, labelled: bool, force: bool, H: Hypergraph, rng: Any) -> Model:
    if not isinstance(model, type):
        if not isinstance(fitted := model(H), Model):
            raise InputError(f"the function must return a model, not {fitted!r:.60}")
        return fitted
    if not (fit := getattr(model, "fit", None)):
        raise InputError(f"{model.__name__} has no fit; hj.calibrate fits it by simulation")
    parameters = inspect.signature(fit).parameters
    options = {"rng": rng, "force": force, "shuffles": 0}  # a fit's own test is not needed
    if is_about_classes(fit):
        if labelled:
            options["labels"] = CLASSES
        elif requires_labels(fit):
            raise InputError(f"{model.__name__} needs labels")
    return fit(H, **{name: value for name, value in options.items() if name in parameters})


def parameter_count(model: Model) -> int:
    """The fitted numbers that it holds, without the classes and whole-number settings."""
    return sum(_count(value, model.preserves) for value in _parameters(model))


def _parameters(model: Model) -> list[Any]:
    shown = [field.name for field in dataclasses.fields(model) if field.repr]
    return [getattr(model, name) for name in shown if name not in _ABOUT_CLASSES]


def _count(value: Any, kept: Kept) -> int:
    if isinstance(value, Hypergraph):  # a chain holds the data, but remembers only what it keeps
        if Kept.DEGREES not in kept:
            return value.num_incidences
        sizes = value.sizes.repeat(value.sizes).astype(np.int64) * (Kept.DEGREES_BY_SIZE in kept)
        return len(np.unique(sizes * value.num_nodes + value.indices)) + len(np.unique(value.sizes))
    if isinstance(value, Mapping):
        return len(value)
    return value.size if isinstance(value, np.ndarray) else int(isinstance(value, float))


def roles(model: Model, H: Hypergraph) -> list[str]:
    """Whether it keeps, was fitted to or predicts each statistic. Only the last is evidence."""
    fitted = ["sizes", "mean degree"]  # which follows from the sizes and the number of nodes
    if any(np.shape(v)[:1] == (H.num_nodes,) for v in _parameters(model) if type(v) is np.ndarray):
        fitted.append("degrees")
    if isinstance(model, GrowthModel):
        fitted.append("overlaps")
    if any(getattr(model, name, None) is not None for name in _ABOUT_CLASSES):
        fitted.append("homophily")
    flags = {"sizes": Kept.SIZES, "degrees": Kept.DEGREES}
    kept = [aspect for aspect, flag in flags.items() if flag in model.preserves]
    role = dict.fromkeys(fitted, "fitted") | dict.fromkeys(kept, "kept")
    return [role.get(aspect) or role.get(name, "predicted") for name, aspect in ASPECTS.items()]
