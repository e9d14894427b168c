"""Every measure's single numbers in one table, each against its null."""

from collections.abc import Sequence

import numpy as np

from hyperjit.core.columns import objects
from hyperjit.core.errors import ConvergenceError, InputError
from hyperjit.core.phrases import counted
from hyperjit.studies.significance import NullTest, null_tests
from hyperjit.studies.significance.tally import q_values
from hyperjit.views.reporting.section import CaptionedTable, Scores, Section, Subject

_SAMPLES, _FEWER_SAMPLES = 99, 49
_QUICK_STEPS = 1e8
_MOST_STEPS, _STEPS_PER_INCIDENCE = 2e8, 25  # the second is about half a sample's own cost
_FIELDS = ("null_mean", "excess", "low", "high", "z", "p_value")


def comparison(subject: Subject, scores: Sequence[Scores]) -> Section:
    quick = sum(group.steps for group in scores) <= _QUICK_STEPS
    samples = min(subject.samples or _SAMPLES, _SAMPLES if quick else _FEWER_SAMPLES)
    observed = {name: value for group in scores for name, value in group.observed.items()}
    nulls = dict.fromkeys(observed, "too slow")
    tested = dict.fromkeys(observed, [np.nan] * len(_FIELDS))
    most = max(_MOST_STEPS, _STEPS_PER_INCIDENCE * subject.H.num_incidences)
    affordable = [group for group in scores if group.steps <= most]
    on_roles = [[group] for group in affordable if group.data is not None]
    for groups in filter(None, [[g for g in affordable if g.data is None], *on_roles]):
        try:
            tests = _tests(subject, groups, samples)
        except (InputError, ConvergenceError):
            if groups[0].data is None:
                raise
            nulls.update(dict.fromkeys(groups[0].observed, "none fits"))  # as a node with two roles
            continue
        for group, test in zip(groups, tests, strict=True):
            values = [getattr(test.overall or test, field) for field in _FIELDS]
            table = np.column_stack(np.broadcast_arrays(*(np.array(v, float) for v in values)))
            tested.update(zip(group.observed, table.tolist(), strict=True))
            word = "shuffled" if test.shuffle else "rewired by role" if group.null else "rewired"
            nulls.update(dict.fromkeys(group.observed, word))
    columns = dict(zip(_FIELDS, np.array(list(tested.values())).T, strict=True))
    rows = {
        "measure": objects(list(observed)),
        "observed": np.array(list(observed.values())),
        "null": objects(list(nulls.values())),
        **columns,
        "q_value": q_values(columns["p_value"]),
    }
    text = (
        f"Each measure of the attribute has the same test as the verdict, with the same controls, "
        f"but with {counted(samples, 'sample')}, so that no p-value is below "
        f"{min(2 / (samples + 1), 1):.2g}. Measures of degree are compared with rewired data alone."
    )
    cuts = []
    if slow := list(nulls.values()).count("too slow"):
        text += " Where a measure is too slow to test here, the command hyperjit test will do it."
        cuts.append(f"no null test for {slow} of the {len(nulls)} values under All measures")
    return Section(
        "All measures", [text], (), [CaptionedTable("Values and tests", rows, True)], cuts=cuts
    )


def _tests(subject: Subject, groups: Sequence[Scores], samples: int) -> list[NullTest]:
    null, data = groups[0].null, groups[0].data
    return null_tests(
        data or subject.by_size,
        [group.call for group in groups],
        null=null,
        within=None if null else subject.within,
        periods=None if null else subject.periods,
        samples=samples,
        rng=subject.rng(f"comparison {null}"),
        executor=subject.executor,
        threads=subject.threads,
    )
