import hyperjit as hj

MODEL = hj.models.ErdosRenyi(num_nodes=9, edges_by_size={2: 4})


def streaming():
    hj.write(hj.Hypergraph([[0, 1], [1, 2], [0, 1, 2]]), "edges.parquet")
    return hj.stream_type_counts, {"path": "edges.parquet", "labels": list("aab")}


VALID = {
    "bootstrap": (
        hj.bootstrap,
        {"H": MODEL.sample(rng=0), "measure": lambda H: H.num_edges, "samples": 40},
    ),
    "sweep": (
        hj.sweep,
        {"model": MODEL, "grid": {"num_nodes": [8, 9]}, "measures": {"n": lambda H: H.num_edges}},
    ),
    "sweep_sample": (hj.sweep_sample, {"model": MODEL, "point": {"num_nodes": 8}, "rng": 0}),
}
CALLS = {name: lambda call=call: call for name, call in VALID.items()}
CALLS["stream_type_counts"] = streaming
