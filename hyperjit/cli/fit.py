import inspect
from pathlib import Path
from typing import Any

import click

from hyperjit import models
from hyperjit.cli import options, output
from hyperjit.core.result import Result
from hyperjit.engine.random import Seed
from hyperjit.models.base import Model
from hyperjit.models.catalogue import fit_named, model_classes, model_named
from hyperjit.views.style import printable


def fitted(
    name: str, data: options.Source, labels: str | None, settings: dict[str, Any], rng: Seed
) -> Model:
    """Check the settings against the model's `fit`, and only then read the data and fit it."""
    kind = model_named(name)
    if not (fit := getattr(kind, "fit", None)):
        raise click.UsageError(f"{kind.__name__} cannot be fitted; choose from {_fittable()}")
    options.check_settings(settings, fit, reserved=("labels", "rng", "threads"))
    wanted = inspect.signature(fit).parameters
    if labels is not None and "labels" not in wanted:
        raise click.UsageError(f"{kind.__name__} is fitted without labels; leave out --labels")
    H = data.read()
    if (
        labels is None
        and "labels" in wanted
        and wanted["labels"].default is inspect.Parameter.empty
    ):
        if "label" not in H.node_attrs:
            raise click.UsageError(f"{kind.__name__} needs classes; name them with --labels")
        labels = "label"
    extra = {"labels": labels, "rng": rng}
    given = {key: value for key, value in extra.items() if key in wanted and value is not None}
    return fit_named(name, H, **settings, **given)


def refuse_overwriting(path: Path | None, *inputs: Any) -> None:
    for source in inputs:
        if path and source and path.exists() and path.samefile(source):
            raise click.UsageError(f"--output would overwrite the input {str(source)!r}")


def _fittable() -> str:
    return ", ".join(name for name, kind in model_classes().items() if hasattr(kind, "fit"))


@click.command("fit", epilog=f"The models are {_fittable()}.")
@click.argument("model")
@options.data()
@options.labels
@options.settings("-s", "--set", "settings", help="An option of the model's fit. May be repeated.")
@click.option(
    "-o",
    "--output",
    "path",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=output.in_a_folder,
    help="Save the model as JSON, for `hyperjit generate`.",
)
@options.seed
@options.threads
def command(
    model: str,
    data: options.Source,
    labels: str | None,
    settings: dict[str, Any],
    path: Path | None,
    seed: int | None,
) -> None:
    """Fit a model to a data set, and show or save it.

    \b
    hyperjit fit edge-copying email-Enron/ --set rule=conditioned -o model.json
    """
    refuse_overwriting(path, data.path, data.options["nodes"])
    found = fitted(model, data, labels, settings, seed)
    if path is not None:
        models.save(found, path)
    results = [value for value in vars(found).values() if isinstance(value, Result)]
    for line in "\n".join(map(repr, [found, *results])).splitlines():
        click.echo(printable(line))
    if path is not None:
        click.echo(f"Wrote the model to {path}", err=True)
