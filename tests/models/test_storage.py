import dataclasses
import json
import math
from collections.abc import Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

import hyperjit as hj
from hyperjit.core import checks
from hyperjit.core.tables import Table
from hyperjit.engine.rows import Rows
from hyperjit.models import copying
from hyperjit.models.base import Model


class Holder(Model):
    value: Any = None
    rate: float = 0.5

    def __post_init__(self):
        checks.number("rate", self.rate, 0, 1)

    def _sample(self, request):
        raise NotImplementedError


@pytest.fixture
def path(tmp_path, monkeypatch):
    """A file's place, while `Holder` counts as one of our models."""
    monkeypatch.setattr(Holder, "__module__", copying.__name__)
    monkeypatch.setattr(copying, "Holder", Holder, raising=False)
    return tmp_path / "model.json"


def contents(value):
    """Everything about a value, in a form that `==` compares exactly."""
    if isinstance(value, hj.Hypergraph):
        tables = value.node_table, value.edge_table, value.incidence_table
        parts = [*value.rows, *tables, value.metadata]
    elif isinstance(value, Table):
        parts = [value.count, value.given_ids, value.attrs]
    elif dataclasses.is_dataclass(value):
        parts = [getattr(value, field.name) for field in dataclasses.fields(value)]
    elif isinstance(value, np.ndarray):
        cells = value.ravel().tolist() if value.dtype.kind in "OU" else value.tobytes()
        parts = [str(value.dtype), value.shape, cells]
    elif isinstance(value, Mapping):
        return [contents(pair) for pair in value.items()]
    elif isinstance(value, list | tuple):
        parts = value
    else:
        return repr(value)
    return type(value), [contents(part) for part in parts]


TYPED = hj.Hypergraph(
    {"first": [2, "2", (1, "a")], 7: [], (0, 1): ["2"]},
    nodes=[(1, "a"), "2", 2, 2**70],
    node_attrs={"label": ["NA", None, 1, {"a": [1.5]}], "place": np.eye(4)[:, :2]},
    edge_attrs={"time": np.array(["2020-01-01", "NaT", "1969-07-20"], "M8[ns]")},
    incidence_attrs={"role": ["tail", "head", "head", "tail"]},
).with_attrs(metadata={"name": "typed", "sources": [{"year": 2020}]})
VALUES = [
    [None, True, 2**80, 0.1 + 0.2, 1.0, -0.0, 5e-324, math.nan, -math.inf, "nan", b"\xff"],
    {2: 1.5, (1, 2): (3, [4]), "tuple": {"dict": frozenset([1])}},
    np.array([[math.nan, math.inf], [1 / 3, -math.inf]]).T,
    np.random.default_rng(0).random(10_001),
    (np.array([2**64 - 1], np.uint64), np.zeros((0, 3), np.int32), np.array([True])),
    (np.float32(0.1), np.float64(0.1), np.int8(-3), np.array(["a", "bc"])),
    (date(2020, 2, 29), datetime(2020, 2, 29, 1, 2, 3, 4, UTC)),
    Rows(np.array([0, 1]), np.array([5], np.int32)),
    Holder(value=Holder(rate=1)),
    TYPED,
    TYPED.node_table,
    hj.Hypergraph.from_csr([0, 3], [1, 1, 0], num_nodes=4),
]


@pytest.mark.parametrize("value", VALUES, ids=range(len(VALUES)))
def test_every_kind_of_value_comes_back_exactly(path, value):
    hj.models.save(Holder(value=value), path)
    assert contents(hj.models.load(path)) == contents(Holder(value=value))
    json.loads(path.read_text(), parse_constant=pytest.fail)


def test_a_file_of_version_1_still_loads():
    """Never write this file again: it stands for those that users hold."""
    model = hj.models.load(Path(__file__).with_name("version-1.json"))
    assert (type(model), model.rule, model.num_edges) == (copying.EdgeCopying, "conditioned", 7)
    assert (model.alpha, model.beta.tolist()) == (0.25, [0.6, 0.4])
    assert (model.estimate.explained, model.estimate.unexplained) == (5, 1)
    assert len(model.estimate.trace["alpha"]) == model.estimate.iterations == 2
    assert contents(model.start) == contents(TYPED.select_sizes(1))
    assert model.sample(rng=0).to_lists()[:2] == [["2"], [2, "2", (1, "a")]]


def test_pandas_missing_values_become_none(path):
    hj.models.save(Holder(value=[pd.NA, pd.NaT]), path)
    assert hj.models.load(path).value == [None, None]


def test_a_failed_save_names_the_field_and_keeps_the_old_file(path):
    hj.models.save(Holder(value=1), path)
    with pytest.raises(hj.InputError, match=r"Holder.value\['f'\]: it holds a builtin_function"):
        hj.models.save(Holder(value={"f": len}), path)
    with pytest.raises(hj.InputError, match="cannot save the text"):
        hj.models.save(Holder(value="\udc80"), path)
    with pytest.raises(hj.InputError, match="expected a model to save"):
        hj.models.save(TYPED, path)
    assert hj.models.load(path).value == 1


def test_other_peoples_classes_are_not_saved(tmp_path):
    with pytest.raises(hj.InputError, match="Holder is not one of hyperjit's classes"):
        hj.models.save(Holder(), tmp_path / "model.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "hif"}, "not a saved hyperjit model"),
        ({"version": 2}, "it has version 2"),
        ({"class": "pathlib.Path"}, "not one of hyperjit's classes"),
        ({"class": "Rows", "fields": {"indptr": 1, "values": 2}}, "holds a Rows, not a model"),
        ({"fields": {"rate": 2}}, r"rate must be a number in \[0, 1\]"),
        ({"fields": {"speed": 2}}, "unexpected keyword argument 'speed'"),
        ({"fields": {"value": {"pickle": ""}}}, "no kind of value"),
        ({"fields": {"value": {"dtype": "<i8", "shape": [1], "array": [0.5]}}}, "not an array of"),
        ({"fields": {"value": {"dtype": "O", "shape": [0], "array": {"bytes": ""}}}}, "not an ar"),
        ({"fields": {"value": {"dtype": "<f8", "shape": [3], "array": [1]}}}, "cannot reshape"),
        ({"fields": {"value": {"hypergraph": {"indptr": [0, 2], "indices": [0]}}}}, "indptr must"),
        ({"fields": {"nodes": {"nodes": {"count": 2, "ids": [1, 1], "attrs": None}}}}, "listed mo"),
    ],
)
def test_an_edited_file_is_checked(path, change, message):
    hj.models.save(Holder(), path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(hj.InputError, match=f"cannot load .*model.json: .*{message}"):
        hj.models.load(path)


def test_missing_and_cut_files(path):
    with pytest.raises(hj.InputError, match="No such file"):
        hj.models.load(path)
    path.write_text('{"format": "hyperjit-mo')
    with pytest.raises(hj.InputError, match="truncated"):
        hj.models.load(path)
