import base64
import re
from dataclasses import replace
from functools import cache
from html import unescape
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

import hyperjit as hj
from hyperjit.core.labels import resolve_labels
from hyperjit.views.reporting import comparison, families
from hyperjit.views.reporting.contents import SECTIONS
from hyperjit.views.reporting.page import render
from hyperjit.views.reporting.section import Subject
from tests.studies.scenarios import edge_confounder
from tests.support import data_path, data_set, from_lists


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data

    @property
    def charts(self):
        images = [link.partition("base64,")[2] for link in self.links if link.startswith("data:")]
        return [ElementTree.fromstring(base64.b64decode(image)) for image in images]


@cache
def example():
    return hj.report(samples=199, rng=0)


def planted(homophily, rng=0):
    edges = dict.fromkeys(homophily, 150)
    model = hj.models.H3(class_sizes=(70, 50), edges_by_size=edges, homophily=homophily)
    H = model.sample(rng=rng)
    return from_lists(H.to_lists(), 120, node_attrs={"label": H.node_attrs["label"]})


def scores_of(report):
    (table,) = next(s for s in report.sections if s.title == "All measures").tables
    return dict(zip(table.columns["measure"], table.columns["observed"], strict=True))


def test_the_example_shows_what_was_planted():
    table = example().to_frame()
    by_size = table[table["size"] != "all"]
    assert dict(zip(by_size["size"], by_size["finding"], strict=True)) == {
        2: "heterophilous",
        3: "no evidence",
        **dict.fromkeys([4, 5, 6], "homophilous"),
    }
    assert "heterophilous at size 2" in repr(example())


def test_the_page_is_self_contained_and_states_its_method():
    page = Page(example().to_html())
    assert all(link.startswith(("data:image/svg+xml", "#")) for link in page.links)
    assert len(page.charts) >= 10
    for words in ("by ranges of size", "seed 0", hj.__version__, "has mixed"):
        assert words in page.text
    assert all(title in page.text for title in SECTIONS)
    assert re.search("Simplicial homophily: .*closed", page.text)


def test_names_stay_text_and_many_classes_stay_readable():
    names = ["<script>alert(1)</script>", "$x^$", "\x1b[2J", *(f"class {i}" for i in range(97))]
    edges = [[3 * c, 3 * c + 1, 3 * c + 2] for c in [0, 1, 2, *range(100)]]
    H = from_lists(edges, node_attrs={"<b>": np.repeat(names, 3)})
    report = hj.report(H, title="<i>", samples=99, rng=0)
    page = Page(report.to_html())
    assert not {"script", "b", "i"} & page.tags
    assert all(name in page.text for name in (names[0], names[-1], "<b>", "<i>"))
    drawn = {text for chart in page.charts for text in chart.itertext()}
    assert {names[0], names[1]} <= drawn
    assert len(page.charts) < 30
    assert "\x1b" not in repr(report)
    assert len(repr(report).splitlines()) < 40


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("edges", "labels", "reason"),
    [
        ([[0, 1], [1, 2]], [5, 5, 5], "all the nodes are in one class"),
        ([[0, 1], [1, 2]], None, "the nodes have no classes"),
        ([], [0, 1, 1], "no edge has two or more nodes"),
        ([[], [0]], None, "no edge has two or more nodes"),
        ([[0, 1, 2]], [0, 1, 1], "no rewiring changed how alike"),
    ],
)
def test_what_cannot_be_tested_says_why(edges, labels, reason):
    report = hj.report(from_lists(edges, 3), labels, samples=39, rng=0)
    assert report.verdict.finding == "not testable"
    assert reason in repr(report)
    assert reason in Page(report.to_html()).text


def test_a_numeric_attribute_gets_its_own_verdict():
    ages = np.random.default_rng(0).normal(size=120) + 3 * (np.arange(120) >= 70)
    H = planted({2: 0.6, 3: 0.6}).with_attrs(node_attrs={"age": ages})
    both, alone = (hj.report(H, labels, samples=99, rng=0) for labels in (None, "age"))
    assert [verdict.headline for verdict in both.verdicts] == [
        "Homophilous in 'label', beyond chance.",
        "Homophilous in 'age', beyond chance.",
    ]
    assert alone.verdicts == both.verdicts[1:]
    assert alone.to_frame()["observed"][0] == pytest.approx(hj.assortativity(H, "age").value)


def test_a_complex_gets_simplicial_homophily():
    H = planted({2: 0.3, 3: 0.3}).downward_closure()
    ratios = hj.simplicial_homophily(H, "label").ratio
    assert scores_of(hj.report(H, samples=5, rng=0))["Simplicial homophily at size 3"] == ratios[1]


