"""Stopping a run from another process."""

import time

from metadask.store.activity import current_token, handed_over, live_progress, revoke_token
from metadask.store.location import Location, StorePath
from metadask.store.locks import StoreBusyError, writer_lock
from metadask.store.manifest import read_manifest

_PATIENCE = 60.0
_GLANCE = 0.05


def stop_run(store: StorePath) -> bool:
    """Wait until the store is free for another run, and say whether one had to be stopped."""
    location = Location.of(store)
    read_manifest(location)
    was_running = bool(live_progress(location) or handed_over(location))
    deadline = time.monotonic() + _PATIENCE
    while time.monotonic() < deadline:
        # Again and again, as a run that is still making the store ready has no token yet.
        revoke_token(location, current_token(location))
        try:
            with writer_lock(location, _GLANCE):
                return was_running
        except StoreBusyError:
            was_running = True
    raise StoreBusyError(f"The process that writes to {location} does not stop. End it yourself.")
