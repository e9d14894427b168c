"""The library's errors and warnings, as one line in the command line's own spelling."""

import re

import click

from hyperjit.core.errors import HyperjitError
from hyperjit.views.style import printable

_ARGUMENT = re.compile(r"""(?<![\w'"-])(\w+)=(?:"([^"]*)"|'([^']*)'|(True)\b|(?=[\s,;.]|$))""")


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

    def spelt(argument: re.Match[str]) -> str:
        option = "--" + argument[1].replace("_", "-")
        value = argument[2] or argument[3] or ""
        return f"{option} {value}".strip() if option in known else argument[0]

    return printable(_ARGUMENT.sub(spelt, " ".join(message.splitlines())).strip())
