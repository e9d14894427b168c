"""Files open by the manual's rules, or are refused with readings that work when followed."""

import re
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import hyperjit as hj
from hyperjit.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::hyperjit.HyperjitWarning")

CONTACTS = [(20 * (t // 2 + 1), t % 5 + 1, (t + 2) % 5 + 1) for t in range(30)]


def lines(rows, delimiter=" "):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def readings(message):
    return re.findall(r"\n  (.*?)   \(first edge: .*?(\[.*\])", message)


def follow(call):
    """The hypergraph of each hint, whose first edge must be the one that was promised."""
    with pytest.raises(hj.InputError) as caught:
        call()
    found = []
    for hint, edge in readings(str(caught.value)):
        found.append(call(**eval(f"dict({hint})")))
        assert str(found[-1].to_lists()[0]).startswith(edge.removesuffix(", ...]"))
    return found


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("name", "options", "nodes", "edges"),
    [
        ("sets.gmt", {}, 10, 9),
        ("clubs.net", {}, 12, 9),
        ("out.clubs", {}, 12, 9),
        ("contacts.dat", {}, 10, 60),
        ("contacts5.dat", {}, 10, 60),
        ("contacts5.dat", {"time_column": "first"}, 10, 60),
        ("papers.csv", {"split": ","}, 8, 12),
        ("papers.csv", {"split": ",", "node_column": "Authors", "edge_column": "EID"}, 8, 12),
        ("gbi.csv", {"edges": "rows"}, 12, 9),
        ("gbi.csv", {"edges": "columns"}, 9, 12),
    ],
)
def test_the_files_that_researchers_have(cases, name, options, nodes, edges):
    H = hj.read(name, **options)
    assert (H.num_nodes, H.num_edges) == (nodes, edges)


@pytest.mark.parametrize("delimiter", [" ", "\t", ",", "  "])
@pytest.mark.parametrize("classes", [False, True])
def test_contacts(read, delimiter, classes):
    rows = [(t, i, j, *["ab"[i % 2], "ab"[j % 2]] * classes) for t, i, j in CONTACTS]
    H = read(lines(rows, delimiter))
    assert H.to_lists() == [[i, j] for _, i, j in CONTACTS]
    assert H.edge_attrs["time"].tolist() == [t for t, _, _ in CONTACTS]
    assert [list(column) for column in H.node_attrs.values()] == [[*"babab"]] * classes


def test_sorted_triples_are_not_contacts(read):
    rng = np.random.default_rng(0)
    for edges in (
        sorted(sorted(rng.choice(30, 3, replace=False).tolist()) for _ in range(99)),
        np.arange(90).reshape(-1, 3).tolist(),
    ):
        assert read(lines(edges)).to_lists() == edges


REFUSED = {
    "a header": ("paper,who\np1,ann\np1,bo\np2,ann\n", [["ann", "bo"], ["ann"]]),
    "a title too": ("Survey\n\nmeeting;guest\n1;ann\n1;bo\n2;ann\n", [["ann", "bo"], ["ann"]]),
    "only words": ("Film,Star\nUp,ann\nUp,bo\nHeat,ann\n", [["ann", "bo"], ["ann"]]),
    "only lists": ("Club\tWho\nchess\ta, b\ngolf\tb, c\n", [["a", "b"], ["b", "c"]]),
    "padded": ("one,two,three\na,b,c\nb,c,\nc,a,b\n", [[*"abc"], [*"bc"], [*"cab"]]),
    "printed lists": ("edge,nodes\n1,\"['a', 'b']\"\n2,['b']\n", [["a", "b"], ["b"]]),
    "counts": ("Name,E,F\na,2,0\nb,0,3\nc,1,0\n", [["a", "c"], ["b"]]),
    "numbers": ("1 5\n1 6\n2 5\n", [[5, 6], [5]]),
    "blank cells": ("what,when,who\nx,,a|b\ny,May,b|c\n", [["a", "b"], ["b", "c"]]),
    "an odd name": ('Year,"2020, ""all"""\n1,a;b\n2,b;c\n', [["a", "b"], ["b", "c"]]),
    "Web of Science": (
        "PT\tAU\tPY\nJ\tLi, A; Wu, B\t2001\t\nJ\tWu, B\t2002\t\n",
        [["Li, A", "Wu, B"], ["Wu, B"]],
    ),
    "R's columns": (
        '"","V1","V2","V3"\n"1","a","b",NA\n"2","b","c","a"\n"3","c","a","b"\n',
        [["a", "b"], ["b", "c", "a"], ["c", "a", "b"]],
    ),
    "a last author": ("author1,author2,last_author\n1,2,3\n2,3,4\n", [[1, 2, 3], [2, 3, 4]]),
    "a shared name": ("author1,author2,senior\na,b,c\nb,c,a\n", [[*"abc"], [*"bca"]]),
    "gene sets": (
        lines([[f"s{k}", "na", *"abc"[k % 2 :]] for k in range(10)], "\t"),
        [[*"abc"], [*"bc"]] * 5,
    ),
    "one cell": ('"a, b"\n"b, c"\n', [["a", "b"], ["b", "c"]]),
    "a bare matrix": ("1 0 1\n0 1 1\n1 1 0\n", [[0, 2], [1, 2], [0, 1]]),
    "a matrix with blanks": ("g,a,b,c\nx,1,,1\ny,,1,1\n", [["a", "c"], ["b", "c"]]),
    "a time": ("1,2,1600000000\n2,3,4,1600000020\n", [[1, 2], [2, 3, 4]]),
    "a whole time": ("1,2,3.0\n2,3,4,1.0\n4,2.0\n", [[1, 2], [2, 3, 4], [4]]),
    "unsorted contacts": (lines(CONTACTS[::-1]), [[i, j] for _, i, j in CONTACTS[::-1]]),
    "named edges": (
        lines([f"g{k}", *"abc"[: 2 + k % 2]] for k in range(10)),
        [[*"ab"], [*"abc"]] * 5,
    ),
    "a title over pairs": ("Wave two\n1 5\n1 6\n2 5\n", [[5, 6], [5]]),
    "remarks": ("% by me\n% today\n1 2 3\n2 3\n", [[1, 2, 3], [2, 3]]),
    "two marks": ("a,b;c\nc;d,e\n", [["a,b", "c"], ["c", "d,e"]]),
    "Matrix Market": (
        "%%MatrixMarket matrix coordinate pattern general\n1 2 2\n1 1\n1 2\n",
        [[1, 2]],
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_every_hint_works_and_one_is_right(save, case):
    text, edges = REFUSED[case]
    path = save("data.txt", text)
    followed = follow(lambda **options: hj.read(path, **options))
    assert edges in [H.to_lists() for H in followed]
    hints = readings(run("info", path).stderr)
    assert len(hints) == len(followed)
    for (hint, _), H in zip(hints, followed, strict=True):
        assert run("convert", path, path.with_name("a.hj"), *shlex.split(hint)).exit_code == 0
        assert hj.read(path.with_name("a.hj")).to_lists() == H.to_lists()


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("papers.csv", {}, (8, 12)),
        ("papers.csv", {"node_column": "Authors"}, (8, 12)),
        ("papers.csv", {"node_column": "Authors", "edge_column": "EID"}, (8, 12)),
        ("gbi.csv", {}, (12, 9)),
        ("contacts.dat", {"time_column": "last"}, (10, 60)),
    ],
)
def test_the_first_hint_is_the_likeliest(cases, name, options, counts):
    calls = [lambda **more: hj.read(name, **options | more)]
    if name.endswith("csv"):
        frame = pd.read_csv(name, index_col=0 if name == "gbi.csv" else None)
        calls.append(lambda **more: hj.from_pandas(frame, **options | more))
    for call in calls:
        H = follow(call)[0]
        assert (H.num_nodes, H.num_edges) == counts


@pytest.mark.filterwarnings("error")
def test_bibliographic_exports(read):
    text = 'Authors,Year\n"Li, A; Wu, B",2020\n[No author name available],2021\n"Wu; Xu",2022\n'
    assert read(text, split=";").to_lists() == [["Li, A", "Wu, B"], [], ["Wu", "Xu"]]
    with pytest.warns(hj.HyperjitWarning, match="split= may be wrong"):
        read(text, split=",")


def test_gephi_and_other_tables_of_members(read):
    H = read("Source,Target,Type,Id,Weight\na,b,Undirected,0,2.5\nb,c,Undirected,1,1\n")
    assert (H.to_lists(), H.edge_attrs["Weight"].tolist()) == ([[*"ab"], [*"bc"]], [2.5, 1])
    H = read("t\ti\tj\tDay\n5\ta\tb\tMon\n9\tb\tc\tTue\n")
    assert (H.to_lists(), H.edge_attrs["time"].tolist()) == ([[*"ab"], [*"bc"]], [5, 9])
    H = read("film,lead,cast\nx,1,2;3\ny,,3\nz,NA,\n", member_columns=["lead", 2], split=";")
    assert (H.to_lists(), H.edge_attrs["film"].tolist()) == ([[1, 2, 3], [3], []], [*"xyz"])
    H = read("edge,role,nodes\ne,tail,a;b\ne,head,c\n", split=";")
    assert (H.to_lists(), list(H.incidence_attrs["role"])) == ([[*"abc"]], ["tail", "tail", "head"])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pd.DataFrame({"who": [[1, 2], None, {3, 2}]}), {}),
        (pd.DataFrame({"who": [np.array([1, 2]), [], (2, 3)]}, index=[*"xyz"]), {}),
        (pl.DataFrame({"who": [[1, 2], None, [2, 3]]}), {}),
        (pd.DataFrame({"a": [[1, 2], [], [2, 3]], "b": [[0]] * 3}), {"node_column": "a"}),
        (pd.DataFrame({"who": ["1; 2", None, "2;3;"]}), {"split": ";"}),
        (pd.DataFrame({"a": [1, None, 2], "b": [2, None, 3]}), {"member_columns": ["a", "b"]}),
        (pd.DataFrame({1: [1, 0, 0], 2: [1, 0, 1], 3: [0, 0, 1]}), {"edges": "rows"}),
        (pd.DataFrame([[1, 0, 0], [1, 0, 1], [0, 0, 1]], [1, 2, 3]) > 0, {"edges": "columns"}),
        (
            pl.DataFrame({"g": [*"xyz"], "1": [1, 0, 0], "2": [1, 0, 1], "3": [0, 0, 1]}),
            {"edges": "rows"},
        ),
    ],
)
def test_frames_of_groups(table, options):
    H = hj.from_pandas(table, **options)
    assert H.to_lists() == [[1, 2], [], [2, 3]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\nx,1,0\ny,NA,1\n", "line 3: 'NA' in column 'a' is not a number"),
        (",a,b\nx,1,0\nx,0,1\n", "the edge id 'x' is listed more than once"),
        (",a,b\nx,1,0\nTotal,1,0\n", "line 3: 'Total' begins a row of totals"),
        (",a,Total\nx,1,1\ny,1,1\n", "'Total' is a column of totals"),
    ],
)
def test_a_bad_matrix_is_named(read, text, message):
    with pytest.raises(hj.InputError, match=message):
        read(text, edges="rows")


