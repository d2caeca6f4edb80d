"""The missing work, and how it is cut into tasks."""

import math
import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self
from uuid import uuid4

import dask
import numpy as np
from dask.delayed import Delayed

from metadask.engine.job import Address
from metadask.engine.sandbox import Rules
from metadask.engine.task import Task, run_task
from metadask.store.lanes import Block, blocks_of
from metadask.store.layout import Layout
from metadask.store.location import Location
from metadask.store.manifest import Manifest
from metadask.store.records import DONE

_LEAST_DELAYED_TASKS = 16
_LEAST_DELAYED_USER_TASKS = 64


@dataclass(frozen=True)
class Piece:
    """Datasets of one block, with the number of cells that each lacks."""

    block: Block
    offsets: np.ndarray
    cells: np.ndarray
    lost_workers: int = 0

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, part: slice) -> Self:
        return replace(self, offsets=self.offsets[part], cells=self.cells[part])

    @property
    def kind(self) -> tuple[str, int]:
        """Pieces of one kind cost about the same for each dataset."""
        return self.block.lane.name, self.block.size_position


@dataclass(frozen=True, repr=False)
class RunPlan:
    """A study and the store that has been made ready for it.

    `most_per_task` bounds the datasets in a task.
    """

    location: Location
    manifest: Manifest
    layout: Layout
    packed: bytes
    rules: Rules
    most_per_task: int

    def missing(self) -> list[Piece]:
        return find_missing(self.location, self.manifest, self.layout)

    def address(self, block: Block, offset: int) -> Address:
        names, series, draws = self.manifest.datasets
        position, n_train = block.first + offset, self.manifest.sizes[block.size_position]
        return Address(names[series[position]], int(draws[position]), n_train)

    def delayed(self, piece: Piece, **settings: Any) -> Delayed:
        block, datasets = piece.block, self.manifest.datasets
        positions = block.first + piece.offsets.astype(np.int64)
        task = Task(
            packed=self.packed,
            rules=self.rules,
            block=block,
            n_train=self.manifest.sizes[block.size_position],
            offsets=piece.offsets.astype(np.int64),
            series=datasets.names[datasets.series[positions]].tolist(),
            draws=datasets.draws[positions],
            isolate=piece.lost_workers > 0 or self.layout.shares_user_code,
            **settings,
        )
        # A key that is still alive on the scheduler would return another task's result.
        key = f"{_label(task)}-{uuid4().hex}"
        return dask.delayed(partial(run_task, task), name=f"call-{key}")(dask_key_name=key)

    def all_delayed(self) -> list[Delayed]:
        """Without knowing the costs or the workers: enough tasks to share, and few to schedule."""
        pieces = self.missing()
        datasets = sum(map(len, pieces))
        tasks = []
        for piece in pieces:
            least = _LEAST_DELAYED_USER_TASKS if piece.block.lane.name else _LEAST_DELAYED_TASKS
            step = min(math.ceil(datasets / least), self.most_per_task)
            tasks += [self.delayed(piece[at : at + step]) for at in range(0, len(piece), step)]
        return tasks


def find_missing(location: Location, manifest: Manifest, layout: Layout) -> list[Piece]:
    asked = manifest.datasets.among(layout.draws)
    pieces = []
    for block in blocks_of(location, manifest, layout):
        wanted = asked[block.span]
        if wanted.any():
            cells = (block.starts(block.record()) != DONE).sum(axis=0)[: len(wanted)] * wanted
            offsets = np.flatnonzero(cells)
            pieces.append(Piece(block, offsets.astype(np.uint16), cells[offsets].astype(np.uint16)))
    return [piece for piece in pieces if len(piece)]


def _label(task: Task) -> str:
    """The dashboard groups tasks by the part of their key before the first hyphen."""
    lane = task.block.lane
    name = lane.slots[0].unit.name if lane.name and len(lane.slots) == 1 else lane.name
    return re.sub(r"\W+", "_", f"metadask {name or 'built_in'} n{task.n_train}")
