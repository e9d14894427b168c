"""The tests behind a verdict, with and without its controls."""

from dataclasses import dataclass, replace

import numpy as np

from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.labels import Labels
from hyperjit.core.strata import Within
from hyperjit.core.weights import as_repeats, as_tally
from hyperjit.engine.arrays import Array, Float64s
from hyperjit.measures.shares.rows import ALL
from hyperjit.models.base import Mixing
from hyperjit.studies.significance.design import Design, matched_design, unmatched_design
from hyperjit.studies.significance.homophily import CellTests, compare_with_chance
from hyperjit.studies.significance.sampling import Sampling
from hyperjit.studies.significance.tally import q_values
from hyperjit.studies.statistic import Call
from hyperjit.studies.verdict.questions import question
from hyperjit.studies.verdict.rows import LEVEL, VerdictRows, adjusted

SAMPLES = 1999
_SIDE_SAMPLES = 255
_NUMBERS = "observed", "null_mean", "null_sd", "excess", "low", "high", "p_rewired", "p_shuffled"


@dataclass(frozen=True)
class Evidence:
    """`rows` are the whole, the sizes and the classes; `cells` are the largest classes by size.

    `uncontrolled` is the whole without the controls, if there are any. `unmatched` is the whole
    with only degrees kept; it is there if neither of the other tests has a finding.
    """

    rows: VerdictRows
    cells: VerdictRows
    classes: Array | None
    samples: int
    design: Design
    mixing: Mixing | None
    uncontrolled: VerdictRows | None = None
    unmatched: VerdictRows | None = None

    @property
    def overall(self) -> VerdictRows:
        return self.rows.take(self.rows.is_whole)

    @property
    def by_size(self) -> VerdictRows:
        return self.rows.take(self.rows.size != ALL)

    @property
    def by_class(self) -> VerdictRows:
        """From the most active class."""
        rows = self.rows.take(self.rows.code != ALL)
        return rows.take(np.argsort(-rows.incidences, kind="stable"))

    @property
    def explained(self) -> float:
        """The share of the uncontrolled excess that the controls account for."""
        if self.uncontrolled is None or not (before := self.uncontrolled.excess.item()):
            return np.nan
        return 1 - self.overall.excess.item() / before


def gather_evidence(
    H: Hypergraph,
    attribute: Labels | Float64s,
    sampling: Sampling,
    *,
    within: Within = None,
    periods: int | None = None,
    weights: str | None = None,
) -> Evidence:
    """For undirected data with an edge of two nodes or more, and the attribute on each node."""
    H, weights = as_repeats(H, weights)
    call = question(attribute, weights)
    design = matched_design(H, attribute, sampling.rng, within=within, periods=periods)
    (compared,) = compare_with_chance(design, [call], sampling)
    every = _rows(compared, sampling.samples)
    is_cell = (every.code != ALL) & (every.size != ALL)
    rows, cells = adjusted(every.take(~is_cell)), every.take(is_cell)
    # The cells are no second chance for a finding.
    least = np.fmin.reduce(rows.q_value, initial=1)
    cells = replace(cells, q_value=np.maximum(q_values(cells.p_value), least))

    uncontrolled = unmatched = None
    if design.controls:
        uncontrolled = _whole(matched_design(H, attribute, sampling.rng, periods=1), call, sampling)
    if not rows.direction.any() and not (uncontrolled and uncontrolled.direction.any()):
        unmatched = _whole(unmatched_design(H, attribute), call, sampling)
    classes = attribute.classes if isinstance(attribute, Labels) else None
    found = rows, cells, classes, sampling.samples, design, compared.mixing
    return Evidence(*found, uncontrolled, unmatched)


def _whole(design: Design, call: Call, sampling: Sampling) -> VerdictRows:
    """One row needs fewer shuffles."""
    few = replace(sampling, samples=min(sampling.samples, _SIDE_SAMPLES))
    (compared,) = compare_with_chance(design, [call], few, intervals=False)
    return _rows(compared, few.samples).take(slice(1))


def _rows(compared: CellTests, samples: int) -> VerdictRows:
    """The whole, then the sizes, the classes and the cells."""
    keys, columns = compared.statistic.keys, compared.columns
    code, first, last = (np.append(keys[name], ALL) for name in ("code", "size", "last_size"))
    total = keys["incidences"][keys["code"] == ALL].sum()
    numbers = {name: columns.get(name, np.full(len(code), np.nan)) for name in _NUMBERS}
    # Where the data and all its rewirings agree, the degrees alone settle the value.
    fixed = (numbers["p_rewired"] == 1) & (numbers["excess"] == 0) & (samples + 1 >= 2 / LEVEL)
    # With two classes, one's surplus of alike pairs is the other's.
    shared = (code != ALL) & (np.count_nonzero((code != ALL) & (first == ALL)) == 2)
    p_value = np.where(fixed | shared, np.nan, columns["p_value"])
    incidences = as_tally(np.append(keys["incidences"], total))
    rows = VerdictRows(
        code, first, last, incidences, p_value=p_value, q_value=p_value, shared=shared, **numbers
    )
    return rows.take(np.lexsort((first, code, (code != ALL) & (first != ALL))))
