"""Each chain against the exact law of a tiny case, at its default length unless said otherwise."""

import math
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations, islice, permutations, product

import numpy as np
import pytest

from hyperjit import Hypergraph
from hyperjit.models import AnnotatedConfiguration, Configuration, DirectedConfiguration
from hyperjit.models.null.rewiring.blocks import in_blocks
from hyperjit.models.null.rewiring.driver import rewire
from hyperjit.models.null.rewiring.layout import SlotRanges, Sources
from hyperjit.models.null.rewiring.length import ChainSchedule
from tests.reference.rewiring import canonical, joint_counts, parse, stub_law, vertex_weight
from tests.support import assert_law, from_lists, random_edges

CASES = {
    "A": "01 01 23 23",
    "B": "012 012 34",
    "C": "012 012 03 13",
    "D": "01 01 01 23",
    "E": "012 012 013 234",
    "F": "01 02 12",
}
LAWS = "stub", "vertex"
MOVES = "sweep", "reshuffle", "trade"
slow = pytest.mark.slow


def laid_out(model, dual):
    """The model's chain, with the nodes as its slots or not, however small the data is."""
    return in_blocks(model.data, model.setup.space, model.strata, model.move, dual=dual)


def hypergraph(text):
    edges = parse(text)
    roles = [("tail", "head")[role] for edge in edges for _, role in edge]
    attrs = {"role": roles} if ">" in text else None
    return from_lists([[node for node, _ in edge] for edge in edges], incidence_attrs=attrs)


@cache
def space(text, **options):
    return stub_law(parse(text), **options)


def target(law, labelling):
    return law if labelling == "stub" else dict.fromkeys(law, 1)


def states(H, members):
    """The hypergraphs that rows of members make in the positions of H."""
    roles = (H.incidence_attrs.get("role", np.zeros(H.num_incidences)) == "head").astype(int)
    distinct, counts = np.unique(members, axis=0, return_counts=True)
    spans = list(map(slice, H.indptr, H.indptr[1:]))
    found = Counter()
    for row, count in zip(distinct.tolist(), counts.tolist(), strict=True):
        pairs = list(zip(row, roles.tolist(), strict=True))
        found[canonical(pairs[span] for span in spans)] += count
    return found


def sampled(model, count):
    rng = np.random.default_rng(0)
    return states(model.setup.start, [model.sample(rng=rng).indices for _ in range(count)])


def side_by_side(setup, members, passes, *, backward=False, seed=0, short=(0, 0)):
    """Run one chain from each row of members, all in one call, as blocks of one chain.

    `short` is how many of the passes are short, and how many slots propose in those.
    """
    H, blocks, count = setup.start, setup.blocks, len(members)
    copies = np.arange(count + 1)

    def tiled(values, step):
        return (values + step * copies[:-1, None]).ravel()

    def repeated(rows):
        return SlotRanges(np.tile(rows, (count, 1)), copies * len(rows))

    sources = Sources(
        np.append(tiled(H.indptr[:-1], H.num_incidences), members.size),
        tiled(blocks.sources.edges, H.num_edges).astype(np.int32),
        copies * H.num_edges,
        np.tile(blocks.sources.nodes, count),
    )
    slots = blocks.bounds[-1]
    blocks = blocks._replace(
        indptr=np.append(tiled(blocks.indptr[:-1], H.num_incidences), members.size),
        slot_of=tiled(blocks.slot_of, slots).astype(np.int32),
        bounds=copies * slots,
        singletons=np.tile(blocks.singletons, count),
        sources=sources,
        tiles=repeated(blocks.tiles.rows),
        partner_ranges=repeated(blocks.partner_ranges.rows),
    )
    whole = Hypergraph.from_csr(sources.indptr, members.ravel(), num_nodes=H.num_nodes)
    schedule = ChainSchedule(*(np.full(count, n) for n in (passes, *short)), np.ones(count), 1)
    setup, key = replace(setup, start=whole, blocks=blocks), np.uint64(2 * seed + backward)
    return rewire(setup, members.ravel(), schedule, key, backward=backward)[0].reshape(count, -1)


