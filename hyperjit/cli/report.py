from pathlib import Path

import click

from hyperjit.cli import options
from hyperjit.cli.output import file
from hyperjit.views import report


@click.command("report")
@options.data(required=False)
@options.labels
@options.values
@options.missing
@file("The page to write.", default="report.html", show_default=True)
@click.option(
    "--samples",
    type=click.IntRange(1),
    help="Samples of each null.  [default: 199 to 1,999, by the size of DATA]",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.threads
def command(
    data: options.Source | None,
    labels: str | None,
    values: str | None,
    missing: str,
    output: Path,
    samples: int | None,
    seed: int,
) -> None:
    """Is DATA homophilous beyond chance, at which sizes, and for which classes?

    Prints a verdict, and writes one HTML page with every measure. Without DATA, it runs on a
    synthetic example.
    """
    H, title = (data.read(), data.path.resolve().name) if data else (None, None)
    result = report(
        H, labels, values=values, missing=missing, samples=samples, title=title, rng=seed
    )
    click.echo(result)
    result.save(output)
    click.echo(f"Wrote {output}")
