"""The Dask task: compute the missing cells of some datasets of one block, and save them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from metadask import __version__
from metadask.common.errors import MetadaskError
from metadask.common.threads import one_thread
from metadask.engine.computing import Compute, compute_here, unpack
from metadask.engine.job import Address
from metadask.engine.sandbox import CAN_ISOLATE, Rules, Stopped, sandboxed
from metadask.store.activity import is_current
from metadask.store.cells import Batch
from metadask.store.lanes import Block, Lane
from metadask.store.layout import Unit
from metadask.store.records import DONE

_LEAST_SAVE_SECONDS = 2.0
_WORK_PER_SAVE = 30
_MOST_UNSAVED_BYTES = 64 * 2**20
_TOKEN_SECONDS = 1.0


@dataclass(frozen=True, repr=False)
class Task:
    """
    Attributes
    ----------
    packed : the pickled job
    offsets, series, draws : the datasets, by their place in the block and their identity
    isolate : use a sandbox even for metadask's own code
    token : the run that this task belongs to; it stops when that is over
    budget : seconds after which to hand the remaining datasets back
    version : of metadask on the client
    """

    packed: bytes
    rules: Rules
    block: Block
    n_train: int
    offsets: np.ndarray
    series: Sequence[str]
    draws: np.ndarray
    isolate: bool = False
    token: str | None = None
    budget: float = float("inf")
    version: str = __version__


class Receipt(NamedTuple):
    """How many of a task's datasets, from the first on, are done; and the cost of one."""

    datasets: int
    seconds_each: float


def run_task(task: Task) -> Receipt:
    """Safe to run twice, even at once: it skips what is done and saves under the block's lock."""
    check_version(task.version)
    task.block.lane.stored_repeats()
    should_stop, batch = _StopSignal(task), _TimedBatch(task.block)
    times = [time.monotonic()]
    with _computer(task, should_stop) as compute:
        try:
            with suppress(Stopped):
                for address, offset, starts in _datasets(task):
                    if should_stop() or (len(times) > 2 and times[-1] - times[1] > task.budget):
                        break
                    _compute_dataset(compute, task.block.lane, batch, address, offset, starts)
                    batch.save_if_due()
                    times.append(time.monotonic())
                    if times[-1] - times[-2] > task.budget:
                        break
        finally:
            batch.save()
    # The first dataset pays for imports and compiling, so it counts only if it is alone.
    costs = np.diff(times[1:] if len(times) > 2 else times)
    return Receipt(len(times) - 1, float(costs.mean()) if len(costs) else 0.0)


def check_version(client_version: str) -> None:
    if client_version != __version__:
        raise MetadaskError(
            f"A worker has metadask {__version__}, and the client {client_version}. "
            "Install the same version on both."
        )


@contextmanager
def computer(
    packed: bytes, rules: Rules, *, isolate: bool, should_stop: Callable[[], bool] = lambda: False
) -> Iterator[Compute]:
    if isolate and CAN_ISOLATE:
        with sandboxed(packed, rules, should_stop) as compute:
            yield compute
    else:
        job = unpack(packed)
        with one_thread():
            yield partial(compute_here, job, rules.raise_errors)


def _computer(task: Task, should_stop: Callable[[], bool]) -> AbstractContextManager[Compute]:
    has_user_code = any(slot.unit.lane for slot in task.block.lane.slots)
    isolate = task.isolate or has_user_code or task.rules.time_limit is not None
    return computer(task.packed, task.rules, isolate=isolate, should_stop=should_stop)


def _datasets(task: Task) -> Iterator[tuple[Address, int, tuple[int, ...]]]:
    starts = task.block.starts(task.block.record())[:, task.offsets].T.tolist()
    columns = (task.series, task.draws.tolist(), task.offsets.tolist(), starts)
    for series, draw, offset, of_slots in zip(*columns, strict=True):
        yield Address(series, draw, task.n_train), offset, tuple(of_slots)


def _compute_dataset(
    compute: Compute,
    lane: Lane,
    batch: Batch,
    address: Address,
    offset: int,
    starts: tuple[int, ...],
) -> None:
    for start, numbers in _slots_by_start(starts):
        units: list[Unit] = [lane.slots[number].unit for number in numbers]
        cells = compute(address, units, range(start, lane.repeats))
        for number, cell in zip(numbers, cells, strict=True):
            batch.add(number, offset, start, cell)


@lru_cache(maxsize=64)
def _slots_by_start(starts: tuple[int, ...]) -> list[tuple[int, list[int]]]:
    return [
        (start, [number for number, own in enumerate(starts) if own == start])
        for start in sorted(set(starts) - {DONE})
    ]


class _TimedBatch(Batch):
    """Saves as often as it can while saving stays a small part of the time."""

    def __init__(self, block: Block) -> None:
        super().__init__(block)
        self._due = time.monotonic() + _LEAST_SAVE_SECONDS

    def save_if_due(self) -> None:
        began = time.monotonic()
        if began >= self._due or self.nbytes > _MOST_UNSAVED_BYTES:
            self.save()
            now = time.monotonic()
            self._due = now + max(_LEAST_SAVE_SECONDS, _WORK_PER_SAVE * min(now - began, 1))


class _StopSignal:
    """Whether the task's run is over, asking the store at most once a second."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._due = 0.0
        self._stopped = False

    def __call__(self) -> bool:
        if self._task.token is not None and time.monotonic() >= self._due:
            self._stopped = not is_current(self._task.block.lane.location, self._task.token)
            self._due = time.monotonic() + _TOKEN_SECONDS
        return self._stopped
