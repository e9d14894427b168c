"""One Dask cluster and one process pool on loopback, started by the tests that first need them."""

import atexit
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import pytest


def new_client():
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,
        silence_logs=50,
    )
    return distributed.Client(cluster, set_as_default=False)


@cache
def client():
    started = new_client()
    atexit.register(started.cluster.close)
    atexit.register(started.close)
    return started


@cache
def pool():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
