"""Other libraries' objects, one module for each. None of them is needed until it is asked for."""

from importlib import import_module
from typing import Any

from hyperjit.core.errors import HyperjitError, InputError


class MissingLibraryError(HyperjitError, ImportError):
    """An optional library is not installed."""


def require(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise MissingLibraryError(f"this needs {name}: pip install {name}") from error


def expect(value: Any, what: str, *members: str) -> None:
    if not all(hasattr(value, member) for member in members):
        raise InputError(f"expected {what}, not {value!r:.60}")
