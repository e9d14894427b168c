"""Commands, with Python's start. They read a `.hj` file."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import hyperjit as hj
from benchmarks.survey import repeated

SWEEP = """
model = "model.json"
replicates = 3
[measures]
q = "modularity"
"""


def write_data(H):
    hj.write(H, "data.hj")


def write_model(H):
    hj.models.save(hj.models.ChungLu.fit(H), "model.json")
    Path("sweep.toml").write_text(SWEEP)


def command(line, write=write_data):
    def prepare(H):
        write(H)
        arguments = [sys.executable, "-m", "hyperjit", *line.split()]
        return partial(subprocess.run, arguments, check=True, capture_output=True)

    return prepare


CALLS = {
    "hyperjit info": command("info data.hj"),
    "hyperjit convert, to Parquet": command("convert data.hj copy.parquet"),
    "hyperjit measure modularity": command("measure modularity data.hj"),
    "hyperjit test modularity, 1 sample": command("test modularity data.hj --samples 1"),
    "hyperjit fit chung-lu": command("fit chung-lu data.hj -o model.json"),
    "hyperjit generate, from that fit": command("generate model.json -o copy.hj", write_model),
    "hyperjit sweep, 3 rows of that fit": repeated(3, command("sweep sweep.toml", write_model)),
    "hyperjit report, 1 sample": command("report data.hj --samples 1"),
}
