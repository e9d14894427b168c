"""`read` and `write`, which choose a format and pass the work on."""

import gzip
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from hyperjit.core.columns import factorise, objects
from hyperjit.core.errors import InputError
from hyperjit.core.hypergraph import Hypergraph, as_sets, assemble
from hyperjit.core.tables import Edges, Incidences, Nodes
from hyperjit.engine.arrays import Array
from hyperjit.engine.rows import Rows, offsets
from hyperjit.io.atomic import PathLike, as_path, atomic_path


def read(
    path: PathLike, *, format: str | None = None, nodes: Any = None, time_column: str | None = None
) -> Hypergraph:
    """Read a Benson or ScHoLP folder, an edge list, or reactions."""
    path = as_path(path)
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    if path.name.startswith("hyperedges-") and format in (None, "benson"):
        path = path.parent
    if path.is_dir():
        H = _scholp(path) if _find(path, "*-nverts.txt*") else _benson(path)
    else:
        H = _reactions(path) if format == "reactions" else _edge_list(path, time_column)
    return as_sets(H if nodes is None else _with_nodes(H, nodes))


def write(H: Hypergraph, path: PathLike, *, format: str | None = None) -> None:
    """Write an edge list."""
    with atomic_path(path) as temporary:
        temporary.write_text("".join(",".join(map(str, edge)) + "\n" for edge in H.to_lists()))


def _find(folder: Path, pattern: str) -> Path | None:
    return next(folder.glob(pattern), None)


def _lines(path: Any) -> list[str]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.strip() for line in data.decode().splitlines()]


def _fields(lines: list[str]) -> list[list[str]]:
    return [line.replace(",", " ").split() for line in lines if line and line[0] != "#"]


def _rows(groups: list[list[str]]) -> tuple[Rows, Nodes]:
    members: list[Any] = list(chain.from_iterable(groups))
    if all(map(str.isdecimal, members)):
        members = list(map(int, members))
    ids, codes = factorise("node ids", members)
    return Rows(offsets(np.array([*map(len, groups)], np.int64)), codes), Nodes(len(ids), ids)


def _numbers(fields: list[str]) -> Array:
    try:
        return np.array(fields, np.int64)
    except ValueError:
        return np.array(fields, np.float64)


def _numbered(rows: Rows, attrs: dict[str, Array], edges: Edges | None = None) -> Hypergraph:
    count = max([rows.values.max(initial=-1) + 1, *map(len, attrs.values())])
    return assemble(rows, Nodes(int(count), np.arange(1, count + 1), attrs), edges)


def _benson(folder: Path) -> Hypergraph:
    rows, nodes = _rows(_fields(_lines(_find(folder, "hyperedges-*"))))
    attrs = {}
    if path := _find(folder, "node-labels-*"):
        attrs["label"] = codes = _numbers(_lines(path))
        if path := _find(folder, "label-names-*"):
            attrs["label"] = objects(_lines(path))[codes - 1]
        elif path := _find(folder, "names-node-labels-*"):
            attrs["label"] = objects([line.split()[1] for line in _lines(path)])[codes - 1]
    if path := _find(folder, "node-names-*"):
        attrs["name"] = objects(_lines(path))
    return _numbered(Rows(rows.indptr, (nodes.ids - 1).astype(np.int32)[rows.values]), attrs)


def _scholp(folder: Path) -> Hypergraph:
    sizes, members, times = (
        _numbers(_lines(_find(folder, f"*-{part}.txt*")))
        for part in ("nverts", "simplices", "times")
    )
    attrs = {}
    if path := _find(folder, "*-node-labels.txt*"):
        attrs["name"] = objects([line.partition(" ")[2] for line in _lines(path)])
    rows = Rows(offsets(sizes), (members - 1).astype(np.int32))
    return _numbered(rows, attrs, Edges(len(sizes), None, {"time": times}))


def _edge_list(path: Path, time_column: str | None) -> Hypergraph:
    groups = _fields(_lines(path))
    attrs = {"time": _numbers([group.pop() for group in groups])} if time_column else {}
    return assemble(*_rows(groups), Edges(len(groups), None, attrs))


def _reactions(path: Path) -> Hypergraph:
    rows, nodes = _rows(_fields([side for line in _lines(path) for side in line.split(";")]))
    sizes = np.diff(rows.indptr)
    roles = objects(["tail", "head"])[np.repeat(np.arange(len(sizes)) % 2, sizes)]
    incidences = Incidences(len(roles), None, {"role": roles})
    return assemble(Rows(rows.indptr[::2].copy(), rows.values), nodes, None, incidences)


def _with_nodes(H: Hypergraph, nodes: Any) -> Hypergraph:
    import pandas as pd

    table = nodes if isinstance(nodes, pd.DataFrame) else pd.read_csv(nodes)
    table = table.set_index(table.columns[0])
    ids, codes = factorise("node ids", [*H.node_ids.tolist(), *table.index.tolist()])
    node_table = Nodes(len(ids), ids).with_attrs({**dict(table.items())})
    old = {name: dict(zip(H.node_ids, H.node_attrs[name], strict=True)) for name in H.node_attrs}
    node_table = node_table.with_attrs({n: c for n, c in old.items() if n not in table})
    return assemble(Rows(H.indptr, codes[H.indices]), node_table, H.edge_table, H.incidence_table)
