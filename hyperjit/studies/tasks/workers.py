"""How a task and its data reach each kind of worker, once, and what runs there."""

import pickle
import secrets
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from time import monotonic
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar

from hyperjit.core.errors import InputError, LimitError, warn
from hyperjit.engine.threads import single_threaded, thread_count

T = TypeVar("T")

ExecutorLike: TypeAlias = Any
"""A `concurrent.futures.Executor`, a Dask client, or None for our own threads."""

BATCH_SECONDS = 0.25
_SMALL_BYTES = 1 << 14
_HELD_TASKS = 4
_RESENDS = 10
_MESSAGE_BYTES = 1 << 26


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
    client = getattr(executor, "_client", executor)  # that of `client.get_executor()`
    if _is_client(client):
        return _Cluster(client, task, getattr(executor, "_kwargs", {}))
    return (Workers if isinstance(executor, ThreadPoolExecutor) else _Pool)(executor, task)


def _is_client(executor: ExecutorLike) -> bool:
    return hasattr(executor, "scatter") and hasattr(executor, "nthreads")


class _Done(NamedTuple):
    """The results for the first items of a batch. There are none if it must be sent again."""

    results: list[Any]
    seconds: float = 0


class Workers:
    """An executor whose workers share our memory."""

    def __init__(self, executor: ExecutorLike, task: Callable[[Any], Any]) -> None:
        self.executor, self.task = executor, PerProcess(lambda: task)

    def count(self) -> int:
        return getattr(self.executor, "_max_workers", None) or max(thread_count(), 32)

    def submit(self, items: Sequence[Any]) -> Any:
        return self.executor.submit(_run_batch, self.task, items)

    def result(self, future: Any) -> _Done:
        return future.result()

    def close(self) -> None:
        """Free what the workers hold for this task."""


class _Pool(Workers):
    """Other processes, which cannot be addressed one by one.

    So a large task goes with one batch, and with another whenever a later batch meets a worker
    that lacks it. Such a worker is idle, so it is nearly always the one to get that copy.
    """

    def __init__(self, executor: ExecutorLike, task: Callable[[Any], Any]) -> None:
        import cloudpickle

        try:
            self.payload = cloudpickle.dumps(task, protocol=5)
        except (pickle.PicklingError, TypeError) as error:
            raise InputError(f"the work cannot be sent to other processes: {error}") from None
        self.executor, self.task = executor, PerProcess(pickle.loads, self.payload)
        self.token, self.small = secrets.token_hex(16), len(self.payload) <= _SMALL_BYTES
        self._owed = True
        self._since_sent: set[Any] = set()

    def submit(self, items: Sequence[Any]) -> Any:
        sending, self._owed = self._owed or self.small, False
        future = self._submit(sending, items)
        self._since_sent = set() if sending else self._since_sent | {future}
        return future

    def result(self, future: Any) -> _Done:
        done = future.result()
        self._owed |= future in self._since_sent and not done.results
        self._since_sent.discard(future)
        return done

    def close(self) -> None:
        _ended.append(self.token)

    def _submit(self, sending: bool, items: Sequence[Any]) -> Any:
        task = self.task if sending else None
        return self.executor.submit(_run_held, self.token, task, list(_ended), items)


class _Cluster(_Pool):
    """Dask workers. A large task is sent to each, and later to any that join.

    It is not scattered: if all who held it died, the batches that depend on it would never end.
    """

    def __init__(self, client: Any, task: Callable[[Any], Any], options: dict[str, Any]) -> None:
        super().__init__(client, task)
        self._options = options | {"pure": False}
        self._losses = self._holders = 0
        self._threads, self._asked = sum(client.nthreads().values()), monotonic()
        if not self._threads:
            warn("the Dask cluster has no workers yet; waiting for one")

    def count(self) -> int:
        if monotonic() > self._asked + 2:  # workers come and go
            self._threads, self._asked = sum(self.executor.nthreads().values()), monotonic()
        return max(self._threads, 1)

    def result(self, future: Any) -> _Done:
        done = super().result(future)
        self._losses *= not done.results
        return done

    def close(self) -> None:
        if not self.small and self.executor.status == "running":
            self.executor.run(_forget, self.token, on_error="ignore")

    def _submit(self, sending: bool, items: Sequence[Any]) -> Any:
        if sending and not self.small:
            self._send()
        task = self.task if self.small else None
        return self.executor.submit(_run_held, self.token, task, [], items, **self._options)

    def _send(self) -> None:
        call = partial(self.executor.run, on_error="ignore")
        holding = call(_holds, self.token)
        if not (lacking := [worker for worker, held in holding.items() if not held]):
            return
        # A worker that joins is no loss: a cluster may grow for a long time before any result.
        self._losses += len(holding) - len(lacking) < self._holders
        self._holders = len(holding)
        if self._losses > _RESENDS:
            raise LimitError(
                f"the Dask workers keep losing the data ({len(self.payload) / 1e6:,.0f} MB); "
                "they may need more memory"
            )
        starts = range(0, len(self.payload), _MESSAGE_BYTES)
        for index, start in enumerate(starts):
            part = self.payload[start : start + _MESSAGE_BYTES]
            call(_receive, self.token, part, index, len(starts), workers=lacking)


def _run_batch(held: PerProcess[Any], items: Sequence[Any]) -> _Done:
    """Stops early if the items prove slower than those before, so that others can share them."""
    task, results, start = held.get(), [], monotonic()
    with single_threaded():
        for item in items:
            results.append(task(item))
            if monotonic() > start + 2 * BATCH_SECONDS:
                break
    return _Done(results, monotonic() - start)


_ended: deque[str] = deque(maxlen=_HELD_TASKS)
_held: dict[str, PerProcess[Any]] = {}
_arriving: dict[str, dict[int, bytes]] = {}


def _run_held(
    token: str, sent: PerProcess[Any] | None, ended: list[str], items: Sequence[Any]
) -> _Done:
    """Run a batch in a worker, which remembers the last few tasks that have not `ended`."""
    task = _held.get(token) if sent is None else _held.setdefault(token, sent)
    for old in (*ended, *list(_held)[:-_HELD_TASKS]):
        _forget(old)
    return _Done([]) if task is None else _run_batch(task, items)


def _holds(token: str) -> bool:
    return token in _held


def _receive(token: str, part: bytes, index: int, count: int) -> None:
    parts = _arriving.setdefault(token, {})
    parts[index] = part
    if len(parts) == count:
        payload = b"".join(parts[index] for index in range(count))
        _held[token] = PerProcess(pickle.loads, payload)
        del _arriving[token]


def _forget(token: str) -> None:
    _held.pop(token, None)
    _arriving.pop(token, None)
