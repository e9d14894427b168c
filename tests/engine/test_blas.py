from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

import hyperjit as hj
from hyperjit.engine.blas import with_serial_blas


def blas_threads():
    return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        if blas_threads() != {2}:
            pytest.skip("the threads of this BLAS cannot be set")
        yield


def test_a_study_runs_on_one_thread_and_gives_the_others_back():
    H = hj.Hypergraph([[0, 1], [1, 2], [2, 3], [0, 3]])
    test = hj.null_test(H, lambda _: max(blas_threads()), samples=3, rng=0).overall
    assert (test.observed, test.null_mean, blas_threads()) == (1, 1, {2})


def test_an_error_in_a_nested_call_gives_them_back():
    with pytest.raises(ZeroDivisionError):
        with_serial_blas(with_serial_blas(lambda: 1 / 0))()
    assert blas_threads() == {2}


def test_another_thread_leaves_them_alone():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(with_serial_blas(blas_threads)).result() == {2}
