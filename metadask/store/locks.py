"""Locks that a kill releases: the operating system's on a folder, expiring leases on S3."""

import errno
import random
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask
import filelock

from metadask.common.errors import MetadaskError
from metadask.store.fencing import S3Object
from metadask.store.location import LEDGER, Location

_BLOCK_PATIENCE = 600.0
_LEASE_SECONDS = 20.0
_RENEWALS_PER_LEASE = 5


class StoreBusyError(MetadaskError):
    """Another live process holds the lock."""


class StoreReadOnlyError(MetadaskError):
    """This user may not write there."""


def writer_lock(location: Location, patience: float) -> AbstractContextManager[None]:
    """Held by the one process that may grow, run or repair the store."""
    busy = f"Another run is writing to {location}. Wait for it, or stop it with `metadask cancel`."
    return _lock(location, "writer", patience, busy)


def block_lock(location: Location, name: str) -> AbstractContextManager[None]:
    """Held while a task saves: two writers of one chunk would lose each other's cells."""
    busy = f"A task has held block {name} of {location} for over {_BLOCK_PATIENCE:.0f} seconds."
    return _lock(location, name, _BLOCK_PATIENCE, busy)


@contextmanager
def _lock(location: Location, name: str, patience: float, busy: str) -> Iterator[None]:
    try:
        lock = _new_lock(location, location.path(f"{LEDGER}/locks/{name}"))
        lock.acquire(timeout=patience, poll_interval=0.02)
    except filelock.Timeout:
        raise StoreBusyError(busy) from None
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno == errno.EROFS:
            raise StoreReadOnlyError(f"You may not write to {location}: {error}") from error
        if isinstance(error, FileNotFoundError):  # On S3, its bucket is missing.
            raise MetadaskError(f"There is no place for a store at {location}: {error}") from error
        raise
    try:
        yield
    finally:
        lock.release()


def _new_lock(location: Location, path: str) -> "filelock.BaseFileLock | _Lease":
    if not location.is_local:
        return _Lease(location.filesystem, path)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return filelock.FileLock(path, thread_local=False)


class _Lease(S3Object):
    """An object that its holder keeps rewriting, and that others may take once it stands still.

    Every write is conditional on the version last seen, so no two clocks are ever compared.
    """

    def __init__(self, filesystem: Any, path: str) -> None:
        super().__init__(filesystem, path)
        self._seconds = float(dask.config.get("metadask.lease-seconds", _LEASE_SECONDS))
        self._version: str | None = None
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self, timeout: float, poll_interval: float) -> None:
        deadline = time.monotonic() + timeout
        seen, expiry = None, 0.0
        while not (time.monotonic() >= expiry and self._put(seen)):
            current, seconds = self._current()
            if current != seen:
                # Only a holder that has shown itself alive is a reason to give up.
                if seen and current and time.monotonic() > deadline:
                    raise filelock.Timeout(self.path)
                seen, expiry = current, time.monotonic() + seconds
            time.sleep(poll_interval * random.uniform(2, 10))
        self._renewer.start()

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        if self._current()[0] != self._version:
            raise MetadaskError(
                f"The lease {self.path} ran out while in use. Run `metadask verify` on the store, "
                "then the study again."
            )
        self.call("delete_object")

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / _RENEWALS_PER_LEASE):
            # The next renewal may get through. botocore's errors are not OSErrors.
            with suppress(Exception):
                if not self._put(self._version):
                    return

    def _put(self, replaced: str | None) -> bool:
        content = {"Body": uuid4().hex.encode(), "Metadata": {"seconds": str(self._seconds)}}
        if reply := self.call_if(replaced, "put_object", **content):
            self._version = reply["ETag"]
        return bool(reply)

    def _current(self) -> tuple[str | None, float]:
        """The lease's version, and for how long its holder took it."""
        if not (head := self.head()):
            return None, 0.0
        metadata = {name.lower(): value for name, value in head["Metadata"].items()}
        return head["ETag"], float(metadata.get("seconds", self._seconds))
