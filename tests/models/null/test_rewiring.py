from collections import Counter
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hyperjit as hj
from hyperjit.models import (
    AnnotatedConfiguration,
    Configuration,
    DirectedConfiguration,
    LabelPermutation,
)
from hyperjit.models.base import Request
from hyperjit.models.null.rewiring.blocks import in_blocks
from hyperjit.models.null.rewiring.driver import rewire
from hyperjit.models.null.rewiring.layout import SlotRanges
from hyperjit.models.null.rewiring.length import ChainSchedule
from tests.reference.rewiring import joint_counts, realisable, share_in_place
from tests.support import (
    assert_law,
    edge_lists,
    from_lists,
    labelled_edge_lists,
    multiset,
    random_edges,
)

laws = st.sampled_from(["stub", "vertex"])


def degrees_by_size(H):
    return Counter((node, len(edge)) for edge in H.to_lists() for node in edge)


def has_repeats(H):
    return any(len(set(edge)) < len(edge) for edge in H.to_lists())


def with_roles(H):
    roles = (H.incidence_attrs["role"] == "head").astype(int).tolist()
    pairs = list(zip(H.indices.tolist(), roles, strict=True))
    return [pairs[start:stop] for start, stop in zip(H.indptr, H.indptr[1:], strict=False)]


@given(edge_lists(), laws, st.booleans(), st.sampled_from(["sweep", "reshuffle", "trade"]))
def test_degrees_and_sizes_are_kept(data, labelling, by_size, move):
    H = from_lists(*data)
    sample = Configuration.fit(H, labelling=labelling, by_size=by_size, move=move).sample(rng=0)
    assert sample.degrees.tolist() == H.degrees.tolist()
    assert sample.sizes.tolist() == H.sizes.tolist()
    assert not has_repeats(sample)
    assert not by_size or degrees_by_size(sample) == degrees_by_size(H)


@given(edge_lists(), laws)
def test_simple_hypergraphs_stay_simple(data, labelling):
    H = from_lists(*data).simplify()
    sample = Configuration.fit(H, labelling=labelling, parallel=False, passes=20).sample(rng=0)
    assert sample.simplify().sizes.tolist() == H.sizes.tolist()
    assert sample.degrees.tolist() == H.degrees.tolist()


@given(labelled_edge_lists(), st.booleans())
def test_class_compositions_are_kept(data, by_composition):
    edges, labels = data
    H = from_lists(edges, len(labels))
    sample = Configuration.fit(H, labels=labels, by_composition=by_composition).sample(rng=0)
    before, after = (
        [sorted(labels[n] for n in edge) for edge in G.to_lists()] for G in (H, sample)
    )
    assert before == after
    assert not has_repeats(sample)
    assert not by_composition or degrees_by_size(sample) == degrees_by_size(H)


@given(edge_lists(), st.randoms(), st.sampled_from(["degrees", "joint", "annotated"]))
def test_degrees_and_sizes_are_kept_in_each_role(data, random, kind):
    roles = [random.choice(["tail", "head"]) for edge in data[0] for _ in edge]
    H = from_lists(*data, incidence_attrs={"role": roles})
    if kind == "annotated":
        model = AnnotatedConfiguration.fit(H, passes=20)
    else:
        model = DirectedConfiguration.fit(H, joint=kind == "joint")
    sample = model.sample(rng=0)
    before, after = with_roles(H), with_roles(sample)
    assert Counter(m for e in before for m in e) == Counter(m for e in after for m in e)
    assert [sorted(r for _, r in e) for e in before] == [sorted(r for _, r in e) for e in after]
    assert all(len(set(edge)) == len(edge) for edge in after)
    assert kind != "joint" or joint_counts(after) == joint_counts(before)
    assert kind != "annotated" or not has_repeats(sample)


@pytest.mark.parametrize("labelling", ["stub", "vertex"])
@pytest.mark.parametrize("by_size", [False, True])
@pytest.mark.parametrize("spread", [1, 100], ids=["exact bitmaps", "shared bits"])
def test_every_kind_of_membership_test_gives_the_same_chain(labelling, by_size, spread):
    """Spreading the node numbers changes how large edges are searched, but no answer."""
    edges = random_edges(np.random.default_rng(0), 120, [3, 16, 17, 32, 33, 64, 90] * 4, skew=0.5)

    def members(H):
        model = Configuration.fit(H, labelling=labelling, by_size=by_size)
        setup = in_blocks(H, model.setup.space, model.strata, dual=False)
        return rewire(setup, H.indices, model.schedule, np.uint64(0))[0]

    H = from_lists(edges)
    narrow, wide = members(H), members(from_lists([spread * e for e in edges], 120 * spread))
    assert not has_repeats(hj.Hypergraph.from_csr(H.indptr, narrow))
    assert wide.tolist() == (spread * narrow).tolist() != (spread * H.indices).tolist()


