"""A store's arrays for Dask to slice. Each gives what was stored, or says what is damaged."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.audit import require_values
from metadask.store.blocks import Block, Lane, Slot
from metadask.store.chunks import ChunkedArray, Chunks, Index
from metadask.store.damage import damaged
from metadask.store.layout import Status, Variable, dims_of
from metadask.store.manifest import Manifest, has_manifest
from metadask.store.records import Record
from metadask.store.schema import status_array
from metadask.store.slicing import ArrayView

Positions = Sequence[range | np.ndarray]


class NamesView(ArrayView):
    """`source` or `family`, of which the first `named` positions have been written."""

    def __init__(self, array: ChunkedArray, positions: Positions, named: int) -> None:
        super().__init__(array, positions)
        self._named = named

    def read(self, numbers: list[Sequence[int]]) -> Chunks:
        for index, chunk in super().read(numbers):
            first = index[0] * self.array.chunks[0]
            unsure = slice(max(self._named - first, 0), self.shape[0] - first)
            if chunk is None or (chunk[unsure] == "").any():
                raise damaged(self.array.location, self.array.file(index), "has lost its names")
            yield index, chunk


class _CellsView(ArrayView):
    """An array whose cells the records know of."""

    def __init__(
        self, variable: Variable, array: ChunkedArray, positions: Positions, lanes: Sequence[Lane]
    ) -> None:
        super().__init__(array, positions)
        self._variable, self._lanes = variable, lanes
        self._owners = {
            slot.position: (number, slot)
            for number, lane in enumerate(lanes)
            for slot in lane.slots
            if slot.unit.axis == variable.axis
        }

    def _records(self) -> Callable[[Index], tuple[Block, Slot, Record]]:
        """Finds the record of a chunk, reading each once. The store changes, so keep it briefly."""

        @cache
        def read(lane: int, size: int, number: int) -> tuple[Block, Record]:
            block = Block(self._lanes[lane], size, number)
            return block, block.checked_record()

        def record_of(index: Index) -> tuple[Block, Slot, Record]:
            lane, slot = self._owners[index[2 : 2 + len(dims_of(self._variable.axis))]]
            number = index[1] * self.array.chunks[1] // self._lanes[lane].block_size
            block, record = read(lane, index[0], number)
            return block, slot, record

        return record_of

    def read(self, numbers: list[Sequence[int]]) -> Chunks:
        is_there = False
        for index, chunk in super().read(numbers):
            is_there |= chunk is not None
            yield index, chunk
        if not (is_there or has_manifest(self.array.location)):
            raise MetadaskError(
                f"The store {self.array.location} has been moved or deleted since it was opened, "
                "or a Dask worker cannot see it."
            )

    def _n_datasets(self, index: Index) -> int:
        length = self.array.chunks[1]
        return min(length, self.shape[1] - index[1] * length)


class StatusView(_CellsView):
    """Statuses are copies of the records, which have the last word on a cell that is pending."""

    def __init__(
        self, variable: Variable, manifest: Manifest, positions: Positions, lanes: Sequence[Lane]
    ) -> None:
        array = status_array(lanes[0].location, manifest, variable.axis)
        super().__init__(variable, array, positions, lanes)
        # Until a growth is finished, the copies may call cells done that it has made pending.
        self._is_stale = not manifest.settled

    def read(self, numbers: list[Sequence[int]]) -> Chunks:
        record_of = self._records()
        for index, chunk in super().read(numbers):
            if chunk is None or self._is_stale:
                chunk = np.zeros(self.array.chunks, self.dtype)
            if (chunk[:, : self._n_datasets(index)] == Status.PENDING).any():
                block, slot, record = record_of(index)
                recorded = record.statuses(slot.unit.key, slot.needs(block.lane.repeats))
                chunk = np.where(chunk == Status.PENDING, recorded.reshape(chunk.shape), chunk)
            yield index, chunk


class ValuesView(_CellsView):
    """A cell that is blank where it could hold values is counted against its record."""

    def __init__(self, variable: Variable, positions: Positions, lanes: Sequence[Lane]) -> None:
        super().__init__(variable, lanes[0].array(variable), positions, lanes)
        axes = dict(enumerate(variable.dims, start=len(positions) - len(variable.dims)))
        self._ragged = [axis for axis, dim in axes.items() if dim in lanes[0].ragged_dims]
        self._repeat = next((axis for axis, dim in axes.items() if dim == "repeat"), None)

    def read(self, numbers: list[Sequence[int]]) -> Chunks:
        # Only the chunks before it tell whether a blank chunk is padding.
        numbers = [range(n[-1] + 1) if a in self._ragged else n for a, n in enumerate(numbers)]
        unfinished: dict[tuple[Index, int], np.ndarray] = {}
        doubts: dict[tuple[Index, bool], list[np.ndarray]] = defaultdict(list)
        for index, chunk in super().read(numbers):
            if len(blank := self._doubtful(index, chunk, unfinished)):
                first = index[: self.ndim - len(self._variable.dims)]
                doubts[first, chunk is None].append(blank + index[1] * self.array.chunks[1])
            yield index, chunk
        record_of = self._records()
        for (first, is_absent), positions in doubts.items():
            block, slot, record = record_of(first)
            offsets = np.concatenate(positions) - block.first
            if not is_absent:  # In a sound chunk, a failure is reason enough for a blank.
                offsets = offsets[record.of(slot.unit.key)["outcome"][offsets] < Status.FAILED]
            require_values(block, slot, offsets, record)

    def _doubtful(
        self, index: Index, chunk: np.ndarray | None, unfinished: dict[Any, np.ndarray]
    ) -> np.ndarray:
        """The datasets that are blank in this chunk, other than by padding.

        A cell fills the start of a ragged dimension, so it goes on in the next chunk only if it
        reaches the end of this one. `unfinished` keeps those that do, by next chunk and axis.
        """
        count = self._n_datasets(index)
        doubtful = np.ones(count, dtype=bool)
        for axis in self._ragged:
            if index[axis]:
                doubtful &= unfinished.pop((index, axis), False)
        if chunk is not None:
            filled = self.array.is_filled(chunk[:, :count])
            for axis in self._ragged:
                following = (*index[:axis], index[axis] + 1, *index[axis + 1 :])
                last = filled.take([-1], axis)
                unfinished[following, axis] = _any(last.reshape(count, -1))
            doubtful &= self._is_blank(index, filled)
        return np.flatnonzero(doubtful)

    def _is_blank(self, index: Index, filled: np.ndarray) -> np.ndarray | bool:
        """By dataset, whether it has no value here, or none in one of the repeats."""
        if filled.all():
            return False
        if self._repeat is None:
            return ~_any(filled.reshape(filled.shape[1], -1))
        repeats = self.shape[self._repeat] - index[self._repeat] * self.array.chunks[self._repeat]
        filled = np.moveaxis(filled, self._repeat, 2)[0, :, :repeats]
        return _any(~_any(filled.reshape(*filled.shape[:2], -1)))


def _any(mask: np.ndarray) -> np.ndarray:
    return np.asarray(mask.any(axis=-1))
