"""Turn loose arguments into exact values, or say what is wrong with them."""

import math
from collections.abc import Collection
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from hyperjit.core.errors import InputError, LimitError
from hyperjit.engine.arrays import Array, Float64s, Int64s, frozen
from hyperjit.engine.random import Seed

T = TypeVar("T")

MAX_COUNT = 2**31 - 1
MAX_OUTPUT = 2e9
MAX_STEPS = 1e12


def integer(name: str, value: Any, low: int = 0, high: int = MAX_COUNT) -> int:
    """A whole number in low..high. A float such as 1e6 counts as one."""
    whole = isinstance(value, Integral) or (isinstance(value, Real) and float(value).is_integer())
    if not whole or isinstance(value, bool) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}")
    return int(value)


def number(
    name: str, value: Any, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """A finite number between the bounds, which `strict` excludes."""
    if not fits_a_float(value) or not _within(np.float64(value), low, high, strict):
        raise InputError(f"{name} must be a number in {_range(low, high, strict)}, not {value!r}")
    return float(value)


def fits_a_float(value: Any) -> bool:
    try:
        return isinstance(value, Real | Decimal) and math.isfinite(value)
    except (OverflowError, TypeError):
        return False


def numbers(
    name: str,
    values: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    shape: tuple[int | None, ...] = (None,),
    strict: bool = False,
) -> Float64s:
    """A read-only copy, as finite floats between the bounds. `None` in `shape` is any length."""
    array = _shaped(name, values, shape).astype(np.float64, order="C")
    _refuse(name, array, _within(array, low, high, strict), f"in {_range(low, high, strict)}")
    return frozen(array)


def integers(
    name: str,
    values: Any,
    low: int = 0,
    high: int = MAX_COUNT,
    *,
    shape: tuple[int | None, ...] = (None,),
    dtype: type = np.int64,
) -> Int64s:
    """A read-only copy, as whole numbers in low..high."""
    array = _shaped(name, values, shape)
    if array.dtype.kind == "f":
        _refuse(name, array, array == np.floor(array), "a whole number")
    if array.size and (array.min() < low or array.max() > high):
        _refuse(name, array, (array >= low) & (array <= high), f"from {low:,} to {high:,}")
    return frozen(array.astype(dtype, order="C"))


def distribution(name: str, values: Any, *, shape: tuple[int | None, ...] = (None,)) -> Float64s:
    """Probabilities that add to 1 along the last axis."""
    array = numbers(name, values, 0, 1, shape=shape)
    totals = array.sum(axis=-1, keepdims=True)
    if (wrong := totals[abs(totals - 1) > 1e-6]).size:
        raise InputError(f"{name} must add to 1, but adds to {wrong[0]:.6g}")
    return frozen(array / totals) if (abs(totals - 1) > 1e-12).any() else array


def choice(name: str, value: T, choices: Collection[Any]) -> T:
    if not any(isinstance(value, type(option)) and value == option for option in choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def generator(rng: Seed) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be None, a whole number of at least 0 or a NumPy generator, not {rng!r}"
        ) from None


def affordable(what: str, *, force: bool, output: float = 0, steps: float = 0) -> None:
    """Refuse a job whose expected output (incidences or cells) or work is absurd."""
    for amount, limit, unit in ((output, MAX_OUTPUT, "values"), (steps, MAX_STEPS, "steps")):
        if not amount <= limit and not (force and math.isfinite(amount)):
            raise LimitError(
                f"{what} would take about {amount:.2g} {unit}, over the limit of {limit:.0g}; "
                "check the parameters, or pass force=True to lift the limit"
            )


def _shaped(name: str, values: Any, shape: tuple[int | None, ...]) -> Array:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"the rows of {name} differ in length") from None
    if array.size and array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold numbers, not {array.flat[0]!r:.60}")
    if array.ndim != len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    ):
        expected = ", ".join("any" if wanted is None else str(wanted) for wanted in shape)
        raise InputError(f"{name} must have shape ({expected}), not {array.shape}")
    return array


def _within(values: Any, low: float, high: float, strict: bool) -> Any:
    inside = (low < values) & (values < high) if strict else (low <= values) & (values <= high)
    return inside & np.isfinite(values)


def _range(low: float, high: float, strict: bool) -> str:
    opening = "(" if strict or math.isinf(low) else "["
    closing = ")" if strict or math.isinf(high) else "]"
    return f"{opening}{low:g}, {high:g}{closing}"


def _refuse(name: str, array: Array, good: Array, requirement: str) -> None:
    if not good.all():
        place = np.unravel_index(np.argmin(good), array.shape)
        raise InputError(
            f"{name}[{', '.join(map(str, place))}] is {array[place]}, but must be {requirement}"
        )
