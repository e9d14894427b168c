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
from hyperjit.views.reporting import evidence as testing
from hyperjit.views.reporting.contents import SECTIONS
from hyperjit.views.reporting.evidence import ALL, answered, class_question
from hyperjit.views.reporting.page import render
from hyperjit.views.reporting.section import Subject
from hyperjit.views.reporting.verdict import judged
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


def evidence_on(H, labels="label", samples=99, seed=0):
    H, labels = resolve_labels(H, labels)
    subject = Subject(H, labels, None, seed, samples, 1)
    return answered(subject, [class_question(H, labels)], samples)[0]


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
    for words in ("Configuration (stub-labelled, by size)", "seed 0", hj.__version__, "has mixed"):
        assert words in page.text
    assert all(title in page.text for title in SECTIONS)
    assert re.search("Simplicial homophily: .*closed", page.text)


def test_every_share_matches_a_count_of_pairs():
    H = planted({2: 0.3, 3: 0, 5: -0.4})
    labels = (H.node_attrs["label"] + (np.arange(120) % 3 == 0)).tolist()
    mates = [
        (labels[i], len(edge), np.mean([labels[i] == labels[j] for j in edge if j != i]))
        for edge in H.to_lists()
        for i in edge
    ]
    evidence = evidence_on(H, labels, samples=3)
    for rows in (evidence.rows, evidence.cells):
        for code, size, members, observed in zip(
            rows.code, rows.size, rows.members, rows.observed, strict=True
        ):
            shares = [share for c, k, share in mates if code in (ALL, c) and size in (ALL, k)]
            assert (members, observed) == (len(shares), pytest.approx(np.mean(shares)))
    assert len(evidence.rows.code) + len(evidence.cells.code) == 1 + 3 + 3 + 9


@pytest.mark.parametrize(
    ("homophily", "headline"),
    [
        ({2: 0.5, 3: 0.5}, "Homophilous in class, beyond chance."),
        ({2: -0.6, 3: -0.9}, "Heterophilous in class, beyond chance."),
        ({2: 0.6, 3: 0, 4: -0.9}, "homophilous at size 2, but heterophilous at size 4."),
        ({2: 0, 3: 0}, "No evidence that groups are more alike in class, or less, than by chance."),
    ],
)
def test_the_verdict_follows_the_planted_mixing(homophily, headline):
    assert judged(evidence_on(planted(homophily), samples=199), "class").headline.endswith(headline)


def test_data_from_the_null_rarely_gets_a_finding():
    null = hj.models.Configuration.fit(planted({2: 0.6, 4: 0.6}), by_size=True)
    found = [
        evidence_on(null.sample(rng=seed), seed=seed).rows.direction.any() for seed in range(25)
    ]
    assert sum(found) <= 3


def test_random_classes_on_repeated_groups_rarely_get_a_finding():
    H = from_lists([[i, i + 1, i + 2] for i in range(0, 60, 3)] * 40)
    shuffles = [np.random.default_rng(seed).permutation(60) % 4 for seed in range(15)]
    evidence = [evidence_on(H, labels, seed=seed) for seed, labels in enumerate(shuffles)]
    assert sum(found.overall.p_rewired.item() <= 0.05 for found in evidence) >= 6
    assert sum(found.rows.direction.any() for found in evidence) <= 2


def test_a_taste_for_a_size_is_not_homophily():
    rng = np.random.default_rng(0)
    weights = {2: np.repeat([9, 1], 100) / 1000, 5: np.repeat([1, 9], 100) / 1000}
    edges = [rng.choice(200, k, replace=False, p=weights[k]) for k in [2, 5] * 200]
    evidence = evidence_on(from_lists(edges, 200), np.repeat([0, 1], 100))
    assert evidence.overall.observed.item() > 0.75
    assert judged(evidence, "class").finding == "no evidence"


def test_too_few_samples_and_a_chain_that_has_not_mixed_are_reported():
    evidence = evidence_on(planted({2: 0.8}), samples=19)
    verdict = judged(replace(evidence, mixing=replace(evidence.mixing, in_place=0.9)), "class")
    assert verdict.headline.startswith("Too few samples")
    assert "no p-value can be below 0.1" in verdict.cautions[0]
    assert "has not mixed" in verdict.cautions[-1]
    coarse = judged(evidence_on(planted({2: 0.6, 3: 0, 4: -0.9})), "class")
    assert coarse.headline.startswith("Too few samples")
    assert "too coarse to decide 2 rows" in coarse.cautions[0]