def test_missing_labels_follow_the_rule_and_are_counted():
    H, labels = from_lists([[0, 1], [1, 2], [2, 3], [0, 3]]), ["a", "a", "b", None]
    with pytest.raises(hj.InputError, match='missing="drop-edges"'):
        hj.report(H, labels)
    report = hj.report(H, labels, missing="drop-edges", samples=5)
    assert "Left out for lack of a class: 1 node and 2 edges." in report.scale


def test_the_stated_seed_gives_the_same_page_on_any_threads():
    first = hj.report(samples=9, threads=1)
    assert first.to_html() == hj.report(samples=9, rng=first.seed, threads=7).to_html()


def test_the_report_shows_the_known_answers():
    report = hj.report(data_set("contact-high-school-classes"), samples=5, rng=0)
    known = {
        "Perplexity-homophily index": 0.72808201,
        "Modularity, majority (tau = 0)": 0.60583915,
        "Modularity, strict (tau = inf)": 0.64123821,
        "Degree assortativity, uniform": 0.16400282,
        "Degree assortativity, top-bottom": 0.55049574,
        "Message passing, mean node score at step 2": 0.87071931,
        "Walks of 10 steps, mean meet-wise score": 0.40675098,
        "Walks of 10 steps, mean jump-wise score": 0.76118031,
        "Nominal assortativity of the projection": 0.65272021,
    }
    assert {name: scores_of(report)[name] for name in known} == pytest.approx(known, abs=1e-8)
    text = Page(report.to_html()).text
    assert all(number in text for number in ("0.121219", "64.472617", "2.595442", "0.728082"))


@pytest.mark.parametrize(
    ("name", "size", "indices"),
    [
        ("contact-high-school-classes", 3, (1, 2)),
        ("SN-congress-bills", 10, (3, 6)),
        ("congress-bills", 10, (3, 5)),
        ("walmart-trips", 10, (5, 7)),
    ],
)
def test_the_page_shows_the_known_majority_and_monotonic_indices(name, size, indices):
    H = data_set(name)
    (path,) = data_path(name).glob("node-labels-*")
    first = H.node_attrs["label"][path.read_text().split().index("1")]
    section = SECTIONS["Hypergraph homophily"](Subject(*resolve_labels(H, "label"), None, 0, 1, 1))
    html = render([replace(section, charts=())], title="", notes=(), verdicts=())
    row = f"<td>{first}</td>" + "".join(f'<td class="number">{n}</td>' for n in (size, *indices))
    assert row in unescape(html)


def test_numbers_that_nobody_asked_for_do_not_stop_the_report():
    H = planted({2: 0.6}).with_attrs(node_attrs={"ratio": np.append(np.arange(119) / 7, np.inf)})
    (verdict,) = hj.report(H, samples=3, rng=0).verdicts
    assert "'label'" in verdict.headline
    with pytest.raises(hj.InputError, match="finite"):
        hj.report(H, values="ratio", samples=3)


def test_a_numeric_attribute_is_pooled_over_many_sizes():
    rng = np.random.default_rng(0)
    edges = [rng.choice(80, size, replace=False) for size in [*range(2, 41), 12] for _ in range(3)]
    H, ages = from_lists(edges, 80), rng.normal(size=80)
    table = hj.report(H, values=ages, samples=3).to_frame().set_index("size")
    each = hj.assortativity(H, ages).to_frame().set_index("size").loc[11:15]
    assert len(table) == 14
    assert table.observed["11 to 15"] == pytest.approx(np.average(each.value, weights=each.edges))
    assert table.incidences["11 to 15"] == each.edges @ each.index


def test_the_report_says_what_it_cut_down(monkeypatch):
    H = planted({2: 0.6})
    assert not hj.report(H, samples=3).cuts
    monkeypatch.setattr(families, "_MOST_STEPS", 1)
    monkeypatch.setattr(comparison, "_MOST_STEPS", 1)
    report = hj.report(H, rng=0)
    assert report.cuts == (
        "no null test for 4 of the 12 values under All measures",
        "no section Random walks",
        "no section Clique projection",
    )
    for text in (" ".join(repr(report).split()), Page(report.to_html()).text):
        assert (
            f"Cut down for size, without affecting the verdict: {'; '.join(report.cuts)}." in text
        )


