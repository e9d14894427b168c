from pathlib import Path

import click

import hyperjit as hj
from hyperjit.cli import options, output


@click.command("convert")
@options.data()
@click.argument("target", type=click.Path(path_type=Path), callback=output.in_a_folder)
@output.to
@click.option("--compression", metavar="ENDING", help="Compress a folder's files, such as with gz.")
def command(data: options.Source, target: Path, to: str | None, compression: str | None) -> None:
    """Save a data set in another format.

    TARGET ends in .hj, .hif.json, .csv, .tsv, .parquet or .txt. With --to benson or --to scholp it
    is a folder. A warning says what the format cannot hold.
    """
    format = output.data_format(target, to, compression)
    H = data.read()
    hj.write(H, target, format=format, compression=compression)
    click.echo(f"Wrote {H.num_nodes:,} nodes and {H.num_edges:,} edges to {target}", err=True)
