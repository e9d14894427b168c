import numpy as np
import pytest

import hyperjit as hj
from hyperjit.models import ModularAttachment, PreferentialAttachment
from tests.reference import attachment
from tests.support import assert_law, from_lists


def in_order(H):
    return tuple(tuple(sorted(edge)) for edge in H.to_lists())


def draws(model, count):
    rng = np.random.default_rng(0)
    return (model.sample(rng=rng, threads=1) for _ in range(count))


def test_preferential_attachment_follows_its_law():
    edges, sizes = [[0, 1], [0]], {1: 0.25, 2: 0.75}
    model = PreferentialAttachment(
        num_steps=2, new_node=0.4, sizes=sizes, initial=from_lists(edges, 3)
    )
    outcomes = [(in_order(H), H.num_nodes) for H in draws(model, 4000)]
    assert_law(outcomes, attachment.preferential(edges, 3, 2, 0.4, sizes))


def test_preferential_degrees_reach_their_limit():
    steps = 800_000  # more than one chunk
    H = PreferentialAttachment(num_steps=steps, new_node=0.4).sample(rng=0)
    assert H.num_edges == steps + 1
    assert np.array_equal(H.edge_attrs["time"], np.arange(steps + 1))
    assert abs(H.num_nodes - 1 - 0.4 * steps) < 4 * np.sqrt(steps * 0.24)
    g, limit = 2.6 / 3, [0.5357]
    for j in range(2, 6):
        limit.append(limit[-1] * g * (j - 1) / (1 + g * j))
    assert np.bincount(H.degrees)[:6] / H.num_nodes == pytest.approx([0, *limit], abs=0.003)


@pytest.mark.parametrize("kind", [PreferentialAttachment, ModularAttachment])
@pytest.mark.parametrize("num_nodes", [2, 3, 500])
def test_growth_stops_at_the_number_of_nodes(kind, num_nodes):
    assert kind(num_nodes=num_nodes).sample(rng=1).num_nodes == num_nodes


def test_modular_attachment_follows_its_law():
    mixing, sizes = {(0,): 0.6, (0, 1): 0.4}, {1: 0.75, 2: 0.25}
    model = ModularAttachment(
        num_steps=3,
        new_node=0.45,
        class_shares=[0.8, 0.2],
        mixing=mixing,
        part_sizes=[1, {1: 1, 2: 1}],
        offset=0.6,
    )
    outcomes = [(in_order(H), tuple(H.node_attrs["label"].tolist())) for H in draws(model, 4000)]
    assert_law(outcomes, attachment.modular(3, 0.45, [0.8, 0.2], mixing, sizes, 0.6))


def test_modular_degrees_reach_their_limit():
    model = ModularAttachment(
        num_steps=700_000, new_node=0.4, class_shares=[1], part_sizes=3, offset=2
    )
    H = model.sample(rng=0)
    assert np.bincount(H.degrees)[:2] / H.num_nodes == pytest.approx([0.4194, 0.1887], abs=0.003)
    # No node is in an edge before it is born.
    born = H.edge_attrs["time"] - np.arange(H.num_edges)
    assert (np.maximum.reduceat(H.indices, H.indptr[:-1]) <= born).all()


@pytest.mark.parametrize(
    ("mixing", "law"),
    [
        ({(2,): 1, (1, 0, 2): 3, 1: 2}, {(2,): 1, (0, 1, 2): 3, (1,): 2}),
        ([[1, 2, 0], [2, 0, 4], [0, 4, 3]], {(0,): 1, (0, 1): 2, (1, 2): 4, (2,): 3}),
        (0.5, {(0,): 10, (1,): 5, (2,): 5, (0, 1): 8, (0, 2): 8, (1, 2): 4}),
    ],
)
def test_class_sets_follow_the_mixing(mixing, law):
    H = ModularAttachment(num_steps=10_000, class_shares=[2, 1, 1], mixing=mixing).sample(rng=0)
    labels = H.node_attrs["label"].tolist()
    assert_law([tuple(sorted({labels[node] for node in edge})) for edge in H.to_lists()[3:]], law)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (PreferentialAttachment, {"num_steps": 5}, "one of num_nodes and num_steps"),
        (PreferentialAttachment, {"new_node": 0}, "above 0"),
        (PreferentialAttachment, {"sizes": {0: 1}}, "a size in sizes"),
        (PreferentialAttachment, {"sizes": {2: 1, "2": 1}}, "a size twice"),
        (PreferentialAttachment, {"sizes": {}}, "must be positive"),
        (PreferentialAttachment, {"initial": hj.Hypergraph([[]])}, "an edge with a member"),
        (PreferentialAttachment, {"new_node": 1e-300}, "over the limit"),
        (ModularAttachment, {"offset": 0}, "offset"),
        (ModularAttachment, {"mixing": {(0, 0): 1}}, "no set of classes"),
        (ModularAttachment, {"mixing": {(0, 1): 1, (1, 0): 1}}, "twice"),
        (ModularAttachment, {"mixing": {(2,): 1}}, "from 0 to 1"),
        (ModularAttachment, {"mixing": [[1, 2], [0, 1]]}, "symmetric"),
        (ModularAttachment, {"part_sizes": 10**9}, "over the limit"),
    ],
)
def test_bad_parameters(kind, options, message):
    with pytest.raises(hj.HyperjitError, match=message):
        kind(num_nodes=10, **options).sample()
