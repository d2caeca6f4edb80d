"""Catching edits to the user's code, which no name or parameter shows, by recomputing a cell."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any
from uuid import uuid4

import numpy as np
from distributed import Client

from metadask.common.errors import MetadaskError
from metadask.engine.computing import describe
from metadask.engine.job import Address
from metadask.engine.plan import RunPlan
from metadask.engine.sandbox import Rules
from metadask.engine.task import computer
from metadask.store.cells import read_cell
from metadask.store.lanes import Block, Slot, blocks_of
from metadask.store.layout import Cell, Status

# Errors are counts, so unseeded code can repeat itself by chance a few times.
_CONFIRMATIONS = 5


@dataclass(frozen=True)
class _Sample:
    block: Block
    slot: Slot
    offset: int
    address: Address
    repeats: range


def refuse_edited_code(plan: RunPlan, client: Client | None) -> None:
    """`plan` holds the store as it is, before any growth."""
    samples = list(_samples(plan))
    rules = replace(plan.rules, raise_errors=False)
    checks = [partial(_has_changed, plan.packed, rules, each) for each in samples]
    if client is None or not client.nthreads():  # A batch system's first worker may take hours.
        changed = [check() for check in checks]
    else:
        keys = [f"metadask_check_code-{uuid4().hex}" for _ in checks]
        changed = client.gather(
            [client.submit(c, key=k) for c, k in zip(checks, keys, strict=True)]
        )
    found = [describe(s.slot.unit, s.address) for s, c in zip(samples, changed, strict=True) if c]
    if found:
        raise MetadaskError(
            f"This study conflicts with the one in the store: {found[0]} no longer gives the "
            "stored result, so its code or the code that makes the data has changed. Use another "
            "store, give it a new name, or pass check_code=False to keep the stored cells."
        )


def _samples(plan: RunPlan) -> Iterator[_Sample]:
    """The first successful cell of each unit that the user's code has a hand in."""
    layout, manifest = plan.layout, plan.manifest
    unchecked = {unit.key for unit in layout.units if unit.lane or layout.shares_user_code}
    unchecked &= {unit.key for unit in manifest.units}
    if not unchecked:
        return
    blocks = blocks_of(plan.location, manifest, layout)
    asked = manifest.datasets.among(layout.draws)
    # A substitute rule may hide the user's code, so its cell is the second choice.
    for outcome, block in product((Status.OK, Status.FALLBACK), blocks):
        for slot in (slot for slot in block.lane.slots if slot.unit.key in unchecked):
            marks = block.record().of(slot.unit.key)[: len(asked[block.span])]
            usable = asked[block.span] & (marks["outcome"] == outcome) & (marks["filled"] > 0)
            if offsets := np.flatnonzero(usable).tolist():
                unchecked.remove(slot.unit.key)
                repeats = range(min(int(marks["repeats"][offsets[0]]), layout.repeats))
                yield _Sample(block, slot, offsets[0], plan.address(block, offsets[0]), repeats)


def _has_changed(packed: bytes, rules: Rules, sample: _Sample) -> bool:
    stored = read_cell(sample.block, sample.slot, sample.offset)
    with computer(packed, rules, isolate=True) as compute:

        def recompute() -> Cell:
            return compute(sample.address, [sample.slot.unit], sample.repeats)[0]

        fresh = recompute()
        if fresh.status > Status.FALLBACK or _agrees(fresh.values, stored):
            return False  # A fault proves no edit, and is reported if new cells meet it too.
        return all(_agrees(recompute().values, fresh.values) for _ in range(_CONFIRMATIONS))


def _agrees(values: Mapping[str, Any], others: Mapping[str, Any]) -> bool:
    """Whether `values` are the start of `others`, to within what another processor may change."""
    for name, value in values.items():
        corner = np.asarray(others.get(name, np.nan))[tuple(map(slice, np.shape(value)))]
        if corner.shape != np.shape(value):
            return False
        if not np.allclose(value, corner, rtol=1e-4, atol=1e-6, equal_nan=True):
            return False
    return True
