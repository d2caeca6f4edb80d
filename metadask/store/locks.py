"""Locks that a kill releases: the operating system's on a folder, expiring leases on S3."""

import errno
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import filelock

from metadask.common.errors import MetadaskError
from metadask.store.fencing import obeys_conditions
from metadask.store.lease import Lease
from metadask.store.location import LEDGER, Location

LOCKS = f"{LEDGER}/locks"
_BLOCK_PATIENCE, _COPIER_PATIENCE = 600.0, 1.0
_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class StoreBusyError(MetadaskError):
    """Another live process holds the lock."""


class StoreReadOnlyError(MetadaskError):
    """This user may not write there, or nobody can do so safely for lack of locks."""


def writer_lock(location: Location, patience: float) -> AbstractContextManager[None]:
    """Held by the one process that may grow, run or repair the store."""
    busy = f"Another run is writing to {location}. Wait for it, or stop it with `metadask cancel`."
    return _lock(location, "writer", patience, busy)


@contextmanager
def copier_lock(location: Location) -> Iterator[None]:
    """The writer's lock for one who only reads: it makes no file, and needs no right to write."""
    with ExitStack() as held:
        with suppress(StoreReadOnlyError):
            if not location.is_local or "writer" in location.names_in(LOCKS):
                held.enter_context(writer_lock(location, _COPIER_PATIENCE))
        yield


def block_lock(location: Location, name: str) -> AbstractContextManager[None]:
    """Held while a task saves: two writers of one chunk would lose each other's cells."""
    busy = f"A task has held block {name} of {location} for over {_BLOCK_PATIENCE:.0f} seconds."
    return _lock(location, name, _BLOCK_PATIENCE, busy)


@contextmanager
def _lock(location: Location, name: str, patience: float, busy: str) -> Iterator[None]:
    try:
        lock = _new_lock(location, name)
        lock.acquire(timeout=patience, poll_interval=0.02)
    except filelock.Timeout:
        raise StoreBusyError(busy) from None
    except OSError as error:
        if isinstance(error, PermissionError) or error.errno == errno.EROFS:
            raise StoreReadOnlyError(f"You may not write to {location}: {error}") from error
        if location.is_local and error.errno in _NO_FLOCK:
            raise StoreReadOnlyError(
                f"The filesystem of {location} has no file locks ({error.strerror}), so tasks "
                "would overwrite each other's cells. Mount it with locks (on Lustre, the option "
                "`flock`), or put the store on another filesystem or on S3."
            ) from error
        if isinstance(error, FileNotFoundError):  # On S3, its bucket is missing.
            raise MetadaskError(f"There is no place for a store at {location}: {error}") from error
        raise
    try:
        yield
    finally:
        lock.release()


def _new_lock(location: Location, name: str) -> "filelock.BaseFileLock | Lease":
    path = location.path(f"{LOCKS}/{name}")
    if not location.is_local:
        _require_conditional_writes(location.filesystem, location.path(LOCKS))
        return Lease(location.filesystem, path)
    location.refresh(f"{LOCKS}/{name}")
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    # filelock's substitute for flock is a marker file, which a dead node would leave for ever.
    return filelock.FileLock(path, thread_local=False, fallback_to_soft=False)


@cache
def _require_conditional_writes(filesystem: Any, folder: str) -> None:
    """Once in each process, since a worker's botocore may be older than the client's."""
    if not obeys_conditions(filesystem, f"{folder}/probe-{uuid4().hex}"):
        raise StoreReadOnlyError(
            f"Conditional writes (If-None-Match and If-Match) do not work at {folder}, so tasks "
            "would overwrite each other's cells. Upgrade s3fs and botocore on the client and the "
            "workers. If that does not help, the service lacks them: use another, or a folder."
        )
