"""The xgi-data catalogue of public hypergraphs, downloaded once and then kept."""

import difflib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from hyperjit.core.errors import HyperjitError, InputError
from hyperjit.core.hypergraph import Hypergraph
from hyperjit.io.atomic import PathLike, as_path, atomic_path
from hyperjit.io.formats import read
from hyperjit.io.libraries import require
from hyperjit.io.parsing.records import decode
from hyperjit.io.parsing.source import Source

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["DownloadError", "catalogue", "load"]

T = TypeVar("T")

INDEX_URL = "https://raw.githubusercontent.com/xgi-org/xgi-data/main/index.json"
_TIMEOUT_SECONDS = 30


class DownloadError(HyperjitError, ConnectionError):
    """A file is not in the cache and could not be fetched."""


def catalogue(
    *, cache: PathLike | None = None, index_url: str = INDEX_URL, refresh: bool = False
) -> "pd.DataFrame":
    """A table of the data sets, with the names that `load` takes, their sizes and their addresses.

    `cache` is a folder, by default `HYPERJIT_DATA` or else the user's cache. `index_url` points to
    a mirror. `refresh` fetches the catalogue again.
    """
    import pandas as pd

    entries = _entries(cache, index_url, refresh)
    rows = [{"name": name, **entry} for name, entry in entries.items()]
    return pd.DataFrame(rows).rename(columns=lambda name: name.replace("-", "_"))


def load(
    name: str, *, cache: PathLike | None = None, index_url: str = INDEX_URL, refresh: bool = False
) -> Hypergraph:
    """A data set such as "email-enron", or a member of a collection, such as "hyperbard/hamlet".

    Once it is in the cache, no network is needed. The options are those of `catalogue`.
    """
    entries, key = _entries(cache, index_url, refresh), str(name).lower()
    if key not in entries:
        if members := [entry for entry in entries if entry.startswith(f"{key}/")]:
            raise InputError(f"{name!r} is a collection; load one of {', '.join(members)}")
        close = " or ".join(map(repr, difflib.get_close_matches(key, entries)))
        raise InputError(
            f"the catalogue has no data set {name!r}{f' (perhaps {close})' if close else ''}; "
            "hj.datasets.catalogue(refresh=True) lists them"
        )
    return _fetched(entries[key]["url"], cache, refresh, read)


def _entries(cache: PathLike | None, index_url: str, refresh: bool) -> dict[str, dict[str, Any]]:
    def parse(path: Path) -> dict[str, dict[str, Any]]:
        entries: dict[str, Any] = {}
        for name, entry in decode(Source(path), dict[str, dict[str, Any]], "catalogue").items():
            members = entry.get("datasets") or {"": entry}
            entries |= {f"{name}/{part}".rstrip("/").lower(): members[part] for part in members}
        return {name: entry for name, entry in entries.items() if "url" in entry}

    return _fetched(index_url, cache, refresh, parse)


def _fetched(url: str, cache: PathLike | None, refresh: bool, parse: Callable[[Path], T]) -> T:
    """Parse the cached copy of a file. A download enters the cache only once it has parsed."""
    pooch = require("pooch")
    folder = as_path(cache or os.environ.get("HYPERJIT_DATA") or pooch.os_cache("hyperjit"))
    path = folder / f"{hashlib.sha256(url.encode()).hexdigest()[:16]}.json"
    if path.exists() and not refresh:
        try:
            return parse(path)
        except InputError as error:
            raise InputError(f"{error}; pass refresh=True to download {url} again") from None
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as temporary:
            download = pooch.HTTPDownloader(progressbar=True, timeout=_TIMEOUT_SECONDS)
            download(url, str(temporary), None)
            try:
                return parse(temporary)
            except InputError as error:
                problem = str(error).removeprefix(str(temporary)).lstrip(":, ")
                raise ConnectionError(f"the reply is not the data: {problem}") from None
    except OSError as error:
        raise DownloadError(
            f"could not download {url} into {folder} ({error!s:.200}). If this machine is "
            "offline, fetch the file elsewhere and open it with hj.read"
        ) from None
