from pathlib import Path
from typing import Any

import click

from hyperjit.cli import controls, options
from hyperjit.cli.output import file
from hyperjit.views import report


@click.command("report")
@options.data(required=False)
@options.labels
@options.values
@controls.controls
@controls.weights
@controls.population
@options.missing
@file("The page to write.", default="report.html", show_default=True)
@click.option(
    "--samples",
    type=click.IntRange(1),
    help="The number of shuffles behind the verdict.  [default: 1,999]",
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@options.scheduler
@options.threads
def command(
    data: options.Source | None,
    labels: str | None,
    output: Path,
    population: Any,
    seed: int,
    **choices: Any,
) -> None:
    """Is DATA homophilous beyond chance, at which sizes, and for which classes?

    Prints a verdict, and writes one HTML page with every measure. Without DATA, it runs on a
    synthetic example.
    """
    H, title = (data.read(), data.path.resolve().name) if data else (None, None)
    result = report(H, labels, population=population or "active", title=title, rng=seed, **choices)
    click.echo(result)
    result.save(output)
    click.echo(f"Wrote {output}")
