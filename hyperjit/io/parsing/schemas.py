"""The JSON formats as msgspec types, which check a file while decoding it."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Raw, Struct, UnsetType, field

Id = int | str
HifId = Id | Annotated[float, Meta(multiple_of=1)]  # to JSON Schema, 1.0 is an integer
Attrs = dict[str, Any]
Undecoded = dict[str, Raw]


class _Strict(Struct, forbid_unknown_fields=True, gc=False):
    pass


class HifNode(_Strict):
    node: HifId
    weight: int | float | UnsetType = UNSET
    attrs: Attrs | UnsetType = UNSET


class HifEdge(_Strict):
    edge: HifId
    weight: int | float | UnsetType = UNSET
    attrs: Attrs | UnsetType = UNSET


class HifIncidence(_Strict):
    edge: HifId
    node: HifId
    weight: int | float | UnsetType = UNSET
    attrs: Attrs | UnsetType = UNSET
    direction: Literal["head", "tail"] | UnsetType = UNSET


class Hif(_Strict, rename="kebab"):
    incidences: Raw
    nodes: Raw = field(default_factory=lambda: Raw(b"[]"))
    edges: Raw = field(default_factory=lambda: Raw(b"[]"))
    network_type: Literal["undirected", "directed", "asc"] = "undirected"
    metadata: Attrs = field(default_factory=dict)


class Xgi(Struct, rename="kebab"):
    edge_dict: dict[str, list[Id]]
    node_data: dict[str, Attrs] = field(default_factory=dict)
    edge_data: dict[str, Attrs] = field(default_factory=dict)
    hypergraph_data: Attrs = field(default_factory=dict)


class HypergraphxRecord(Struct, gc=False):
    """The header, a node or an edge. A directed edge is a pair of lists."""

    hypergraph_type: str | None = None
    hypergraph_metadata: Attrs | None = None
    type: Literal["node", "edge"] | None = None
    idx: Id | float | None = None
    interaction: list[Id | float | list[Id | float]] | None = None
    metadata: Attrs | None = None
    weight: int | float | None = None
    time: Id | float | None = None
    layer: Id | None = None
