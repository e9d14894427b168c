import inspect
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from hyperjit import models
from hyperjit.cli import controls, options
from hyperjit.cli.output import ENCODERS, Output, file
from hyperjit.core.names import printable
from hyperjit.core.result import Result
from hyperjit.engine.random import Seed
from hyperjit.models.base import Model
from hyperjit.models.catalogue import (
    fit_named,
    is_about_classes,
    model_classes,
    model_named,
    requires_labels,
)
from hyperjit.views.overview import default_labels


def fitted(
    name: str,
    data: options.Source,
    labels: str | None,
    settings: dict[str, Any],
    rng: Seed,
    force: bool,
) -> Model:
    """Check the settings against the model's `fit`, and only then read the data and fit it."""
    kind = model_named(name)
    if not (fit := getattr(kind, "fit", None)):
        raise click.UsageError(f"{kind.__name__} cannot be fitted; choose from {_fittable()}")
    options.check_settings(settings, fit, reserved=("labels", "rng", "threads", "force"))
    wanted = inspect.signature(fit).parameters
    if labels is not None and "same" in wanted and "same" not in settings:
        settings, labels = settings | {"same": labels}, None
    if labels is not None and "labels" not in wanted:
        raise click.UsageError(f"{kind.__name__} is fitted without labels; leave out --labels")
    H = data.read()
    if requires_labels(fit):
        labels = options.classes(H, labels, kind.__name__)
    elif labels is None and is_about_classes(fit):
        labels = default_labels(H)
    given: dict[str, Any] = {} if labels is None else {"labels": labels}
    given |= {"force": True} if force and "force" in wanted else {}
    return fit_named(name, H, rng=rng, **settings, **given)


def _fittable() -> str:
    return ", ".join(name for name, kind in model_classes().items() if hasattr(kind, "fit"))


def _names(name: str, help: str) -> Any:
    return click.option(name, metavar="NAME", multiple=True, help=f"{help} May be repeated.")


@click.command("fit", epilog=f"The models are {_fittable()}.")
@click.argument("model")
@options.data()
@options.labels
@_names("--same", "For group-choice: a node attribute that holds classes or sets.")
@_names("--near", "For group-choice: a numeric node attribute.")
@_names("--unanimous", "For group-choice: classes whose one-class groups get a term.")
@click.option("--familiar", is_flag=True, help="For group-choice: a term for having met before.")
@_names("--by", "For group-choice: split the terms by size, period or an edge attribute.")
@controls.controls
@options.missing
@controls.weights
@options.settings("-s", "--set", "settings", help="An option of the model's fit.")
@file("Save the model as .json, for `hyperjit generate`, or its table of estimates, as in t.csv.")
@click.option(
    "--as", "form", type=click.Choice(list(ENCODERS)), help="Print or save the table in this form."
)
@options.seed
@options.force
@options.threads
def command(
    model: str,
    data: options.Source,
    labels: str | None,
    settings: dict[str, Any],
    output: Path | None,
    form: str | None,
    seed: int | None,
    force: bool,
    **flags: Any,
) -> None:
    """Fit a model to a data set, and show or save it.

    \b
    hyperjit fit group-choice pupils.hif.json --same gender --near age -o effects.csv
    hyperjit fit edge-copying email-Enron/ --set rule=conditioned -o model.json
    """
    source = click.get_current_context().get_parameter_source
    given = {name: flags[name] for name in flags if source(name) is not ParameterSource.DEFAULT}
    if twice := given.keys() & settings.keys():
        raise click.UsageError(f"{min(twice)} is given twice")
    has_table = hasattr(kind := model_named(model), "to_frame")
    if form is not None and not has_table:
        raise click.UsageError(f"{kind.__name__} has no table of estimates; leave out --as")
    if has_table and output and (ending := output.suffix[1:].lower()) != "json" and not form:
        if ending not in ENCODERS:
            endings = " or ".join(f".{name}" for name in ENCODERS)
            raise click.UsageError(f"--output must end in {endings}, not {output.name!r}")
        form = ending
    found = fitted(model, data, labels, settings | given, seed, force)
    if output is not None and form is None:
        models.save(found, output)
        click.echo(f"Wrote the model to {output}", err=True)
    if not has_table:
        click.echo(printable(repr(found)))
    for value in vars(found).values():
        if isinstance(value, Result):
            if output is not None or form is None:
                Output(None, "text").write(value.to_frame(), value.summary())
            if form is not None:
                Output(output, form).write(value.to_frame(), "" if output else value.summary())
