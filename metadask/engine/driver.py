"""Handing a plan's pieces to a cluster until they are done or the run is stopped."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from distributed import Client, KilledWorker

from metadask.engine.capacity import STUDY_PRIORITY
from metadask.engine.forecast import Forecast
from metadask.engine.plan import RunPlan
from metadask.engine.window import ClusterLostError, Window, explaining_loss
from metadask.engine.work_queue import WorkQueue
from metadask.store import Piece, Progress, RunToken

_RATE_SECONDS = 60.0
_DRAIN_SECONDS = 5.0
_FETCH_SECONDS = 5.0
_MOST_RETRIES = 3


class Driver:
    """Call `run` while holding the writer's lock. Revoking `token` stops it from any process."""

    def __init__(
        self, plan: RunPlan, pieces: Sequence[Piece], client: Client, token: RunToken
    ) -> None:
        self._plan, self._client, self._token = plan, client, token
        self._queue = WorkQueue(pieces, plan.most_per_task)
        self._window = Window[Piece](client, _FETCH_SECONDS)
        self._capacity, self._forecast = self._window.capacity, Forecast(pieces)
        self._progress = Progress(0, sum(piece.n_cells for piece in pieces))
        self._history = deque([(time.monotonic(), 0)])

    def run(self, report: Callable[[Progress], None] = lambda progress: None) -> Progress:
        try:
            with explaining_loss(self._client):
                while (self._queue or self._window) and self._tick():
                    self._submit()
                    self._collect()
                    report(self._progress)
        except ClusterLostError:
            raise  # The token stays: tasks may finish, and a detached driver may start elsewhere.
        except BaseException as error:
            with suppress(OSError):  # The disk may be full.
                self._token.publish_error(error)
            self._stop()
            raise
        self._stop()
        return self._progress

    def _tick(self) -> bool:
        """Once a second, tell the store of the progress, and say whether to go on."""
        if self._window.tick():
            self._advance(0)
            if not self._token.is_current():
                return False
            self._token.publish_progress(self._progress)
        return True

    def _submit(self) -> None:
        if self._capacity.others_wait:
            return  # Dask starts a queued task only on a worker that has next to nothing to do.
        pieces: list[Piece] = []
        tasks = []
        while self._queue and len(pieces) < self._window.room:
            piece, budget = self._queue.take(self._capacity.threads)
            pieces.append(piece)
            tasks.append(self._plan.delayed(piece, token=self._token, budget=budget))
        options: Any = {"optimize_graph": False, "priority": STUDY_PRIORITY}
        futures = self._client.compute(tasks, **options) if tasks else []
        for future, piece in zip(futures, pieces, strict=True):
            self._window.add(future, piece)

    def _collect(self) -> None:
        for piece, receipt in self._window.results():
            if not isinstance(receipt, KilledWorker) and receipt.datasets:
                self._queue.learn(piece, receipt.seconds_each)
                self._forecast.learn(piece, receipt)
                self._queue.put(piece[receipt.datasets :])
                self._advance(piece[: receipt.datasets].n_cells)
            elif piece.failed_attempts < _MOST_RETRIES:
                # The workers may have been taken away, or killed by this task: a sandbox will tell.
                self._queue.put(replace(piece, failed_attempts=piece.failed_attempts + 1))
            else:
                self._forecast.give_up(piece)

    def _advance(self, cells: int) -> None:
        now, done = time.monotonic(), self._progress.done + cells
        if cells:
            self._history.append((now, done))
        # The time before the first result went into starting up.
        while len(self._history) > 2 and (
            now - self._history[1][0] > _RATE_SECONDS or not self._history[0][1]
        ):
            self._history.popleft()
        (then, done_then), threads = self._history[0], self._capacity.threads
        self._progress = replace(
            self._progress,
            done=done,
            rate=(done - done_then) / max(now - then, 1.0),
            workers=threads,
            seconds_left=self._forecast.seconds_left(threads),
            paused=len(self._capacity.paused),
        )

    def _stop(self) -> None:
        """End the run, giving its tasks a moment to save what they have."""
        self._token.revoke()
        deadline = time.monotonic() + (_DRAIN_SECONDS if self._progress.workers else 0)
        while self._window and self._client.status == "running" and time.monotonic() < deadline:
            with suppress(Exception):  # The first error is already on its way to the user.
                self._collect()
        self._window.release()
        self._token.withdraw_progress()
