"""A file to read, with the user's options, and the writing of bytes."""

import codecs
import io
import lzma
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hyperjit.core.errors import InputError
from hyperjit.io.parsing.lazy import pa

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst", ".lz4")


@dataclass(frozen=True)
class Source:
    """A path and how to read it. `hj.read` documents the options."""

    path: Path
    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    comments: bool | None = None
    edge_column: str | int | None = None
    node_column: str | int | None = None
    time_column: str | int | None = None
    role_column: str | int | None = None
    date_format: str | None = None

    @cached_property
    def text(self) -> bytes:
        """The whole file, decompressed, as UTF-8 with Unix line ends."""
        whole = io.BytesIO()
        with self.stream() as stream:
            while block := stream.read(1 << 18):
                whole.write(self.encoded(block, lambda: whole.getvalue().count(b"\n")))
        return whole.getvalue().removeprefix(codecs.BOM_UTF8)

    @contextmanager
    def stream(self) -> Iterator[io.TextIOWrapper]:
        """Bytes that do not decode are kept, so that `encoded` can name their line."""
        try:
            with (
                opened(self.path, "rb") as raw,
                io.TextIOWrapper(raw, self.encoding or "utf-8", "surrogateescape") as stream,
            ):
                yield stream
        except UnicodeError:
            raise self._not_text(None) from None
        except LookupError:
            raise InputError(f"there is no text encoding {self.encoding!r}") from None
        except (OSError, EOFError, lzma.LZMAError) as error:
            raise self.error(f"cannot be read: {getattr(error, 'strerror', '') or error}") from None

    def encoded(self, block: str, before: Callable[[], int]) -> bytes:
        """`before` counts the lines above the block."""
        try:
            if (bad := block.find("\0")) < 0:
                return block.encode()
        except UnicodeEncodeError as error:
            bad = error.start
        raise self._not_text(before() + block.count("\n", 0, bad) + 1)

    def forget_text(self) -> None:
        """Free the memory of a file that has been split up."""
        if self.path.is_file():  # a pipe cannot be read again
            vars(self).pop("text", None)

    def beside(self, path: Path) -> Self:
        return replace(self, path=path)

    def place(self, line: int) -> str:
        return f"{self.path}, line {line}"

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path if line is None else self.place(line)}: {problem}")

    def _not_text(self, line: int | None) -> InputError:
        return self.error(
            f"this is not {self.encoding or 'UTF-8'} text, or it holds a NUL; save it as UTF-8, or "
            'name its encoding, such as encoding="cp1252" or encoding="utf-16"',
            line,
        )


def plain_name(path: Path) -> str:
    """The file's name without the ending of its compression."""
    return path.stem if path.suffix.lower() in COMPRESSIONS else path.name


def ending(path: Path) -> str:
    return Path(plain_name(path)).suffix.lower()


def write_bytes(path: Path, pieces: Iterable[Any]) -> None:
    """Write buffers one after another, compressed if the name says so."""
    with opened(path, "wb") as stream:
        for piece in pieces:
            stream.write(piece)


def opened(path: Path, mode: str) -> Any:
    suffix = path.suffix.lower()
    if suffix not in COMPRESSIONS:
        return path.open(mode)
    if suffix == ".xz":
        return lzma.open(path, mode)
    codec = pa.Codec.detect(f"file{suffix}").name
    return (pa.input_stream if mode == "rb" else pa.output_stream)(str(path), compression=codec)