def test_the_reference_gives_the_known_numbers_of_states():
    spaces = {}, {"parallel": False}, {"repeats": True}, {"repeats": True, "parallel": False}
    sizes = {case: [len(space(CASES[case], **options)) for options in spaces] for case in "ABDF"}
    assert sizes == {
        "A": [6, 3, 17, 8],
        "B": [16, 15, 70, 69],
        "D": [3, 0, 8, 5],
        "F": [1, 1, 5, 2],
    }


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("case", "ACD")
def test_law_of_each_move(case, move, labelling):
    H = hypergraph(CASES[case])
    model = Configuration.fit(H, labelling=labelling, move=move)
    starts = np.tile(H.indices, (100_000 if move == "sweep" else 10_000, 1))
    ends = side_by_side(model.setup, starts, 500 // H.num_incidences if move == "sweep" else 40)
    assert_law(states(H, ends), target(space(CASES[case]), labelling))


@slow
@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(("case", "repeats"), list(product(CASES, [False, True])))
def test_law_of_every_connected_space(case, repeats, move, labelling):
    H = hypergraph(CASES[case])
    model = Configuration.fit(H, labelling=labelling, move=move, repeats=repeats)
    ends = side_by_side(model.setup, np.tile(H.indices, (20_000, 1)), 50)
    assert_law(states(H, ends), target(space(CASES[case], repeats=repeats), labelling))


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CASES["C"], {}),
        (CASES["D"], {}),
        (CASES["F"], {"repeats": True}),
        (CASES["F"], {"repeats": True, "move": "trade"}),
        (CASES["B"], {"repeats": True, "move": "reshuffle"}),
        ("012 013 01 01 23", {"by_size": True}),
    ],
)
def test_default_length_mixes_tiny_cases(text, options, labelling):
    model = Configuration.fit(hypergraph(text), labelling=labelling, **options)
    group = (lambda edge, *_: len(edge)) if "by_size" in options else (lambda *_: 0)
    law = stub_law(parse(text), group, repeats="repeats" in options)
    assert_law(sampled(model, 2000), target(law, labelling))


@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("text", ["012 013 04 1", "01 02 3 3 0"])
def test_one_pass_keeps_the_law_with_singletons_and_on_the_dual(text, dual):
    H = hypergraph(text)
    setup = laid_out(Configuration.fit(H), dual)
    assert (setup.is_dual, setup.blocks.singletons[0] > 0) == (dual, True)
    mixed = side_by_side(setup, np.tile(H.indices, (20_000, 1)), 100)
    for members in (
        mixed,
        *(side_by_side(setup, mixed, 1, backward=way, seed=1) for way in (False, True)),
    ):
        assert_law(states(H, members), space(text))


@pytest.mark.parametrize(
    ("text", "small"),
    [("0 0 1 01 01 23", 3), ("01 01 23 23 012", 4), ("01 01 01 23 23 23", 0), ("0 0 12 12", 2)],
)
def test_bundles_keep_the_vertex_law_in_full_and_short_passes(text, small):
    H = hypergraph(text)
    setup, law = Configuration.fit(H, labelling="vertex").setup, target(space(text), "vertex")
    mixed = side_by_side(setup, np.tile(H.indices, (40_000, 1)), 90, short=(45, small))
    assert setup.moves_bundles
    assert_law(states(H, mixed), law)
    for way in (False, True):
        ends = side_by_side(setup, mixed, 3, backward=way, seed=1, short=(2, small))
        assert_law(states(H, ends), law)


def test_copies_of_an_edge_lie_anywhere_and_in_any_order_under_the_vertex_law():
    H = hypergraph("01 01 23 23")
    setup = Configuration.fit(H, labelling="vertex").setup
    ends = side_by_side(setup, np.tile(H.indices, (60_000, 1)), 40)
    law = {}
    for members in set(permutations(H.indices.tolist())):
        edges = [list(members[start : start + 2]) for start in range(0, 8, 2)]
        if all(first != second for first, second in edges):
            law[members] = vertex_weight(edges)
    assert_law(map(tuple, ends.tolist()), law)


