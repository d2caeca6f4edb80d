"""A lock on S3: an object that its holder keeps rewriting, and others take once it stands still.

Every write is conditional on the version last seen, so no two clocks are ever compared.
"""

import random
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import filelock

from metadask.common.errors import MetadaskError
from metadask.store.fencing import S3Object, error_code

_SECONDS = 20.0
_RENEWALS_PER_LEASE = 5


class _Holding(NamedTuple):
    """A lease's version, who wrote it, and for how long."""

    version: str | None = None
    holder: str | None = None
    seconds: float = 0.0


class Lease(S3Object):
    """Acquired and released once, like a `filelock.FileLock`."""

    def __init__(self, filesystem: Any, path: str) -> None:
        super().__init__(filesystem, path)
        self._seconds = float(dask.config.get("metadask.lease-seconds", _SECONDS))
        self._holder = uuid4().hex
        self._version: str | None = None
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def acquire(self, timeout: float, poll_interval: float) -> None:
        deadline = time.monotonic() + timeout
        seen, expiry = None, 0.0
        while not (time.monotonic() >= expiry and self._put(seen)):
            current = self._current()
            if self._adopt(current):
                break
            if current.version != seen:
                # Only a holder that has shown itself alive is a reason to give up.
                if seen and current.version and time.monotonic() > deadline:
                    raise filelock.Timeout(self.path)
                seen, expiry = current.version, time.monotonic() + current.seconds
            time.sleep(poll_interval * random.uniform(2, 10))
        self._renewer.start()

    def release(self) -> None:
        self._released.set()
        self._renewer.join()
        if not self._adopt(self._current()):
            raise MetadaskError(
                f"The lease {self.path} ran out while in use. Run `metadask verify` on the store, "
                "then the study again."
            )
        try:  # On a condition, or a request that is sent again would end the next holder's lease.
            self.call_if(self._version, "delete_object")
        except OSError as error:
            if error_code(error) != "NotImplemented":
                raise
            self.call("delete_object")

    def _renew(self) -> None:
        while not self._released.wait(self._seconds / _RENEWALS_PER_LEASE):
            # The next renewal may get through. botocore's errors are not OSErrors.
            with suppress(Exception):
                if not (self._put(self._version) or self._adopt(self._current())):
                    return

    def _put(self, replaced: str | None) -> bool:
        metadata = {"holder": self._holder, "seconds": str(self._seconds)}
        reply = self.call_if(replaced, "put_object", Body=uuid4().hex.encode(), Metadata=metadata)
        if reply:
            self._version = reply["ETag"]
        return bool(reply)

    def _adopt(self, current: _Holding) -> bool:
        """Whether the lease is ours. A write whose reply was lost leaves an unknown version."""
        is_ours = current.holder == self._holder
        if is_ours:
            self._version = current.version
        return is_ours

    def _current(self) -> _Holding:
        if not (head := self.head()):
            return _Holding()
        metadata = {name.lower(): value for name, value in head["Metadata"].items()}
        seconds = float(metadata.get("seconds", self._seconds))
        return _Holding(head["ETag"], metadata.get("holder"), seconds)
