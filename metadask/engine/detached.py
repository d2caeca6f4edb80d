"""Handing a run to the cluster: its driver becomes a task, which outlives the client."""

from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

from distributed import Client, Future, fire_and_forget, wait, worker_client

from metadask.common.errors import MetadaskError
from metadask.engine.driver import Driver
from metadask.engine.plan import Plan
from metadask.store.activity import Progress, is_current, live_progress
from metadask.store.locks import writer_lock

_LOCK_PATIENCE = 60.0
_WATCH_SECONDS = 0.5


def hand_over(plan: Plan, client: Client, token: str) -> Future:
    """The driver waits for the caller to release the writer's lock."""
    future = client.submit(partial(_drive, plan, token), key=f"metadask_driver-{token}", priority=1)
    fire_and_forget(future)
    return future


def watch(
    plan: Plan, future: Future, token: str, total: int, report: Callable[[Progress], None]
) -> Progress:
    progress = Progress(0, total)
    try:
        while not future.done():
            with suppress(TimeoutError):
                wait(future, timeout=_WATCH_SECONDS)
            progress = live_progress(plan.location) or progress
            report(progress)
            if not progress.workers and not is_current(plan.location, token) and not future.done():
                return progress  # Cancelled before any worker came.
        return future.result()
    except CancelledError as error:
        raise MetadaskError(
            "This client has lost touch with the study, which goes on if its cluster does. "
            f"See `metadask status {plan.location}`."
        ) from error


def _drive(plan: Plan, token: str) -> Progress:
    """If its worker is lost, Dask starts this again elsewhere, and it resumes from the store."""
    with worker_client() as client:
        if not is_current(plan.location, token):
            return Progress(0, 0)
        with writer_lock(plan.location, _LOCK_PATIENCE):
            return Driver(plan, plan.missing(), client, token).run()
