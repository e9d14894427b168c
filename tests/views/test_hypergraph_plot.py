import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.path import Path as Outline

import hyperjit as hj

DOCS = Path(__file__).parents[2] / "docs"
SQUARE = [[0, 0, 9], [1, 0, 9], [1, 1, 9], [0, 1, 9]]


def picture(H, **options):
    ax = hj.plot(H, Figure().subplots(), **options)
    ax.figure.draw_without_rendering()
    return ax


def dots(ax):
    drawn = [part for part in ax.collections if isinstance(part, PathCollection)]
    return {part.get_label(): part.get_offsets().tolist() for part in drawn}


def test_nodes_stand_at_their_positions_by_class_and_edges_surround_them():
    attrs = {"position": np.array(SQUARE), "label": ["$a$", "b", "b", None]}
    ax = picture(hj.Hypergraph([[0, 1, 2], [], [0, 2]], nodes=range(4), node_attrs=attrs))
    assert dots(ax) == {r"\$a\$": [[0, 0]], "b": [[1, 0], [1, 1]], "unlabelled": [[0, 1]]}
    (hull,), (line,) = (part.get_paths() for part in ax.collections[:2])
    inside = Outline(hull.vertices).contains_points(np.array(SQUARE)[:, :2])
    assert inside.tolist() == [True, True, True, False]
    assert line.vertices.tolist() == [[0, 0], [1, 1]]


def test_the_spring_layout_keeps_edges_together():
    H = hj.Hypergraph([[0, 2, 4], [1, 3, 5]], node_attrs={"position": ["chair"] * 6})
    first, second = map(np.array, dots(picture(H, labels=[0, 1] * 3)).values())
    assert np.ptp(first, axis=0).max() < np.linalg.norm(first.mean(axis=0) - second.mean(axis=0))


@pytest.mark.parametrize(("edges", "nodes"), [([], []), ([], [1, 2]), ([[1], []], [1])])
def test_degenerate_hypergraphs(edges, nodes):
    shown = dots(picture(hj.Hypergraph(edges, nodes=nodes)))
    assert sum(map(len, shown.values())) == len(nodes)


def test_refusals():
    with pytest.raises(hj.LimitError, match="at most 2,000 nodes"):
        picture(hj.Hypergraph([], nodes=range(2001)))
    with pytest.raises(hj.InputError, match="two or more finite coordinates"):
        picture(hj.Hypergraph([[0, 1]]), positions=[0.5, 1.5])


def test_the_gallery_draws_an_entry_from_its_example(tmp_path):
    (tmp_path / "images").mkdir()
    entry = "import hyperjit as hj\nH = hj.Hypergraph([[1, 2, 3]])"
    (tmp_path / "page.md").write_text(f"## A\n![a](images/a.png)\n```python\n{entry}\n```\n")
    runpy.run_path(str(DOCS / "gallery.py"))["draw_page"](tmp_path / "page.md")
    assert (tmp_path / "images" / "a.png").read_bytes().startswith(b"\x89PNG")


def test_every_picture_of_the_galleries_exists():
    text = "".join(page.read_text("utf-8") for page in DOCS.glob("*-models.md"))
    images = re.findall(r"\]\((images/[^)]+)\)", text)
    assert images
    assert [image for image in images if not (DOCS / image).exists()] == []