@pytest.mark.parametrize("labelling", ["stub", "vertex"])
@pytest.mark.parametrize("by_size", [False, True])
@pytest.mark.parametrize(
    ("num_nodes", "sizes", "skew"),
    [
        (2000, [2, 3, 5] * 300, 0.5),
        (30, [10, 20, 25] * 60, 0.5),
        (40, [38] * 60, 0),
        (300, [2] * 400 + [280] * 3, 1),
        (200, [12] * 100, 3),
        (3000, [60, 60, 90, 90, 90, 200] * 3, 0.7),
    ],
    ids=["sparse", "dense", "nearly full", "giant edges", "hubs in every edge", "few large edges"],
)
def test_default_length_forgets_the_data(num_nodes, sizes, skew, by_size, labelling):
    H = from_lists(random_edges(np.random.default_rng(0), num_nodes, sizes, skew))
    model = Configuration.fit(H, labelling=labelling, by_size=by_size)
    _, mixing = model.hub(Request(np.random.default_rng(0), 1, force=False))
    longer = Configuration.fit(H, labelling=labelling, by_size=by_size, passes=4 * mixing.passes)
    short, long = (
        np.array([share_in_place(H.to_lists(), m.sample(rng=i).to_lists()) for i in range(12)])
        for m in (model, longer)
    )
    assert mixing.mixed
    assert short.mean() - long.mean() < 4 * np.sqrt((short.var() + long.var()) / 12)


@pytest.mark.parametrize("by_size", [False, True])
def test_the_dual_keeps_degrees_and_sizes_with_large_slots_on_both_sides(by_size):
    edges = random_edges(np.random.default_rng(0), 4000, [0, 1, 5] + [300] * 150, skew=0.7)
    H = from_lists(edges)
    model = Configuration.fit(H, by_size=by_size)
    sample = model.sample(rng=0)
    assert model.setup.is_dual
    assert model.setup.largest_slot > 100
    assert (sample.degrees.tolist(), has_repeats(sample)) == (H.degrees.tolist(), False)
    assert not by_size or degrees_by_size(sample) == degrees_by_size(H)


def test_the_dual_is_laid_out_alike_for_every_state():
    H = from_lists(random_edges(np.random.default_rng(0), 400, [40, 50] * 4))
    first = Configuration.fit(H, by_size=True)
    second = Configuration.fit(first.sample(rng=0), by_size=True)
    assert first.setup.is_dual
    assert np.array_equal(first.setup.blocks.sources.nodes, second.setup.blocks.sources.nodes)


@pytest.mark.parametrize(
    ("options", "roles", "kept"),
    [({}, None, "aaaa"), ({"labels": list("abab")}, None, "abab"), ({}, list("aabb"), "aabb")],
    ids=["plain", "classes", "roles"],
)
def test_the_hub_is_reached_from_a_random_order_of_members(options, roles, kept):
    """A short chain from sorted members misses the law. Here no swap between slots is possible."""
    H = from_lists([[0, 1, 2, 3]], incidence_attrs=roles and {"role": roles})
    model = (AnnotatedConfiguration if roles else Configuration).fit(H, passes=1, **options)
    request = Request(np.random.default_rng(0), 1, force=False)
    orders = [o for o in permutations(range(4)) if "".join(kept[node] for node in o) == kept]
    hubs = (tuple(model.hub(request)[0].indices.tolist()) for _ in range(500))
    assert_law(hubs, dict.fromkeys(orders, 1))


def passes_with_set_partners(model, backward, partners, seed, singletons=0):
    """One pass over distinct nodes, in which each partner is one of the given one-node edges."""
    setup, count = model.setup, len(partners)
    if setup.has_groups:
        setup = replace(setup, groups=setup.groups._replace(positions=0 * setup.groups.positions))
    else:
        ranges = SlotRanges(np.array([[at, at + 1] for at in partners]), np.array([0, count]))
        blocks = setup.blocks._replace(partner_ranges=ranges, singletons=np.array([singletons]))
        setup = replace(setup, blocks=blocks)
    schedule = ChainSchedule.of_full_passes(np.array([1]))
    return rewire(setup, setup.start.indices, schedule, np.uint64(seed), backward=backward)[0]


