import numpy as np
import pytest

import hyperjit as hj
from tests.support import data_path, data_set

pytestmark = pytest.mark.filterwarnings("ignore::hyperjit.HyperjitWarning")

# Nodes, nodes in edges, edges, distinct edges, the largest size, and the attribute and its classes.
COUNTS = {
    "contact-high-school-classes": (327, 327, 7818, 7818, 5, "label", 9),
    "contact-high-school-classes-gender": (327, 327, 7818, 7818, 5, "label", 21),
    "SN-congress-bills": (294, 294, 29157, 21721, 99, "label", 2),
    "house-committees": (1290, 1290, 341, 336, 81, "label", 2),
    "walmart-trips": (88860, 88860, 69906, 65979, 25, "label", 11),
    "mathoverflow-answers": (73851, 73851, 5446, 5445, 1784, "label", 641),
    "congress-bills": (1718, 1718, 84799, 84799, 25, "label", 2),
    "dblp": (105256, 87616, 106802, 84603, 21, "label", 2),
    "cora-coauthorship": (2708, 2388, 1072, 970, 43, "label", 7),
    "email-Enron": (148, 143, 10883, 1512, 18, "gender", 3),
    "NDC-classes": (1161, 1161, 49724, 1088, 24),
    "contact-high-school": (327, 327, 172035, 7818, 5),
    "tags-ask-ubuntu": (3029, 3029, 271233, 147222, 5),
    "hospital-lyon": (75, 75, 21398, 2945, 10, "type", 4),
    "email-enron-xgi": (148, 143, 10885, 1514, 37),
    "high-school-hgx": (327, 327, 7818, 7818, 5, "class", 9),
    "cont-hospital": (81, 73, 53002, 6418, 14, "group_code", 5),
    "bills-senate": (298, 295, 37453, 8983, 4, "group_code", 4),
    "iAF1260b": (1668, 1668, 2084, 2047, 67),
    "iJO1366": (1805, 1805, 2253, 2216, 106),
    "uspto": (16293, 16293, 11433, 6827, 8),
    "hif/real/email-enron.json": (148, 143, 10885, 1514, 37),
    "hif/real/diseasome.json": (516, 408, 938, 938, 4),
    "hif/real/e-coli.json": (72, 72, 141, 93, 23),
    "hif/real/lesmis.hif.json": (80, 80, 402, 191, 9),
}
NODE_TABLES = {"email-Enron": "email-Enron/labels-with-gender.txt"}


def edge_sets(H):
    return [frozenset(map(str, edge)) for edge in H.to_lists()]


@pytest.mark.parametrize("name", COUNTS)
def test_each_set_has_its_known_counts(name):
    nodes = data_path(NODE_TABLES[name]) if name in NODE_TABLES else None
    H = hj.read(data_path(name), nodes=nodes).undirected
    found = H.num_nodes, np.count_nonzero(H.degrees), H.num_edges, H.simplify().num_edges
    assert (*found, H.sizes.max()) == COUNTS[name][:5]
    if classes := COUNTS[name][5:]:
        assert len(set(H.node_attrs[classes[0]].tolist()) - {None}) == classes[1]


@pytest.mark.parametrize("name", ["cont-hospital", "bills-senate"])
def test_times_are_not_taken_for_nodes(name):
    with pytest.raises(hj.InputError, match="looks like a time"):
        hj.read(data_path(f"{name}/simplices.csv"))
    assert set(hj.read(data_path(f"{name}/triangles.csv")).sizes) == {3}
    assert set(hj.read(data_path(f"{name}/edges.csv")).sizes) == {2}


def test_the_copies_of_enron_agree():
    names = "email-Enron", "email-enron-xgi", "hif/real/email-enron.json"
    scholp, old, new = map(data_set, names)
    assert edge_sets(old) == edge_sets(new)
    np.testing.assert_array_equal(old.edge_attrs["time"], new.edge_attrs["time"])
    assert set(edge_sets(scholp)) < set(edge_sets(old))
    assert (np.diff(scholp.edge_attrs["time"]) < 0).sum() == 115


def test_the_copies_of_the_high_school_agree():
    names = "contact-high-school", "contact-high-school-classes", "high-school-hgx"
    timed, labelled, weighted = map(data_set, names)
    assert set(edge_sets(timed)) == set(edge_sets(labelled))
    assert weighted.edge_attrs["weight"].sum() == timed.num_edges
    assert sorted(weighted.degrees) == sorted(labelled.degrees)


@pytest.mark.parametrize(("name", "overlapping"), [("uspto", 606), ("iJO1366", 0)])
def test_reactions_agree_with_their_union(name, overlapping):
    H = hj.read(data_path(name), format="reactions")
    assert edge_sets(H) == edge_sets(data_set(f"{name}/{name}_hypergraph.txt"))
    assert (H.sizes > H.undirected.sizes).sum() == overlapping