def test_a_join_takes_the_column_that_matches_or_stops(cases, read):
    with pytest.warns(hj.HyperjitWarning, match="'nodeID' matches 2 of the 10 .* on 'badge'"):
        H = hj.read("contacts.dat", nodes="contacts_meta.csv")
    assert (H.num_nodes, None in H.node_attrs["team"]) == (10, False)
    with pytest.raises(hj.InputError, match='id_column="badge" or else id_column="id"'):
        read("1,2,3,4\n", nodes="id,badge\n0,1\n1,2\n2,3\n3,4\n")


def test_a_hint_may_be_added_to_the_option_that_it_corrects(cases):
    line = ["info", "contacts.dat", "--read", "time_column=last"]
    hint, _ = readings(run(*line).stderr)[0]
    assert "10 nodes and 60 edges with times" in run(*line, *shlex.split(hint)).stderr


def test_commands_say_what_they_understood(cases):
    done = run("info", "contacts.dat", "--nodes", "contacts_meta.csv", "--cliques")
    assert done.stderr.splitlines()[-2:] == [
        "Read contacts.dat as contacts: 10 nodes and 60 edges with times; joined on the column "
        "'badge' of contacts_meta.csv, which matched 10 of 10 nodes",
        f"Their cliques make {hj.read('contacts.dat').cliques().num_edges} timed groups",
    ]
    line = "measure type-counts contacts.dat --nodes contacts_meta.csv --read id_column=nodeID"
    error = run(*line.split(), "--labels", "team").stderr.splitlines()[-1]
    assert re.search("8 of the nodes .* 'nodeID' .* matched 2 of 10 nodes.* --missing", error)
    line = "measure type-counts contacts5.dat --stream"
    assert "as contacts: 10 nodes" in run(*line.split()).stderr
    assert "cannot be streamed" in run(*line.split(), "--cliques").stderr


def test_a_placeholder_among_other_authors_is_nobody(tmp_path):
    path = tmp_path / "papers.csv"
    path.write_text('Authors,Title\n"Li A.; Anon",Ants\n"[Anonymous]; Li A.; Na",Bees\n')
    H = hj.read(path, split=";", member_columns=["Authors"], missing_values=["Anon"])
    assert H.to_lists() == [["Li A."], ["Li A.", "Na"]]