def test_a_few_homophilous_classes_among_many_are_a_finding_overall():
    rng = np.random.default_rng(0)
    own = [20 * (edge % 3) + rng.choice(20, 2, replace=False) for edge in range(300)]
    others = [60 + rng.choice(1940, 2, replace=False) for _ in range(3000)]
    evidence = evidence_on(from_lists(own + others, 2000), np.arange(2000) // 20, samples=199)
    assert evidence.overall.q_value.item() == pytest.approx(0.04)
    assert not (evidence.rows.q_value < evidence.rows.p_value).any()
    verdict = judged(evidence, "class")
    assert verdict.headline == "Homophilous in class, beyond chance."
    assert "too coarse to decide" in verdict.cautions[0]


def test_many_sizes_are_pooled_in_ranges():
    edges = [range(start, start + size) for size in range(2, 41) for start in (0, 40)]
    evidence = evidence_on(from_lists(edges, 80), np.arange(80) // 40)
    assert evidence.by_size.size_names.tolist()[8:] == [
        10,
        "11 to 15",
        "16 to 22",
        "23 to 33",
        "34 to 40",
    ]
    assert evidence.by_size.members.sum() == sum(map(len, edges))
    assert " to 40" in judged(evidence, "class").details[1]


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


def test_classes_and_numbers_share_their_samples_unless_they_lack_other_nodes(monkeypatch):
    runs, null_tests = [], testing.null_tests

    def counting(H, calls, **options):
        runs.append((H.num_nodes, len(calls)))
        return null_tests(H, calls, **options)

    monkeypatch.setattr(testing, "null_tests", counting)
    H, ages = planted({2: 0.6}), np.arange(120) / 7
    hj.report(H, values=ages, samples=3)
    hj.report(H, values=np.append(ages[1:], np.nan), missing="drop-edges", samples=3)
    assert runs == [(120, 2)] * 2 + [(120, 1)] * 2 + [(119, 1)] * 2


def test_a_numeric_attribute_is_pooled_over_many_sizes():
    rng = np.random.default_rng(0)
    edges = [rng.choice(80, size, replace=False) for size in [*range(2, 41), 12] for _ in range(3)]
    H, ages = from_lists(edges, 80), rng.normal(size=80)
    table = hj.report(H, values=ages, samples=3).to_frame().set_index("size")
    each = hj.assortativity(H, ages).to_frame().set_index("size").loc[11:15]
    assert len(table) == 14
    assert table.observed["11 to 15"] == pytest.approx(np.average(each.value, weights=each.edges))
    assert table.members["11 to 15"] == each.edges @ each.index


def test_the_report_says_what_it_cut_down(monkeypatch):
    H = planted({2: 0.6})
    assert not hj.report(H, samples=3).cuts
    monkeypatch.setattr(testing, "_BUDGET", 1)
    monkeypatch.setattr(families, "_MOST_STEPS", 1)
    monkeypatch.setattr(comparison, "_MOST_STEPS", 1)
    report = hj.report(H, rng=0)
    assert report.cuts == (
        "199 samples of each null rather than 999",
        "no null test for 4 of the 12 values under All measures",
        "no section Random walks",
        "no section Clique projection",
    )
    for text in (" ".join(repr(report).split()), Page(report.to_html()).text):
        assert f"Cut down for size: {'; '.join(report.cuts)}." in text


def test_a_small_finding_is_written_with_the_digits_that_show_it():
    evidence = evidence_on(planted({2: 0.8}), samples=199)
    rows = replace(evidence.rows, observed=np.full(4, 0.25003), null_mean=np.full(4, 0.25))
    overall = judged(replace(evidence, rows=rows), "class").details[0]
    assert overall.startswith("Overall: 25.003% of")
    assert "against 25.000% by" in overall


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
    assert (row["null"], np.isnan(row["z"])) == (null, null == "none fits")
    assert "All pairs of roles" in Page(report.to_html()).text
