"""What the present run tells other processes through the store, and how they stop it."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self
from uuid import uuid4

from metadask.common.credentials import without_secrets
from metadask.store.location import LEDGER, Location, StorePath
from metadask.store.locks import StoreBusyError, writer_lock

_TOKEN = f"{LEDGER}/token"
_PROGRESS = f"{LEDGER}/progress.json"
_HANDED_OVER = f"{LEDGER}/handed-over"
_ERROR = f"{LEDGER}/error.txt"
_SILENT_SECONDS = 30


@dataclass(frozen=True)
class Progress:
    """How far a run has come.

    Attributes
    ----------
    done, total : int
        Cells finished by this run, and cells that were missing when it began.
    rate : float
        Cells a second, lately.
    workers : int
        Worker threads that take tasks.
    seconds_left : float or None
        The time to the end, once every kind of work that is left has been timed.
    paused : int
        Workers that Dask has paused for lack of memory.
    """

    done: int
    total: int
    rate: float = 0.0
    workers: int = 0
    seconds_left: float | None = None
    paused: int = 0


@dataclass(frozen=True)
class RunToken:
    """Names one run. Any process can end the run by revoking it, and its tasks then stop."""

    location: Location
    value: str

    @classmethod
    def issue(cls, location: Location) -> Self:
        token = cls(location, uuid4().hex)
        location.delete(_ERROR)
        location.write(_TOKEN, token.value.encode())
        return token

    @classmethod
    def read(cls, location: Location) -> Self:
        """The last run's, which is empty if that has ended in good order."""
        return cls(location, (location.read(_TOKEN) or b"").decode(errors="replace"))

    @classmethod
    def last(cls, path: StorePath, storage_options: Mapping[str, Any] | None) -> Self:
        """Like `read`, at a path that need not hold a store yet."""
        return cls.read(Location.of(path, storage_options))

    def is_current(self) -> bool:
        return self.read(self.location).value == self.value

    def revoke(self) -> None:
        """This only deletes, so it works on a full disk."""
        if self.is_current():
            self.location.delete(_TOKEN)

    def detach(self) -> None:
        """A detached run holds no lock until a worker starts its driver."""
        self.location.write(_HANDED_OVER, self.value.encode())

    def is_detached(self) -> bool:
        """Whether the run was handed to a cluster, which may have ended since."""
        return bool(self.value) and self.location.read(_HANDED_OVER) == self.value.encode()

    def publish_progress(self, progress: Progress) -> None:
        content = {"token": self.value, "time": time.time(), "progress": asdict(progress)}
        self.location.write(_PROGRESS, json.dumps(content).encode())

    def withdraw_progress(self) -> None:
        """Call with the writer's lock, to say that the run's last task has saved."""
        self.location.delete(_PROGRESS)

    def progress(self) -> Progress | None:
        """None unless the run has published it lately."""
        try:
            content = json.loads(self.location.read(_PROGRESS) or "")
        except ValueError:
            return None
        if content["token"] != self.value or time.time() - content["time"] > _SILENT_SECONDS:
            return None
        return Progress(**content["progress"])

    def publish_error(self, error: BaseException) -> None:
        """For other processes, and for a run that has no client left to raise it in."""
        text = without_secrets(f"{type(error).__name__}: {error}")
        self.location.write(_ERROR, text.encode(errors="replace"))

    def error(self) -> str | None:
        return (self.location.read(_ERROR) or b"").decode(errors="replace") or None

    def access_problem(self) -> str | None:
        """Why a worker cannot save into this run's store. Its client must hold the lock."""
        store = self.location
        try:
            if not self.is_current():
                return f"cannot see the store {store}: it must be on a shared filesystem or on S3"
            if store.is_local:
                with writer_lock(store, patience=0):
                    advice = "mount it with shared file locks"
                    return f"does not see the client's lock on {store}: {advice}"
        except StoreBusyError:
            pass
        except (OSError, ImportError) as error:
            return f"cannot use the store {store}: {error}"
        return None
