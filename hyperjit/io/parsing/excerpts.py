"""A text file a part at a time, each of which the parsers can take for a file of its own."""

import io
import lzma
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, fields, replace
from functools import cached_property

from hyperjit.io.parsing.source import Source, opened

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
        with closing(self._blocks(_HEAD_CHARACTERS, 0)) as blocks:  # type: ignore[type-var]
            return next(blocks, b"")

    def place(self, line: int) -> str:
        return super().place(self.lines_before + line)

    def parts(self, characters: int, skip: int) -> Iterator["Excerpt"]:
        """The whole file, less its first `skip` lines, in parts of about that many characters."""
        for data in self._blocks(characters, skip):
            yield replace(self, data=data, lines_before=skip, skip_rows=0)
            skip += data.count(b"\n")

    def _blocks(self, characters: int, skip: int) -> Iterator[bytes]:
        encoding = self.encoding or "utf-8"
        try:
            with opened(self.path, "rb") as raw, io.TextIOWrapper(raw, encoding) as stream:
                for _ in range(skip):
                    stream.readline()
                start = "" if skip else stream.read(1).removeprefix("\ufeff")
                while data := _block(stream, start, characters):
                    if b"\0" in data:
                        raise UnicodeError
                    yield data
                    start = ""
        except UnicodeError:
            raise self.error(f"this is not {encoding} text; name its encoding") from None
        except (OSError, EOFError, LookupError, lzma.LZMAError) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', '') or error}") from None


def _block(stream: io.TextIOWrapper, start: str, characters: int) -> bytes:
    """Up to a line end that is outside quotes. If none comes soon, the quote is a stray one."""
    parts = [start, stream.read(characters), stream.readline()]
    quotes = sum(part.count('"') for part in parts if '"' in part)
    while quotes % 2 and parts[-1] and len(parts) < _MOST_QUOTED_LINES:
        parts.append(stream.readline())
        quotes += parts[-1].count('"')
    return "".join(parts).encode()
