"""A dry run: time a few cells of each kind, and scale up to what is missing."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from dask.utils import format_bytes, format_time

from metadask.common.errors import warn
from metadask.engine.computing import Compute, PackedJob
from metadask.engine.sandbox import computer
from metadask.store import FAULTS, Block, Piece, Store, route_lines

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
    routes : dict
        "compiled" or "ordinary" for each classifier.
    reasons : dict
        Why a classifier takes the ordinary route.
    """

    cells: int
    cpu_seconds: float
    workers: int
    disk_bytes: int
    routes: dict[str, str] = field(default_factory=dict, hash=False)
    reasons: dict[str, str] = field(default_factory=dict, hash=False)

    @property
    def seconds(self) -> float:
        """The time on `workers` workers."""
        return self.cpu_seconds / self.workers

    def __str__(self) -> str:
        if not self.cells:
            return "Nothing is left to compute."
        workers = f"{self.workers} worker{'s' * (self.workers > 1)}"
        cost = (
            f"{self.cells:,} cells to compute: about {format_time(self.seconds)} on {workers}, "
            f"and {format_bytes(self.disk_bytes)} before compression."
        )
        return "\n".join([cost, *route_lines(self.routes, self.reasons)])

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text(str(self))


def estimate(store: Store, job: PackedJob, workers: int, reasons: dict[str, str]) -> Estimate:
    pieces = store.missing()
    kinds = defaultdict(list)
    for piece in pieces:
        kinds[piece.kind].append(piece)
    totals = np.zeros(2)
    faults: dict[str, Any] = {}
    for alike in kinds.values():
        with computer(job, isolate=True) as compute:
            cost = partial(_cost, store, compute, faults)
            totals += _mean_cost(alike, cost) * sum(map(len, alike))
    for name, cause in faults.items():
        warn(f"{name!r} went wrong in the dry run, so the estimate may be far off: {cause}")
    cells = sum(piece.n_cells for piece in pieces)
    routes = {unit.name: unit.route for unit in store.layout.units if unit.route}
    return Estimate(cells, float(totals[0]), workers, int(totals[1]), routes, reasons)


def _mean_cost(
    pieces: Sequence[Piece], cost: Callable[[Block, int], tuple[float, int]]
) -> np.ndarray:
    """Mean seconds and bytes for a dataset, after one that pays for imports and compiling."""
    rng = np.random.default_rng(0)
    lengths = np.array([len(piece) for piece in pieces])
    costs: list[tuple[float, int]] = []
    for number in rng.choice(len(pieces), _MOST_SAMPLES + 1, p=lengths / lengths.sum()):
        piece = pieces[number]
        costs.append(cost(piece.block, int(rng.choice(piece.offsets))))
        if sum(seconds for seconds, _ in costs[1:]) > _SAMPLING_SECONDS:
            break
    return np.mean(costs[1:], axis=0)


def _cost(
    store: Store, compute: Compute, faults: dict[str, Any], block: Block, offset: int
) -> tuple[float, int]:
    """The seconds and bytes of one dataset. The causes of its faults go into `faults`."""
    address, (requests,) = store.address(block, offset), block.requests(np.array([offset]))
    item_bytes = {v.name: np.dtype(v.dtype).itemsize for v in block.lane.variables}
    began, nbytes = time.perf_counter(), 0
    for units, repeats, _ in requests:
        for unit, cell in zip(units, compute(address, units, repeats), strict=True):
            nbytes += 1 + sum(np.size(v) * item_bytes[name] for name, v in cell.values.items())
            if cell.status in FAULTS:
                faults[unit.name] = cell.cause
    return time.perf_counter() - began, nbytes
