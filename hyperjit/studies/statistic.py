"""From a call to any measure, or any function, to a fixed table of numbers."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.columns import as_column
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels, resolve_labels, resolve_values
from hyperjit.core.protocol import Kept, Measure, Statistic, declaration
from hyperjit.core.result import Columns, Result, frame
from hyperjit.core.weights import as_repeats
from hyperjit.engine.arrays import Array, Float64s


@dataclass(frozen=True)
class Call:
    """`measure(H, *args, **options)`, and the part of its result to study.

    Parameters
    ----------
    measure : callable
        One of our measures, or any function of a hypergraph that returns numbers.
    args : tuple, optional
        What it takes after the hypergraph, such as its labels.
    options : dict, optional
        Its keyword arguments.
    statistic : str or callable, optional
        A column of the result's table, one of its fields, or a function of it.

    Examples
    --------
    >>> hj.Call(hj.modularity, (list("aabb"),))(hj.Hypergraph([[0, 1], [2, 3]])).value
    0.5
    """

    measure: Callable[..., Any]
    args: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    statistic: str | Callable[[Any], Any] | None = None

    def __post_init__(self) -> None:
        if not callable(self.measure):
            raise InputError(f"measure must be a function, not {self.measure!r:.60}")
        if not (
            self.statistic is None or isinstance(self.statistic, str) or callable(self.statistic)
        ):
            raise InputError(f"statistic must be a name or a function, not {self.statistic!r:.60}")
        if not isinstance(self.args, tuple | list):
            raise InputError(f"args must be a tuple of arguments, not {self.args!r:.60}")
        check_options("options", self.options)
        if declaration(self.measure):
            self._arguments()

    def __call__(self, H: Hypergraph) -> Any:
        return self.measure(H, *self.args, **self.options)

    @property
    def name(self) -> str:
        return getattr(self.measure, "__name__", type(self.measure).__name__)

    @property
    def attribute(self) -> Any:
        """The labels or values that one of our measures was given, if any."""
        declared = declaration(self.measure)
        return self._arguments().get(declared.takes) if declared and declared.takes else None

    @property
    def missing(self) -> Any:
        """The rule for missing labels, as the measure applies it."""
        declared, rule = declaration(self.measure), self.options.get("missing", "error")
        trimming = isinstance(rule, str) and rule == "drop-nodes"
        return "drop-edges" if trimming and declared and declared.closed else rule

    @property
    def weights(self) -> str | None:
        """The edge attribute that one of our measures takes as weights, if any."""
        name = self.options.get("weights") if declaration(self.measure) else None
        return name if isinstance(name, str) else None

    def forced(self, force: bool) -> "Call":
        """With a study's `force=True` passed on, if the measure has that switch too."""
        takes = force is True and "force" in parameter_names(self.measure)
        if takes and inspect.signature(self.measure).parameters["force"].default is False:
            return replace(self, options={**self.options, "force": True})
        return self

    def declared_on(self, H: Hypergraph) -> Measure | None:
        """The declaration of the measure, or of the one whose result a user's function returns."""
        return declaration(self.measure) or declaration(type(self(H)))

    def settle(self, H: Hypergraph, seed: int) -> "Settled":
        return Settled(*self.settled(H, seed=seed), self.missing)

    def settled(self, H: Hypergraph, *, seed: int = 0) -> tuple[Hypergraph, "Call"]:
        """Apply the rule for missing labels once, and fix the measure's own randomness.

        The call that comes back suits any hypergraph on the nodes of the one that comes back.
        """
        if not (declared := declaration(self.measure)):
            unseeded = "rng" in parameter_names(self.measure) and self.given("rng") is None
            return H, replace(self, options={**self.options, "rng": seed}) if unseeded else self
        options = self._arguments()
        if "rng" in parameter_names(self.measure) and options.get("rng") is None:
            options["rng"] = seed
        if declared.takes and self.attribute is not None:
            resolve: Any = resolve_labels if declared.takes == "labels" else resolve_values
            options.pop("missing", None)
            H, options[declared.takes] = resolve(H, self.attribute, self.missing, roles=True)
        return H, replace(self, args=(), options=options)

    def given(self, name: str) -> Any:
        """What the function gets for that parameter, from this call or a `partial` around it."""
        positional = dict(zip(parameter_names(self.measure)[1:], self.args, strict=False))
        return {**getattr(self.measure, "keywords", {}), **positional, **self.options}.get(name)

    def _arguments(self) -> dict[str, Any]:
        try:
            bound = inspect.signature(self.measure).bind(None, *self.args, **self.options)
        except TypeError as error:
            raise InputError(f"{self.name}: {error}") from None
        return dict(list(bound.arguments.items())[1:])


