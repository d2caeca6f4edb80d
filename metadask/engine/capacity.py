"""What a cluster can do just now, and bringing back workers that Dask has paused.

Dask pauses a worker at 80% of its memory and restarts it at 95%. In between it stays paused for
good, and keeps the tasks that it was given.
"""

import time
from types import MethodType
from typing import Any, NamedTuple

from dask.utils import format_bytes
from distributed import Client

from metadask.common.errors import MetadaskError, warn
from metadask.store import TASK_PREFIX

STUDY_PRIORITY = -1
"""Below Dask's default, so that the user's other work need not wait for a study."""

_STUCK_SECONDS = 5.0
_STALLED_SECONDS = 60.0
_MOST_FUTILE_RESTARTS = 2
_REMEDY = "Give each worker more memory (--memory-limit), or start fewer on each machine."


class PausedWorker(NamedTuple):
    """`name` outlasts a restart. `can_restart`: it has a nanny, and nobody else's work to lose."""

    address: str
    name: str
    memory: int
    memory_limit: int
    is_idle: bool
    can_restart: bool

    def __str__(self) -> str:
        used, limit = format_bytes(self.memory), format_bytes(self.memory_limit)
        return f"{self.address}, which uses {used} of its {limit}"


class Capacity:
    """
    Attributes
    ----------
    threads : of the workers that take tasks
    paused : the workers that take none for lack of memory
    others_wait : whether tasks that go ahead of a study's are waiting for a free worker
    """

    def __init__(self, client: Client) -> None:
        self.threads, self.others_wait = 0, False
        self.paused: list[PausedWorker] = []
        self._client, self._is_installed = client, False
        self._idle_since: dict[str, float] = {}
        self._restarts: dict[str, int] = {}
        self._warned: set[bool] = set()
        self._last_alive = time.monotonic()

    def update(self) -> None:
        if not self._is_installed:
            self._client.run_on_scheduler(_install)
            self._is_installed = True
        scheduler: Any = self._client.scheduler
        self.threads, paused, self.others_wait = self._client.sync(scheduler.metadask_capacity)
        self.paused = [PausedWorker(*fields) for fields in paused]

    def note_progress(self) -> None:
        """A task has finished, so the restarts so far were of use."""
        self._restarts.clear()

    def relieve_paused(self) -> None:
        """Call after `update`. Raises once the whole cluster is paused and nothing helps."""
        now, idle = time.monotonic(), [worker for worker in self.paused if worker.is_idle]
        self._idle_since = {w.address: self._idle_since.get(w.address, now) for w in idle}
        if self.threads or not idle or len(idle) < len(self.paused):
            self._last_alive = now
        for worker in idle:
            if now - self._idle_since[worker.address] > _STUCK_SECONDS:
                self._idle_since[worker.address] = float("inf")  # Once for each pause.
                self._relieve(worker)
        if now - self._last_alive > _STALLED_SECONDS:
            raise MetadaskError(
                f"Dask has paused every worker for lack of memory, such as {idle[0]}. {_REMEDY} "
                "Then run this again: finished work is saved."
            )

    def _relieve(self, worker: PausedWorker) -> None:
        restarts = self._restarts[worker.name] = self._restarts.get(worker.name, 0) + 1
        restart = worker.can_restart and restarts <= _MOST_FUTILE_RESTARTS
        if restart not in self._warned:
            self._warned.add(restart)
            outcome = "It is being restarted" if restart else "The work goes on without it"
            warn(f"For lack of memory, Dask has paused the worker {worker}. {outcome}. {_REMEDY}")
        self._client.run_on_scheduler(_relieve, worker.address, restart, wait=False)


def _install(dask_scheduler: Any) -> None:
    """A handler of its own, as the scheduler logs each `run_on_scheduler`."""
    dask_scheduler.handlers["metadask_capacity"] = MethodType(_survey, dask_scheduler)


def _survey(scheduler: Any) -> tuple[int, list[tuple], bool]:
    paused = [
        (
            worker.address,
            worker.nanny or worker.address,
            worker.memory.process,
            worker.memory_limit,
            worker.executing.keys() <= worker.long_running,
            bool(worker.nanny) and not _holds_other_work(worker),
        )
        for worker in scheduler.workers.values()
        if worker.status.name == "paused"
    ]
    # The scheduler negates priorities, and its queue begins with the most urgent task.
    others_wait = bool(scheduler.queued) and -scheduler.queued.peek().priority[0] > STUDY_PRIORITY
    return sum(worker.nthreads for worker in scheduler.running), paused, others_wait


def _holds_other_work(worker: Any) -> bool:
    tasks = [*worker.has_what, *worker.long_running]
    return not all(str(task.key).startswith(TASK_PREFIX) for task in tasks)


async def _relieve(address: str, restart: bool, dask_scheduler: Any) -> None:
    """Give the tasks that wait on a paused worker to others, and perhaps restart it."""
    worker, stimulus = dask_scheduler.workers.get(address), f"metadask-relieve-{time.time()}"
    if worker is None or worker.status.name != "paused":
        return
    waiting = worker.processing - worker.executing.keys() - worker.long_running
    dask_scheduler.transitions({task.key: "released" for task in waiting}, stimulus)
    if restart:
        await dask_scheduler.restart_workers(
            [address], wait_for_workers=False, on_error="return", stimulus_id=stimulus
        )
