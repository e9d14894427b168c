"""Every measure's single numbers in one table, each against its null."""

from collections.abc import Sequence

import numpy as np

from hyperjit.core.columns import objects
from hyperjit.core.errors import ConvergenceError, InputError
from hyperjit.studies.significance import null_tests
from hyperjit.studies.tally import q_values
from hyperjit.views.overview import counted
from hyperjit.views.reporting.section import Scores, Section, Subject, Table

_SAMPLES, _FEWER_SAMPLES = 99, 49
_QUICK_STEPS = 1e8
_MOST_STEPS, _STEPS_PER_INCIDENCE = 2e8, 25  # the second is about half a sample's own cost
_NULLS = {
    "configuration": "rewired",
    "label-permutation": "shuffled",
    "directed-configuration": "rewired by role",
    "annotated-configuration": "rewired by role",
}
_FIELDS = ("null_mean", "null_sd", "z", "p_value")


def comparison(subject: Subject, scores: Sequence[Scores]) -> Section:
    quick = sum(group.steps for group in scores) <= _QUICK_STEPS
    samples = min(subject.samples or (_SAMPLES if quick else _FEWER_SAMPLES), _SAMPLES)
    observed = {name: value for group in scores for name, value in group.observed.items()}
    nulls, tested = dict.fromkeys(observed, "too slow"), dict.fromkeys(observed, [np.nan] * 4)
    most = max(_MOST_STEPS, _STEPS_PER_INCIDENCE * subject.H.num_incidences)
    for null, word in _NULLS.items():
        groups = [s for s in scores if s.null == null and s.steps <= most]
        if not groups:
            continue
        calls, rng = [group.call for group in groups], subject.rng(f"comparison {null}")
        data, threads = groups[0].data, subject.threads
        try:
            tests = null_tests(
                data or subject.H, calls, null=null, samples=samples, rng=rng, threads=threads
            )
        except (InputError, ConvergenceError):
            if data is None:
                raise
            nulls.update(dict.fromkeys(groups[0].observed, "none fits"))  # as a node with two roles
            continue
        for group, test in zip(groups, tests, strict=True):
            values = np.column_stack([getattr(test.overall or test, field) for field in _FIELDS])
            tested.update(zip(group.observed, values.tolist(), strict=True))
            nulls.update(dict.fromkeys(group.observed, word))
    columns = dict(zip(_FIELDS, np.array(list(tested.values())).T, strict=True))
    table = {
        "measure": objects(list(observed)),
        "observed": np.array(list(observed.values())),
        "null": objects(list(nulls.values())),
        **columns,
        "q_value": q_values(columns["p_value"]),
    }
    text = (
        f"Each measure against {counted(samples, 'sample')} of a single null, so that no p-value "
        f"is below {min(2 / (samples + 1), 1):.2g}. This is for comparing measures: the "
        "verdict rests on a stricter test."
    )
    cuts = []
    if slow := list(nulls.values()).count("too slow"):
        text += " Where a measure is too slow to test here, the command hyperjit test will do it."
        cuts.append(f"no null test for {slow} of the {len(nulls)} values under All measures")
    return Section("All measures", [text], (), [Table("Values and tests", table, True)], cuts=cuts)
