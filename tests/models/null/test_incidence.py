"""ChungLu, SoftConfiguration and RandomIncidence."""

import math
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.core.errors import ConvergenceError, InfeasibleError, LimitError
from hyperjit.models import ChungLu, RandomIncidence, SoftConfiguration
from tests.models.null.drawing import both_lengths, incidences, samples
from tests.reference.null_models import chung_lu_chances, coins_log_likelihood, realisations
from tests.support import (
    assert_law,
    assert_marginals,
    data_set,
    edge_lists,
    from_lists,
    starts_over,
)


def chances_of(model):
    cells = list(product(range(len(model.degrees)), range(len(model.sizes))))
    nodes, edges = [node for node, _ in cells], [edge for _, edge in cells]
    return dict(zip(cells, model.incidence_probabilities(nodes, edges), strict=True))


@both_lengths
@pytest.mark.parametrize(
    ("degrees", "sizes"),
    [
        ([3, 2, 1], [3, 2, 1]),
        ([1, 0, 9, 2, 1, 3, 1, 2, 1], [2, 1, 0, 4, 2, 3, 1, 2, 5]),
        ([2.01, 2.17, 0.0, 1e-30, 0.72, 5.1], [1.01, 1.09, 4.4, 0.5, 3]),
    ],
)
def test_chung_lu_marginals(degrees, sizes, count):
    model = ChungLu(degrees=degrees, sizes=sizes)
    assert_marginals(samples(model, count, incidences), chung_lu_chances(degrees, sizes))


def test_chung_lu_is_exact_over_many_edges_and_chunks():
    degrees, sizes = np.array([1, 2, 2, 3, 4, 8]) * 50_000, np.tile([1, 1, 3], 200_000)
    H = ChungLu(degrees=degrees, sizes=sizes).sample(rng=0)
    patterns = np.bincount(np.repeat(np.arange(H.num_edges), H.sizes), 2**H.indices, H.num_edges)
    for size in (1, 3):
        chances = dict(enumerate(np.minimum(degrees * size / 10**6, 1)))
        law = {
            sum(2**node for node in edge): math.exp(coins_log_likelihood(chances, edge))
            for length in range(7)
            for edge in combinations(range(6), length)
        }
        assert_law(patterns[sizes == size].tolist(), law)


def test_large_edges_have_binomial_sizes():
    from scipy.stats import binom

    H = RandomIncidence(num_nodes=3000, num_edges=3000, probability=0.2).sample(rng=0)
    assert_law(H.sizes.tolist(), dict(enumerate(binom.pmf(np.arange(3001), 3000, 0.2))))


@given(edge_lists(), st.sampled_from([1, 0.37]))
def test_chung_lu_expectations_and_likelihood(case, scale):
    H = from_lists(*case)
    model = ChungLu(degrees=H.degrees * scale, sizes=H.sizes * scale)
    chances = chung_lu_chances(H.degrees * scale, H.sizes * scale)
    table = np.reshape(list(chances.values()), (H.num_nodes, H.num_edges))
    assert chances_of(model) == pytest.approx(chances)
    assert model.expected_degrees == pytest.approx(table.sum(axis=1))
    assert model.expected_sizes == pytest.approx(table.sum(axis=0))
    assert model.clipped_mass == pytest.approx(scale * H.num_incidences - table.sum(), abs=1e-9)
    sample = model.sample(rng=0)
    assert (sample.num_nodes, sample.num_edges) == (H.num_nodes, H.num_edges)
    direct = coins_log_likelihood(chances, incidences(sample))
    assert -math.inf < model.log_likelihood(sample) == pytest.approx(direct)


def test_chung_lu_known_clipped_mass():
    assert ChungLu(degrees=[3, 2, 1], sizes=[3, 2, 1]).clipped_mass == pytest.approx(0.5)


def test_min_size_drops_small_edges_and_nothing_else():
    arguments = {"degrees": [2] * 30, "sizes": [2] * 30}
    whole, cut = (ChungLu(**arguments, min_size=size).sample(rng=0) for size in (0, 2))
    assert cut.to_lists() == [edge for edge in whole.to_lists() if len(edge) >= 2]
    assert cut.num_edges < whole.num_edges


@both_lengths
def test_soft_configuration_known_answer(count):
    model = SoftConfiguration(degrees=[3, 2, 2, 1, 1], sizes=[3, 2, 2, 2])
    known = [0.864667, 0.672506, 0.395161, 0.711778, 0.442498, 0.201613]
    found = model.incidence_probabilities([0, 1, 3] * 2, [0, 0, 0, 1, 1, 1])
    assert found == pytest.approx(known, abs=1e-6)
    assert_marginals(samples(model, count, incidences), chances_of(model))


def test_soft_configuration_with_forced_entries():
    model = SoftConfiguration(degrees=[3, 3, 1, 1], sizes=[3, 3, 1, 1])
    known = {(i, a): 1 - (i > 1) / 2 - (a > 1) / 2 for i, a in product(range(4), repeat=2)}
    assert chances_of(model) == pytest.approx(known)
    assert_marginals(samples(model, 2000, incidences), known)


