"""Time and peak memory at 100 million incidences: `python -m benchmarks.large FOLDER [STEP ...]`.

Each step runs in a fresh process, on files that the steps before it left in FOLDER (about 2 GB).
Memory is the peak resident set, which includes the mapped pages of the `.hj` file.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import hyperjit as hj

SHARD_EDGES = 1_000_000


def generate(folder, options):
    edges = options.incidences / 14
    model = hj.models.HSBM.planted(
        class_sizes=[int(options.incidences / 400)] * 4,
        edges_by_size=dict.fromkeys([2, 3, 4, 5], edges),
        homogeneous=0.5,
    )
    H = model.sample(rng=0)
    yield f"generate ({(H.indptr.nbytes + H.indices.nbytes) / 1e9:.2f} GB)"
    hj.write(H, folder / "large.hj")
    yield "save"


def measure(folder, options):
    H = hj.read(folder / "large.hj")
    yield "open"
    hj.hypergraph_homophily(H, "label")
    yield f"homophily and modularity ({hj.modularity(H, 'label').value:.9f})"


def null(folder, options):
    H = hj.read(folder / "large.hj")
    passes = {"passes": options.passes} if options.passes else {}
    test = hj.null_test(
        H, hj.hypergraph_homophily, "label", samples=20, null_options=passes, progress=False, rng=0
    )
    yield f"20 configuration samples of {test.mixing.passes} passes"


def permute(folder, options):
    H = hj.read(folder / "large.hj")
    hj.null_test(H, hj.hypergraph_homophily, "label", samples=20, null="label-permutation", rng=0)
    yield "20 label permutations"


def report(folder, options):
    found = hj.report(hj.read(folder / "large.hj"), "label", rng=0)
    found.save(folder / "report.html")
    yield f"the report ({'; '.join(found.cuts) or 'nothing cut'})"


def shard(folder, options):
    import pyarrow as pa
    import pyarrow.parquet as pq

    H = hj.read(folder / "large.hj")
    (folder / "shards").mkdir(exist_ok=True)
    for start in range(0, H.num_edges, SHARD_EDGES):
        indptr = H.indptr[start : start + SHARD_EDGES + 1]
        edge = start + np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        table = pa.table({"edge": edge, "node": H.indices[indptr[0] : indptr[-1]]})
        pq.write_table(table, folder / f"shards/{start}.parquet", use_dictionary=False)
    nodes = pa.table({"id": H.node_ids, "label": H.node_attrs["label"]})
    pq.write_table(nodes, folder / "nodes.parquet")
    yield "write shards"


def stream(folder, options):
    nodes = folder / "nodes.parquet"
    counts = hj.stream_type_counts(folder / "shards", "label", nodes=nodes, progress=False)
    yield f"stream shards ({hj.modularity(counts).value:.9f})"


STEPS = {step.__name__: step for step in (generate, measure, shard, stream, permute, null, report)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="*", default=list(STEPS), help=", ".join(STEPS))
    parser.add_argument("--incidences", type=float, default=1e8)
    parser.add_argument("--passes", type=int, default=0, help="of the chain; 0 is its default")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    if len(options.steps) > 1:
        shared = [f"--incidences={options.incidences}", f"--passes={options.passes}"]
        for step in options.steps:
            command = [sys.executable, "-m", "benchmarks.large", options.folder, step, *shared]
            subprocess.run(command, check=True)
        return
    start = time.perf_counter()
    for done in STEPS[options.steps[0]](options.folder, options):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9  # in KiB on Linux
        print(f"| {done} | {time.perf_counter() - start:.1f} s | {peak:.2f} GB |", flush=True)
        start = time.perf_counter()


if __name__ == "__main__":
    main()
