"""From a job and the user's options to a store that is ready and a plan for it."""

import math
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any, TypedDict

import numpy as np
from distributed import Client

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.engine.code_check import refuse_edited_code
from metadask.engine.computing import pack
from metadask.engine.job import Job
from metadask.engine.plan import RunPlan
from metadask.engine.sandbox import CAN_ISOLATE, Rules
from metadask.store.assets import read_asset, write_assets
from metadask.store.growth import grow
from metadask.store.lanes import blocks_of
from metadask.store.layout import FAULTS, Status
from metadask.store.location import Location
from metadask.store.locks import writer_lock
from metadask.store.reconcile import reconcile
from metadask.store.redefinition import manifest_for

_LARGEST_BLOCK = 32_768
_LONGEST_TIME_LIMIT = 1e8


class Options(TypedDict, total=False):
    """The keywords that `run`, `start` and `to_delayed` share. `BaseStudy.run` describes them."""

    block_size: int | None
    time_limit: float | None
    raise_errors: bool
    retry: bool | str | Collection[str]
    check_code: bool
    storage_options: Mapping[str, Any] | None


def prepare(
    job: Job, location: Location, options: Options, client: Client | None, held: ExitStack
) -> RunPlan:
    """Grow the store for a job, leaving its writer's lock in `held`. A refusal changes nothing."""
    rules, retried, block_size = _read_options(options)
    layout = job.layout()
    packed = pack(job.for_workers(partial(read_asset, location)))
    reconcile(manifest_for(location, layout), layout, block_size)  # Refuse before making a folder.
    held.enter_context(writer_lock(location))
    stored = manifest_for(location, layout)
    target = reconcile(stored, layout, block_size)
    plan = RunPlan(location, target, layout, packed, rules, block_size or target.block_size)
    write_assets(location, job.assets())
    if stored is not None and options.get("check_code", True):
        refuse_edited_code(replace(plan, manifest=stored), client)
    plan = replace(plan, manifest=grow(location, target, job.origins, layout.series))
    if retried:
        _reopen(plan, retried)
    return plan


def _read_options(options: Options) -> tuple[Rules, set[Status], int | None]:
    for name in options.keys() - Options.__annotations__.keys():
        raise unknown_name("option", name, [*Options.__annotations__, "workers", "progress"])
    rules = Rules(checked_time_limit(options.get("time_limit")), options.get("raise_errors", False))
    retried = _retried(options.get("retry", False))
    if rules.raise_errors:
        retried.add(Status.FAILED)  # Only its text is stored, so an error must happen again.
    block_size = options.get("block_size")
    if block_size is not None:
        block_size = whole_number("block_size", block_size, least=1, most=_LARGEST_BLOCK)
    return rules, retried, block_size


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


def _reopen(plan: RunPlan, outcomes: Collection[Status]) -> None:
    """Make the study's cells with these outcomes pending again."""
    asked = plan.manifest.datasets.among(plan.layout.draws)
    for block in blocks_of(plan.location, plan.manifest, plan.layout):
        offsets, record = np.flatnonzero(asked[block.span]), block.record()
        found = {
            key: offsets[np.isin(record.of(key)["outcome"][offsets], list(outcomes))]
            for key in (slot.unit.key for slot in block.lane.slots)
        }
        if any(map(len, found.values())):
            with block.editing() as record:
                for key, cells in found.items():
                    record.reopen(key, cells)
