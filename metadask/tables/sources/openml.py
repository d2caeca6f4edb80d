"""OpenML as a source of tables, through its JSON API, with a cache on disk."""

import hashlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import urlopen
from uuid import uuid4

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.tables.formats.contents import as_list
from metadask.tables.limits import check_bytes
from metadask.tables.sources.entries import Entry, TableFile
from metadask.tables.table import Table

_PUBLIC_SERVER = "https://www.openml.org"
_TIMEOUT_SECONDS = 60
_CHUNK = 2**20
_SOURCE = re.compile(r"openml:(?:suite/(?P<suite>[\w.-]+)|(?P<ids>[0-9]+(?:,[0-9]+)*))")


@dataclass(frozen=True)
class OpenML:
    """Datasets on OpenML. What is downloaded once is then read from the cache, offline too.

    A table is named like "iris-61". It has the dataset's default target, lacks the columns that
    OpenML marks as identifiers or to be ignored, and shares a family with its other versions.

    Parameters
    ----------
    datasets : int or list of int
        Dataset ids.
    suite : int or str, optional
        The id or alias of a benchmark suite, such as 99 or "OpenML-CC18".
    url : str, optional
        The server. By default ``$METADASK_OPENML_URL``, else the public one.
    cache : path, optional
        By default ``$METADASK_CACHE``, else ``~/.cache/metadask``.
    """

    datasets: int | Sequence[int] = ()
    _: KW_ONLY
    suite: int | str | None = None
    url: str | None = None
    cache: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        ids = [whole_number("A dataset id", each, least=1) for each in as_list(self.datasets)]
        if not ids and self.suite is None:
            raise MetadaskError("OpenML needs dataset ids or a suite.")
        object.__setattr__(self, "datasets", tuple(ids))


def from_text(source: str) -> OpenML:
    match = _SOURCE.fullmatch(source.replace(" ", ""))
    if not match:
        raise MetadaskError(
            f"{source!r} should look like openml:61, openml:61,37 or openml:suite/99."
        )
    return OpenML(
        [int(each) for each in re.findall(r"\d+", match["ids"] or "")], suite=match["suite"]
    )


def openml_entries(source: OpenML, settings: dict[str, Any]) -> list[Entry]:
    server = _Server(source)
    ids = as_list(source.datasets)
    if source.suite is not None:
        study = server.answer("study", source.suite, "study")
        listing = as_list((study.get("data") or {}).get("data_id"))
        ids += [int(each) for each in listing if str(each).isdecimal()]
    load = partial(_load, server, settings)
    return [Entry(f"openml:{each}", partial(load, each)) for each in dict.fromkeys(ids)]


def _load(server: "_Server", settings: dict[str, Any], id_: int, _: str, notes: list[str]) -> Table:
    about = server.answer("data", id_, "data_set_description")
    targets = _names(about.get("default_target_attribute"))
    if settings.get("target") is None and len(targets) != 1:
        raise MetadaskError(f"OpenML dataset {id_} has {len(targets)} default targets, not one.")
    if about.get("status", "active") != "active":
        notes.append(f"OpenML lists this dataset as {about['status']}.")
    target = targets[0] if settings.get("target") is None else settings["target"]
    unused = _names(about.get("row_id_attribute")) + _names(about.get("ignore_attribute"))
    drop = [*as_list(settings.get("drop")), *(name for name in unused if name != target)]
    path = server.file(f"{id_}.arff", str(about.get("url")), about.get("md5_checksum"))
    family = re.sub(r"[^\w.-]+", "_", str(about.get("name", "openml")))[:40]
    file = TableFile(path, settings | {"target": target, "drop": drop}, family=family.lower())
    return file.load(f"{family}-{id_}", notes)


def _names(field: Any) -> list[str]:
    """Column names, which OpenML gives as a list or as one text with commas."""
    parts = [part.strip(" '\"") for item in as_list(field) for part in str(item).split(",")]
    return [part for part in parts if part]


class _Server:
    def __init__(self, source: OpenML) -> None:
        self.url = (source.url or os.getenv("METADASK_OPENML_URL") or _PUBLIC_SERVER).rstrip("/")
        cache = Path(source.cache or os.getenv("METADASK_CACHE") or "~/.cache/metadask")
        # Ids mean different datasets on different servers.
        host = re.sub(r"[^\w.-]+", "_", self.url.partition("://")[2])
        self.folder = cache.expanduser() / "openml" / host

    def answer(self, topic: str, key: int | str, part: str) -> dict[str, Any]:
        key = quote(str(key), safe="")
        url = f"{self.url}/api/v1/json/{topic}/{key}"
        path = self.file(f"{topic}-{key}.json", url)
        try:
            return dict(json.loads(path.read_bytes())[part])
        except (ValueError, KeyError, TypeError) as error:
            path.unlink(missing_ok=True)
            raise MetadaskError(f"{url} did not answer as OpenML does.") from error

    def file(self, name: str, url: str, md5: str | None = None) -> Path:
        path = self.folder / name
        if path.exists() and _matches(path, md5):
            return path
        self.folder.mkdir(parents=True, exist_ok=True)
        # Renaming a finished file keeps half a download, or another process's, out of the cache.
        unfinished = path.with_name(f"{uuid4().hex}.part")
        try:
            _download(url, unfinished)
            if not _matches(unfinished, md5):
                raise MetadaskError(f"The download of {url} does not match OpenML's checksum.")
            return unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def _matches(path: Path, md5: str | None) -> bool:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
    return not md5 or digest.hexdigest() == md5


def _download(url: str, path: Path) -> None:
    if urlsplit(url).scheme not in ("http", "https"):
        raise MetadaskError(f"OpenML is reached by http or https, not at {url!r}.")
    try:
        with urlopen(url.replace(" ", "%20"), timeout=_TIMEOUT_SECONDS) as response:
            promised = response.length or 0
            check_bytes(promised, promised)
            with path.open("wb") as file:
                while file.write(response.read(_CHUNK)):
                    check_bytes(file.tell(), file.tell())
            if response.length:
                raise MetadaskError(f"The download of {url} broke off; try again.")
    except HTTPError as error:
        raise MetadaskError(f"OpenML refused {url}: {_reason(error)}.") from error
    except (OSError, HTTPException) as error:
        raise MetadaskError(f"Could not download {url}: {error}.") from error


def _reason(error: HTTPError) -> str:
    """OpenML's own message, which comes with status 412, or else the status."""
    try:
        with error:
            return str(json.loads(error.read(_CHUNK))["error"]["message"])
    except (ValueError, KeyError, TypeError, OSError):
        return f"{error.code} {error.reason}"
