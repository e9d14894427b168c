"""Fills in the API reference when `mkdocs build` runs."""

import dataclasses
import inspect
import re

import griffe

import hyperjit as hj
from hyperjit.core.result import Result

_PARAMETER = re.compile(r"^([a-z_][a-z_0-9]*(?:, \w+)*): ", re.MULTILINE)


def on_page_markdown(markdown, **_):
    """List the result types, which users get from functions and never import."""
    public = [getattr(hj, name) for name in hj.__all__]
    kinds = sorted(set(Result.__subclasses__()), key=lambda kind: kind.__name__)
    entries = [
        f"::: {kind.__module__}.{kind.__name__}\n    options: {{show_root_heading: true}}\n"
        for kind in kinds
        if kind not in public
    ]
    return markdown.replace("<!-- result types -->", "\n".join(entries))


class Docstrings(griffe.Extension):
    """Turns our plain docstrings into Markdown, and a dataclass's fields into its signature."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            obj.docstring.value = "\n\n".join(map(_as_markdown, obj.docstring.value.split("\n\n")))

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            if member.is_attribute and "property" not in member.labels and not member.docstring:
                cls.del_member(name)
        if "." in cls.parent.path and cls.parent.is_module:
            kind = griffe.dynamic_import(cls.path)
            if dataclasses.is_dataclass(kind):
                text = cls.docstring.value if cls.docstring else ""
                cls.docstring = griffe.Docstring(f"{_signature(kind)}\n\n{text}", parent=cls)


def _as_markdown(paragraph):
    if paragraph.startswith(">>> "):
        return f"```pycon\n{paragraph}\n```"
    return _PARAMETER.sub(r"- `\1`: ", paragraph) if _PARAMETER.match(paragraph) else paragraph


def _signature(kind):
    parameters = inspect.signature(kind).parameters.values()
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in parameters])
    return f"`{kind.__name__}{bare}`"
