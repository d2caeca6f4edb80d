"""What the present run tells other processes through the store, and how they stop it."""

import json
import time
from dataclasses import asdict, dataclass
from uuid import uuid4

from metadask.common.credentials import without_secrets
from metadask.store.location import LEDGER, Location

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
        Worker threads in the cluster.
    """

    done: int
    total: int
    rate: float = 0.0
    workers: int = 0

    @property
    def seconds_left(self) -> float | None:
        """The time to the end at the present rate, or None before there is one."""
        if self.done >= self.total:
            return 0.0
        return (self.total - self.done) / self.rate if self.rate else None


def issue_token(location: Location) -> str:
    """Begin a run. Tasks of any earlier one save what they have and stop."""
    token = uuid4().hex
    location.delete(_ERROR)
    location.write(_TOKEN, token.encode())
    return token


def current_token(location: Location) -> str:
    """Of the last run, unless it has ended in good order."""
    return (location.read(_TOKEN) or b"").decode(errors="replace")


def is_current(location: Location, token: str) -> bool:
    return current_token(location) == token


def note_hand_over(location: Location, token: str) -> None:
    """A detached run holds no lock until a worker starts its driver."""
    location.write(_HANDED_OVER, token.encode())


def handed_over(location: Location) -> str | None:
    """The token of a detached run that has not ended, though its cluster may have."""
    token = current_token(location)
    return token if token and location.read(_HANDED_OVER) == token.encode() else None


def revoke_token(location: Location, token: str) -> None:
    """End a run. This only deletes, so it works on a full disk."""
    if is_current(location, token):
        location.delete(_TOKEN)


def publish_progress(location: Location, token: str, progress: Progress) -> None:
    content = {"token": token, "time": time.time(), "progress": asdict(progress)}
    location.write(_PROGRESS, json.dumps(content).encode())


def publish_error(location: Location, error: BaseException) -> None:
    """For a run that has no client left to raise it in."""
    text = without_secrets(f"{type(error).__name__}: {error}")
    location.write(_ERROR, text.encode(errors="replace"))


def last_error(location: Location) -> str | None:
    return (location.read(_ERROR) or b"").decode(errors="replace") or None


def live_progress(location: Location) -> Progress | None:
    """The progress of the run now writing, if there is one and it has spoken lately."""
    try:
        content = json.loads(location.read(_PROGRESS) or "")
    except ValueError:
        return None
    silent = time.time() - content["time"] > _SILENT_SECONDS
    if silent or not is_current(location, content["token"]):
        return None
    return Progress(**content["progress"])
