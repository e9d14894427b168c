import inspect
from typing import Any

import click

import hyperjit as hj
from hyperjit.cli import calls, options, output


@click.command("measure", epilog=calls.EPILOG)
@calls.measure_options
@click.option(
    "--bootstrap",
    "resamples",
    type=click.IntRange(2),
    metavar="SAMPLES",
    help="Give confidence intervals, from this many resamples of the edges.",
)
@click.option("--confidence", type=float, help="Of the intervals.  [default: 0.95]")
@click.option("--statistic", metavar="COLUMN", help="What the intervals are for.")
@click.option(
    "--indices", is_flag=True, help="The indices of hypergraph-homophily, not its scores."
)
@options.seed
@options.threads
@output.table
def command(
    data: options.Source,
    resamples: int | None,
    confidence: float | None,
    statistic: str | None,
    indices: bool,
    seed: int | None,
    output: output.Output,
    **choices: Any,
) -> None:
    """Compute one measure, as a table."""
    if resamples is None and (confidence, statistic) != (None, None):
        raise click.UsageError("--confidence and --statistic need --bootstrap")
    if indices and (resamples or choices["measure"] is not hj.hypergraph_homophily):
        raise click.UsageError("--indices is for hypergraph-homophily, without --bootstrap")
    H = data.read()
    call = calls.call_for(H, **choices)
    result: Any
    if resamples:
        study: dict[str, Any] = {"statistic": statistic, "samples": resamples, "rng": seed}
        study |= {} if confidence is None else {"confidence": confidence}
        result = hj.bootstrap(H, call.measure, *call.args, **study, **call.options)
    else:
        seeded = {"rng": seed} if "rng" in inspect.signature(call.measure).parameters else {}
        result = call.measure(H, *call.args, **call.options, **seeded)
    output.write(result.indices() if indices else result.to_frame(), result.summary())
