"""Handing a plan's pieces to a cluster until they are done or the run is stopped."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import replace

from distributed import Client, KilledWorker
from distributed.comm import CommClosedError

from metadask.engine.plan import RunPlan
from metadask.engine.window import ClusterLostError, Window
from metadask.engine.work_queue import WorkQueue
from metadask.store import Piece, Progress, RunToken

_RATE_SECONDS = 60.0
_DRAIN_SECONDS = 5.0
_FETCH_SECONDS = 5.0
_MOST_RETRIES = 3
_LOST = (
    "The connection to the Dask scheduler was lost, or its tasks were cancelled. "
    "Finished cells are in the store: run the study again to go on."
)


class Driver:
    """Call `run` while holding the writer's lock. Revoking `token` stops it from any process."""

    def __init__(
        self, plan: RunPlan, pieces: Sequence[Piece], client: Client, token: RunToken
    ) -> None:
        self._plan, self._client, self._token = plan, client, token
        self._queue = WorkQueue(pieces, plan.most_per_task)
        self._window = Window[Piece](client, _FETCH_SECONDS)
        self._progress = Progress(0, sum(piece.n_cells for piece in pieces))
        self._history = deque([(time.monotonic(), 0)])

    def run(self, report: Callable[[Progress], None] = lambda progress: None) -> Progress:
        try:
            while (self._queue or self._window) and self._tick():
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
        """Once a second, tell the store of the progress, and say whether to go on."""
        if self._window.tick():
            self._progress = replace(self._progress, workers=self._window.threads)
            self._advance(0)
            if not self._token.is_current():
                return False
            self._token.publish_progress(self._progress)
        return True

    def _submit(self) -> None:
        pieces: list[Piece] = []
        tasks = []
        while self._queue and len(pieces) < self._window.room:
            piece, budget = self._queue.take(self._window.threads)
            pieces.append(piece)
            tasks.append(self._plan.delayed(piece, token=self._token, budget=budget))
        # Below the default priority, so that the user's other work need not wait for the study.
        futures = self._client.compute(tasks, optimize_graph=False, priority=-1) if tasks else []
        for future, piece in zip(futures, pieces, strict=True):
            self._window.add(future, piece)

    def _collect(self) -> None:
        for piece, receipt in self._window.results():
            if not isinstance(receipt, KilledWorker) and receipt.datasets:
                self._queue.learn(piece, receipt.seconds_each)
                self._queue.put(piece[receipt.datasets :])
                self._advance(piece[: receipt.datasets].n_cells)
            elif piece.failed_attempts < _MOST_RETRIES:
                # The workers may have been taken away, or killed by this task: a sandbox will tell.
                self._queue.put(replace(piece, failed_attempts=piece.failed_attempts + 1))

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
        self._token.revoke()
        deadline = time.monotonic() + (_DRAIN_SECONDS if self._progress.workers else 0)
        while self._window and self._client.status == "running" and time.monotonic() < deadline:
            with suppress(Exception):  # The first error is already on its way to the user.
                self._collect()
        self._window.release()
