import multiprocessing
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import hyperjit as hj
from hyperjit.engine.threads import run, run_chunks, thread_count
from tests.support import from_lists


def squares(count):
    return list(run(lambda index: index**2, count, threads=3))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_results_come_in_order(threads):
    chunks = run_chunks(lambda *ends: ends, 25, 10, threads=threads)
    assert chunks == [(0, 10), (10, 20), (20, 25)]


def test_tasks_run_side_by_side_and_nested_work_stays_on_their_threads():
    meeting = threading.Barrier(2, timeout=60)

    def task(_):
        meeting.wait()
        return set(run(lambda _: threading.get_ident(), 4, threads=4)) == {threading.get_ident()}

    assert list(run(task, 2, threads=2)) == [True, True]


def test_without_order_a_slow_task_holds_up_no_other():
    others_done, found = threading.Event(), []
    for index in run(lambda i: i or others_done.wait(60) - 1, 50, threads=2, ordered=False):
        found.append(index)
        if len(found) == 49:
            others_done.set()
    assert found == [*range(1, 50), 0]


def test_an_error_stops_the_remaining_tasks():
    started = []

    def task(index):
        started.append(index)
        return 1 / index

    with pytest.raises(ZeroDivisionError, match="by zero"):
        list(run(task, 1000, threads=2))
    assert len(started) < 10


def test_the_number_of_threads(monkeypatch):
    monkeypatch.setenv("HYPERJIT_THREADS", "5")
    assert (thread_count(), thread_count(2)) == (5, 2)
    with pytest.raises(ValueError, match="threads must be a whole number of at least 1, not 0"):
        thread_count(0)
    monkeypatch.setenv("HYPERJIT_THREADS", "many")
    with pytest.raises(ValueError, match=r"HYPERJIT_THREADS .* not 'many'"):
        thread_count()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_safe_from_several_threads_and_after_fork():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(squares, [3] * 3)) == [[0, 1, 4]] * 3
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(squares, [3]).get(60) == [0, 1, 4]


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
def test_ctrl_c_stops_a_kernel_that_would_run_for_hours():
    H = from_lists([[node, node + 1] for node in range(200)])
    hj.models.Configuration.fit(H).sample()
    model = hj.models.Configuration.fit(H, passes=2 * 10**9)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt, match=r"^$"):
        model.sample()
    signal.signal(signal.SIGINT, before)
