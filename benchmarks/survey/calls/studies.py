"""The report, plots, sweeps, streams and saved models."""

import io
from functools import partial
from itertools import count

from matplotlib.figure import Figure

import hyperjit as hj
from benchmarks.survey import Repeated
from hyperjit.models import ChungLu, Configuration

_stores = count()


def report(H):
    """The command's table has all of each input."""
    part = H.select_edges(range(H.num_edges // 100)) if H.num_incidences > 1_000_000 else H
    return lambda: hj.report(part, samples=9, rng=0).to_html()


def plot(measure, *args):
    def draw(result):
        figure = Figure(layout="constrained")
        hj.plot(result, figure.subplots())
        figure.savefig(io.BytesIO(), format="svg")

    return lambda H: partial(draw, measure(H, *args))


def sweep(H):
    run = partial(hj.sweep, ChungLu.fit(H), {}, {"q": hj.modularity}, replicates=3, rng=0)
    return Repeated(3, lambda: run(store=f"store-{next(_stores)}"))


def stream(name):
    def prepare(H):
        hj.write(H, name)
        return partial(hj.stream_type_counts, name, "label")

    return prepare


def load(model):
    def prepare(H):
        hj.models.save(model.fit(H), "model.json")
        return partial(hj.models.load, "model.json")

    return prepare


CALLS = {
    "report, 9 samples, 1% of a large input": report,
    "plot, of hypergraph homophily": plot(hj.hypergraph_homophily, "label"),
    "plot, of typed degrees": plot(hj.typed_degrees, "label"),
    "sweep, 3 stored rows of Chung-Lu": sweep,
    "sweep_sample, of Chung-Lu": lambda H: partial(hj.sweep_sample, ChungLu.fit(H), {}, rng=0),
    "stream_type_counts, Parquet": stream("data.parquet"),
    "stream_type_counts, .hj": stream("data.hj"),
    "save, a Configuration": lambda H: partial(hj.models.save, Configuration.fit(H), "model.json"),
    "load, a Configuration": load(Configuration),
}