@pytest.mark.parametrize(
    ("roles", "twice", "null"),
    [
        (("tail", "head"), True, "rewired by role"),
        (("from", "to"), False, "rewired by role"),
        (("from", "to"), True, "none fits"),
    ],
)
@pytest.mark.parametrize("values", [None, np.arange(120) / 7])
def test_roles_get_a_section_and_a_null_that_keeps_them(roles, twice, null, values):
    H = planted({2: 0.6})
    members = np.append(H.indices[:-1], H.indices[-1 - twice])
    attrs = {"node_attrs": H.node_attrs, "incidence_attrs": {"role": list(roles) * H.num_edges}}
    H = hj.Hypergraph.from_csr(H.indptr, members, num_nodes=120, **attrs)
    report = hj.report(H, values=values, samples=19, rng=0)
    (table,) = next(s for s in report.sections if s.title == "All measures").tables
    row = {name: column[-1] for name, column in table.columns.items()}
    assert row["observed"] == hj.role_assortativity(H, values).values[0, 1]
    null = null if values is None else "shuffled"
    assert (row["null"], np.isnan(row["z"])) == (null, null == "none fits")
    assert "All pairs of roles" in Page(report.to_html()).text


def test_a_column_of_names_is_not_tested_as_a_quantity():
    H = planted({2: 0.6}).with_attrs(node_attrs={"badge": 1000 + 7 * np.arange(120)})
    assert len(hj.report(H, samples=3).verdicts) == 1
    assert len(hj.report(H, values="badge", samples=3).verdicts) == 2


def test_weights_equal_repeats_and_an_unused_weight_is_named():
    H, copies = planted({2: 0.3, 3: 0}), np.random.default_rng(0).integers(4, size=300)
    edges = [edge for edge, count in zip(H.to_lists(), copies, strict=True) for _ in range(count)]
    repeated = hj.report(from_lists(edges, 120, node_attrs=H.node_attrs), samples=39, rng=0)
    H = H.with_attrs(edge_attrs={"weight": copies})
    weighted = hj.report(H, weights="weight", samples=39, rng=0)
    assert weighted.to_frame().equals(repeated.to_frame())
    assert scores_of(weighted) == pytest.approx(scores_of(repeated))
    assert "'weight' is not used" in hj.report(H, samples=3).scale
    assert "not used" not in weighted.scale


def test_the_report_controls_for_what_it_is_told_to():
    H, controls = edge_confounder(np.random.default_rng(0))
    assert hj.report(H, "label", values="score", samples=99, rng=0).verdict.finding == "homophilous"
    report = hj.report(H, "label", samples=99, rng=0, **controls)
    assert [verdict.finding for verdict in report.verdicts] == ["no evidence"] * 2
    assert "no more than 'field' can explain" in report.verdict.headline
    (table,) = next(s for s in report.sections if s.title == "All measures").tables
    assert np.nanmin(table.columns["q_value"][table.columns["null"] == "shuffled"]) > 0.05
    with pytest.raises(hj.InputError, match="within='town' names no node or edge attribute"):
        hj.report(H, "label", within="town")


def section_of(report, title):
    return next(section for section in report.sections if section.title == title)


def test_the_report_gives_each_attribute_its_odds_ratio_net_of_the_others():
    rng = np.random.default_rng(0)
    girl = rng.random(200) < 0.5
    attrs = {"gender": girl, "club": np.where(rng.random(200) < 0.2 + 0.6 * girl, "choir", "chess")}
    attrs |= {"age": rng.uniform(12, 16, 200), "name": [f"pupil {n}" for n in range(200)]}
    edges = [rng.choice(200, size, replace=False) for size in [2, 3, 4, 5] * 200]
    data = from_lists(edges, 200, node_attrs=attrs)
    H = hj.models.GroupChoice(data=data, coefficients={"same:gender": 1}).sample(rng=0)
    report = hj.report(H, "club", samples=39, rng=0)
    table = section_of(report, "Strength of preference").tables[0].columns
    assert table["term"].tolist() == ["same:club", "same:gender", "near:age"]
    assert ((table["low"] < [0, 1, 0]) & (table["high"] > [0, 1, 0])).all()
    printed = " ".join(repr(report).split())
    assert "for the same 'gender'" in printed
    assert "There is no evidence that homophily in 'club' goes beyond pairs" in printed
    twice = H.with_attrs(node_attrs={"sex": np.where(girl, "f", "m")})
    section = section_of(hj.report(twice, "gender", samples=3, rng=0), "Strength of preference")
    assert "collinear" in section.paragraphs[1]


@pytest.mark.parametrize(("last", "claim"), [(0.6, "The excess rises"), (0.1, "There is no")])
def test_the_report_tests_the_trend_over_time(last, claim):
    years = [planted({2: h, 3: h}, year) for year, h in enumerate(np.linspace(0.1, last, 4))]
    edges = [edge for year in years for edge in year.to_lists()]
    attrs = {"node_attrs": years[0].node_attrs, "edge_attrs": {"time": np.repeat(range(4), 300)}}
    report = hj.report(from_lists(edges, 120, **attrs), samples=3, rng=0)
    assert section_of(report, "Over time").findings[0].startswith(claim)
    assert claim in Page(report.to_html()).text
