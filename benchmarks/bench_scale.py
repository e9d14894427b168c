"""What a sweep adds to tasks of 10 ms, and what a second worker gains."""

import time
from functools import partial

import pytest

import hyperjit as hj

ROWS = 300


def empty(point):
    return hj.Hypergraph.from_csr([0], [])


def ten_milliseconds(H):
    time.sleep(0.01)
    return 0


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


@pytest.fixture(scope="module")
def client():
    from distributed import Client

    options = {"host": "127.0.0.1", "dashboard_address": None, "set_as_default": False}
    with Client(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def real(**options):
    model = partial(hj.models.HSBM.planted, class_sizes=[2000] * 2, edges_by_size={3: 150_000})
    options = {"replicates": ROWS // 2, "rng": 0, "progress": False, **options}
    return hj.sweep(model, {"homogeneous": [0.3, 0.6]}, {"q": hj.modularity}, **options)


@pytest.mark.parametrize(("where", "target"), [("threads", "under 5%"), ("Dask", "under 15%")])
def test_overhead(figure, client, tmp_path, where, target):
    options = {"executor": client} if where == "Dask" else {"threads": 2}
    sweep = partial(hj.sweep, empty, measures={"t": ten_milliseconds}, progress=False, **options)
    sweep({"point": range(20)}, store=tmp_path / "warm")
    bare = seconds(lambda: [ten_milliseconds(empty(i)) for i in range(50)]) / 50 * ROWS
    taken = seconds(lambda: sweep({"point": range(2 * ROWS)}, store=tmp_path / "rows"))
    figure(f"sweep overhead on 10 ms tasks, stored: {where}", f"{taken / bare - 1:.1%}", target)


def test_two_workers(scaling, client):
    assert real(replicates=20, executor=client).equals(real(replicates=20, threads=1))
    alone = client.get_executor(workers=list(client.nthreads())[:1])
    for where, one, two in [
        ("threads", {"threads": 1}, {"threads": 2}),
        ("Dask workers", {"executor": alone}, {"executor": client}),
    ]:
        slow, fast = (seconds(partial(real, **options)) for options in (one, two))
        scaling(f"a sweep of samples of {slow / ROWS * 1e3:.0f} ms, {where}", slow / fast)
