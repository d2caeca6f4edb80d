"""Finding or starting a Dask cluster."""

import logging
import multiprocessing
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.store import cannot_read, keep_reads_local

_MOST_LOCAL_WORKERS = 1024
# Ctrl-C reaches every process of the terminal. Workers should save their cells, not die.
_IGNORE_INTERRUPTS = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)\n"
# Dask has glibc return freed memory at once, so that every large temporary is paged in anew.
_KEEP_FREED_MEMORY = {
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 32 * 2**20,
    "distributed.nanny.pre-spawn-environ.MALLOC_TOP_PAD_": 64 * 2**20,
}
# Dask profiles and times its event loops 100 and 50 times a second. Each time takes the
# interpreter from the task, and together they cost a few percent of a core.
_SELDOM_WAKE = {
    "distributed.worker.profile.interval": "250ms",
    "distributed.admin.tick.interval": "250ms",
}
_MAIN_GUARD = (
    "Worker processes import the script that starts them, so it must run its study under "
    '`if __name__ == "__main__":`.'
)


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """A Dask client that is the current one until the block ends.

    Parameters
    ----------
    scheduler : str, optional
        The address of a running scheduler. By default Dask's own ``scheduler-address`` setting
        (``DASK_SCHEDULER_ADDRESS``) is used if it is set. For ``tls://``, certificates come from
        Dask's ``distributed.comm.tls`` settings.
    workers : int, optional
        Start a local cluster of so many single-threaded processes, on loopback only. With no
        scheduler either, there is one for each core.

    Examples
    --------
    One cluster can serve several studies, which saves starting it for each.

    >>> with md.connect() as client:
    ...     md.Study("banana", ["lda"], n_datasets=2).run("first.zarr").sizes["dataset"]
    2
    """
    with open_client(scheduler, workers, set_as_default=True) as client:
        keep_reads_local()
        yield client


@contextmanager
def open_client(
    scheduler: str | None, workers: int | None, *, set_as_default: bool = False
) -> Iterator[Client]:
    check_choice(scheduler, workers)
    if scheduler is None and workers is None:
        scheduler = dask.config.get("scheduler-address", None)
    with ExitStack() as stack:
        target = scheduler or stack.enter_context(_local_cluster(workers or CPU_COUNT))
        try:
            client = Client(target, set_as_default=set_as_default)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise MetadaskError(f"Cannot reach a Dask scheduler at {target}: {error}") from error
        stack.callback(client.close)
        yield client


def current_client() -> Client | None:
    try:
        return Client.current()
    except ValueError:
        return None


def existing_client(client: Any, workers: int | None, held: ExitStack) -> Client | None:
    """The client of a cluster that is already up. A local one is started only if there is work."""
    if client is None and workers is None:
        client = current_client() or dask.config.get("scheduler-address", None)
    if isinstance(client, str):
        return held.enter_context(open_client(client, None))
    if client is not None and not isinstance(client, Client):
        raise MetadaskError(
            f"client must be a Dask Client or a scheduler's address, not {client!r}."
        )
    if client is not None and client.status != "running":
        raise MetadaskError("The Dask client is closed or has lost its scheduler.")
    return client


@contextmanager
def beside_studies() -> Iterator[None]:
    """Compute in this process while a study fills the cluster: each step would wait for a task."""
    client = current_client()
    is_busy = client is not None and cannot_read(client)
    with dask.config.set(scheduler="threads") if is_busy else nullcontext():
        yield


def check_choice(scheduler: object, workers: int | None) -> None:
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        raise SystemExit(1)  # A worker is importing an unguarded script. Its parent says so.
    if workers is not None:
        whole_number("workers", workers, least=1, most=_MOST_LOCAL_WORKERS)
        if scheduler is not None:
            raise MetadaskError("Give a scheduler or a number of local workers, not both.")


def _hide_unguarded_script() -> None:
    """New processes import the main script, which without a guard would run its study again.

    Workers do not need it, as what it defines travels by value. A script with a guard may count on
    being imported, and still is. The change lasts, since a worker can be restarted at any time.
    """
    main = sys.modules["__main__"]
    if getattr(main, "__spec__", None) or not (script := getattr(main, "__file__", None)):
        return
    with suppress(OSError):  # The script may have come through a pipe.
        if Path(script).is_file() and b"__main__" in Path(script).read_bytes():
            return
    # multiprocessing leaves a module of this name alone.
    main.__spec__ = ModuleSpec("__main__", getattr(main, "__loader__", None))


def _unless_configured(settings: dict[str, Any]) -> dict[str, Any]:
    """Those that the user has left at Dask's defaults."""
    defaults = dask.config.merge(*dask.config.defaults)
    return {
        key: value
        for key, value in settings.items()
        if dask.config.get(key) == dask.config.get(key, config=defaults)
    }


def _local_cluster(workers: int) -> LocalCluster:
    _hide_unguarded_script()
    try:
        with dask.config.set(_KEEP_FREED_MEMORY | _unless_configured(_SELDOM_WAKE)):
            return LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": find_spec("bokeh") is not None},
                silence_logs=logging.CRITICAL,
                preload=[_IGNORE_INTERRUPTS],
            )
    except RuntimeError as error:
        if "Nanny failed to start" not in str(error):
            raise
        raise MetadaskError(f"The local workers did not start. {_MAIN_GUARD}") from None
