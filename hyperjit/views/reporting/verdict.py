"""The evidence, in plain words."""

import math
from dataclasses import dataclass

import numpy as np

from hyperjit.engine.arrays import Array, Bools
from hyperjit.views.marks import LEVEL
from hyperjit.views.overview import counted
from hyperjit.views.reporting.evidence import Evidence, Rows
from hyperjit.views.style import shortened

ABOVE, BELOW, NEITHER, FIXED = "homophilous", "heterophilous", "no evidence", "not testable"
_MOST_NAMES = 4
_MOST_RUNS = 6


@dataclass(frozen=True)
class Verdict:
    """`finding` is "homophilous", "heterophilous", "mixed", "no evidence" or "not testable"."""

    finding: str
    headline: str
    details: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()


def untestable(reason: str, *details: str) -> Verdict:
    return Verdict(FIXED, f"Homophily cannot be tested: {reason}.", details)


def findings(rows: Rows) -> Array:
    return np.where(rows.testable, np.array([NEITHER, ABOVE, BELOW])[rows.direction], FIXED)


def judged(evidence: Evidence, attribute: str) -> Verdict:
    """`attribute` names what the nodes may be alike in."""
    rows, sizes = evidence.rows, evidence.by_size
    if not rows.testable.any():
        return untestable(
            f"no rewiring changed how alike group mates are in {attribute}",
            "That happens if each size has one edge or one class, or if few nodes are alike.",
        )
    details = [_overall(evidence), _by_size(sizes)]
    if evidence.classes is not None:
        details.append(_by_class(evidence.by_class, evidence.classes))
    above, below = (rows.direction > 0).any(), (rows.direction < 0).any()
    finding = "mixed" if above and below else ABOVE if above else BELOW if below else NEITHER
    headline = _headline(evidence, finding, attribute)
    return Verdict(finding, headline, tuple(details), tuple(_cautions(evidence)))


def _headline(evidence: Evidence, finding: str, attribute: str) -> str:
    whole, sizes = evidence.overall.direction.item(), evidence.by_size
    if finding == NEITHER:
        if _least_p(evidence) > LEVEL or _beyond_every_sample(evidence).any():
            return f"Too few samples to tell whether groups are alike in {attribute}."
        return f"No evidence that groups are more alike in {attribute}, or less, than by chance."
    if finding != "mixed":
        extent = "beyond chance" if whole else "in some sizes or classes, though not overall"
        return f"{finding.capitalize()} in {attribute}, {extent}."
    if {1, -1} <= set(sizes.direction):
        up, down = (_sizes(sizes, sizes.direction == sign) for sign in (1, -1))
        return f"Mixed in {attribute}: {ABOVE} at {up}, but {BELOW} at {down}."
    if whole:
        rule, exception = (ABOVE, BELOW)[::whole]
        return f"{rule.capitalize()} in {attribute} overall, but {exception} in places."
    return f"Mixed in {attribute}: {ABOVE} in some places, and {BELOW} in others."


def _overall(evidence: Evidence) -> str:
    row = evidence.overall
    observed, chance = evidence.written(row.observed.item()), evidence.written(row.null_mean.item())
    q_value = row.q_value.item()
    test = f"{findings(row).item()}" + (f", q = {q_value:.2g}" if row.testable.item() else "")
    found = f"{observed} of a member's group mates are in its class"
    if evidence.classes is None:
        found = f"the rank correlation between group mates is {observed}"
    return f"Overall: {found}, against {chance} by chance ({test})."


def _by_size(rows: Rows) -> str:
    parts = [f"{word} at {_sizes(rows, chosen)}" for word, chosen in _grouped(rows)]
    return f"By size: {'; '.join(parts)}."


def _by_class(rows: Rows, classes: Array) -> str:
    parts = []
    for word, chosen in _grouped(rows):
        names = [f"'{shortened(name)}'" for name in classes[rows.code[chosen][:_MOST_NAMES]]]
        if (count := np.count_nonzero(chosen)) > _MOST_NAMES:
            some = f"{count:,} classes ({', '.join(names[:-1])}, ...)"
            parts.append(f"{word} for {f'all {count:,} classes' if chosen.all() else some}")
        else:
            parts.append(f"{word} for {_listed(names)}")
    return f"By class: {'; '.join(parts)}."


def _cautions(evidence: Evidence) -> list[str]:
    rows, cautions, least = evidence.rows, [], _least_p(evidence)
    extreme = _beyond_every_sample(evidence)
    undecided = int(np.count_nonzero(extreme & (rows.direction == 0)))
    if least > LEVEL or undecided:
        needed = math.ceil(2 * rows.testable.sum() / (extreme.sum() or 1) / LEVEL)
        cautions.append(
            f"With {counted(evidence.samples, 'sample')}, no p-value can be below "
            f"{min(least, 1):.2g}, which is too coarse to decide "
            + (counted(undecided, "row") if least <= LEVEL else "any row")
            + f". Try {2 * needed:,} samples or more."
        )
    if not rows.direction.any() and (evidence.overall.p_rewired <= LEVEL / 5).item():
        cautions.append(
            "Overall the data differs from its rewirings, but not clearly from itself with the "
            "attribute shuffled. Repeated or overlapping groups can do that, as can very few nodes."
        )
    if evidence.mixing and not evidence.mixing.mixed:
        cautions.append(
            "The rewiring chain has not mixed. Findings remain valid, but some may be missed, and "
            "the chance values lie too near the data."
        )
    return cautions


def _beyond_every_sample(evidence: Evidence) -> Bools:
    return evidence.rows.p_value <= _least_p(evidence) * (1 + 1e-9)


def _least_p(evidence: Evidence) -> float:
    return 2 / (evidence.samples + 1)


def _grouped(rows: Rows) -> list[tuple[str, Bools]]:
    words = findings(rows)
    return [(word, words == word) for word in (ABOVE, BELOW, NEITHER, FIXED) if word in words]


def _sizes(rows: Rows, chosen: Bools) -> str:
    """As in "sizes 2, 3 and 5 to 7", where a run passes over the sizes that have no edges."""
    places, parts = np.flatnonzero(chosen), []
    for run in np.split(places, np.flatnonzero(np.diff(places) > 1) + 1):
        first, last = rows.size[run], rows.last_size[run]
        is_short = len(run) <= 2 and (first == last).all()
        parts += list(map(str, first)) if is_short else [f"{first[0]} to {last[-1]}"]
    if len(parts) > _MOST_RUNS:
        return f"some sizes between {rows.size[places[0]]} and {rows.last_size[places[-1]]}"
    return f"{'size' if _listed(parts).isdecimal() else 'sizes'} {_listed(parts)}"


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
