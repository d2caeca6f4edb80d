"""The Dask task: compute the missing cells of some datasets of one block, and save them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.engine.computing import PackedJob
from metadask.engine.sandbox import Stopped, computer
from metadask.engine.versions import BINDING, Versions, differences, versions_here
from metadask.store import Address, Batch, Block, RunToken

_TOKEN_SECONDS = 1.0

_warm: set[tuple[int, str]] = set()
"""The jobs and lanes whose imports and compiling this process has behind it."""
_checked_runs: set[str] = set()


@dataclass(frozen=True, repr=False)
class Task:
    """
    Attributes
    ----------
    offsets, series, draws : the datasets, by their place in the block and their identity
    isolate : whether to compute in a sandbox
    token : the run that this task belongs to; it stops when that is over
    budget : seconds after which to hand the remaining datasets back
    versions : the client's
    """

    job: PackedJob
    block: Block
    offsets: np.ndarray
    series: Sequence[str]
    draws: np.ndarray
    n_train: int
    isolate: bool
    token: RunToken | None = None
    budget: float = float("inf")
    versions: Versions = field(default_factory=versions_here)


class Receipt(NamedTuple):
    """How many of a task's datasets, from the first on, are done; and the cost of one.

    The warm datasets owe none of their seconds, which include saving, to imports or compiling.
    """

    datasets: int
    seconds_each: float
    warm_datasets: int
    warm_seconds: float


def run_task(task: Task) -> Receipt:
    """Safe to run twice, even at once: it skips what is done and saves under the block's lock."""
    if problem := differences(versions_here(), task.versions, BINDING):
        raise MetadaskError(f"A worker {problem}. Install the same versions on both.")
    _check_access(task.token)
    should_stop, batch = _StopSignal(task.token), Batch(task.block)
    times = [time.monotonic()]
    # The seconds of computing up to each of `times`. With the store's time in them, a slow store
    # would shrink tasks until each saved one dataset.
    computing = [0.0]
    lacking = task.block.requests(task.offsets)
    datasets = zip(task.offsets.tolist(), task.series, task.draws.tolist(), lacking, strict=True)
    with computer(task.job, isolate=task.isolate, should_stop=should_stop) as compute:
        try:
            with suppress(Stopped):
                for offset, series, draw, requests in datasets:
                    if should_stop():
                        break
                    address, began = Address(series, draw, task.n_train), time.monotonic()
                    for request in requests:
                        batch.add(offset, request, compute(address, request.units, request.repeats))
                    computing.append(computing[-1] + time.monotonic() - began)
                    batch.save_if_due()
                    times.append(time.monotonic())
                    if _steady_seconds(computing) > task.budget:
                        break
        finally:
            batch.save()
    return _receipt(task, times, _steady_seconds(computing))


def _check_access(token: RunToken | None) -> None:
    """Once for each run. On a batch system, every worker joins after the run's own check."""
    if token is None or token.value in _checked_runs:
        return
    if (problem := token.access_problem()) and token.is_current():
        raise MetadaskError(f"A worker {problem}.")
    _checked_runs.add(token.value)


def _steady_seconds(computing: list[float]) -> float:
    """The first dataset pays for imports and compiling, so it counts only if it is alone."""
    return computing[-1] - (computing[1] if len(computing) > 2 else 0.0)


def _receipt(task: Task, times: list[float], steady_seconds: float) -> Receipt:
    """`times` holds the task's start, and the end of each dataset."""
    work = hash(task.job.content), task.block.lane.name
    warm = times if work in _warm else times[1:]
    if len(times) > 1:
        _warm.add(work)
    done, seconds_each = len(times) - 1, steady_seconds / max(len(times) - 2, 1)
    if len(warm) < 2:
        return Receipt(done, seconds_each, 0, 0.0)
    return Receipt(done, seconds_each, len(warm) - 1, time.monotonic() - warm[0])


class _StopSignal:
    """Whether the task's run is over, asking the store at most once a second."""

    def __init__(self, token: RunToken | None) -> None:
        self._token = token
        self._due = 0.0
        self._stopped = False

    def __call__(self) -> bool:
        if self._token is not None and time.monotonic() >= self._due:
            self._stopped = not self._token.is_current()
            self._due = time.monotonic() + _TOKEN_SECONDS
        return self._stopped
