"""Whatever its arguments, a public function returns or raises one of our errors, and soon.

Each module of `calls/` has `CALLS`, which maps a name to a function of no arguments that gives a
valid call: `(function, keyword arguments)`. Hypothesis then replaces one or two arguments, given or
default, with odd values. Models need no entry: their conformance examples serve.
"""

import dataclasses
import inspect
import math
import signal
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import hyperjit as hj
from tests.support import edge_lists, from_lists

SECONDS = 120  # generous, since a call may have to compile

pytestmark = pytest.mark.filterwarnings("ignore")

numbers = st.sampled_from(
    [
        0,
        1,
        2,
        3,
        7,
        -1,
        10**19,
        0.0,
        1.0,
        0.5,
        -0.5,
        2.5,
        1e-300,
        1e300,
        math.nan,
        math.inf,
        -math.inf,
    ]
)
scalars = numbers | st.sampled_from(
    [None, True, False, "", "x", "1", b"x", np.int8(2), 1j, lambda *_, **__: None]
)
flat = st.lists(numbers, max_size=4)
hypergraphs = edge_lists(max_edges=4, repeats=True).map(lambda data: from_lists(*data))
odd_values = st.one_of(
    numbers,
    scalars,
    flat,
    flat.map(np.array),
    st.lists(scalars | flat, max_size=3),
    st.dictionaries(
        st.sampled_from([0, 1, 2, 3, -1, 10**19, "x", (1, 1)]), scalars | flat, max_size=2
    ),
    st.sampled_from([np.zeros((2, 2)), np.zeros((0, 2)), np.array(1), {1}, hj.Hypergraph([])]),
    hypergraphs,
)


def like(value):
    """Odd values of the shape of a valid one, which get past the first checks."""
    if isinstance(value, hj.Hypergraph):
        edge = st.lists(st.integers(0, value.num_nodes - 1), max_size=5)
        nodes = {"node_ids": value.node_ids, "node_attrs": value.node_attrs}
        return st.lists(edge, max_size=5).map(lambda edges: from_lists(edges, **nodes))
    if isinstance(value, dict) and value:
        keys = st.sampled_from(list(value))
        return keys.flatmap(lambda key: like(value[key]).map(lambda odd: value | {key: odd}))
    if isinstance(value, np.ndarray | list) and (array := np.array(value, object)).size:
        chosen = st.sampled_from([slice(None), 0, -1])
        return st.builds(lambda place, odd: _with(array, place, odd), chosen, numbers)
    return numbers


def _with(array, place, value):
    changed = array.copy()
    changed.reshape(-1)[place] = value
    return changed.tolist()


def modules(folder):
    root = Path(__file__).parents[2]
    paths = sorted((root / folder).glob("*.py"))
    return [import_module(".".join(path.relative_to(root).with_suffix("").parts)) for path in paths]


def model_call(example):
    model = example()
    fields = {f.name: getattr(model, f.name) for f in dataclasses.fields(model) if f.init}
    return lambda **changed: type(model)(**changed).sample(rng=0), fields


CALLS = {
    name: call for module in modules("tests/fuzz/calls") for name, call in module.CALLS.items()
}
CALLS |= {
    f"{module.__name__.rpartition('.')[2]} example {index}": lambda example=example: model_call(
        example
    )
    for module in modules("tests/models/examples")
    for index, example in enumerate(module.EXAMPLES)
}


@contextmanager
def watchdog():
    def give_up(*_):
        pytest.fail(f"no answer in {SECONDS} s")

    before = signal.signal(signal.SIGALRM, give_up)
    signal.alarm(SECONDS)
    try:
        yield
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, before)


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="needs POSIX signals")
@pytest.mark.parametrize("name", CALLS)
def test_odd_arguments(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function, valid = CALLS[name]()
    parameters = inspect.signature(function).parameters.values()
    valid = {p.name: p.default for p in parameters if p.default is not p.empty} | valid
    # `force` lifts the limits on purpose.
    names = st.sampled_from(sorted(valid.keys() - {"force"}))
    change = names.flatmap(lambda key: st.tuples(st.just(key), like(valid[key]) | odd_values))
    function(**valid)

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.lists(change, min_size=1, max_size=2))
    def answers(changes):
        try:
            with watchdog():
                result = function(**valid | dict(changes))
                repr(result)
        except hj.HyperjitError:
            pass
        except ValueError as error:  # the engine lies below our errors
            if "threads must be" not in str(error):
                raise

    answers()


def test_every_public_function_has_a_call():
    public = {name for name in hj.__all__ if inspect.isfunction(getattr(hj, name))}
    assert public - {name.split()[0] for name in CALLS} == set()
