import json
import os
import subprocess
import sys

from hyperjit.views.reporting.kernels import report_kernels

AHEAD = """
import numpy as np
from hyperjit.engine.jit.ahead import compiling_ahead
from hyperjit.engine.rows import count_values
with compiling_ahead(["hyperjit.engine.rows:_renumber"], {threads}) as processes:
    count_values(np.zeros(3, np.int32), 1)
    print([process.wait() for process in processes])
"""
USED = """
import gc, json, hyperjit as hj
from hyperjit.views.reporting.example import example
def used():
    kernels = [k for k in gc.get_objects() if type(k).__name__ == "_Kernel" and k._compiled]
    return sorted(f"{k.__module__}:{k.__name__}" for k in kernels)
H = example()
before = used()
hj.report(H, samples=1, threads=1)
plain = used()
hj.report(H.with_attrs(edge_attrs={"time": range(H.num_edges)}), samples=1, threads=1)
print(json.dumps([before, plain, used()]))
"""


def output_of(program, folder=None, **environment):
    command, environment = [sys.executable, "-P", "-c", program], {**os.environ, **environment}
    return subprocess.check_output(command, env=environment, cwd=folder, text=True).strip()


def test_another_process_compiles_only_when_there_is_a_core_and_a_need(tmp_path):
    (tmp_path / "pkgutil.py").write_text("raise SystemExit(1)")
    alone, helped = ({"NUMBA_CACHE_DIR": str(tmp_path / name)} for name in "ab")
    assert output_of(AHEAD.format(threads=1), tmp_path, **alone) == "[]"
    assert output_of(AHEAD.format(threads=2), tmp_path, **helped) == "[0]"
    assert {path.parts[-3] for path in tmp_path.rglob("*_renumber*")} == {"b"}
    assert output_of(AHEAD.format(threads=2), tmp_path, **helped) == "[]"


def test_the_list_holds_the_kernels_of_a_report():
    of_example, *used = map(set, json.loads(output_of(USED)))
    for timed, kernels in enumerate(used):
        assert set(report_kernels(timed=timed)) - of_example == kernels - of_example
