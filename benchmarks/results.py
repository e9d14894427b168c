"""The benchmarks' results as Markdown tables and a chart."""

import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from cpuinfo import get_cpu_info
from matplotlib.figure import Figure

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- The benchmarks write everything below. -->\n"
LIBRARIES = "numba numpy scipy xgi hypergraphx hypernetx igraph networkit reticula"
TITLES = {"Cli": "Command line", "Io": "Files"}


class Race(NamedTuple):
    topic: str
    job: str
    ours: float
    peer: str
    theirs: float
    target: float | None

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def missed(self):
        return self.target is not None and self.ratio < self.target

    def cells(self):
        target = "" if self.target is None else number(self.target)
        target += " **missed**" if self.missed else ""
        return (
            self.job,
            duration(self.ours),
            self.peer,
            duration(self.theirs),
            number(self.ratio),
            target,
        )


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(seconds):
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(seconds * 1e3)} ms"


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines) if rows else ""


def tables(races, figures):
    text = ""
    for topic in dict.fromkeys(row[0] for row in [*races, *figures]):
        text += f"\n## {TITLES.get(topic, topic)}\n"
        header = "Job", "hyperjit", "Against", "Its time", "Ratio", "Target"
        text += table(header, [race.cells() for race in races if race.topic == topic])
        text += table(
            ("Measurement", "Result", "Target"), [f[1:] for f in figures if f[0] == topic]
        )
    return text


def chart(races):
    """Each race that has a target above 1, and every miss."""
    shown = [race for race in races if race.missed or (race.target or 0) > 1][::-1]
    figure = Figure(figsize=(10, 1 + 0.2 * len(shown)), layout="constrained")
    ax, rows = figure.subplots(), range(len(shown))
    colours = ["#d55e00" if race.missed else "#0072b2" for race in shown]
    ax.barh(rows, [race.ratio - 1 for race in shown], left=1, color=colours)
    ax.scatter([race.target for race in shown], rows, marker="|", color="black")
    ax.set_yticks(rows, [f"{race.job}: {race.peer}"[:95] for race in shown], fontsize=7)
    ax.set(xscale="log", xlabel="times faster (a tick is the target; orange misses it)")
    ax.set_ylim(-1, len(shown))
    return figure


def write_docs(races, figures):
    page = DOCS / "performance.md"
    machine = f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores, {platform.system()}"
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    chart(races).savefig(DOCS / "images" / "performance.png", dpi=90)
    page.write_text(
        f"{page.read_text().partition(MARK)[0]}{MARK}\n"
        f"{machine}. Python {platform.python_version()}, {versions}.\n\n"
        f"![Speed ratios and their targets](images/performance.png)\n{tables(races, figures)}"
    )
