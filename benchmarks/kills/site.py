"""The growing study, and the processes that run it."""

import asyncio
import json
import logging
import multiprocessing
import os
import random
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import dask
import psutil
import xarray as xr
from distributed import Scheduler, Worker

import metadask as md

FORK = multiprocessing.get_context("forkserver")
_LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
_BLOCK_SIZE = 64
_DATASETS_PER_CLIENT = 29  # No divisor of a block, so that chunks are written again.
_SHARE_AT_START = 0.4
_LONGEST_START, _LONGEST_WORK = 0.06, 0.5  # processor seconds before a kill
_LOST_SCHEDULER = 3
_PATIENCE = 600


def spread(X: Any, y: Any) -> float:
    return float(X.std())


def study(n_datasets: int, stage: float) -> Any:
    """`stage` runs from 0 to 1. The user's code comes last, as its sandbox starts slowly."""
    return md.Study(
        "gaussian-banana",
        ["nearest_mean", "1nn"] if stage > 0.2 else ["nearest_mean"],
        n_datasets=n_datasets,
        n_train=[20, 30] if stage > 0.6 else [20],
        n_test=200,
        folds=2,
        repeats=1 + (stage > 0.1) + (stage > 0.4),
        measures=["n_train", spread] if stage > 0.95 else ["n_train"],
    )


def run_here(work: Any, store: Path) -> xr.Dataset:
    dask.compute(*work.to_delayed(store), scheduler="synchronous")
    return md.open_results(store).load()


def serve(start: Callable[[], Any], reply: Any = None) -> None:
    async def main() -> None:
        async with start() as server:
            if reply:
                reply.send(server.address)
            await server.finished()

    logging.disable(logging.CRITICAL)
    dask.config.set({f"distributed.{role}.http.routes": [] for role in ("scheduler", "worker")})
    with suppress(OSError, RuntimeError):  # A worker's scheduler may be killed before it joins.
        asyncio.run(main())


def scheduler(reply: Any) -> None:
    serve(lambda: Scheduler(port=0, dashboard=False, **_LOOPBACK), reply)


def worker(address: str) -> None:
    serve(lambda: Worker(address, nthreads=1, death_timeout=30, **_LOOPBACK))


def client(address: str, store: Path, n_datasets: int, stage: float) -> None:
    logging.disable(logging.CRITICAL)
    dask.config.set({"distributed.comm.timeouts.connect": "5s"})  # For a scheduler that has gone.
    try:
        study(n_datasets, stage).run(store, address, block_size=_BLOCK_SIZE)
    except md.MetadaskError as error:
        if "scheduler" not in str(error):
            raise
        sys.exit(_LOST_SCHEDULER)


class Site:
    """A scheduler, two workers and a client, each of which is replaced when it has gone."""

    def __init__(self, store: Path) -> None:
        self.store, self.n_datasets, self.stage = store, 0, 0.0
        self.scheduler = self.client = None
        self.workers: list[Any] = []
        self._started: list[Any] = []

    def restore(self) -> None:
        if self.scheduler is None or not self.scheduler.is_alive():
            self._end_of_client(expected=(0, _LOST_SCHEDULER))
            address, reply = FORK.Pipe(duplex=False)
            self.scheduler = self._start(scheduler, reply)
            # The old workers leave by themselves, and may still be saving beside the new ones.
            self.address, self.workers = address.recv(), []
        self.workers = [each for each in self.workers if each.is_alive()]
        self.workers += [self._start(worker, self.address) for _ in range(2 - len(self.workers))]
        if self.client is None or not self.client.is_alive():
            is_finished = self._end_of_client(expected=(0, -9)) == 0
            self.n_datasets += _DATASETS_PER_CLIENT * (10 if is_finished else 1)
            self.client = self._start(client, self.address, self.store, self.n_datasets, self.stage)

    def wait_for_moment(self, rng: random.Random) -> None:
        """A moment while a new client grows the store, or else in the workers' work."""
        is_driven = self.client and self.client.is_alive() and self.scheduler.is_alive()
        at_start = rng.random() < _SHARE_AT_START and not is_driven
        seconds = rng.uniform(0, _LONGEST_START if at_start else _LONGEST_WORK)
        while True:  # A client that finishes first is followed by one with more to do.
            self.restore()
            watched = [self.client] if at_start else self.workers
            if self._until(self._has_begun_growing if at_start else self.is_saving):
                due = _processor_seconds(watched) + seconds
                if self._until(lambda w=watched, due=due: _processor_seconds(w) >= due):
                    return

    def is_saving(self, workers: list[Any] | None = None) -> bool:
        return any(set(_locks(each)) - {"writer"} for each in workers or self.workers)

    def is_growing(self) -> bool:
        manifest = self.store / "_ledger/manifest.json"
        return not (manifest.exists() and json.loads(manifest.read_text())["settled"])

    def finish(self) -> None:
        self.stage = 1.0
        for _ in range(2):  # The present client may be of an earlier stage.
            self.restore()
            self._end_of_client(expected=(0,))

    def close(self) -> None:
        for process in self._started:
            process.kill()
            process.join()

    def _has_begun_growing(self) -> bool:
        return "writer" in _locks(self.client) and self.is_growing()

    def _until(self, condition: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _PATIENCE
        while self.client.is_alive() and not condition():
            if time.monotonic() > deadline:
                raise SystemExit("The run hangs.")
            time.sleep(0.01)
        return self.client.is_alive()

    def _end_of_client(self, expected: tuple[int, ...]) -> int | None:
        ended, self.client = self.client, None
        if ended is None:
            return None
        ended.join(_PATIENCE)
        if ended.exitcode not in expected:
            raise SystemExit(f"A client hangs or has failed: its exit code is {ended.exitcode}.")
        return ended.exitcode

    def _start(self, function: Callable[..., None], *arguments: Any) -> Any:
        self._started = [process for process in self._started if process.is_alive()]
        self._started.append(FORK.Process(target=function, args=arguments))
        self._started[-1].start()
        return self._started[-1]


def _locks(process: Any) -> list[str]:
    """The store's lock files that the process has open."""
    with suppress(OSError):
        paths = [os.readlink(file) for file in os.scandir(f"/proc/{process.pid}/fd")]
        return [path.partition("/locks/")[2] for path in paths if "/locks/" in path]
    return []


def _processor_seconds(processes: list[Any]) -> float:
    return sum(sum(psutil.Process(each.pid).cpu_times()[:2]) for each in processes)
