"""The test of homophily: a matched shuffle, checked against rewiring within strata.

Rewiring breaks up repeated and overlapping groups, so its spread is far too small on real data.
Shuffling the attribute among alike nodes keeps the groups, but only roughly who is active where.
So the shuffle gives the spread and the p-value, and rewiring gives the chance value.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hyperjit.core.errors import warn
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.core.protocol import Kept, Shuffles, Statistic, declaration
from hyperjit.core.result import Columns
from hyperjit.engine.arrays import Float64s, Matrix
from hyperjit.engine.random import Key, draw_key, item_generator
from hyperjit.measures.undefined import quotient
from hyperjit.models.base import Mixing
from hyperjit.models.null import LabelPermutation
from hyperjit.studies.significance.design import Design
from hyperjit.studies.significance.excess import NORMAL, Margins, resampled_margins
from hyperjit.studies.significance.result import NullTest, as_result
from hyperjit.studies.significance.sampling import Draw, Evaluate, Sampling
from hyperjit.studies.significance.tally import Tally
from hyperjit.studies.statistic import Call, as_statistic
from hyperjit.studies.tasks import PerProcess

_REWIRINGS, _FEW_REWIRINGS, _FEW_SAMPLES = 32, 8, 255
_LARGE, _HUGE = 100_000, 2_000_000
_AS_EXTREME = 1 / 16
"""So large a share of the rewirings may reach the data by their own noise."""
_KEPT = Kept.NODES | Kept.SIZES | Kept.ACTIVITY
_NO_INTERVAL = (
    "The excess has no interval, because this measure depends on how edges join up, and "
    "resampling the edges would distort that."
)


class CellTests(NamedTuple):
    """One call's cells, with a `Comparison`'s columns, `p_shuffled` and `p_rewired`."""

    statistic: Statistic
    columns: Columns
    mixing: Mixing | None
    shuffles: Matrix[Float64s] | None


class _Prepared(NamedTuple):
    statistic: Statistic
    shuffles: Shuffles | None


def rewirings_for(H: Hypergraph, samples: int) -> int:
    """Enough for a mean, since the p-value's resolution comes from the shuffles.

    Huge data, and a short test of large data, take fewer, as they would be most of the time.
    """
    few = H.num_incidences >= (_LARGE if samples <= _FEW_SAMPLES else _HUGE)
    return min(_FEW_REWIRINGS if few else _REWIRINGS, samples)


def homophily_tests(design: Design, calls: Sequence[Call], sampling: Sampling) -> list[NullTest]:
    """Test settled calls on the design's hypergraph and attribute."""
    results = []
    for call, found in zip(calls, compare_with_chance(design, calls, sampling), strict=True):
        resampled = _allows_resampling(design.shuffle.data, call)
        results.append(
            as_result(
                call,
                found.statistic,
                found.columns,
                null=design.rewiring if _rewires(call) else design.shuffle,
                shuffle=design.shuffle,
                controls=str(design.controls),
                notes=design.notes + (() if resampled else (_NO_INTERVAL,)),
                samples=sampling.samples,
                alternative=sampling.alternative,
                mixing=found.mixing,
                null_distribution=found.shuffles,
            )
        )
    if mixing := next((r.mixing for r in results if r.mixing and not r.mixing.mixed), None):
        warn(f'{mixing}. Ask for more passes, as with null_options={{"passes": 50}}')
    return results


def compare_with_chance(
    design: Design,
    calls: Sequence[Call],
    sampling: Sampling,
    *,
    intervals: bool = True,
) -> list[CellTests]:
    H = design.shuffle.data
    prepared = PerProcess(_prepare, design, calls)
    statistics = [statistic for statistic, _ in prepared.get()]
    sampling.afford(H, sum(statistic.cells for statistic in statistics))
    shuffled = _shuffled(design, prepared, sampling)
    by_shuffle = [tally.columns(sampling.alternative) for tally in shuffled]
    few = replace(sampling, samples=rewirings_for(H, sampling.samples))
    by_rewiring, mixing = _rewired(design, calls, prepared, by_shuffle, few)
    tables = []
    for index, table in enumerate(map(dict, by_shuffle)):
        if index in by_rewiring:
            table = _combined(table, by_rewiring[index], sampling, few.samples)
        if design.confounders:
            table["p_value"] = table["z"] = np.full(statistics[index].cells, np.nan)
        tables.append(table)
    if intervals:
        _add_intervals(design, calls, prepared, tables, sampling)
    results = []
    for index, (statistic, table, tally) in enumerate(
        zip(statistics, tables, shuffled, strict=True)
    ):
        if (kept := tally.kept()) is not None:  # from the centred scale to the observed one
            kept += np.nan_to_num(table["observed"] - by_shuffle[index]["observed"])
        results.append(CellTests(statistic, table, mixing if index in by_rewiring else None, kept))
    return results


