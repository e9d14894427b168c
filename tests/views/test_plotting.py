import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import hyperjit as hj
from hyperjit.views.plots import draw

H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 1, 2], [1, 2, 3]])
LABELS = list("aabb")


def descendants(kind):
    return {found for child in kind.__subclasses__() for found in {child, *descendants(child)}}


def test_every_type_of_result_has_a_plot():
    hj.plot(hj.modularity(H, LABELS), Figure().add_subplot())  # loads the plots
    assert hj.__all__  # loads every package
    ours = {kind for kind in descendants(hj.Result) if kind.__module__.startswith("hyperjit.")}
    assert {hj.Report, hj.TypeCounts, hj.Contagion} <= ours
    assert {kind for kind in ours if draw.dispatch(kind) is draw.dispatch(object)} == set()


def test_a_report_draws_its_evidence_by_size():
    report = hj.report(H, LABELS, samples=19, rng=0)
    (line, *_) = hj.plot(report, Figure().add_subplot()).lines
    assert line.get_xydata() == pytest.approx(np.array([[2, 2 / 3], [3, 1 / 3]]))
    untested = hj.plot(hj.report(H, samples=1), Figure().add_subplot())
    assert untested.texts[0].get_text() == "not testable"


def test_mistakes_are_named_and_leave_no_figure_open():
    scores, before = hj.hypergraph_homophily(H, LABELS), pyplot.get_fignums()
    with pytest.raises(hj.InputError, match="no option sizes; it has size, classes, score"):
        hj.plot(scores, sizes=[3])
    with pytest.raises(hj.InputError, match="one set of Matplotlib axes"):
        hj.plot(scores, Figure().subplots(2))
    with pytest.raises(hj.InputError, match="no plot for a list"):
        hj.plot([1, 2])
    assert pyplot.get_fignums() == before


def test_ratios_near_one_look_flat():
    counts = hj.type_counts(hj.models.H3(class_sizes=(300, 200)).sample(rng=0), "label")
    ax = hj.plot(hj.hypergraph_homophily(counts), Figure().add_subplot(), size=3)
    low, high = ax.get_ylim()
    assert 0.4 < low <= 0.5
    assert 2 <= high < 2.5


@pytest.mark.parametrize("points", [[[1e19, 1e19]] * 4, [[0, 0], [1e-300, 0]] * 2])
def test_positions_of_any_scale_get_their_hulls(points):
    hulls = hj.plot(H, Figure().add_subplot(), positions=points).collections[0]
    assert len(hulls.get_paths()) == 2