class Settled(NamedTuple):
    """A call that is ready for samples, the data that it keeps, and its rule for missing labels."""

    H: Hypergraph
    call: Call
    missing: Any

    def as_repeats(self) -> "Settled":
        """With weighted edges split into copies, which a null model can move one by one."""
        if self.call.weights is None:
            return self
        H, left = as_repeats(self.H, self.call.weights)
        options = {name: value for name, value in self.call.options.items() if name != "weights"}
        options |= {} if left is None else {"weights": left}
        return Settled(H, replace(self.call, options=options), self.missing)

    def tested_attribute(self) -> Labels | Float64s | None:
        """The labels or values that the call is about, for each node, if we can know them."""
        H, call, _ = self
        if declared := declaration(call.measure):
            own_null = declared.null != "configuration" and declared.rewiring
            return None if own_null else call.attribute
        labels, values = call.given("labels"), call.given("values")
        first = call.args[0] if call.args else None
        if labels is None and values is None and isinstance(first, str) and first in H.node_attrs:
            labels, values = (
                (None, first) if H.node_attrs[first].dtype.kind == "f" else (first, None)
            )
        if labels is not None:
            known, found = resolve_labels(H, labels, "own-class")
            return Labels(_on_every_node(H, known, found.codes), found.classes)
        if values is not None:
            return _on_every_node(H, *resolve_values(H, values, "drop-nodes"))
        return None


def _on_every_node(H: Hypergraph, known: Hypergraph, values: Array) -> Array:
    """A user's function deals with missing values itself, so no node is dropped for it."""
    if known.num_nodes == H.num_nodes:
        return values
    every = np.zeros(H.num_nodes, values.dtype)
    every[H.node_table.locate(known.node_ids)] = values
    return every


def parameter_names(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # some built-in functions have no signature
        return []


def check_options(name: str, options: Any) -> None:
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise InputError(f"{name} must map names to values, not {options!r:.60}")


def statistic_name(call: Call) -> str:
    declared = declaration(call.measure)
    if call.statistic is None:
        return declared.statistic if declared else "value"
    return getattr(call.statistic, "__name__", str(call.statistic))


def as_statistic(H: Hypergraph, call: Call, kept: Kept) -> Statistic:
    """The cells of a settled call on `H`, for hypergraphs that have `kept` in common with it."""
    declared = declaration(call.measure)
    if declared and declared.prepare and not callable(call.statistic):
        options = dict(call.options)
        attribute = [options.pop(declared.takes)] if declared.takes in options else []
        ready = declared.prepare(_plain(H), kept, statistic_name(call), *attribute, **options)
        if ready:
            return replace(ready, evaluate=lambda sample: ready.evaluate(_plain(sample)))
    keys, _, overall = result_cells(call(H), call)

    def evaluate(sample: Hypergraph) -> Float64s:
        found, values, whole = result_cells(call(sample), call)
        values = _aligned(keys, found, values)
        return values if overall is None else np.append(values, np.nan if whole is None else whole)

    return Statistic(keys, evaluate, overall=overall is not None)


def result_cells(result: Any, call: Call) -> tuple[Columns, Float64s, float | None]:
    """The key columns, one number per row, and the overall value if the result has one too."""
    if callable(call.statistic):
        return *_numbers(call.statistic(result), call), None
    if not isinstance(result, Result) and call.statistic is None:
        return *_numbers(result, call), None
    declared = declaration(call.measure) or declaration(type(result))
    name = call.statistic or (declared.statistic if declared else "value")
    table = result.columns() if isinstance(result, Result) else {}
    if name in table:
        names = [key for key in declared.keys if key in table] if declared else []
        index, values = _numbers(table[name], call)
        whole = getattr(result, "value", None) if declared and name == declared.statistic else None
        keys = {key: table[key] for key in names} or (index if len(values) != 1 else {})
        return keys, values, whole if keys and isinstance(whole, float) else None
    if not hasattr(result, name):
        columns = f"; its columns are {', '.join(table)}" if table else ""
        raise InputError(f"the result of {call.name} has no statistic {name!r}{columns}")
    return *_numbers(getattr(result, name), call), None


def _plain(data: Any) -> Any:
    """A hypergraph without its directions. Type counts have none."""
    return data.undirected if isinstance(data, Hypergraph) else data


def _numbers(values: Any, call: Call) -> tuple[Columns, Float64s]:
    """A number, an array of numbers, or a mapping or Series of them."""
    keys: Array | None = None
    if hasattr(values, "keys") and not hasattr(values, "columns"):
        keys = as_column("the keys", list(values.keys()))
        values = list(values.values()) if isinstance(values, Mapping) else values
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf" or (keys is not None and array.ndim != 1):
        raise InputError(f"the statistic of {call.name} must be numbers, not {values!r:.80}")
    numbers = array.astype(np.float64).ravel()
    if keys is not None:
        return {"key": keys}, numbers
    return ({"index": np.arange(array.size)} if array.ndim else {}), numbers


def _aligned(keys: Columns, found: Columns, values: Float64s) -> Float64s:
    """The values in the rows of `keys`. A row that the sample lacks is NaN."""
    if keys.keys() != found.keys():
        raise InputError("the statistic must have the same form on the data and on each sample")
    if all(keys[name] is found[name] or np.array_equal(keys[name], found[name]) for name in keys):
        return values
    import pandas as pd

    wanted, present = (pd.MultiIndex.from_frame(frame(columns)) for columns in (keys, found))
    return np.append(values, np.nan)[present.get_indexer(wanted)]