@pytest.mark.parametrize("kind", ["plain", "vertex", "weights", "groups"])
def test_a_backward_pass_retraces_a_forward_one_over_many_tiles_and_batches(kind):
    indptr = np.cumsum([0, 1, 1] + [3] * 1501 + [20] * 11 + [35] * 3)
    H = hj.Hypergraph.from_csr(indptr, np.arange(indptr[-1]))
    options = {
        "vertex": {"labelling": "vertex"},
        "weights": {"parallel": False},
        "groups": {"labels": [0] * H.num_nodes},
    }
    model = Configuration.fit(H, **options.get(kind, {}))
    forward, backward = (passes_with_set_partners(model, way, [0], 0) for way in (False, True))
    assert np.count_nonzero(forward == H.indices) <= 2
    assert np.array_equal(forward[backward], H.indices)

    def certain_moves(way):
        """Two steps in a row always have the same partner only if they are in one batch."""
        ends = [passes_with_set_partners(model, way, [0, 1], seed) for seed in range(30)]
        return [(at, ends[0][at]) for at in np.flatnonzero((ends == ends[0]).all(axis=0))]

    assert len(certain_moves(False)) > H.num_nodes / 2
    assert certain_moves(False) == sorted(move[::-1] for move in certain_moves(True))


def test_singletons_are_shuffled_last_forwards_and_first_backwards():
    model = Configuration.fit(from_lists([[0], [1], [2], [3, 4]]))
    forward, backward = (
        [passes_with_set_partners(model, way, [0], seed, singletons=3) for seed in range(100)]
        for way in (False, True)
    )
    assert len(set(map(tuple, forward))) == 6
    assert set(map(tuple, forward)) == set(map(tuple, np.argsort(backward)))


def test_the_diagnostic_catches_a_chain_that_is_too_short():
    H = from_lists(random_edges(np.random.default_rng(0), 40, [36] * 400))
    hub, mixing = Configuration.fit(H, passes=1).hub(Request(np.random.default_rng(0), 1, False))
    assert mixing.in_place == pytest.approx(share_in_place(H.to_lists(), hub.to_lists()))
    assert not mixing.mixed


def test_the_vertex_law_takes_apart_the_copies_in_the_data():
    H = from_lists([[node, node + 1] for node in range(0, 400, 2)] * 40)
    copies = Counter(multiset(Configuration.fit(H, labelling="vertex").sample(rng=0)))
    assert max(copies.values()) < 9


def test_a_given_length_counts_short_passes_and_keeps_enough_full_ones():
    H = from_lists(random_edges(np.random.default_rng(0), 300, [2] * 500 + [9] * 900, skew=1))
    default = Configuration.fit(H, labelling="vertex").schedule
    full = (default.passes - default.short_passes)[0]
    assert 0 < full < default.passes[0] / 2
    for passes, wanted in ((1, 1), (full + 1, full), (3 * default.passes[0], 3 * full)):
        given = Configuration.fit(H, labelling="vertex", passes=passes).schedule
        assert (given.passes[0], given.passes[0] - given.short_passes[0]) == (passes, wanted)


def test_a_trace_starts_at_the_data_and_settles():
    H = from_lists([[0, 1], [2, 3]] * 50, node_attrs={"label": list("aabb")})
    trace = Configuration.fit(H).trace(lambda G: hj.modularity(G, "label").value, steps=5, rng=0)
    assert trace[0] == 0.5
    assert (abs(trace[1:] + 1 / 6) < 0.2).all()


@given(st.lists(st.integers(0, 5), max_size=7), st.randoms())
def test_sequences_are_realised_whenever_they_can_be(sizes, random):
    degrees = np.bincount([random.randrange(5) for _ in range(sum(sizes))], minlength=5).tolist()
    if not realisable(degrees, sizes):
        with pytest.raises(hj.InfeasibleError, match="no hypergraph"):
            Configuration.from_sequences(degrees, sizes)
        return
    sample = Configuration.from_sequences(degrees, sizes).sample(rng=0)
    assert (sample.degrees.tolist(), sample.sizes.tolist()) == (degrees, sizes)
    assert not has_repeats(sample)


def test_sequences_without_parallel_edges():
    model = Configuration.from_sequences([4] * 5, [2] * 10, parallel=False)
    assert len(set(multiset(model.sample(rng=0)))) == 10
    with pytest.raises(hj.InfeasibleError, match="cannot make 4 distinct edges"):
        Configuration.from_sequences([4, 4], [2] * 4, parallel=False)
    with pytest.raises(hj.ConvergenceError, match="there may be none"):
        Configuration.from_sequences([3, 3, 1, 1], [2] * 4, parallel=False)
    with pytest.raises(hj.InfeasibleError, match="add to 3 and the sizes to 2"):
        Configuration.from_sequences([1, 2], [2])