@pytest.mark.parametrize("by_size", [False, True])
def test_law_of_large_edges_at_the_default_length(by_size):
    """Three nodes are in two edges each. The others fill the rest, in as many ways as they can."""
    sizes = (34, 34, 34) if by_size else (18, 25, 40)
    others = iter(range(3, 200))
    shared = [0, 1, 2], [0, 1, 2], []
    H = from_lists(
        [s + list(islice(others, k - len(s))) for s, k in zip(shared, sizes, strict=True)]
    )
    model, rng = Configuration.fit(H, by_size=by_size), np.random.default_rng(0)
    assert model.setup.is_dual
    samples = [model.sample(rng=rng).to_lists() for _ in range(4000)]
    law = {}
    for absent in product(range(3), repeat=3):
        room = [size - 3 + absent.count(edge) for edge, size in enumerate(sizes)]
        ways = math.factorial(sum(room)) // math.prod(map(math.factorial, room))
        law |= {(absent, edge): ways * room[edge] for edge in range(3)}

    def outcome(edges):
        holding = [[node in edge for edge in edges] for node in range(4)]
        return tuple(row.index(False) for row in holding[:3]), holding[3].index(True)

    assert_law(map(outcome, samples), law)
    places = (edges[0].index(0) for edges in samples if 0 in edges[0])
    assert_law(places, dict.fromkeys(range(sizes[0]), 1))


@pytest.mark.parametrize(
    ("text", "labelling", "dual"),
    [
        ("01 23 02", "stub", False),
        ("01 23 02", "vertex", False),
        ("01 023 2 1", "stub", False),
        ("01 023 2 1", "vertex", False),
        ("01 023 12", "stub", True),
        ("0 0 12 12 01", "short", False),
    ],
)
def test_a_backward_pass_is_the_time_reversal_of_a_forward_one(text, labelling, dual):
    """Out and back is then reversible: x leads to y as often as y to x, weighted by their laws."""
    H = hypergraph(text)
    passes, short = (2, (1, 2)) if labelling == "short" else (1, (0, 0))
    model = Configuration.fit(H, labelling="stub" if labelling == "stub" else "vertex")
    setup = laid_out(model, dual)
    starts = side_by_side(setup, np.tile(H.indices, (60_000, 1)), 30, backward=True)
    hubs = side_by_side(setup, starts, passes, backward=True, seed=1, short=short)
    ends = side_by_side(setup, hubs, passes, short=short)
    before, after = (rows[:, H.indptr[:3]] @ [1, 4, 16] for rows in (starts, ends))
    flows = np.zeros((64, 64))
    np.add.at(flows, (before, after), 1)
    busy = np.triu(flows + flows.T > 20, 1)
    chi_square = ((flows - flows.T)[busy] ** 2 / (flows + flows.T)[busy]).sum()
    assert chi_square < busy.sum() + 4 * np.sqrt(2 * busy.sum())


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize("move", ["sweep", *(pytest.param(m, marks=slow) for m in MOVES[1:])])
@pytest.mark.parametrize(
    ("text", "repeats"),
    [
        (CASES["F"], True),
        pytest.param("01 02 13 23", True, marks=slow),
        pytest.param("012 013 01 23", False, marks=slow),
    ],
)
def test_spaces_without_parallel_edges_are_sampled_whole(text, repeats, move, labelling):
    options = {"repeats": repeats, "parallel": False}
    model = Configuration.fit(
        hypergraph(text), labelling=labelling, move=move, passes=100, **options
    )
    assert_law(sampled(model, 2000), target(space(text, **options), labelling))


