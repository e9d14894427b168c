"""Every docstring example and every Python block of the manual runs, and so does each notebook."""

import doctest
import json
import re
import socket
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest

import hyperjit as hj

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("hyperjit/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.fixture(autouse=True)
def offline_in_an_empty_folder(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise OSError("examples must run offline")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(socket, "create_connection", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    failed, tried = doctest.testmod(import_module(name), extraglobs={"hj": hj}, optionflags=FLAGS)
    assert tried
    assert not failed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_python_blocks(page, monkeypatch):
    text, module = page.read_text("utf-8"), ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)  # dataclasses look their module up
    for block in BLOCK.finditer(text):
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]  # keeps the line numbers
        if block[1].startswith(">>> "):
            test = doctest.DocTestParser().get_doctest(source, {}, page.name, str(page), 0)
            test.globs = vars(module)
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
        else:
            exec(compile(source, page, "exec"), vars(module))


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda p: p.stem)
def test_notebooks(path):
    from matplotlib import pyplot

    cells = [c for c in json.loads(path.read_text("utf-8"))["cells"] if c["cell_type"] == "code"]
    names = {}
    for number, cell in enumerate(cells, 1):
        exec(compile("".join(cell["source"]), f"{path.name}, cell {number}", "exec"), names)
    stored = sum("image/png" in out.get("data", {}) for cell in cells for out in cell["outputs"])
    assert len(pyplot.get_fignums()) == stored > 0
