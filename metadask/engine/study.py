"""The ways to run a study, which all kinds of study share."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import xarray as xr
from dask.delayed import Delayed
from dask.system import CPU_COUNT
from distributed import Client

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.engine.cluster import check_choice, current_client, existing_client, open_client
from metadask.engine.computing import PackedJob, pack
from metadask.engine.detached import hand_over, refuse_second_run, watch
from metadask.engine.driver import Driver
from metadask.engine.estimate import Estimate, estimate
from metadask.engine.handle import Run, Work
from metadask.engine.job import Job
from metadask.engine.plan import Options, RunPlan, checked_time_limit, planned_store, prepare
from metadask.engine.preflight import check_access, check_software
from metadask.engine.versions import warn_of_upgrade
from metadask.engine.window import explaining_loss
from metadask.store import Piece, Progress, RunToken, StorePath


class BaseStudy(ABC):
    """A study that computes what is missing from a store, on any Dask cluster."""

    @abstractmethod
    def _job(self) -> Job: ...

    def run(
        self,
        store: StorePath,
        client: Client | str | None = None,
        *,
        workers: int | None = None,
        progress: bool | None = None,
        **options: Unpack[Options],
    ) -> xr.Dataset:
        """Compute the cells that the store lacks, and open it.

        Ctrl-C saves what is finished and leaves the rest pending.

        Parameters
        ----------
        store : path or str
            A folder or an ``s3://`` address that the workers can reach too.
        client : distributed.Client or str, optional
            A client or a scheduler's address. By default the current client, or else a local
            cluster that lasts for this run.
        workers : int, optional
            Use a local cluster of so many processes.
        progress : bool, optional
            Show a progress bar on standard error. By default only in a terminal or a notebook.
        time_limit : float, optional
            The seconds that one cell may take before it is marked as timed out.
        raise_errors : bool, default False
            Stop at the first failure with the exception behind it, instead of marking its cell.
            Cells that failed in earlier runs are tried again.
        retry : bool, str or list of str, default False
            Compute cells again that are "failed", "timed_out" or "crashed". True means all three.
        check_code : bool, default True
            Recompute one stored cell of each of your own estimators and measures, and refuse the
            store if the result has changed. After an edit or a new default, up to 16 cells.
        block_size : int, optional
            The most datasets in one task, and in one chunk of a new store. By default chunks hold
            2,048 and tasks are sized by their measured cost. Results do not depend on it.
        storage_options : mapping, optional
            Arguments for ``s3fs.S3FileSystem``. They reach the workers but never the store.

        Returns
        -------
        xarray.Dataset
            The whole store, as `open_results` gives it.
        """
        running = self.start(store, client, workers=workers, progress=progress, **options)
        try:
            return running.result()
        except KeyboardInterrupt as interrupt:
            interrupt.add_note("Finished cells are saved. Run the study again to go on.")
            raise
        finally:
            running.cancel()

    def start(
        self,
        store: StorePath,
        client: Client | str | None = None,
        *,
        workers: int | None = None,
        progress: bool | None = None,
        detach: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        """Like `run`, but return as soon as the store is ready, with a handle on the work.

        While a study fills the cluster, results are read and plotted in your own process, so that
        waits for no worker. Your other Dask work goes ahead of the study's waiting tasks, but each
        of its steps waits for a running task to end.

        A detached study is driven by a task on a worker. If that worker is lost, Dask restarts the
        task elsewhere, up to ``distributed.scheduler.allowed-failures`` times. While it still waits
        for its first running worker it holds no lock, so another run takes over from it, with a
        warning.

        Parameters
        ----------
        detach : bool, default False
            Hand the study to the cluster, so that it goes on after this process has gone.

        Returns
        -------
        Run
            With `progress`, `done`, `wait`, `cancel`, `partial` and `result`.
        """
        check_choice(client, workers)
        with ExitStack() as held:
            connected = existing_client(client, workers, held)
            if detach and connected is None:
                raise MetadaskError(
                    "Detaching needs a client of a cluster that will stay up (--scheduler)."
                )
            lock = held.enter_context(ExitStack())
            with explaining_loss(connected):
                refuse_second_run(RunToken.last(store, options.get("storage_options")), connected)
                plan = prepare(self._job(), store, options, connected, lock)
                if not (pieces := plan.store.missing()):
                    return Run.ended(plan.store, held=held)
                connected = connected or held.enter_context(open_client(None, workers))
                token, first, work = _begin(plan, pieces, connected, detach=detach)
            if detach:
                lock.close()
            return Run(plan.store, token, first, work, held, progress)

    def to_delayed(self, store: StorePath, **options: Unpack[Options]) -> list[Delayed]:
        """Make the store ready, and return the missing work for any Dask scheduler.

        The options are those of `run`, from `time_limit` on.

        Prefer `run` for a large study. It keeps two tasks in flight for each worker thread, follows
        adaptive clusters, sizes tasks to about 5 seconds, and summarises failures.

        Returns
        -------
        list of dask.delayed.Delayed
            Independent tasks that each save their own cells. Empty if nothing is missing.
        """
        check_choice(None, None)
        with ExitStack() as held:
            plan = prepare(self._job(), store, options, current_client(), held)
            if tasks := plan.all_delayed():
                warn_of_upgrade(plan.store.manifest.versions)
            return tasks

    def dry_run(
        self,
        store: StorePath | None = None,
        *,
        workers: int | None = None,
        time_limit: float | None = None,
        storage_options: Mapping[str, Any] | None = None,
    ) -> Estimate:
        """Estimate time and disk from a few cells computed on this machine. Nothing is written.

        It times up to 20 datasets of each size and estimator, and leaves out the cost of starting
        workers and of writing.

        Parameters
        ----------
        store : path or str, optional
            Count only what this store lacks.
        workers : int, optional
            The workers to assume. By default the current client's, or one for each core.
        time_limit, storage_options
            As for `run`.

        Returns
        -------
        Estimate
            With `cells`, `seconds`, `cpu_seconds`, `disk_bytes` and `routes`. It prints as text.
        """
        if workers is None:
            client = current_client()
            workers = (client and sum(client.nthreads().values())) or CPU_COUNT
        workers = whole_number("workers", workers, least=1)
        job, time_limit = self._job(), checked_time_limit(time_limit)
        with TemporaryDirectory() as nowhere:
            path = nowhere if store is None else store
            planned, reasons = planned_store(job, path, storage_options)
            return estimate(planned, PackedJob(pack(job), time_limit), workers, reasons)


def _begin(
    plan: RunPlan, pieces: Sequence[Piece], client: Client, *, detach: bool
) -> tuple[RunToken, Progress, Work]:
    """Call with the writer's lock."""
    check_software(client)
    warn_of_upgrade(plan.store.manifest.versions)
    if plan.store.last_run().is_detached():
        warn("This run takes over from a detached study that has not finished.")
    token, first = plan.store.begin_run(), Progress(0, sum(piece.n_cells for piece in pieces))
    check_access(client, token)
    if detach:
        return token, first, partial(watch, hand_over(plan, client, token), token, first.total)
    token.publish_progress(first)  # So that other processes see the run at once.
    return token, first, Driver(plan, pieces, client, token).run
