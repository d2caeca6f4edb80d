"""Feeding a cluster through a bounded window of tasks until the plan is done or stopped."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from distributed import Client, Future, KilledWorker
from distributed.comm import CommClosedError

from metadask.common.errors import MetadaskError
from metadask.engine.plan import Piece, RunPlan
from metadask.engine.task import Receipt
from metadask.engine.work_queue import WorkQueue
from metadask.store.activity import Progress, is_current, publish_progress, revoke_token

_TASKS_PER_THREAD = 2
_SPARE_TASKS = 2  # Work that waits is what makes an adaptive cluster grow.
_TICK_SECONDS = 1.0
_RATE_SECONDS = 60.0
_DRAIN_SECONDS = 5.0
_FETCH_SECONDS = 5.0
_MOST_LOSSES = 3
_LOST = (
    "The connection to the Dask scheduler was lost, or its tasks were cancelled. "
    "Finished cells are in the store: run the study again to go on."
)


class ClusterLostError(MetadaskError):
    """The client can no longer drive its scheduler."""


class Driver:
    """Call `run` while holding the writer's lock. Revoking `token` stops it from any process."""

    def __init__(self, plan: RunPlan, pieces: Sequence[Piece], client: Client, token: str) -> None:
        self._plan, self._client, self._token = plan, client, token
        self._queue = WorkQueue(pieces, plan.most_per_task)
        self._flying: dict[Future, Piece] = {}
        self._landed: SimpleQueue[Future] = SimpleQueue()
        self._astray: list[Future] = []
        self._progress = Progress(0, count_cells(pieces))
        self._history = deque([(time.monotonic(), 0)])
        self._next_tick = 0.0

    def run(self, report: Callable[[Progress], None] = lambda progress: None) -> Progress:
        try:
            while (self._queue or self._flying) and self._tick():
                self._submit()
                self._collect()
                report(self._progress)
        except (CancelledError, CommClosedError, ClusterLostError) as error:
            # The token stays: tasks may finish, and a detached driver may start again elsewhere.
            raise ClusterLostError(_LOST) from error
        except BaseException as error:
            if self._client.status != "running":
                raise ClusterLostError(_LOST) from error
            self._stop()
            raise
        self._stop()
        return self._progress

    def _tick(self) -> bool:
        """Once a second: count the workers, tell the store, and say whether to go on."""
        if self._client.status != "running":
            raise ClusterLostError
        if time.monotonic() < self._next_tick:
            return True
        self._next_tick = time.monotonic() + _TICK_SECONDS
        while self._astray:  # Not sooner: Dask calls back at once for a future that is lost.
            self._astray.pop().add_done_callback(self._landed.put)
        threads = self._client.scheduler_info(n_workers=0).get("total_threads", 0)
        self._progress = replace(self._progress, workers=threads)
        self._advance(0)
        if not is_current(self._plan.location, self._token):
            return False
        publish_progress(self._plan.location, self._token, self._progress)
        return True

    def _submit(self) -> None:
        threads = self._progress.workers
        room = _TASKS_PER_THREAD * threads + _SPARE_TASKS - len(self._flying)
        pieces: list[Piece] = []
        tasks = []
        while self._queue and len(pieces) < room:
            piece, budget = self._queue.take(threads)
            pieces.append(piece)
            tasks.append(self._plan.delayed(piece, token=self._token, budget=budget))
        # Below the default priority, so that the user's other work need not wait for the study.
        futures = self._client.compute(tasks, optimize_graph=False, priority=-1) if tasks else []
        for future, piece in zip(futures, pieces, strict=True):
            self._flying[future] = piece
            future.add_done_callback(self._landed.put)

    def _collect(self) -> None:
        with suppress(Empty):
            self._receive(self._landed.get(timeout=_TICK_SECONDS / 4))
        for _ in range(self._landed.qsize()):
            self._receive(self._landed.get())

    def _receive(self, future: Future) -> None:
        try:
            receipt = _fetch(future)
        except BaseException:
            del self._flying[future]
            future.release()
            raise
        if receipt is None:
            # Its worker died holding the receipt. Waiting for the rerun would stall all others.
            self._astray.append(future)
            return
        piece = self._flying.pop(future)
        future.release()
        if not receipt.datasets:
            if piece.lost_workers < _MOST_LOSSES:
                self._queue.put(replace(piece, lost_workers=piece.lost_workers + 1))
            return
        self._queue.learn(piece, receipt.seconds_each)
        self._queue.put(piece[receipt.datasets :])
        self._advance(count_cells([piece[: receipt.datasets]]))

    def _advance(self, cells: int) -> None:
        now, done = time.monotonic(), self._progress.done + cells
        if cells:
            self._history.append((now, done))
        while len(self._history) > 2 and now - self._history[1][0] > _RATE_SECONDS:
            self._history.popleft()
        then, done_then = self._history[0]
        self._progress = replace(self._progress, done=done, rate=(done - done_then) / (now - then))

    def _stop(self) -> None:
        """End the run, giving its tasks a moment to save what they have."""
        revoke_token(self._plan.location, self._token)
        deadline = time.monotonic() + (_DRAIN_SECONDS if self._progress.workers else 0)
        while self._flying and self._client.status == "running" and time.monotonic() < deadline:
            with suppress(Exception):  # The first error is already on its way to the user.
                self._collect()
        for future in self._flying:
            future.release()


def _fetch(future: Future) -> Receipt | None:
    """None if the receipt is not to be had for now."""
    if future.status in ("lost", "pending"):
        return None
    try:
        return future.result(_FETCH_SECONDS)
    except KilledWorker:
        # The workers may have been taken away, or killed by this task: a sandbox will tell.
        return Receipt(0, 0.0)
    except TimeoutError:
        if future.status == "error":
            raise  # The task's own.
        return None


def count_cells(pieces: Sequence[Piece]) -> int:
    return sum(int(piece.cells.sum()) for piece in pieces)