def _rewires(call: Call) -> bool:
    declared = declaration(call.measure)
    return declared is None or declared.rewiring


def _prepare(design: Design, calls: Sequence[Call]) -> list[_Prepared]:
    statistics = [as_statistic(design.shuffle.data, call, _KEPT) for call in calls]
    given = design.rewiring.strata, design.shuffle.nodes_by_cell
    return [_Prepared(s, s.shuffles(*given) if s.shuffles else None) for s in statistics]


def _statistics(prepared: PerProcess[list[_Prepared]], chosen: list[int]) -> list[Statistic]:
    return [prepared.get()[index].statistic for index in chosen]


def _evaluators(
    prepared: PerProcess[list[_Prepared]], chosen: list[int], centred: bool
) -> list[Evaluate]:
    return [(centred and s.centred) or s.evaluate for s in _statistics(prepared, chosen)]


def _shuffled(
    design: Design, prepared: PerProcess[list[_Prepared]], sampling: Sampling
) -> list[Tally]:
    """Each statistic's tally over the shuffles: in batches if it can, or else one at a time."""
    H, tallies, singly = design.shuffle.data, [], []
    for index, (statistic, shuffles) in enumerate(prepared.get()):
        observed = shuffles.observed if shuffles else (statistic.centred or statistic.evaluate)(H)
        tallies.append(tally := Tally(observed, statistic.cells, keep=sampling.keep_samples))
        if shuffles is None:
            singly.append(index)
            continue
        task, firsts = partial(_batch, prepared, index), range(0, sampling.samples, shuffles.batch)
        batches = sampling.each(task, len(firsts), shuffles.batch * H.num_incidences, "shuffles")
        for first, batch in zip(firsts, batches, strict=True):
            for values in batch[: sampling.samples - first]:
                tally.add(values)
    evaluators, draw = (
        PerProcess(_evaluators, prepared, singly, True),
        sampling.sampler(design.shuffle)[0],
    )
    sampling.fill([tallies[index] for index in singly], evaluators, draw, H, "shuffles")
    return tallies


def _rewired(
    design: Design,
    calls: Sequence[Call],
    prepared: PerProcess[list[_Prepared]],
    by_shuffle: list[Columns],
    sampling: Sampling,
) -> tuple[dict[int, Columns], Mixing | None]:
    """The comparison with rewired data, for each call that allows it.

    Rewiring moves some statistics whatever the labels are: a walk, for one, returns to its start
    less often once groups no longer repeat. Shuffled labels show by how much, and it is added back.
    """
    H, statistics = design.shuffle.data, [statistic for statistic, _ in prepared.get()]
    if not (chosen := [index for index, call in enumerate(calls) if _rewires(call)]):
        return {}, None
    rewire, mixing = sampling.sampler(design.rewiring)

    def tallied(observed: dict[int, Any], draw: Draw) -> dict[int, Columns]:
        tallies = {index: Tally(observed[index], statistics[index].cells) for index in observed}
        evaluators = PerProcess(_evaluators, prepared, list(observed), False)
        sampling.fill(list(tallies.values()), evaluators, draw, H, "rewirings")
        return {index: tally.columns(sampling.alternative) for index, tally in tallies.items()}

    observed: dict[int, Any] = {index: statistics[index].evaluate(H) for index in chosen}
    moved = {index: observed[index] for index in chosen if not _adds_up_edges(calls[index])}
    shifts = {
        index: np.nan_to_num(by_shuffle[index]["null_mean"] - both["null_mean"])
        for index, both in tallied(moved, partial(_and_shuffled, rewire, design.shuffle)).items()
    }
    tables = tallied(observed | {i: moved[i] - shifts[i] for i in moved}, rewire)
    for index, shift in shifts.items():
        chance = tables[index]["null_mean"] + shift
        tables[index] = {**tables[index], "observed": moved[index], "null_mean": chance}
    return tables, mixing


