"""A folder of Parquet files that holds a sweep's finished rows. docs/sweeps.md gives the format.

Each file is written whole, never changed, and says which sweep it belongs to. So there is no index
that a kill could leave out of step, and a row that is stored twice is still one row.
"""

import json
import platform
import secrets
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, TypeAlias

from hyperjit.core.errors import InputError, warn
from hyperjit.io.atomic import PathLike, as_path, atomic_path
from hyperjit.studies.sweep.rows import Cells

FORMAT, VERSION = "hyperjit-sweep", 1
_KINDS = {float: "number", int: "integer", str: "text"}
_SHORTEST_PAUSE, _LONGEST_PAUSE, _PAUSE_SHARE = 0.5, 60, 0.005

RowKey: TypeAlias = tuple[str, int]
"""The text of a point, and a replicate."""


class Store:
    """Opens the folder and reads its rows. Without a `seed`, it takes the stored one, if any."""

    def __init__(
        self, path: PathLike, model: str, measures: Mapping[str, str], seed: int | None
    ) -> None:
        self.path, self.seed = as_path(path), seed
        self._model, self._measures = model, dict(measures)
        self.rows: dict[RowKey, Cells] = {}
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"cannot use {self.path} as a store folder: {error.strerror}"
            ) from None
        for file in sorted(self.path.glob("rows-*.parquet")):
            self._read(file)

    @contextmanager
    def saving(self) -> Iterator["_Saver"]:
        """Give a function that takes finished rows. All are on disk when the block is left."""
        saver = _Saver(self)
        try:
            yield saver
        finally:
            saver.close()

    def write(self, rows: Mapping[RowKey, Cells]) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        cell = [("measure", pa.string()), ("key", pa.string())]
        cell += [("number", pa.float64()), ("integer", pa.int64()), ("text", pa.string())]
        values = [
            [{"measure": name, "key": key, _kind(value): value} for name, key, value in cells]
            for cells in rows.values()
        ]
        columns = {
            "point": pa.array([point for point, _ in rows], pa.string()),
            "replicate": pa.array([replicate for _, replicate in rows], pa.int64()),
            "values": pa.array(values, pa.list_(pa.struct(cell))),
        }
        header = {
            "version": VERSION,
            "seed": str(self.seed),
            "model": self._model,
            "measures": self._measures,
            "python": _python(),
        }
        table = pa.table(columns, metadata={FORMAT: json.dumps(header)})
        try:
            with atomic_path(self.path / f"rows-{secrets.token_hex(8)}.parquet") as temporary:
                pq.write_table(table, temporary, write_page_checksum=True)
        except OSError as error:
            raise InputError(
                f"cannot write to the store {self.path}: {error.strerror or error}; its rows are "
                "safe, and the same call will go on from them"
            ) from error

    def _read(self, file: Path) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        try:
            with pq.ParquetFile(file, page_checksum_verification=True) as opened:
                self._check(json.loads(opened.schema_arrow.metadata[FORMAT.encode()]), file)
                rows = {
                    (row["point"], row["replicate"]): list(map(_cell, row["values"]))
                    for row in opened.read(use_threads=False).to_pylist()
                }
        except InputError:
            raise
        except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
            warn(f"{file} is damaged ({error}), so its rows are computed again; it can be deleted")
        else:
            self.rows |= rows

    def _check(self, header: dict[str, Any], file: Path) -> None:
        if header["version"] != VERSION:
            raise InputError(
                f"{file} has format version {header['version']!r}, but hyperjit reads {VERSION}"
            )
        seed, stored = int(header["seed"]), header["measures"]
        edited = [name for name in stored if stored[name] != self._measures.get(name)]
        if stored.keys() != self._measures.keys():
            other = f"other measures: {', '.join(map(repr, stored))}"
        elif header["model"] != self._model:
            other = "another model, or other code or fixed values in it"
        elif edited:
            other = f"other code or values in the measure {edited[0]!r}"
        elif self.seed not in (None, seed):
            other = f"another seed, {seed}"
        else:
            self.seed = seed
            return
        if header["python"] != _python():
            other += f" (or the same, but in Python {header['python']})"
        raise InputError(
            f"the store {self.path} was made with {other}; name a new store, or delete this one"
        )


class _Saver:
    """Writes rows from a thread of its own, so none waits in memory behind a slow one.

    The pause between files grows with the sweep's age, which keeps a long sweep's files few.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._start = store, monotonic()
        self._rows: dict[RowKey, Cells] = {}
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._save, name="hyperjit-store")
        self._thread.start()

    def __call__(self, key: RowKey, cells: Cells) -> None:
        if self._error:
            raise self._error
        with self._changed:
            self._rows[key] = cells
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify()
        self._thread.join()
        if self._error:
            raise self._error

    def _save(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._rows or self._closed.is_set())
                rows, self._rows = self._rows, {}
            if not rows:
                return
            try:
                self._store.write(rows)
            except Exception as error:
                self._error = error
                return
            pause = _PAUSE_SHARE * (monotonic() - self._start)
            self._closed.wait(min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def _kind(value: Any) -> str:
    return next(name for kind, name in _KINDS.items() if isinstance(value, kind))


def _cell(stored: dict[str, Any]) -> tuple[str, str | None, Any]:
    (value,) = (stored[name] for name in _KINDS.values() if stored[name] is not None)
    return stored["measure"], stored["key"], value


def _python() -> str:
    return ".".join(platform.python_version_tuple()[:2])
