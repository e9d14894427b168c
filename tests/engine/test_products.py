import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hyperjit.engine.combinatorics import log, log_binomials
from hyperjit.engine.products import product_totals
from tests.reference.subsets import inclusion_chances, log_product_totals, subset_weights


@given(
    st.lists(st.just(0.0) | st.floats(0.1, 10) | st.floats(1e-30, 1e30), max_size=7),
    st.lists(st.sampled_from([0.0, 1.0, 2.5]), min_size=1, max_size=9),
)
def test_totals_and_counts_match_direct_sums(weights, masses):
    found = product_totals(log(np.array(weights)), np.array(masses))
    counts = np.zeros(len(weights))
    for size, mass in enumerate(masses[1:], 1):
        total = sum(subset_weights(weights, size).values()) * (mass > 0)
        assert np.exp(found.logs[size]) == pytest.approx(total, rel=1e-11, abs=0)
        counts += mass * np.array(inclusion_chances(weights, size))
    assert found.counts == pytest.approx(counts, rel=1e-11, abs=0)


@pytest.mark.parametrize("spread", [0, 1, 5, 100, 1e4])
@pytest.mark.parametrize("count", [900, 4000])
def test_large_sets_of_weights_of_any_spread(spread, count):
    rng = np.random.default_rng(0)
    logs, masses = spread * rng.normal(size=count), rng.random(901) * (rng.random(901) < 0.2)
    masses[[0, 1, 899, 900]] = 1
    totals, sizes = log_product_totals(logs, 900), np.flatnonzero(masses)[1:]
    found = product_totals(logs, masses)
    assert found.logs[sizes] == pytest.approx(totals[sizes], rel=1e-12, abs=1e-10)
    assert found.counts.sum() == pytest.approx(sizes @ masses[sizes], rel=1e-10)
    for item in np.argsort(-logs)[[0, 300, 899, -1]]:
        others = log_product_totals(np.delete(logs, item), 900)
        count = masses[sizes] @ np.exp(logs[item] + others[sizes - 1] - totals[sizes])
        assert found.counts[item] == pytest.approx(count, rel=1e-10 * (1 + spread), abs=1e-280)


def test_a_set_of_many_thousands():
    masses = np.bincount([2, 50_000]) * 1.0
    found = product_totals(np.zeros(200_000), masses)
    assert found.logs[masses > 0] == pytest.approx(log_binomials(200_000, 50_000)[masses > 0])
    assert np.allclose(found.counts, 50_002 / 200_000, rtol=1e-10)
