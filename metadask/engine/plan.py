"""From a job and the user's options to a store that is ready, and the tasks that fill it."""

import math
import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, TypedDict
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed
from distributed import Client

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.engine.code_check import refuse_ambiguous, refuse_edited_code
from metadask.engine.computing import PackedJob, pack
from metadask.engine.job import Job
from metadask.engine.sandbox import CAN_ISOLATE
from metadask.engine.task import Task, run_task
from metadask.store import FAULTS, TASK_PREFIX, Piece, Status, Store, StorePath

_LARGEST_BLOCK = 32_768
_LONGEST_TIME_LIMIT = 1e8
_LEAST_DELAYED_TASKS = 16
_LEAST_DELAYED_USER_TASKS = 64


class Options(TypedDict, total=False):
    """The keywords that `run`, `start` and `to_delayed` share. `BaseStudy.run` describes them."""

    block_size: int | None
    time_limit: float | None
    raise_errors: bool
    retry: bool | str | Collection[str]
    check_code: bool
    storage_options: Mapping[str, Any] | None


@dataclass(frozen=True, repr=False)
class RunPlan:
    """A job and the store that is ready for it. `most_per_task` bounds the datasets in a task."""

    store: Store
    job: PackedJob
    most_per_task: int

    def delayed(self, piece: Piece, **settings: Any) -> Delayed:
        lane, offsets = piece.block.lane, piece.offsets.astype(np.int64)
        has_user_code = self.store.layout.shares_user_code or any(s.unit.lane for s in lane.slots)
        isolate = has_user_code or piece.failed_attempts > 0 or self.job.time_limit is not None
        series, draws, n_train = self.store.addresses(piece.block, offsets)
        task = Task(self.job, piece.block, offsets, series, draws, n_train, isolate, **settings)
        # The dashboard groups tasks by the part of their key before the first hyphen.
        name = lane.slots[0].unit.name if lane.name and len(lane.slots) == 1 else lane.name
        label = re.sub(r"\W+", "_", f"{TASK_PREFIX}{name or 'built_in'} n{n_train}")
        # A key that is still alive on the scheduler would return another task's result.
        key = f"{label}-{uuid4().hex}"
        return dask.delayed(partial(run_task, task), name=f"call-{key}")(dask_key_name=key)

    def all_delayed(self) -> list[Delayed]:
        """Without knowing the costs or the workers: enough tasks to share, and few to schedule."""
        pieces = self.store.missing()
        datasets = sum(map(len, pieces))
        tasks = []
        for piece in pieces:
            least = _LEAST_DELAYED_USER_TASKS if piece.block.lane.name else _LEAST_DELAYED_TASKS
            step = min(math.ceil(datasets / least), self.most_per_task)
            tasks += [self.delayed(piece[at : at + step]) for at in range(0, len(piece), step)]
        return tasks


def prepare(
    job: Job, path: StorePath, options: Options, client: Client | None, held: ExitStack
) -> RunPlan:
    """Grow the store for a job, leaving its writer's lock in `held`. A refusal changes nothing."""
    for name in options.keys() - Options.__annotations__.keys():
        raise unknown_name("option", name, [*Options.__annotations__, "workers", "progress"])
    time_limit = checked_time_limit(options.get("time_limit"))
    raise_errors, retried = options.get("raise_errors", False), _retried(options.get("retry"))
    if raise_errors:
        retried.add(Status.FAILED)  # Only its text is stored, so an error must happen again.
    if (block_size := options.get("block_size")) is not None:
        block_size = whole_number("block_size", block_size, least=1, most=_LARGEST_BLOCK)

    store, _ = planned_store(job, path, options.get("storage_options"), block_size)
    packed = PackedJob(pack(job.for_workers(store.asset_reader())), time_limit, raise_errors)
    held.enter_context(store.writing())
    check_code = options.get("check_code", True)
    check = partial(refuse_edited_code, packed, client) if check_code else refuse_ambiguous
    store = store.grow(job.origins, job.assets(), check)
    if retried:
        store.reopen(retried)
    return RunPlan(store, packed, block_size or store.manifest.block_size)


def planned_store(
    job: Job, path: StorePath, storage: Mapping[str, Any] | None, block_size: int | None = None
) -> tuple[Store, dict[str, str]]:
    """Fit the job to the store, and write nothing. Also gives the reasons for ordinary routes."""
    job.follow(Store.layout_at(path, storage))
    reasons = job.choose_routes(Store.routes_at(path, job.layout(), storage))
    return Store.planned(path, job.layout(), storage, block_size), reasons


def checked_time_limit(seconds: Any) -> float | None:
    if seconds is None or seconds == math.inf:
        return None
    is_number = isinstance(seconds, Real) and not isinstance(seconds, bool)
    if not is_number or not 0 < seconds <= _LONGEST_TIME_LIMIT:
        raise MetadaskError(f"time_limit must be a positive number of seconds, not {seconds!r}.")
    if not CAN_ISOLATE:
        raise MetadaskError("time_limit needs Linux or macOS.")
    return float(seconds)


def _retried(retry: Any) -> set[Status]:
    if not isinstance(retry, Collection):
        return set(FAULTS if retry else ())
    faults = {status.name.lower(): status for status in FAULTS}
    names = [retry] if isinstance(retry, str) else retry
    return {faults[one_of("status to retry", name, faults)] for name in names}
