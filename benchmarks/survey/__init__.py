"""Time every public function and command on inputs of several sizes and shapes.

Each module of `calls/` has `CALLS`, which maps a name to a function of a hypergraph. That function
prepares, off the clock, and returns what is to be timed: a function of no arguments, a `Repeated`
one, a `Sample`, or None where the call makes no sense. A name starts with the public name that it
times, and the module's docstring heads its table.
"""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import NamedTuple


class Repeated(NamedTuple):
    """A call that needs several passes over the data: one for each iteration, step or sample."""

    passes: float
    run: Callable

    def __call__(self):
        return self.run()


class Sample(NamedTuple):
    """One sample of a model. Its floor is a pass over what it writes."""

    model: object
    passes: float = 1

    def __call__(self):
        return self.model.sample(rng=0)


def on(function, *args, **options):
    """The call `function(H, *args, **options)`, which needs no preparation."""
    return lambda H: partial(function, H, *args, **options)


def repeated(passes, prepare):
    return lambda H: Repeated(passes, prepare(H))


def areas():
    return sorted(path.stem for path in (Path(__file__).parent / "calls").glob("*.py"))


def module(area):
    return import_module(f"{__name__}.calls.{area}")
