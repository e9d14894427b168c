import re
from pathlib import Path

import click

import hyperjit as hj
from hyperjit.cli import options, output


@click.command("convert")
@options.data()
@click.argument("target", type=click.Path(path_type=Path), callback=output.in_a_folder)
@click.option("--to", metavar="NAME", help="The format of TARGET, if its ending does not say.")
@click.option("--compression", metavar="ENDING", help="Compress a folder's files, such as with gz.")
def command(data: options.Source, target: Path, to: str | None, compression: str | None) -> None:
    """Save a data set in another format.

    TARGET ends in .hj, .hif.json, .csv, .tsv, .parquet or .txt. With --to benson or --to scholp it
    is a folder. A warning says what the format cannot hold.
    """
    from hyperjit.io.formats import output_format

    try:
        format = output_format(target, to, compression)
    except hj.InputError as error:
        raise click.UsageError(re.sub(r"\bformat(=|(?= must))", "--to", str(error))) from None
    for source in (data.path, data.options["nodes"]):
        if source and target.exists() and target.samefile(source):
            raise click.UsageError(f"{target} is being read; give the copy another name")
    H = data.read()
    hj.write(H, target, format=format, compression=compression)
    click.echo(f"Wrote {H.num_nodes:,} nodes and {H.num_edges:,} edges to {target}", err=True)
