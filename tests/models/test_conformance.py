"""What every model promises, checked on the examples in `examples/`.

Each file there has `EXAMPLES`, functions that return a model, and `BAD`, functions that must fail.
"""

import dataclasses
import pickle
import random
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import hyperjit as hj
from hyperjit.cli import main
from hyperjit.core.errors import HyperjitError, InputError
from hyperjit.core.protocol import Kept
from hyperjit.models.catalogue import fit_named, model_classes

FILES = sorted((Path(__file__).parent / "examples").glob("[!_]*.py"))
MODULES = {path.stem: import_module(f"tests.models.examples.{path.stem}") for path in FILES}
CLASSES = model_classes()
NEED_ROLES = {"DirectedConfiguration", "AnnotatedConfiguration"}


def listed(kind):
    return {
        f"{name}-{index}": make
        for name, module in MODULES.items()
        for index, make in enumerate(getattr(module, kind))
    }


EXAMPLES, BAD = listed("EXAMPLES"), listed("BAD")
each_example = pytest.mark.parametrize("name", EXAMPLES)
each_fit = pytest.mark.parametrize("name", [n for n in CLASSES if hasattr(CLASSES[n], "fit")])


@cache
def example(name):
    return EXAMPLES[name]()


@cache
def first_sample(name):
    return example(name).sample(rng=3, threads=1)


@cache
def data(*, directed):
    """Two classes, text ids out of order, an isolated node, and times."""
    rng = np.random.default_rng(0)
    ids = [f"n{index}" for index in rng.permutation(25)]
    edges = {tuple(sorted(rng.choice(24, size, replace=False))) for size in [2, 2, 2, 3, 3] * 24}
    edges = [[ids[node] for node in edge] for edge in sorted(edges, key=hash)]
    roles = [role for edge in edges for role in ["tail"] * (len(edge) - 1) + ["head"]]
    return hj.Hypergraph(
        edges,
        nodes=ids,
        node_attrs={"label": ["a", "b"] * 12 + ["a"], "age": rng.random(25)},
        edge_attrs={"time": np.arange(len(edges))},
        incidence_attrs={"role": roles} if directed else None,
    )


@cache
def fitted(name):
    return fit_named(name, data(directed=name in NEED_ROLES), "label")


def column_contents(column):
    plain = repr(column.tolist()) if column.dtype == object else column.tobytes()
    return column.dtype.kind, column.shape, plain


def table_contents(table):
    columns = {name: column_contents(column) for name, column in table.attrs.items()}
    return table.count, None if table.noun == "incidence" else table.ids.tolist(), columns


def assert_same(H, other):
    assert np.array_equal(H.indptr, other.indptr)
    assert np.array_equal(H.indices, other.indices)
    for table in ("node_table", "edge_table", "incidence_table"):
        same = table_contents(getattr(H, table)) == table_contents(getattr(other, table))
        assert same, f"the {table} differs"


def assert_has_nodes(H, nodes):
    assert H.node_ids.tolist() == nodes.ids.tolist()
    for name, column in nodes.attrs.items():
        assert column_contents(H.node_attrs[name]) == column_contents(column)


def test_every_class_has_an_example():
    lacking = CLASSES.keys() - {type(example(name)).__name__ for name in EXAMPLES}
    assert not lacking


@each_example
def test_one_seed_gives_the_same_bytes_on_any_number_of_threads(name):
    assert_same(example(name).sample(rng=3, threads=2), first_sample(name))
    assert_same(example(name).sample(rng=np.random.default_rng(3), threads=7), first_sample(name))


@each_example
def test_a_sample_is_a_valid_hypergraph(name):
    H = first_sample(name)
    assert (H.indptr.dtype, H.indices.dtype) == (np.int64, np.int32)
    assert (H.indptr[0], H.indptr[-1], len(H.indptr)) == (0, len(H.indices), H.num_edges + 1)
    assert (np.diff(H.indptr) >= 0).all()
    assert ((H.indices >= 0) & (H.indices < H.num_nodes)).all()
    for array in (H.indptr, H.indices):
        assert array.flags.c_contiguous
        assert not array.flags.writeable
    for table in (H.node_table, H.edge_table, H.incidence_table):
        assert all(len(column) == table.count for column in table.attrs.values())
    if example(name).nodes is not None:
        assert_has_nodes(H, example(name).nodes)


@each_example
def test_global_random_state_is_left_alone(name):
    def state():
        return random.getstate(), pickle.dumps(np.random.get_state())

    before = state()
    EXAMPLES[name]().sample()
    assert state() == before


@each_example
def test_a_model_is_frozen_and_names_itself(name):
    model = example(name)
    assert repr(model).startswith(f"{type(model).__name__}(")
    with pytest.raises(dataclasses.FrozenInstanceError, match="nodes"):
        model.nodes = None


@each_example
def test_copies_draw_the_same_bytes(name, tmp_path):
    model = example(name)
    hj.models.save(model, tmp_path / "model.json")
    for copy in (pickle.loads(pickle.dumps(model)), hj.models.load(tmp_path / "model.json")):
        assert type(copy) is type(model)
        assert_same(copy.sample(rng=3), first_sample(name))


@each_example
def test_the_command_line_samples_a_saved_model(name, tmp_path):
    saved, written = tmp_path / "model.json", tmp_path / "sample.hj"
    hj.models.save(example(name), saved)
    run = CliRunner().invoke(main, ["generate", str(saved), "--seed", "3", "-o", str(written)])
    assert run.exit_code == 0, run.output
    assert_same(hj.read(written), first_sample(name))


@pytest.mark.parametrize("name", BAD)
def test_bad_parameters_are_refused(name):
    with pytest.raises(HyperjitError, match=r"\w+ \w+"):
        BAD[name]()


@each_fit
def test_a_fit_with_defaults_keeps_what_it_says(name):
    H, model = data(directed=name in NEED_ROLES), fitted(name)
    sample = model.sample(rng=0)
    if Kept.NODES in model.preserves:
        assert_has_nodes(sample, H.node_table)
    if Kept.SIZES in model.preserves:
        assert sorted(sample.sizes) == sorted(H.sizes)
    if Kept.DEGREES in model.preserves:
        assert sample.degrees.tolist() == H.degrees.tolist()
    if Kept.DEGREES_BY_SIZE in model.preserves:
        ours, theirs = (G.select_sizes(3, 3).degrees.tolist() for G in (sample, H))
        assert ours == theirs


@each_fit
def test_a_fitted_model_is_a_null(name):
    model = fitted(name)
    H = model.as_fitted(data(directed=name in NEED_ROLES))

    def same_class_share(null):
        options = {"samples": 5, "rng": 0, "progress": False}
        return hj.null_test(H, hj.same_class_share, "label", null=null, **options)

    if Kept.NODES in model.preserves:
        result = same_class_share(model)
        assert np.isfinite(result.null_mean).any()
        assert type(same_class_share(name.lower()).null) is type(model)
    else:
        with pytest.raises(InputError, match="needs a null on the data's nodes"):
            same_class_share(model)
    edges = hj.null_test(H, lambda G: G.num_edges, null=model, samples=3, rng=0, progress=False)
    assert edges.overall.null_mean > 0


@each_fit
def test_a_fit_refuses_what_is_no_hypergraph(name):
    with pytest.raises(HyperjitError, match="Hypergraph"):
        fit_named(name, [[0, 1], [1, 2]], [0, 0, 1])
