"""Whether cells still hold as many values as their record says were written."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from metadask.store.blocks import Block, Slot
from metadask.store.chunks import ChunkedArray, Index
from metadask.store.damage import damaged
from metadask.store.layout import Status
from metadask.store.records import Record

_LOOKS = 3

ChunkLists = Iterable[tuple[ChunkedArray, Sequence[Index]]]


def require_values(block: Block, slot: Slot, offsets: np.ndarray, record: Record) -> None:
    """Raise if one of these cells has lost values. Read `record` before any of their chunks.

    It takes no lock. A run may clear a cell that it retries, so a loss must outlast fresh records.
    """
    for _ in range(_LOOKS):
        marks = record.of(slot.unit.key)[offsets]
        is_due = (marks["outcome"] != Status.PENDING) & (marks["filled"] > 0)
        if not is_due.any():
            return
        found = count_values(block, stored_chunks(block, slot, offsets[is_due]))[offsets]
        is_lost = is_due & (found < marks["filled"])
        if slot.repeated and is_lost.any():
            # With more repeats, a run replaces a failed cell without reopening it first.
            lacks_repeats = marks["repeats"] < block.lane.present_repeats()
            is_lost &= ~(lacks_repeats & (marks["outcome"] == Status.FAILED))
        if not len(offsets := offsets[is_lost]):
            return
        record = block.checked_record()
    raise damaged(block.lane.location, block.place_of(slot), "has lost a chunk")


def stored_chunks(block: Block, slot: Slot, offsets: np.ndarray) -> ChunkLists:
    """The chunks that these cells have just now, however the arrays have grown."""
    for variable in block.lane.variables_of(slot.unit.axis):
        array = block.lane.array(variable)
        indices = block.first_chunks(array, slot, offsets)
        if variable.dims:
            indices = [index for first in indices for index in array.stored(first)]
        yield array, indices


def count_values(
    block: Block, chunks: ChunkLists, skip: Callable[[str], None] | None = None
) -> np.ndarray:
    """By offset in the block, how many values of these chunks are not the fill value."""
    found = np.zeros(block.lane.block_size, dtype=np.uint32)
    for array, indices in chunks:
        length = array.chunks[1]
        for index, chunk in array.read(indices, skip):
            if chunk is not None:
                counts = array.is_filled(chunk).reshape(length, -1).sum(axis=1, dtype=np.uint32)
                found[index[1] * length - block.first :][:length] += counts
    return found
