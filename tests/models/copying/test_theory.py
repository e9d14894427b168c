from math import comb

import numpy as np
import pytest

import hyperjit as hj
from hyperjit.models.copying.sizes import Inheritance
from tests.models.examples.copying import WORKED, model
from tests.reference import copying as naive


@pytest.mark.parametrize(
    ("name", "rule", "mean", "shares"),
    [
        ("A", "anchor", 4.444444, [0, 0.04207, 0.17666, 0.30678]),
        ("B", "anchor", 3.4, [0.08886, 0.20657, 0.26364, 0.22090]),
        ("B", "conditioned", 2.913377, [0.15401, 0.26382, 0.27554, 0.18080]),
        ("C", "anchor", 3, [0.11505, 0.27082, 0.29253, 0.19364]),
        ("D", "anchor", 1.714286, [0.39808, 0.49485, 0.10185, 0.00515]),
    ],
)
def test_the_size_law(name, rule, mean, shares):
    grower = model(name, 2_000_000, rule=rule)
    law = grower.size_law()
    assert [grower.mean_size(), law @ np.arange(len(law))] == pytest.approx([mean] * 2, abs=1e-6)
    assert law[1:5] == pytest.approx(shares, abs=1e-5)
    if name != "C":  # which forgets its start too slowly
        seen = np.bincount(grower.sample(rng=0).sizes, minlength=len(law))[: len(law)] / 2e6
        assert abs(seen - law).sum() / 2 < 0.005


def test_the_variance_of_sizes():
    law = model().size_law()
    assert law @ (np.arange(len(law)) - 3.4) ** 2 == pytest.approx(2.213333, abs=1e-6)


def test_the_size_law_after_few_edges():
    grower = model("C", 300, gamma=[1])
    law = grower.expected_size_law()
    seen = [
        np.bincount(grower.sample(rng=seed).sizes, minlength=30)[:8] / 300 for seed in range(500)
    ]
    assert (abs(np.mean(seen, axis=0) - law[:8]) <= 4 * np.std(seen, axis=0) / 500**0.5).all()
    assert abs(grower.size_law()[:8] - law[:8]).max() > 0.02


