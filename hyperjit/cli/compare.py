from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import hyperjit as hj
from hyperjit.cli import calls, controls, options, output
from hyperjit.cli.output import refuse_overwriting
from hyperjit.core.errors import warn
from hyperjit.core.phrases import counted
from hyperjit.studies.comparison.study import SAMPLES

_OF_THE_STUDY = "within", "periods", "statistic", "samples", "executor"


@click.command("compare", epilog=calls.EPILOG)
@calls.measure_options
@click.argument("more", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--by", metavar="NAME|N", help="Split DATA by this edge attribute, or into this many periods."
)
@controls.controls
@click.option("--differences", is_flag=True, help="Give the tests of each pair of parts instead.")
@click.option("--trend", is_flag=True, help="Give the test of a rise or fall over them instead.")
@click.option(
    "--statistic", metavar="COLUMN", help="What to compare.  [default: the measure's own]"
)
@click.option(
    "--samples",
    type=click.IntRange(2),
    default=SAMPLES,
    show_default=True,
    help="The number of samples behind each chance value.",
)
@options.seed
@options.threads
@options.scheduler
@output.table
def command(
    data: options.Source,
    more: tuple[Path, ...],
    by: str | None,
    differences: bool,
    trend: bool,
    seed: int | None,
    output: output.Output,
    **choices: Any,
) -> None:
    """Compare a measure between several files, or the parts of one."""
    if bool(more) == (by is not None):
        raise click.UsageError("give either several files to compare, or one with --by")
    if differences and trend:
        raise click.UsageError("--differences and --trend are two tables; ask for one")
    if len({data.path, *more}) <= len(more):
        raise click.UsageError("a file is named twice")
    refuse_overwriting(output.path, more)
    H = data.read()
    parts: dict[Any, hj.Hypergraph]
    if by is None:
        parts = {str(data.path): H} | {str(path): replace(data, path=path).read() for path in more}
    elif by.isdecimal() and by not in H.edge_attrs:
        parts = H.split(periods=int(by))
        if (untimed := parts.pop(None, None)) is not None:
            warn(
                f"left out of the periods for lack of a time: {counted(untimed.num_edges, 'edge')}"
            )
    else:
        parts = H.split(by)
    study = {name: choices.pop(name) for name in _OF_THE_STUDY}
    args, settings = calls.arguments(H, controlled=study["within"] or (), **choices)
    settings |= study | {"rng": seed, "force": choices["force"]}
    result = hj.compare(parts, choices["measure"], *args, **settings)
    if differences:
        output.write(result.differences(), "The excess over chance of the second, less the first's")
    elif trend:
        output.write(result.trend(), "The change in the excess over chance, from first to last")
    else:
        output.write(result.to_frame(), result.summary())