@pytest.mark.parametrize("count", [4, pytest.param(200, marks=slow)])
def test_the_default_joins_two_simple_hypergraphs_that_no_move_leaves(count):
    weights = -6, 0, 6, 4, -3, -1, 2, 3, -5
    fixed = [list(e) for e in combinations(range(9), 3) if sum(weights[n] for n in e) > 0]
    rows = [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    both = [from_lists(fixed + rest) for rest in (rows, np.transpose(rows).tolist())]
    law = {next(iter(states(H, [H.indices]))): 1 for H in both}
    found = sampled(Configuration.fit(both[0], parallel=False), count)
    assert found.keys() == law.keys()
    assert abs(min(found.values()) - count / 2) < 2 * count**0.5


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize(
    ("text", "options", "size"),
    [
        ("01>2 01>2 2>01", {}, 13),
        ("01>2 01>2 2>01", {"repeats": True}, 39),
        ("01>2 02>1 1>02", {"parallel": False}, 12),
        ("0>1 1>2 2>0", {"loops": False}, 2),
    ],
)
def test_directed_law(text, options, size, labelling):
    model = DirectedConfiguration.fit(hypergraph(text), labelling=labelling, passes=60, **options)
    assert len(space(text, **options)) == size
    assert_law(sampled(model, 2000), target(space(text, **options), labelling))


@pytest.mark.parametrize("labelling", LAWS)
def test_joint_law(labelling):
    text = "01>0 01>2 2>1 3>3"
    wanted = joint_counts(parse(text))
    law = {state: count for state, count in space(text).items() if joint_counts(state) == wanted}
    assert (len(law), len(space(text))) == (8, 204)
    model = DirectedConfiguration.fit(hypergraph(text), labelling=labelling, joint=True)
    assert_law(sampled(model, 2000), target(law, labelling))


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize(
    ("text", "blind", "size"),
    [("01>2 01>3 2>0 3>1", False, 36), ("01>2 01>2 2>01", False, 3), ("01>2 0>1 0>1", True, None)],
)
def test_annotated_law(text, blind, size, labelling):
    law = stub_law(parse(text), lambda _, __, role: 0 if blind else role, several_roles=False)
    assert size in (None, len(law))
    model = AnnotatedConfiguration.fit(
        hypergraph(text), labelling=labelling, blind=blind, passes=60
    )
    assert_law(sampled(model, 2000), target(law, labelling))


@pytest.mark.parametrize("labelling", LAWS)
@pytest.mark.parametrize("also", [None, "by_size", "by_composition"])
def test_class_preserving_law(also, labelling):
    text, classes = "03 03 14 124 02", [0, 0, 0, 1, 1]

    def group(edge, node, _):
        composition = tuple(sorted(classes[member] for member, _ in edge))
        return classes[node], {None: 0, "by_size": len(edge), "by_composition": composition}[also]

    law = stub_law(parse(text), group)
    assert also or len(law) == 38
    options = {also: True} if also else {}
    model = Configuration.fit(hypergraph(text), labelling=labelling, labels=classes, **options)
    assert_law(sampled(model, 2000), target(law, labelling))


@pytest.mark.parametrize("copies", [12, pytest.param(100, marks=slow)])
def test_default_length_mixes_heavy_multiplicities_under_the_vertex_law(copies):
    """On four nodes of equal degree, a state is how many copies each perfect matching has."""
    model = Configuration.fit(hypergraph("01 23 " * copies), labelling="vertex")
    rng = np.random.default_rng(0)
    pairs = [np.sort(model.sample(rng=rng).indices.reshape(-1, 2)) for _ in range(3000)]
    counts = [int((rows == [0, 1]).all(axis=1).sum()) for rows in pairs]
    assert_law(counts, {count: copies - count + 1 for count in range(copies + 1)})


@pytest.mark.parametrize(
    ("nodes", "size", "skew"),
    [
        (8, 2, 0),
        (1000, 2, 1),
        pytest.param(9, 3, 0, marks=slow),
        pytest.param(1000, 3, 1, marks=slow),
    ],
)
def test_a_default_run_forgets_the_largest_pile_where_bundles_shorten_it(nodes, size, skew):
    H = from_lists(random_edges(np.random.default_rng(0), nodes, [size] * 2000, skew=skew))
    hubs = np.argsort(-H.degrees)[:size]

    def pile(G):
        return np.isin(G.indices, hubs).reshape(-1, size).all(axis=1).sum()

    def correlation(**length):
        model = Configuration.fit(H, labelling="vertex", **length)
        piles = model.trace(pile, steps=300, rng=0)[20:]
        return np.corrcoef(piles[1:], piles[:-1])[0, 1]

    assert correlation() < 0.18 < correlation(passes=2)


def test_default_length_grows_the_pile_of_a_hub_that_is_mostly_in_larger_edges():
    """Node 0 is alone in some of 40 edges, and in the pairs otherwise. No other node recurs."""
    singles, pairs, degree = 40, 400, 60
    others = iter(range(1, 1000))
    edges = [[next(others)] for _ in range(singles)]
    edges += [[0 if at < degree else next(others), next(others)] for at in range(pairs)]
    model, rng = Configuration.fit(from_lists(edges), labelling="vertex"), np.random.default_rng(0)
    assert model.schedule.short_slots[0] == singles

    def multisets(alone):
        """Split the other nodes into those alone, those with the hub, and pairs."""
        free = pairs - degree + alone
        ways = math.factorial(singles - alone) * math.factorial(degree - alone)
        return (
            math.factorial(singles + 2 * pairs - degree) // ways // math.factorial(free) // 2**free
        )

    law = {alone: multisets(alone) / multisets(0) for alone in range(singles + 1)}
    piles = [np.count_nonzero(model.sample(rng=rng).indices[:singles] == 0) for _ in range(1500)]
    assert_law(piles, law)


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize(
    "edges",
    [
        [[node for node in range(20) if node // 2 != hole] for hole in range(10)] * 8,
        [[*range(10), 10 + 2 * pair, 11 + 2 * pair] for pair in range(20)] * 6,
        [[0, 1, 2], [3, 4, 5]] * 100,
    ],
    ids=["nearly full", "with a core", "few nodes"],
)
def test_one_default_run_takes_dense_piles_apart_under_the_vertex_law(edges, move):
    def overlaps(H):
        matrix = np.eye(H.num_nodes)[H.indices.reshape(H.num_edges, -1)].sum(axis=1)
        return np.square(matrix.T @ matrix).sum()

    H = from_lists(edges)
    settled = Configuration.fit(H, labelling="vertex").trace(overlaps, steps=25, rng=0)[5:]
    model = Configuration.fit(H, labelling="vertex", move=move)
    first = np.mean([overlaps(model.sample(rng=seed)) for seed in range(4)])
    assert abs(first - settled.mean()) < 3 * settled.std()


@pytest.mark.parametrize("dual", [False, True])
@pytest.mark.parametrize("within", [["room"], ["topic"], ["room", "topic"]])
@pytest.mark.parametrize("options", [{}, {"by_size": True}, {"move": "reshuffle"}])
def test_law_within_strata(within, options, dual):
    text, rooms, topics = "013 03 14 124 02 34", "aaabb", "xxxyyy"
    edges = parse(text)

    def group(edge, node, _):
        topic = next(topic for topic, known in zip(topics, edges, strict=True) if known is edge)
        kept = {"room": rooms[node], "topic": topic}
        return *(kept[name] for name in within), "by_size" in options and len(edge)

    attrs = {"node_attrs": {"room": list(rooms)}, "edge_attrs": {"topic": list(topics)}}
    model = Configuration.fit(hypergraph(text).with_attrs(**attrs), within=within, **options)
    setup, H = laid_out(model, dual), model.data
    ends = [rewire(setup, H.indices, model.schedule, np.uint64(seed))[0] for seed in range(3000)]
    assert setup.is_dual == (dual and "move" not in options)
    assert_law(states(H, ends), stub_law(edges, group))


def test_parallel_edges_are_forbidden_across_periods_and_weighed_within_them():
    edges = parse("01 23 02 13")
    H = hypergraph("01 23 02 13").with_attrs(edge_attrs={"time": [1, 1, 2, 2]})
    law = stub_law(edges, lambda edge, *_: edges.index(edge) // 2, parallel=False)
    assert_law(sampled(Configuration.fit(H, periods=2, parallel=False, passes=100), 1000), law)
    H = hypergraph("01 01 23 23 45").with_attrs(edge_attrs={"time": [1, 1, 1, 1, 2]})
    law = {(*state, ((4, 0), (5, 0))): 1 for state in space(CASES["A"])}
    assert_law(sampled(Configuration.fit(H, periods=2, labelling="vertex"), 2000), law)
