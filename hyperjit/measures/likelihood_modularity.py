"""How much better a labelling explains the edges than one class does."""

import numpy as np

from hyperjit.core.cells import observed_cells
from hyperjit.core.compositions import weigh_cells
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import LabelsLike, resolve_labels
from hyperjit.core.protocol import Measure
from hyperjit.core.result import Columns, Result
from hyperjit.engine.arrays import Float64s, Int64s
from hyperjit.engine.combinatorics import log_orderings, log_powers


class LikelihoodModularity(Result):
    """`value` is the whole gain in nats, and `gains[i]` that of the `edges[i]` of `sizes[i]`."""

    value: float
    form: str
    sizes: Int64s
    edges: Int64s
    gains: Float64s

    def columns(self) -> Columns:
        per_edge = self.gains / self.edges
        return {"size": self.sizes, "edges": self.edges, "gain": self.gains, "per_edge": per_edge}

    def summary(self) -> str:
        return f"Likelihood modularity ({self.form}): {self.value:.6g} nats over one class"


@Measure(takes="labels", keys=("size",), statistic="gain")
def likelihood_modularity(
    H: Hypergraph,
    labels: LabelsLike,
    *,
    form: str = "table",
    missing: str = "error",
    threads: int | None = None,
) -> LikelihoodModularity:
    """The log-likelihood of the fitted `DegreeCorrectedHSBM`, less that of its one-class fit.

    After Chodrow, Veldt and Benson (2021). It is never negative: any dependence on class gains,
    avoidance too. A table gains by chance alone as classes and sizes grow, so compare labellings
    under a tied `form`, or against a null.

    >>> H = hj.Hypergraph([[0, 1], [2, 3]])
    >>> round(likelihood_modularity(H, [0, 0, 1, 1]).value, 6)  # 2 log 2
    1.386294
    """
    H, labels = resolve_labels(H, labels, missing)
    rows = H.rows if H.sizes.all() else H.select_sizes(1).rows
    cells, counts = observed_cells(form, rows, labels.codes, threads)
    shares = np.bincount(labels.codes, H.degrees, labels.num_classes) / max(H.num_incidences, 1)
    log_chance = weigh_cells(cells, log_powers(np.append(shares, 1.0), cells.largest))[0]
    log_chance += log_orderings(cells.sizes)
    sizes, row = np.unique(cells.sizes, return_inverse=True)
    edges = np.bincount(row, counts).astype(np.int64)
    gains = np.bincount(row, counts * (np.log(counts / edges[row]) - log_chance)).clip(0.0)
    return LikelihoodModularity(float(gains.sum()), form, sizes, edges, gains)
