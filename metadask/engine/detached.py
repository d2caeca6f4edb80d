"""Handing a run to the cluster: its driver becomes a task, which outlives the client."""

import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker, Reschedule, fire_and_forget, worker_client

from metadask.common.errors import MetadaskError, warn
from metadask.engine.capacity import Capacity
from metadask.engine.driver import Driver
from metadask.engine.plan import RunPlan
from metadask.engine.window import ClusterLostError
from metadask.store import TASK_PREFIX, Progress, RunToken

_LOCK_PATIENCE = 60.0
_WATCH_SECONDS = 0.5


def hand_over(plan: RunPlan, client: Client, token: RunToken) -> Future:
    """The driver waits for the caller to release the writer's lock."""
    capacity = Capacity(client)
    capacity.update()
    if capacity.paused and not capacity.threads:
        warn(
            "The study cannot begin while Dask has paused every worker for lack of memory, such "
            f"as {capacity.paused[0]}. Restart them, or give them more memory."
        )
    token.detach()
    future = client.submit(partial(_drive, plan, token), key=_key(token), priority=1)
    fire_and_forget(future)
    # Messages leave in batches, and this process may be about to exit.
    while not future.done() and not is_kept(client, token):
        time.sleep(_WATCH_SECONDS / 10)
    return future


def refuse_second_run(last: RunToken, client: Client | None) -> None:
    """While a detached run waits for its first worker, only its scheduler knows that it lives."""
    if client and last.is_detached() and is_kept(client, last):
        raise MetadaskError(
            f"This cluster already has a detached study for {last.location}. Wait for it, or stop "
            "it with `metadask cancel`."
        )


def _key(token: RunToken) -> str:
    return f"{TASK_PREFIX}driver-{token.value}"


def is_kept(client: Client, token: RunToken) -> bool:
    def is_wanted(key: str, dask_scheduler: Any) -> bool:
        return any(task.key == key for task in dask_scheduler.clients["fire-and-forget"].wants_what)

    return client.run_on_scheduler(is_wanted, _key(token))


def watch(
    future: Future, token: RunToken, total: int, report: Callable[[Progress], None]
) -> Progress:
    progress = Progress(0, total)
    try:
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=_WATCH_SECONDS)
            progress = token.progress() or progress
            report(progress)
            if not token.is_current() and _waits_for_worker(future):
                return progress  # Cancelled, and no worker is there to say so.
        return future.result()
    except KilledWorker as error:
        raise MetadaskError("The study kept losing its driver's worker. Run it again.") from error
    except CancelledError as error:
        raise MetadaskError(
            "This client has lost touch with the study, which goes on if its cluster does. "
            f"See `metadask status {token.location}`."
        ) from error


def _waits_for_worker(future: Future) -> bool:
    def ask(key: str, dask_scheduler: Any) -> bool:
        task = dask_scheduler.tasks[key]
        if worker := task.processing_on:
            return worker.status.name == "paused" and task not in worker.long_running
        return task.state in ("queued", "no-worker")

    return not future.done() and future.client.run_on_scheduler(ask, future.key)


def _drive(plan: RunPlan, token: RunToken) -> Progress:
    """If its worker is lost, Dask starts this again elsewhere, and it resumes from the store."""
    with worker_client() as client:
        if not token.is_current():
            return Progress(0, 0, seconds_left=0.0)
        try:
            with plan.store.writing(_LOCK_PATIENCE):
                return Driver(plan, plan.store.missing(), client, token).run()
        except ClusterLostError:
            raise Reschedule from None  # This worker is closing.
        except Exception as error:
            token.publish_error(error)
            raise
