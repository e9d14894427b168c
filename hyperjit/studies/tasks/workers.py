"""How a task and its data reach each kind of worker, once, and what runs there."""

import os
import pickle
import secrets
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from hyperjit.core.errors import InputError, warn
from hyperjit.engine.blas import with_serial_blas
from hyperjit.engine.threads import single_threaded

T = TypeVar("T")

ExecutorLike: TypeAlias = Any
"""A `concurrent.futures.Executor`, a Dask client, or None for our own threads."""

BATCH_SECONDS = 0.25
_SMALL_BYTES = 1 << 14
_HELD_TASKS = 4


class PerProcess(Generic[T]):
    """`make(*args)`, computed once in each process that needs it. Only the arguments travel."""

    def __init__(self, make: Callable[..., T], *args: Any) -> None:
        self._make, self._args = make, args
        self._made: list[T] = []
        self._lock = threading.Lock()

    def get(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make(*self._args))
        return self._made[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return PerProcess, (self._make, *self._args)


def check_executor(executor: ExecutorLike) -> None:
    if not (executor is None or isinstance(executor, Executor) or _is_client(executor)):
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r:.60}"
        )


def workers_of(executor: ExecutorLike, task: Callable[[Any], Any]) -> "Workers":
    if isinstance(executor, ThreadPoolExecutor):
        return Workers(executor, PerProcess(lambda: task))
    import cloudpickle

    try:
        payload = cloudpickle.dumps(task, protocol=5)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"the work cannot be sent to other processes: {error}") from None
    return (_Cluster if _is_client(executor) else _Pool)(executor, payload)


def _is_client(executor: ExecutorLike) -> bool:
    return hasattr(executor, "scatter") and hasattr(executor, "nthreads")


class _Done(NamedTuple):
    """The results for the first items of a batch. There are none if it must be sent again."""

    results: list[Any]
    seconds: float = 0
    thread: tuple[int, int] | None = None


class Workers:
    """An executor whose workers share our memory."""

    def __init__(self, executor: ExecutorLike, task: Any) -> None:
        self.executor, self.task = executor, task
        self._answered: set[Any] = set()

    def count(self) -> int:
        """An executor does not tell its size, so assume one worker a core until more answer."""
        return max(os.cpu_count() or 1, len(self._answered - {None}))

    def submit(self, items: Sequence[Any]) -> Any:
        return self.executor.submit(_run_batch, self.task, items)

    def result(self, future: Any) -> _Done:
        self._answered.add((done := future.result()).thread)
        return done

    def close(self) -> None:
        """Free what the workers hold for this task."""


class _Pool(Workers):
    """Other processes, which cannot be addressed one by one.

    So a large task goes with one batch, and with another whenever a later batch meets a worker
    that lacks it. Such a worker is idle, so it is nearly always the one to get that copy.
    """

    def __init__(self, executor: ExecutorLike, payload: bytes) -> None:
        super().__init__(executor, PerProcess(pickle.loads, payload))
        self._token, self._small = secrets.token_hex(16), len(payload) <= _SMALL_BYTES
        self._owed = True
        self._since_sent: set[Any] = set()

    def submit(self, items: Sequence[Any]) -> Any:
        sending, self._owed = self._owed or self._small, False
        task = self.task if sending else None
        future = self.executor.submit(_run_held, self._token, task, list(_ended), items)
        self._since_sent = set() if sending else self._since_sent | {future}
        return future

    def result(self, future: Any) -> _Done:
        done = super().result(future)
        self._owed |= future in self._since_sent and not done.results
        self._since_sent.discard(future)
        return done

    def close(self) -> None:
        _ended.append(self._token)


class _Cluster(Workers):
    """Dask workers. Each batch depends on one future, which Dask copies to where it is needed.

    That future is computed and not scattered, so Dask makes it again if all who held it die.
    """

    def __init__(self, client: Any, payload: bytes) -> None:
        import dask

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
            super().__init__(client, client.submit(PerProcess, pickle.loads, payload, pure=False))
        # Dask shares out tasks by how long those of the same name took, so each call has its own.
        self._name = f"hyperjit_{secrets.token_hex(4)}"
        threads = client.nthreads()
        self._threads, self._asked = sum(threads.values()), monotonic()
        # Dask would put the first batches beside the one copy of the data, so we deal those out.
        seats = sorted((seat, worker) for worker in threads for seat in range(threads[worker]))
        self._first = iter([{"workers": [w], "allow_other_workers": True} for _, w in seats * 2])
        if not self._threads:
            warn("the Dask cluster has no workers yet; waiting for one")

    def count(self) -> int:
        if monotonic() > self._asked + 2:  # workers come and go
            self._threads, self._asked = sum(self.executor.nthreads().values()), monotonic()
        return max(self._threads, 1)

    def submit(self, items: Sequence[Any]) -> Any:
        key = f"{self._name}-{secrets.token_hex(16)}"
        return self.executor.submit(_run_batch, self.task, items, key=key, **next(self._first, {}))

    def close(self) -> None:
        self.task.cancel()


@with_serial_blas
def _run_batch(held: PerProcess[Any], items: Sequence[Any]) -> _Done:
    """Stops early if the items prove slower than those before, so that others can share them."""
    task, results, start = held.get(), [], monotonic()
    with single_threaded():
        for item in items:
            results.append(task(item))
            if monotonic() > start + 2 * BATCH_SECONDS:
                break
    return _Done(results, monotonic() - start, (os.getpid(), threading.get_ident()))


_ended: deque[str] = deque(maxlen=_HELD_TASKS)
_held: dict[str, PerProcess[Any]] = {}


def _run_held(
    token: str, sent: PerProcess[Any] | None, ended: list[str], items: Sequence[Any]
) -> _Done:
    """Run a batch in a worker, which remembers the last few tasks that have not `ended`."""
    task = _held.get(token) if sent is None else _held.setdefault(token, sent)
    for old in (*ended, *list(_held)[:-_HELD_TASKS]):
        _held.pop(old, None)
    return _Done([]) if task is None else _run_batch(task, items)
