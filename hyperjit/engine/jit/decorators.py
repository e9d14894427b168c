"""The two decorators that compile code, and a disk cache that cannot go stale.

Compiled code often indexes as `values[np.uint64(place)]`, or with `np.uint32` for a node. Numba
tests every signed index for being negative, to count from the end as Python does. The cast removes
that test from a hot loop, which can then be vectorised. It never changes a valid index.
"""

import hashlib
import inspect
import threading
from collections.abc import Callable, Iterator
from functools import cache, update_wrapper
from operator import call
from pathlib import Path
from types import CodeType, ModuleType
from typing import Annotated, Any, ParamSpec, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types

from hyperjit.engine.jit.inlining import PIPELINE
from hyperjit.engine.jit.interrupts import interruptible_compiler

P = ParamSpec("P")
R = TypeVar("R")

# Without the runtime, compiled code cannot allocate, and pays for no reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_compiling = threading.Lock()


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that Python calls. It releases the GIL, and fills arrays that it is given.

    The annotations fix its one signature: `int`, `float`, `bool`, NumPy scalars, the arrays of
    `engine.arrays`, and named tuples of those. It is compiled, or loaded, at its first call.
    """
    return cast(Callable[P, R], _Kernel(function))


def inner(function: Callable[P, R]) -> Callable[P, R]:
    """Compile a function that only compiled code calls. It is inlined into its callers."""
    options = {**_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**PIPELINE, **options)(function)


class _Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *args: Any) -> Any:
        return (self._compiled or self.compile())(*args)

    def compile(self) -> Callable[..., Any]:
        with _compiling, interruptible_compiler():
            self._compiled = self._compiled or _compile(self._function)
        return self._compiled


def _compile(function: Callable[..., Any]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return np.errstate(all="ignore")(function)
    hints = get_type_hints(function, include_extras=True)
    signature = tuple(_numba_type(hints[name]) for name in inspect.signature(function).parameters)
    # Numba names cache files after the function, so other code or flags can never find this entry.
    function.__qualname__ = f"{function.__name__}_{_fingerprint(function, signature)}"
    try:
        compiled = numba.njit(signature, nogil=True, cache=True, **_OPTIONS)(function)
    except (RuntimeError, OSError):  # no folder is writable, or the disk is full
        compiled = numba.njit(signature, nogil=True, **_OPTIONS)(function)
    if not any(isinstance(kind, types.BaseTuple) for kind in signature):
        return compiled
    conformers = [_conformer(kind) for kind in signature]
    return lambda *args: compiled(*map(call, conformers, args))


def _numba_type(annotation: Any) -> Any:
    marks: list[Any] = []
    if get_origin(annotation) is Annotated:
        annotation, *marks = get_args(annotation)
    if arguments := get_args(annotation):
        dtype = arguments[-1]
        element = numba.from_dtype(np.dtype((get_args(dtype) or [dtype])[0]))
        dimensions = next((mark for mark in marks if isinstance(mark, int)), 1)
        return types.Array(element, dimensions, "C", readonly="writable" not in marks)
    if hasattr(annotation, "_fields"):
        fields = get_type_hints(annotation, include_extras=True).values()
        return types.BaseTuple.from_types([_numba_type(field) for field in fields], annotation)
    return _SCALARS.get(annotation) or numba.from_dtype(np.dtype(annotation))


def _conformer(kind: Any, *, field: bool = False) -> Callable[[Any], Any]:
    """Numba converts plain arguments to the signature, but not the fields of a named tuple."""
    if hasattr(kind, "instance_class"):
        parts = [_conformer(part, field=True) for part in kind.types]
        return lambda value: tuple.__new__(kind.instance_class, map(call, parts, value))
    if field and isinstance(kind, types.Number):
        return getattr(np, kind.name)
    if field and isinstance(kind, types.Array) and not kind.mutable:
        return _read_only
    return lambda value: value


def _read_only(array: np.ndarray) -> np.ndarray:
    if not array.flags.writeable:
        return array
    view = array.view()
    view.setflags(write=False)
    return view


def _fingerprint(function: Callable[..., Any], signature: tuple[Any, ...]) -> str:
    parts = {_digest(__file__), f"{signature}", f"{numba.config.BOUNDSCHECK}"}  # type: ignore[attr-defined]
    parts.update(_dependencies(function, function.__module__.partition(".")[0], set()))
    return hashlib.sha256("\n".join(sorted(parts)).encode()).hexdigest()[:16]


def _dependencies(value: Any, package: str, seen: set[Any]) -> Iterator[str]:
    """Describe the source files and constants of `package` that a function's machine code holds."""
    value = inspect.unwrap(value) if callable(value) else value
    if isinstance(value, np.ndarray):
        yield f"{value.tolist()}"
    elif not callable(value):
        yield repr(value)
    elif value not in seen and f"{getattr(value, '__module__', '')}.".startswith(f"{package}."):
        seen.add(value)
        yield _digest(inspect.getfile(value))
        if inspect.isfunction(value):
            for name, used in _globals_used(value.__code__, value.__globals__):
                yield from (f"{name} {part}" for part in _dependencies(used, package, seen))


def _globals_used(code: CodeType, namespace: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name in code.co_names:
        if isinstance(module := namespace.get(name), ModuleType):
            yield from ((key, vars(module)[key]) for key in code.co_names if key in vars(module))
        elif name in namespace:
            yield name, namespace[name]
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _globals_used(constant, namespace)


@cache
def _digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
