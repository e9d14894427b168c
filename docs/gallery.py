"""Draw the pictures of the model galleries: `python docs/gallery.py [PAGE.md ...]`.

An entry is a section with a link to `images/NAME.png` and a Python block that leaves a small
hypergraph in `H`. The blocks of a page share their names, as they do when tested.
"""

import io
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import hyperjit as hj

DOCS = Path(__file__).parent
PAGES = [DOCS / "mechanistic-models.md", DOCS / "geometric-models.md"]


def draw_page(page: Path) -> None:
    names: dict = {}
    for section in re.split(r"^#{2,} ", page.read_text("utf-8"), flags=re.MULTILINE):
        image = re.search(r"\]\((images/[\w-]+\.png)\)", section)
        for block in re.findall(r"^```python\n(.*?)^```", section, re.DOTALL | re.MULTILINE):
            exec(block, names)
            if image:
                save(names["H"], page.parent / image[1])
                image = None


def save(H: hj.Hypergraph, path: Path) -> None:
    figure, buffer = Figure(figsize=(3.8, 3), layout="constrained"), io.BytesIO()
    hj.plot(H, figure.subplots())
    figure.savefig(buffer, dpi=100, bbox_inches="tight")
    colours = Image.open(buffer).convert("RGB").quantize(96, Image.Quantize.FASTOCTREE)
    colours.save(path, optimize=True)


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or PAGES):
        draw_page(page)
