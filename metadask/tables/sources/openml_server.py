"""Asking an OpenML server, with retries and a cache on disk."""

import hashlib
import json
import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import urlopen
from uuid import uuid4

import tenacity

from metadask.common.errors import MetadaskError
from metadask.tables.limits import check_bytes
from metadask.tables.sources.entries import SourceUnavailable

_PUBLIC_SERVER = "https://www.openml.org"
_TIMEOUT_SECONDS = 60
_CHUNK = 2**20
_ATTEMPTS = 5
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 60
_FRESH_SECONDS = 24 * 3600
# OpenML's code for a database that is overloaded. It comes with status 412, as refusals do.
_BUSY = "107"


class ChecksumMismatch(MetadaskError):
    pass


class _Busy(SourceUnavailable):
    """The server may say how many seconds to wait."""

    seconds = 0


class OpenMLServer:
    def __init__(self, url: str | None, cache: str | os.PathLike[str] | None) -> None:
        self.url = (url or os.getenv("METADASK_OPENML_URL") or _PUBLIC_SERVER).rstrip("/")
        root = Path(cache or os.getenv("METADASK_CACHE") or "~/.cache/metadask")
        # Ids mean different datasets on different servers.
        host = re.sub(r"[^\w.-]+", "_", self.url.partition("://")[2])
        self.folder = root.expanduser() / "openml" / host
        self._is_down = False

    def answer(self, topic: str, key: int | str, part: str, renew: bool = False) -> dict[str, Any]:
        """A cached answer is renewed after a day, and serves on while the server is down."""
        key = quote(str(key), safe="")
        url = f"{self.url}/api/v1/json/{topic}/{key}"
        path = self.folder / f"{topic.replace('/', '-')}-{key}.json"
        read = partial(_read_answer, url, part)
        try:
            age, cached = time.time() - path.stat().st_mtime, read(path)
        except (OSError, SourceUnavailable):
            return read(_fetch(url, path, read, _ATTEMPTS))
        if (renew or age > _FRESH_SECONDS) and not self._is_down:
            try:
                return read(_fetch(url, path, read, attempts=1))
            except (SourceUnavailable, OSError):  # A shared cache may be read-only.
                self._is_down = True
        return cached

    def file(self, name: str, url: str, md5: str | None) -> Path:
        path, check = self.folder / name, partial(_check_sum, url, md5)
        with suppress(FileNotFoundError, ChecksumMismatch):
            check(path)
            return path
        return _fetch(url, path, check, _ATTEMPTS)


def _read_answer(url: str, part: str, path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())[part])
    except (ValueError, KeyError, TypeError) as error:
        raise SourceUnavailable(f"{url} did not answer as OpenML does.") from error


def _check_sum(url: str, md5: str | None, path: Path) -> None:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
    if md5 and digest.hexdigest() != md5:
        raise ChecksumMismatch(f"The download of {url} does not match OpenML's checksum.")


def _fetch(url: str, path: Path, check: Callable[[Path], object], attempts: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Renaming a finished file keeps half a download, or another process's, out of the cache.
    unfinished = path.with_name(f"{uuid4().hex}.part")
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type((SourceUnavailable, ChecksumMismatch)),
        stop=tenacity.stop_after_attempt(attempts),
        wait=tenacity.wait_combine(tenacity.wait_exponential(_FIRST_WAIT_SECONDS), _wait_as_asked),
        reraise=True,
    )
    try:
        for attempt in retrying:
            with attempt:
                _download(url, unfinished)
                check(unfinished)
        return unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _wait_as_asked(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    return min(error.seconds, _LONGEST_WAIT_SECONDS) if isinstance(error, _Busy) else 0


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
                raise SourceUnavailable(f"The download of {url} broke off.")
    except HTTPError as error:
        raise _refusal(url, error) from error
    except (OSError, HTTPException) as error:
        raise SourceUnavailable(f"Could not download {url}: {error}.") from error


def _refusal(url: str, error: HTTPError) -> MetadaskError:
    with error:
        body = ""
        with suppress(OSError, HTTPException):
            body = error.read(_CHUNK).decode(errors="replace")
    code, reason = None, f"{error.code} {error.reason}"
    with suppress(ValueError, KeyError, TypeError):
        about = json.loads(body)["error"]
        code, reason = str(about["code"]), str(about["message"])
    is_busy = code == _BUSY or f"<oml:code>{_BUSY}<" in body
    if not (is_busy or error.code >= 500 or error.code in (408, 429)):
        return MetadaskError(f"OpenML refused {url}: {reason}.")
    busy, asked = _Busy(f"OpenML could not serve {url}: {reason}."), error.headers["Retry-After"]
    busy.seconds = int(asked) if asked and asked.isdecimal() else 0
    return busy
