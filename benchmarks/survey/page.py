"""The survey's results as Markdown."""

import re

from benchmarks.results import DOCS, duration, number, table
from benchmarks.survey.clock import Timing
from benchmarks.survey.inputs import LARGE

LEAST_SHARE = 0.05


def cell(timing):
    return duration(timing.seconds) if isinstance(timing, Timing) else timing.outcome


def floors(timing):
    """The distance from the floor of a call, and of each kernel that takes a fair share of it."""
    kernels = [
        f"`{name.lstrip('_')}` {number(seconds / timing.floor)}"
        for name, seconds in timing.kernels.most_common()
        if seconds >= LEAST_SHARE * timing.seconds
    ]
    return number(timing.seconds / timing.floor), ", ".join(kernels)


def by_input(results):
    """`results` maps a call's name to its timing on each input."""
    rows = []
    for name, timings in results.items():
        large = [t for key, t in timings.items() if key in LARGE and isinstance(t, Timing)]
        summary = (
            [f"{max(t.megabytes for t in large):,.0f}", *floors(large[0])] if large else [""] * 3
        )
        rows.append([f"`{name}`", *map(cell, timings.values()), *summary])
    return table(["Call", *timings, "Peak MB", "Floors", "Floors by kernel"], rows)


def by_threads(results):
    """`results` maps a call's name to its timing on each number of threads, the fewest first."""
    rows = []
    for name, timings in results.items():
        first, *others = timings.values()
        if all(isinstance(timing, Timing) for timing in timings.values()):
            gains = [f"{first.seconds / timing.seconds:.1f}" for timing in others]
            rows.append([f"`{name}`", cell(first), *gains])
    fewest, *more = timings
    return table(["Call", f"Time on {fewest}", *(f"Gain on {count}" for count in more)], rows)


def write_section(page, title, text):
    """Replace one section of a page, or add it."""
    path, section = DOCS / page, f"## {title}\n{text}\n"
    before = path.read_text().rstrip() + "\n\n"
    pattern = rf"(?ms)^## {re.escape(title)}\n.*?(?=^## |\Z)"
    after, found = re.subn(pattern, lambda _: section, before)
    path.write_text((after if found else before + section).rstrip() + "\n")