@given(st.lists(st.integers(0, 4), max_size=4), st.data())
def test_soft_configuration_forces_and_refuses_as_enumeration_does(sizes, data):
    total = sum(sizes)
    stubs = data.draw(st.lists(st.integers(0, 3), min_size=total, max_size=total))
    degrees = [stubs.count(node) for node in range(4)]
    if not (matrices := list(realisations(degrees, sizes))):
        with pytest.raises(InfeasibleError, match="no hypergraph has these degrees and sizes"):
            SoftConfiguration(degrees=degrees, sizes=sizes)
        return
    chances = chances_of(SoftConfiguration(degrees=degrees, sizes=sizes))
    assert {cell for cell in chances if chances[cell] == 1} == set.intersection(*matrices)
    assert {cell for cell in chances if chances[cell] > 0} == set.union(*matrices)
    # Greatest entropy: the likelihood depends on the margins alone.
    assert np.ptp([coins_log_likelihood(chances, matrix) for matrix in matrices]) < 1e-9


@given(edge_lists(max_edges=25, max_size=9))
def test_soft_configuration_meets_its_margins(case):
    H = from_lists(*case)
    model = SoftConfiguration.fit(H)
    table = np.reshape(list(chances_of(model).values()), (H.num_nodes, H.num_edges))
    for found in (table.sum(axis=1), model.expected_degrees):
        assert found == pytest.approx(H.degrees, rel=2e-10)
    for found in (table.sum(axis=0), model.expected_sizes):
        assert found == pytest.approx(H.sizes, rel=2e-10)


@pytest.mark.parametrize("name", ["walmart-trips", "SN-congress-bills", "mathoverflow-answers"])
def test_soft_configuration_fits_real_data(name):
    H = data_set(name)
    assert SoftConfiguration.fit(H).expected_degrees == pytest.approx(H.degrees, rel=1e-9)


@both_lengths
@pytest.mark.parametrize("options", [{"probability": 0.2}, {"num_incidences": 4}])
def test_random_incidence_law(options, count):
    model, p = (
        RandomIncidence(num_nodes=3, num_edges=2, **options),
        options.get("probability", 2 / 3),
    )
    cells = list(product(range(3), range(2)))
    law = {heads: p**n * (1 - p) ** (6 - n) for n in range(7) for heads in combinations(cells, n)}
    assert_law(samples(model, count, incidences), law)
    H = model.sample(rng=0)
    assert model.log_likelihood(H) == pytest.approx(math.log(law[incidences(H)]))


@both_lengths
def test_random_incidence_microcanonical_law(count):
    model = RandomIncidence(num_nodes=4, num_edges=3, num_incidences=2, microcanonical=True)
    law = dict.fromkeys(combinations(product(range(4), range(3)), 2), 1)
    assert_law(samples(model, count, incidences), law)
    assert model.log_likelihood(model.sample()) == pytest.approx(-math.log(66))


@given(edge_lists())
def test_random_incidence_keeps_the_totals(case):
    H = from_lists(*case)
    sample = RandomIncidence.fit(H, microcanonical=True).sample(rng=0)
    assert sample.num_edges == H.num_edges
    assert len(set(incidences(sample))) == sample.num_incidences == H.num_incidences


def test_refusals():
    for kind in (ChungLu, SoftConfiguration):
        with pytest.raises(InfeasibleError, match="degrees add to 3 and the sizes to 4"):
            kind(degrees=[2, 1], sizes=[2, 2])
    with pytest.raises(ConvergenceError, match=r"after 1 iterations.*max_iterations"):
        SoftConfiguration(degrees=[3, 2, 2, 1, 1], sizes=[3, 2, 2, 2], max_iterations=1)
    with pytest.raises(InfeasibleError, match="no room for 7 incidences"):
        RandomIncidence(num_nodes=3, num_edges=2, num_incidences=7)
    with pytest.raises(LimitError, match="force=True"):
        RandomIncidence(num_nodes=10**9, num_edges=10**9, probability=0.5).sample()
    with pytest.raises(LimitError, match="force=True"):
        ChungLu(degrees=np.full(10**5, 10**5), sizes=np.full(10**5, 10**5)).sample()


def test_real_weights_are_thinned_in_every_chunk():
    sizes = np.repeat([8.1, 8.7], 100_000)  # both round up to one size
    model = ChungLu(degrees=np.full(50_000, sizes.sum() / 50_000), sizes=sizes)
    one, two = (model.sample(rng=0, threads=threads) for threads in (1, 2))
    assert one.sizes.reshape(2, -1).mean(axis=1) == pytest.approx([8.1, 8.7], abs=0.04)
    assert np.array_equal(one.indices, two.indices)


def test_real_weights_are_thinned_from_a_clipped_probability():
    sizes = np.append(np.full(300_000, 6.75), 7.3)  # rounded up, every coin is certain
    H = ChungLu(degrees=np.full(7, sizes.sum() / 7), sizes=sizes).sample(rng=0)
    assert H.sizes.mean() == pytest.approx(6.75, abs=0.004)
    assert not starts_over(H.sizes)
