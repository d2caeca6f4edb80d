"""A dry run: time a few cells of each kind, and scale up to what is missing."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from dask.utils import format_bytes, format_time

from metadask.common.errors import warn
from metadask.engine.computing import Compute
from metadask.engine.driver import count_cells
from metadask.engine.job import Address
from metadask.engine.plan import Piece, RunPlan
from metadask.engine.task import computer
from metadask.store.layout import FAULTS, Cell, Unit
from metadask.store.records import DONE

_MOST_SAMPLES = 20
_SAMPLING_SECONDS = 0.5


@dataclass(frozen=True)
class Estimate:
    """What the missing part of a study is likely to cost.

    Attributes
    ----------
    cells : int
        The cells still to compute.
    cpu_seconds : float
        Their time on one core like this machine's.
    workers : int
        The workers that `seconds` assumes.
    disk_bytes : int
        The size of their values before compression.
    """

    cells: int
    cpu_seconds: float
    workers: int
    disk_bytes: int

    @property
    def seconds(self) -> float:
        """The time on `workers` workers."""
        return self.cpu_seconds / self.workers

    def __str__(self) -> str:
        if not self.cells:
            return "Nothing is left to compute."
        workers = f"{self.workers} worker{'s' * (self.workers > 1)}"
        return (
            f"{self.cells:,} cells to compute: about {format_time(self.seconds)} on {workers}, "
            f"and {format_bytes(self.disk_bytes)} before compression."
        )


def estimate(plan: RunPlan, workers: int) -> Estimate:
    pieces = plan.missing()
    kinds = defaultdict(list)
    for piece in pieces:
        kinds[piece.kind].append(piece)
    totals = np.zeros(2)
    faults: dict[str, Any] = {}
    for alike in kinds.values():
        with computer(plan.packed, plan.rules, isolate=True) as compute:
            watched = partial(_noting_faults, faults, compute)
            totals += _cost_of_one(plan, alike, watched) * sum(map(len, alike))
    for name, cause in faults.items():
        warn(f"{name!r} went wrong in the dry run, so the estimate may be far off: {cause}")
    return Estimate(count_cells(pieces), float(totals[0]), workers, int(totals[1]))


def _noting_faults(
    faults: dict[str, Any],
    compute: Compute,
    address: Address,
    units: Sequence[Unit],
    repeats: range,
) -> list[Cell]:
    cells = compute(address, units, repeats)
    faults |= {u.name: c.cause for u, c in zip(units, cells, strict=True) if c.status in FAULTS}
    return cells


def _cost_of_one(plan: RunPlan, pieces: Sequence[Piece], compute: Compute) -> np.ndarray:
    """Mean seconds and bytes for a dataset, after one that pays for imports and compiling."""
    rng = np.random.default_rng(0)
    lengths = np.array([len(piece) for piece in pieces])
    costs: list[tuple[float, int]] = []
    for number in rng.choice(len(pieces), _MOST_SAMPLES + 1, p=lengths / lengths.sum()):
        piece = pieces[number]
        costs.append(_cost(plan, piece, int(rng.choice(piece.offsets)), compute))
        if sum(seconds for seconds, _ in costs[1:]) > _SAMPLING_SECONDS:
            break
    return np.mean(costs[1:], axis=0)


def _cost(plan: RunPlan, piece: Piece, offset: int, compute: Compute) -> tuple[float, int]:
    block = piece.block
    address = plan.address(block, offset)
    starts = block.starts(block.record())[:, offset]
    item_bytes = {v.name: np.dtype(v.dtype).itemsize for v in block.lane.variables}
    began, nbytes = time.perf_counter(), 0
    for start in set(starts.tolist()) - {DONE}:
        units = [slot.unit for slot in compress(block.lane.slots, starts == start)]
        for cell in compute(address, units, range(start, block.lane.repeats)):
            nbytes += 1 + sum(np.size(v) * item_bytes[name] for name, v in cell.values.items())
    return time.perf_counter() - began, nbytes
