"""Models by name."""

import inspect
import re
from typing import Any

from hyperjit import models
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.engine.random import Seed
from hyperjit.models.base import Model

_CONFIGURATIONS: dict[str, dict[str, Any]] = {
    "configuration": {"by_size": True},
    "vertexconfiguration": {"by_size": True, "labelling": "vertex"},
    "pooledconfiguration": {"by_size": False},
}


def model_classes() -> dict[str, type[Model]]:
    found = {name: getattr(models, name) for name in models.__all__}
    return {name: kind for name, kind in found.items() if Model in getattr(kind, "__mro__", ())}


def model_named(name: str) -> type[Model]:
    """The class with that name in any spelling: `ChungLu`, `chung-lu`, `chung_lu`."""
    classes = model_classes()
    for known, kind in classes.items():
        if known.lower() == _plain(name):
            return kind
    raise InputError(f"there is no model {name!r}; the models are {', '.join(classes)}")


def requires_labels(fit: Any) -> bool:
    labels = inspect.signature(fit).parameters.get("labels")
    return labels is not None and labels.default is labels.empty


def is_about_classes(fit: Any) -> bool:
    """Whether a fit takes labels right after the data, and not as one of its options."""
    labels = inspect.signature(fit).parameters.get("labels")
    return requires_labels(fit) or (labels is not None and labels.kind is not labels.KEYWORD_ONLY)


def fit_named(
    name: str, H: Hypergraph, labels: Any = None, /, *, rng: Seed = None, **options: Any
) -> Model:
    """Fit the model with that name. It is given the labels and `rng` if its `fit` needs them."""
    kind = model_named(name)
    if not (fit := getattr(kind, "fit", None)):
        raise InputError(f"{kind.__name__} cannot be fitted to data")
    signature = inspect.signature(fit)
    if is_about_classes(fit) and labels is not None:
        options = {"labels": labels, **options}
    if rng is not None and "rng" in signature.parameters:
        options["rng"] = rng
    try:
        signature.bind(H, **options)
    except TypeError as error:
        raise InputError(f"cannot fit {kind.__name__}: {error}") from None
    return fit(H, **options)


def null_named(name: str, H: Hypergraph, labels: Any = None, /, **options: Any) -> Model:
    """As `fit_named`, but a configuration null keeps degrees by size unless it is pooled."""
    if preset := _CONFIGURATIONS.get(_plain(name)):
        name, options = "Configuration", preset | options
    return fit_named(name, H, labels, **options)


def _plain(name: str) -> str:
    return re.sub(r"[-_ ]", "", name.lower())
