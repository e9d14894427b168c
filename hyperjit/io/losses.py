"""Say what a format or another library cannot hold, before anything is written."""

from collections.abc import Collection, Iterable

import numpy as np

from hyperjit.core import hypergraph
from hyperjit.core.errors import warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.tables import Table
from hyperjit.engine.rows import repeats_in_rows
from hyperjit.io.parsing.records import is_numbered


def warn_of(target: str, *losses: Iterable[str]) -> None:
    if lost := [loss for group in losses for loss in group]:
        warn(f"{target} will lose {'; '.join(lost)}. A .hj file keeps everything")


def attributes(table: Table, *, kept: Collection[str] = ()) -> list[str]:
    names = [repr(name) for name in table.attrs if name not in kept]
    return (
        [f"the {table.noun} attribute{'s' * (len(names) > 1)} {', '.join(names)}"] if names else []
    )


def metadata(H: Hypergraph, *, kept: Collection[str] = ()) -> list[str]:
    names = [repr(name) for name in H.metadata if name not in kept]
    return [f"the metadata {', '.join(names):.200}"] if names else []


def exact_values(table: Table, name: str) -> str:
    return f"the exact values or types of the {table.noun} attribute {name!r}"


def ids(table: Table, *, first: int = 0) -> list[str]:
    """The ids, unless they are the numbers that the target gives anyway."""
    return [] if not table.count or is_numbered(table.ids, first) else [f"the {table.noun} ids"]


def isolated_nodes(H: Hypergraph) -> list[str]:
    return counted(np.count_nonzero(H.degrees == 0), "isolated node")


def empty_edges(H: Hypergraph) -> list[str]:
    return counted(np.count_nonzero(H.sizes == 0), "empty edge")


def repeated_members(H: Hypergraph, *, roles: bool = False) -> list[str]:
    """`roles` says that the target tells a node's roles in one edge apart."""
    repeated = hypergraph.repeated_members(H) if roles else repeats_in_rows(H.rows, H.num_nodes)
    return counted(np.count_nonzero(repeated), "repeated member")


def counted(count: int | np.integer, noun: str) -> list[str]:
    return [f"{count:,} {noun}{'s' * int(count > 1)}"] if count else []
