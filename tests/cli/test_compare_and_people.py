import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import hyperjit as hj
from tests.cli.test_analysis import run, table
from tests.studies.scenarios import preferring

H = preferring(np.random.default_rng(0), np.arange(40) < 15, 3, [2, 3] * 60).with_attrs(
    node_attrs={"room": np.arange(40) % 2},
    edge_attrs={"time": np.arange(120), "field": ["art", "law", "war"] * 40},
)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part in {"all": H, **H.split("field")}.items():
        hj.write(part, f"{name}.hj")


@pytest.mark.parametrize(
    ("data", "parts"),
    [
        ("all.hj --by field", H.split("field")),
        ("all.hj --by 3", H.split(periods=3)),
        ("art.hj law.hj war.hj", {f"{name}.hj": part for name, part in H.split("field").items()}),
    ],
)
def test_compare_gives_the_library_s_tables(data, parts):
    found = hj.compare(parts, hj.same_class_share, "label", within="room", periods=1, rng=1)
    tables = {"": found.to_frame(), "--differences": found.differences(), "--trend": found.trend()}
    for flag, expected in tables.items():
        line = f"compare same-class {data} --within room --periods 1 --seed 1 {flag}"
        assert_frame_equal(table(line), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("all.hj", "either several files"),
        ("art.hj law.hj --by 2", "either several files"),
        ("art.hj art.hj", "named twice"),
        ("art.hj law.hj -o law.hj --as csv", "overwrite the input"),
        ("all.hj --by 2 --trend --differences", "ask for one"),
    ],
)
def test_mistakes_of_compare_are_named(arguments, message):
    assert message in run(f"compare modularity {arguments}", status=2).output


def test_edges_without_a_time_are_in_no_period():
    times = [None, None, *H.edge_attrs["time"][2:].tolist()]
    hj.write(H.with_attrs(edge_attrs={"time": times}), "gaps.hj")
    line = "compare same-class gaps.hj --labels label --by 3 --seed 1"
    assert "for lack of a time: 2 edges" in run(line).output
    assert len(table(line)) == 3


def test_people_gives_the_library_s_table():
    expected = hj.node_homophily(H, "label", within="field", samples=9, rng=1).to_frame()
    found = table("people all.hj --within field --samples 9 --seed 1")
    assert_frame_equal(found, expected, check_dtype=False)


def test_communities_writes_a_table_that_nodes_reads():
    run("communities all.hj --objective modularity --seed 1 -o found.csv")
    expected = hj.communities(H, objective="modularity", rng=1)
    assert expected.count > 1
    assert hj.read("all.hj", nodes="found.csv").node_attrs["community"].tolist() == list(
        expected.labels
    )
