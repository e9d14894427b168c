"""A text file a part at a time, each of which the parsers can take for a file of its own."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

from hyperjit.io.parsing.source import Source

_HEAD_CHARACTERS = 1 << 20
_MOST_QUOTED_LINES = 1000


@dataclass(frozen=True)
class Excerpt(Source):
    """Whole lines of a file. Without `data` they are the first, enough to tell its layout."""

    data: bytes | None = None
    lines_before: int = 0

    @staticmethod
    def head_of(source: Source) -> "Excerpt":
        return Excerpt(*(getattr(source, field.name) for field in fields(Source)))

    @cached_property
    def text(self) -> bytes:
        if self.data is not None:
            return self.data
        with self.stream() as stream:
            return self._block(stream, _HEAD_CHARACTERS, 0)

    def place(self, line: int) -> str:
        return super().place(self.lines_before + line)

    def parts(self, characters: int, skip: int) -> Iterator["Excerpt"]:
        """The whole file, less its first `skip` lines, in parts of about that many characters."""
        with self.stream() as stream:
            for _ in range(skip):
                stream.readline()
            while data := self._block(stream, characters, skip):
                yield replace(self, data=data, lines_before=skip, skip_rows=0)
                skip += data.count(b"\n")

    def _block(self, stream: io.TextIOWrapper, characters: int, before: int) -> bytes:
        """Up to a line end outside quotes. If none comes soon, the quote is a stray one."""
        parts = [stream.read(characters), stream.readline()]
        quotes = sum(part.count('"') for part in parts if '"' in part)
        while quotes % 2 and parts[-1] and len(parts) < _MOST_QUOTED_LINES:
            parts.append(stream.readline())
            quotes += parts[-1].count('"')
        block = "".join(parts)
        return self.encoded(block if before else block.removeprefix("\ufeff"), lambda: before)
