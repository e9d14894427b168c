"""The library's errors and warnings, as one line in the command line's own spelling."""

import inspect
import re
import shlex

import click

from hyperjit.core.errors import HyperjitError
from hyperjit.io import read
from hyperjit.views.style import printable

_ARGUMENT = re.compile(
    r"""(?<![\w'"-])(\w+)=(?:"([^"]*)"|'([^']*)'|(True|False|\d+)\b|(?=[\s,;.]|$))"""
)


def explanation(error: Exception) -> str | None:
    """What to tell the user, or None if the error is not theirs to mend."""
    if isinstance(error, HyperjitError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of memory. {error}"
    if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
        return f"{error.filename}: {error.strerror}" if error.filename else str(error)
    return None


def as_options(message: str, command: click.Command) -> str:
    """Turn `missing="drop-edges"` into `--missing drop-edges`, if the command has that option."""
    known = {name for parameter in command.params for name in parameter.opts}
    reading = inspect.signature(read).parameters if "--read" in known else ()

    def spelt(argument: re.Match[str]) -> str:
        name, text, literal = argument[1], argument[2] or argument[3], argument[4]
        option, value = f"--{name.replace('_', '-')}", shlex.quote(text) if text else literal or ""
        if option in known:
            return option if value in ("", "True") else f"{option} {value}"
        return f"--read {name}={value}" if name in reading else argument[0]

    line = _ARGUMENT.sub(spelt, " ".join(message.splitlines()))
    return printable(re.sub(r"\bnull_test\b", "`hyperjit test`", line).strip())