def _adds_up_edges(call: Call) -> bool:
    declared = declaration(call.measure)
    return declared is not None and declared.resampling


def _and_shuffled(rewire: Draw, shuffle: LabelPermutation, rng: np.random.Generator) -> Hypergraph:
    return shuffle.renumbered(rewire(rng), draw_key(rng))


def _batch(prepared: PerProcess[list[_Prepared]], call: int, key: Key, index: int) -> Any:
    shuffles = prepared.get()[call].shuffles
    assert shuffles is not None
    return shuffles.draw(draw_key(item_generator(key, index)))


def _combined(
    shuffled: Columns, rewired: Columns, sampling: Sampling, rewirings: int
) -> dict[str, Any]:
    """The shuffle's p-value, unless rewiring speaks against it.

    The data must also lie as far from the rewired mean as the shuffles' spread requires, on the
    same side, and beyond nearly all the rewired samples. That catches what matching lets through.
    """
    from scipy.special import ndtr

    excess, tails = rewired["excess"], 1 + (sampling.alternative == "two-sided")
    side = {"greater": 1, "less": -1}.get(sampling.alternative, np.sign(shuffled["excess"]))
    distance = np.nan_to_num(quotient(side * excess, shuffled["null_sd"]))
    p_guard = np.minimum(tails * ndtr(-distance), 1)
    as_extreme = rewired["p_value"] / tails * (1 + rewirings - rewired["left_out"]) - 1
    beyond = as_extreme < rewirings * _AS_EXTREME + 0.5
    p_guard = np.where(beyond, p_guard, np.maximum(p_guard, rewired["p_value"]))
    spread = np.fmax(shuffled["null_sd"], rewired["null_sd"])
    return {
        **rewired,
        "null_sd": spread,
        "z": quotient(excess, spread),
        "p_value": np.maximum(shuffled["p_value"], p_guard),
        "left_out": shuffled["left_out"],
        "p_shuffled": shuffled["p_value"],
        "p_rewired": rewired["p_value"],
    }


def _add_intervals(
    design: Design,
    calls: Sequence[Call],
    prepared: PerProcess[list[_Prepared]],
    tables: list[dict[str, Any]],
    sampling: Sampling,
) -> None:
    """From a closed form if there is one, or else by resampling if the measure allows it."""
    H, margins, chosen = design.shuffle.data, {}, []
    for index, (call, (statistic, _)) in enumerate(zip(calls, prepared.get(), strict=True)):
        if statistic.variance:
            sides = NORMAL * np.sqrt(statistic.variance(design.rewiring.strata))
            margins[index] = Margins(*np.where(tables[index]["excess"] < 0, sides[::-1], sides))
        elif H.num_incidences and _allows_resampling(H, call):
            chosen.append(index)
    if chosen:
        found = resampled_margins(
            design,
            [calls[index] for index in chosen],
            PerProcess(_statistics, prepared, chosen),
            [tables[index] for index in chosen],
            sampling,
        )
        margins.update(zip(chosen, found, strict=True))
    for index, table in enumerate(tables):
        of_chance = NORMAL * table["null_sd"] / np.sqrt(rewirings_for(H, sampling.samples))
        below, above = (np.hypot(side, of_chance) for side in margins.get(index, (np.nan, np.nan)))
        table["low"], table["high"] = table["excess"] - below, table["excess"] + above
        # Chance is an estimate too, so it cannot narrow these bounds on a difference of shares.
        if prepared.get()[index][0].variance:
            table["low"], table["high"] = (table[end].clip(-1, 1) for end in ("low", "high"))


def _allows_resampling(H: Hypergraph, call: Call) -> bool:
    declared = call.declared_on(H)
    return declared is None or declared.resampling