@pytest.mark.parametrize(
    ("name", "rule", "rates", "branching", "mean_field"),
    [
        ("A", "anchor", [0.30954, 0.04412], 4.2306, 4.3058),
        ("B", "anchor", [0.66892, 0.37391], 2.4950, 2.5455),
        ("C", "anchor", [0.87295, 0.72496], 2.1455, 2.1538),
        ("D", "anchor", [0.76255, 0.25217], 2.3114, 2.4118),
        ("B", "conditioned", [0.62962, 0.27305], 2.5883, 2.7004),
    ],
)
def test_the_degree_exponent(name, rule, rates, branching, mean_field):
    grower = model(name, total := 2_000_000, rule=rule)
    assert [grower.growth_rate(1), grower.growth_rate(2)] == pytest.approx(rates, abs=1e-5)
    assert grower.degree_exponent() == pytest.approx(branching, abs=1e-4)
    assert grower.degree_exponent("mean-field") == pytest.approx(mean_field, abs=1e-4)
    H = grower.sample(rng=1)
    early = H.indices <= H.indices[: H.indptr[2000]].max()
    first, second, third = (early[: H.indptr[total // part]].sum() for part in (16, 4, 1))
    assert np.log((third - second) / (second - first)) / np.log(4) == pytest.approx(
        rates[0], abs=0.02
    )
    top = np.sort(H.degrees)[-1001:] + grower.mean_extant / (grower.mean_novel * rates[0])
    hill = 1 + 1 / np.log(top[1:] / top[0]).mean()
    assert hill == pytest.approx(branching, abs=0.4 if name == "A" else 0.15)


@pytest.mark.parametrize("rule", ["anchor", "conditioned"])
@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_the_factors_multiply_to_the_copy_rule(rule, alpha):
    copying = Inheritance(model(alpha=alpha, rule=rule)._step, 6).copying
    for size in range(1, 7):
        expected = [comb(size, k) * naive.kappa(k, size, alpha, rule) for k in range(1, size + 1)]
        assert copying[1 : size + 1, size] == pytest.approx(expected)


def test_the_constants_of_inheritance():
    laws = Inheritance(model()._step, 8)
    assert (laws.sharing[1, 2] * laws.completed(1) @ laws.rest_kept(2))[3, 3] == pytest.approx(
        0.46 / 3
    )
    assert laws.adding[3, 2] * laws.copying[2, 3] == pytest.approx(0.165)


@pytest.mark.parametrize(
    ("name", "rule", "constants"),
    [
        ("A", "anchor", [16.26754, 0.59089, 0.07875]),
        ("A", "conditioned", [13.84634, 0.31856, 0.02887]),
        ("B", "anchor", [np.inf, 8.87891, 1.18628]),
    ],
)
def test_the_intersection_constants(name, rule, constants):
    limits = model(name, rule=rule).intersection_limits()
    assert limits.constant[:3] == pytest.approx(constants, abs=1e-5)
    assert limits.decay[:2] == pytest.approx([2 * 0.66892 - 2 if name == "B" else -1, -1], abs=1e-4)
    assert limits.by_size.sum(axis=(0, 1))[:4] == pytest.approx([1, *constants], abs=1e-5)
    assert list(limits.to_frame()) == ["overlap", "growth_rate", "constant", "decay"]


def test_the_constants_by_size_and_a_simulation():
    grower = model("A", 100_000)
    limits = grower.intersection_limits()
    by_size = limits.by_size[[4, 4, 5], [4, 5, 4], [1, 2, 2]]
    assert by_size == pytest.approx([1.25546, 0.04293, 0.05725], abs=1e-5)
    shares = hj.intersection_profile(grower.sample(rng=0)).share[-1, 1:4]
    assert 100_000 * shares == pytest.approx(limits.constant[:3], rel=0.07)


def test_the_expected_profile_is_exact_without_extant_nodes():
    grower = model("D", 1000)
    expected = grower.expected_profile(checkpoints=1).pairs[-1, 1:4]
    assert expected == pytest.approx([54_488.98, 430.826, 12.4570], rel=5e-6)
    runs = [
        hj.intersection_profile(grower.sample(rng=n), checkpoints=1).pairs[0] for n in range(300)
    ]
    seen = np.array([np.pad(pairs, (0, 3))[1:4] for pairs in runs])
    assert (abs(seen.mean(axis=0) - expected) < 4 * seen.std(axis=0) / 300**0.5).all()


@pytest.mark.parametrize(("name", "rule"), [("C", "anchor"), ("D", "conditioned")])
def test_the_expected_profile_matches_the_step_by_step_recursion(name, rule):
    grower = model(name, 400, rule=rule, start=WORKED[:3])
    expected = naive.expected_pairs(
        WORKED[:3], grower.alpha, grower.beta, grower.gamma, rule, 400, 14
    )
    assert grower.expected_profile(checkpoints=2).pairs[-1, 1:5] == pytest.approx(
        expected[:4], rel=1e-5
    )


@pytest.mark.parametrize(
    "method", ["mean_size", "size_law", "degree_exponent", "growth_rate", "intersection_limits"]
)
def test_limits_that_do_not_exist(method):
    with pytest.raises(hj.InfeasibleError, match="at alpha = 1, sizes have no stationary law"):
        getattr(model(alpha=1), method)()
    with pytest.raises(hj.InfeasibleError, match="beta adds no new nodes"):
        getattr(model(beta=[1]), method)()


def test_sizes_past_the_limit_are_refused():
    with pytest.raises(hj.LimitError, match="more than 2,048 nodes"):
        model(alpha=1 - 1e-6).size_law()
    with pytest.raises(hj.LimitError, match="predicted only up to 256"):
        model(alpha=0.995).intersection_limits()


def test_the_expected_profile_is_nan_where_nodes_are_too_few_for_it():
    shares = model("B", 10**6, beta=[0.99, 0.01]).expected_profile(checkpoints=[100]).share
    assert np.isnan(shares[0]).all()
    assert shares[1].sum() == pytest.approx(1)
