import click
import numpy as np

from hyperjit.cli import options, output
from hyperjit.core.result import frame
from hyperjit.views.overview import facts


@click.command("info")
@options.data()
@output.table
def command(data: options.Source, output: output.Output) -> None:
    """Describe a data set: its counts, attributes and edge sizes."""
    H = data.read()
    found, counts = facts(H), H.undirected.layout.size_counts
    width, sizes = max(map(len, found)), np.flatnonzero(counts)
    summary = "".join(f"{name:{width}}  {text}\n" for name, text in found.items())
    output.write(frame({"size": sizes, "edges": counts[sizes]}), summary)
