"""A handle on a run that another process began, which is followed through its store."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from distributed import Client

from metadask.common.errors import MetadaskError, warn
from metadask.engine.cluster import existing_client
from metadask.engine.detached import is_kept
from metadask.engine.handle import Run
from metadask.store import Progress, RunToken, Status, Store, StorePath

_WATCH_SECONDS = 0.5
_PATIENCE = 30.0


def attach(
    store: StorePath,
    client: Client | str | None = None,
    *,
    progress: bool | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Run:
    """The handle of the run that fills a store, such as a detached one, from any process.

    If nothing runs, the handle is done already, and its `result` is what the store holds.

    `result` raises if an error stopped the run, or if the run has been silent for about a minute.

    Parameters
    ----------
    store : path or str
        A folder or an ``s3://`` address.
    client : distributed.Client or str, optional
        The run's cluster, by default the current client's. It is needed only to wait for a
        detached study that has no worker, as only its scheduler then knows that it lives.
    progress : bool, optional
        Show a progress bar on standard error. By default only in a terminal or a notebook.
    storage_options : mapping, optional
        Arguments for ``s3fs.S3FileSystem``.

    Returns
    -------
    Run
        With `progress`, `done`, `wait`, `cancel`, `partial` and `result`.

    Examples
    --------
    >>> run = md.attach("study.zarr")
    >>> run.wait(timeout=60)
    True
    >>> run.result().sizes["dataset"]
    30
    """
    opened = Store.open(store, storage_options)
    token = opened.last_run()
    published, pending = token.progress(), _pending(opened)
    if not pending or not (published or token.is_detached()):
        return _ended(opened, token, pending)
    with ExitStack() as held:
        # Only a detached run can be silent and alive.
        connected = existing_client(client, None, held) if token.is_detached() else None
        first = published or Progress(0, pending)
        work = partial(_follow, opened, token, connected, first)
        return Run(opened, token, first, work, held, progress)


def _ended(store: Store, token: RunToken, pending: int) -> Run:
    if not pending:
        return Run.ended(store)
    if error := _error_of(token):
        return Run.ended(store, pending, error)
    warn(f"No study is running on {store}. Run it again for its {pending:,} pending cells.")
    return Run.ended(store, pending)


def _follow(
    store: Store,
    token: RunToken,
    client: Client | None,
    progress: Progress,
    report: Callable[[Progress], None],
) -> Progress:
    """A driver withdraws its progress last of all, once its tasks have saved their cells."""
    last_sign = time.monotonic()
    while (published := token.progress()) or token.is_current():
        if error := _error_of(token):
            raise error
        if published:
            last_sign = time.monotonic()
        elif time.monotonic() - last_sign > _PATIENCE:
            _refuse_lost_run(token, client)
            last_sign = time.monotonic()
        progress = published or Progress(progress.done, progress.total)
        report(progress)
        time.sleep(_WATCH_SECONDS)
    if error := _error_of(token):
        raise error
    done = max(progress.done, progress.total - _pending(store))
    return replace(progress, done=done, seconds_left=0.0 if done == progress.total else None)


def _refuse_lost_run(token: RunToken, client: Client | None) -> None:
    if not token.is_detached():
        raise MetadaskError(f"The run on {token.location} has died. Run the study again to go on.")
    if not (client and client.status == "running" and is_kept(client, token)):
        raise MetadaskError(
            f"No worker is running the study that was detached on {token.location}. If its "
            "cluster has gone, run the study again. If that still waits for a worker, pass "
            "its client or address to attach, or stop the study with `metadask cancel`."
        )


def _error_of(token: RunToken) -> MetadaskError | None:
    text = token.error()
    return MetadaskError(f"The run on {token.location} was stopped by {text}") if text else None


def _pending(store: Store) -> int:
    return int(store.count_statuses().total()[Status.PENDING])