@pytest.mark.parametrize(
    ("fit", "edges", "roles", "options", "message"),
    [
        (Configuration, [[0, 1], [2, 2]], None, {}, "edge 1 repeats a member"),
        (Configuration, [[0, 1], [1, 0]], None, {"parallel": False}, "edge 1 is parallel"),
        (DirectedConfiguration, [[0, 0]], ["tail", "head"], {"loops": False}, "same tail and head"),
        (DirectedConfiguration, [[0, 1]], ["from", "head"], {}, "not 'from'"),
        (AnnotatedConfiguration, [[0, 0]], ["a", "b"], {}, "edge 0 holds a node twice"),
        (AnnotatedConfiguration, [[0, 1]], ["a", None], {}, "edge 0 has no role"),
    ],
)
def test_data_outside_the_space_is_refused(fit, edges, roles, options, message):
    with pytest.raises(hj.InputError, match=message):
        fit.fit(from_lists(edges, incidence_attrs=roles and {"role": roles}), **options)


def test_an_absurd_length_is_refused():
    H = from_lists([[0, 1]] * 1000)
    with pytest.raises(hj.LimitError, match="force=True"):
        Configuration.fit(H, passes=2**31 - 1).sample()


def test_label_permutation_is_uniform_and_leaves_attributes_in_place():
    H = hj.Hypergraph([["a"], ["a", "b"]], nodes=list("abc"))
    model, rng = (
        LabelPermutation.fit(H.with_attrs(node_attrs={"x": [1, 2, 3]})),
        np.random.default_rng(0),
    )
    samples = [model.sample(rng=rng) for _ in range(3000)]
    assert samples[0].node_attrs["x"].tolist() == [1, 2, 3]
    law = {(i, i, j): 1 for i in range(3) for j in range(3) if i != j}
    assert_law((tuple(sample.indices.tolist()) for sample in samples), law)


@pytest.mark.parametrize("classes", [None, "all one"])
def test_default_length_forgets_the_order_of_large_data(classes):
    """Nodes are numbered along the edges, so a trend that survives shows as a correlation."""
    positions = np.arange(3_000_000)
    H = hj.Hypergraph.from_csr(np.arange(0, len(positions) + 1, 3), positions)
    labels = classes and np.zeros(len(positions), int)
    members = Configuration.fit(H, labels=labels).sample(rng=0).indices
    for wave in (np.sin, np.cos):
        trend = wave(2 * np.pi * positions / len(positions))
        assert abs(np.corrcoef(trend, trend[members])[0, 1]) < 3 / np.sqrt(len(positions))


@pytest.mark.parametrize("labelling", ["stub", "vertex"])
@pytest.mark.parametrize("sizes", [[2, 3, 4, 5], [40, 50, 60]], ids=["small", "large"])
def test_blocks_on_threads_give_the_same_sample(sizes, labelling, monkeypatch):
    monkeypatch.setattr("hyperjit.engine.ragged.CHUNK_VALUES", 100)
    H = from_lists(random_edges(np.random.default_rng(0), 900, sizes * 30))
    model = Configuration.fit(H, labelling=labelling, by_size=True)
    one, three = (model.sample(rng=0, threads=count).indices for count in (1, 3))
    assert np.array_equal(one, three)
    assert not np.array_equal(one, H.indices)


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("spread", [1, 100], ids=["exact bitmaps", "shared bits"])
def test_the_chain_counts_the_nodes_with_several_roles_in_large_edges(blind, spread):
    rng = np.random.default_rng(0)
    edges = [spread * edge for edge in random_edges(rng, 400, [3, 60, 150, 200] * 3, skew=0.5)]
    roles = rng.choice(["from", "to", "copied"], sum(map(len, edges)))
    H = from_lists(edges, 400 * spread, incidence_attrs={"role": roles})
    setup = AnnotatedConfiguration.fit(H, blind=blind).setup
    members, schedule = (
        setup.start.indices,
        ChainSchedule.of_full_passes(np.array([2]))._replace(tries=1),
    )
    for seed in range(3):  # all but the first run start with violations
        members, record = rewire(setup, members, schedule, np.uint64(seed))
        surplus = sum(len(edge) - len(set(edge)) for edge in np.split(members, H.indptr[1:]))
        assert record.violations[0] == surplus > 0
