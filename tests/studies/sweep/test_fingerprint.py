import subprocess
import sys

import pytest

from hyperjit.studies.sweep.fingerprint import fingerprint

PRELUDE = "import functools, threading, dataclasses, numpy as np, pandas as pd, hyperjit as hj\n"
EDITS = [
    "def f(H): return H.sizes > {}",
    "f = lambda H: [x * {} for x in H]",
    "def f(H): return H in {{'a', 'b', {}}}",
    "def f(H, k={}): return k",
    "def f(H, *, k={}): return k",
    "K = {}\ndef f(H): return [K for _ in H]",
    "K = {{'a': [{}]}}\ndef f(H): return K['a']",
    "K = np.arange(5000) * {}\ndef f(H): return K",
    "K = pd.Series([{}])\ndef f(H): return K.add(1)",
    "K = hj.Hypergraph([[0, 1]], node_attrs={{'x': [0, {}]}})\ndef f(H): return K",
    "f = hj.models.ErdosRenyi(num_nodes=9, edges_by_size={{2: {}}}).sample",
    "def g(): return {}\ndef f(H): return g() + f(H)",
    "@functools.cache\ndef g(): return {}\ndef f(H): return g()",
    "@np.errstate(all='ignore')\ndef f(H): return {}",
    "@np.vectorize\ndef g(x): return {}\ndef f(H): return g(H)",
    "import numba\n@numba.njit\ndef g(): return {}\ndef f(H): return g()",
    "def make(k): return lambda H: k\nf = make({})",
    "f = functools.partial(hj.modularity, tau={})",
    "class F:\n def __init__(s, k): s.k = k\n def __call__(s, H): return s.k\nf = F({})",
    "class F:\n @staticmethod\n def g(): return {}\n def __call__(s, H): return s.g()\nf = F()",
    "@dataclasses.dataclass\nclass C:\n k: int = {}\nc = C()\ndef f(H): return c.k",
    "import types\nm = types.ModuleType('mine')\nm.K = {}\ndef f(H): return m.K",
    "import operator\nf = operator.itemgetter({})",
    "f = [hj.modularity, hj.type_counts][{} - 2]",
    "g = [np.mean, np.median][{} - 2]\ndef f(H): return g(H)",
    "g = [np.add, np.subtract][{} - 2]\ndef f(H): return g(H)",
]


def defined(source):
    namespace = {"__name__": "__main__"}
    exec(PRELUDE + source, namespace)
    return namespace["f"]


@pytest.mark.parametrize("source", EDITS)
def test_an_edited_constant_shows(source):
    first, again, edited = (fingerprint(defined(source.format(k))) for k in (2, 2, 3))
    assert first == again != edited


def test_a_module_that_is_imported_inside_is_followed(tmp_path, monkeypatch):
    (tmp_path / "my_measures.py").write_text("K = 2\ndef g(): return K\n")
    monkeypatch.syspath_prepend(tmp_path)
    f = defined("def f(H):\n from my_measures import g\n return g()")
    before = fingerprint(f)
    sys.modules["my_measures"].K = 3
    assert fingerprint(f) != before


def test_layout_comments_and_local_names_do_not_show():
    plain = defined("def f(H):\n x = H + 1\n return x")
    dressed = defined('\n\ndef g(H):\n    "Doc."\n    y = (H+1)  # note\n    return y\nf = g')
    assert fingerprint(plain) == fingerprint(dressed)


@pytest.mark.parametrize(
    "source",
    [
        "calls = []\ndef f(H): calls.append(H)",
        "seen = {'n': 0}\ndef f(H): seen['n'] += 1",
        "n = 0\ndef f(H):\n global n\n n += 1",
        "import itertools\nn = itertools.count()\ndef f(H): next(n)",
        "lock = threading.Lock()\ndef f(H): lock.acquire()",
        "K = hj.Hypergraph([[0, 1]])\ndef f(H): return K.degrees, K.sizes, K.node_ids",
        "import numba\n@numba.njit\ndef g(): return 1\ndef f(H): return g()",
    ],
)
def test_calling_a_function_does_not_change_it(source):
    before = fingerprint(f := defined(source))
    f(1)
    assert fingerprint(f) == before


def test_another_process_agrees():
    sources = [PRELUDE + source.format(2) for source in EDITS]
    script = (
        "from hyperjit.studies.sweep.fingerprint import fingerprint\n"
        f"for source in {sources!r}:\n"
        " exec(source, space := {'__name__': '__main__'}); print(fingerprint(space['f']))"
    )
    found = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert found.stdout.split() == [fingerprint(defined(source.format(2))) for source in EDITS]
