"""Saving computed cells into a block."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.blocks import Block, Request, Slot, for_region
from metadask.store.layout import FAULTS, Cell, Variable
from metadask.store.records import Record
from metadask.store.writing import WritableArray, writable_array

_LEAST_SAVE_SECONDS = 2.0
_WORK_PER_SAVE = 30
_MOST_UNSAVED_BYTES = 64 * 2**20


class _Rectangle(NamedTuple):
    """Cells by slot and offset, of one line and from one repeat on, so that one write fits all."""

    slots: list[Slot]
    start: int
    offsets: np.ndarray
    cells: list[list[Cell]]


class Batch:
    """Cells on their way into one block. Saving one that is already there changes nothing."""

    def __init__(self, block: Block) -> None:
        block.lane.stored_repeats()  # Before any work is done for a store that is out of sight.
        self._block, self._nbytes = block, 0
        self._due = time.monotonic() + _LEAST_SAVE_SECONDS
        self._cells: dict[tuple[int, int], dict[int, Cell]] = defaultdict(dict)
        lane = block.lane
        self._bulky = [v.name for v in lane.variables if lane.ragged_dims.intersection(v.dims)]

    def add(self, offset: int, request: Request, cells: Sequence[Cell]) -> None:
        """The cells hold just the request's repeats, and their causes are text."""
        for number, cell in zip(request.slots, cells, strict=True):
            self._cells[number, request.repeats.start][offset] = cell
            for name in self._bulky:
                self._nbytes += getattr(cell.values.get(name), "nbytes", 0)

    def save_if_due(self) -> None:
        """Save as often as can be while saving stays a small part of the time."""
        began = time.monotonic()
        if began >= self._due or self._nbytes > _MOST_UNSAVED_BYTES:
            self.save()
            now = time.monotonic()
            self._due = now + max(_LEAST_SAVE_SECONDS, _WORK_PER_SAVE * min(now - began, 1))

    def save(self) -> None:
        if not self._cells:
            return
        with self._block.editing() as record:
            for rectangle in self._rectangles(record):
                self._clear(record, rectangle)
                self._mark(record, rectangle, self._write(rectangle))
        self._cells.clear()
        self._nbytes = 0

    def _rectangles(self, record: Record) -> Iterator[_Rectangle]:
        found: dict[tuple[Any, int, bytes], _Rectangle] = {}
        for slot, start, cells in self._still_needed(record):
            offsets = np.array(sorted(cells))
            key = (slot.line, start, offsets.tobytes())
            rectangle = found.setdefault(key, _Rectangle([], start, offsets, []))
            rectangle.slots.append(slot)
            rectangle.cells.append([cells[offset] for offset in offsets.tolist()])
        return iter(found.values())

    def _still_needed(self, record: Record) -> Iterator[tuple[Slot, int, dict[int, Cell]]]:
        """Cells by their first repeat, without what another task has saved in the meantime."""
        starts = self._block.starts(record)
        for (number, start), cells in self._cells.items():
            slot, offsets = self._block.lane.slots[number], np.array(list(cells))
            needed, variables = starts[number, offsets], self._variables(slot)
            for first in np.unique(needed[needed >= start]).tolist():
                wanted = {offset: cells[offset] for offset in offsets[needed == first].tolist()}
                if first > start:
                    wanted = {o: _later(c, first - start, variables) for o, c in wanted.items()}
                elif first == 0:
                    self._spare_values(record, slot, wanted)
                if wanted:
                    yield slot, first, wanted

    def _spare_values(self, record: Record, slot: Slot, cells: dict[int, Cell]) -> None:
        """A fault that has fewer values than an earlier attempt left is only marked."""
        marks, repeats = record.of(slot.unit.key), slot.needs(self._block.lane.repeats)
        for offset in cells.keys() & np.flatnonzero(marks["filled"]).tolist():
            cell, held = cells[offset], marks["filled"][offset]
            if cell.status in FAULTS and _n_values(cell, self._variables(slot)) < held:
                (cause,) = record.number_causes([str(cell.cause or "")])
                marks[offset] = (cell.status, repeats, held, cause)
                del cells[offset]

    def _variables(self, slot: Slot) -> list[Variable]:
        return self._block.lane.variables_of(slot.unit.axis)

    def _clear(self, record: Record, rectangle: _Rectangle) -> None:
        """Remove what an earlier attempt left, which the new cells may not cover."""
        for slot in rectangle.slots if rectangle.start == 0 else ():
            used = rectangle.offsets[record.of(slot.unit.key)["filled"][rectangle.offsets] > 0]
            for variable in self._variables(slot) if len(used) else ():
                array = writable_array(self._block.lane.location, variable.name)
                array.set_orthogonal_selection(self._block.region(used, [slot]), variable.fill)

    def _write(self, rectangle: _Rectangle) -> np.ndarray:
        """Write the values, and count those that are not fill, by offset and slot."""
        lane, offsets = self._block.lane, rectangle.offsets
        filled = np.zeros((len(offsets), len(rectangle.slots)), dtype=np.uint32)
        for variable in self._variables(rectangle.slots[0]):
            if rectangle.start and "repeat" not in variable.dims:
                continue
            array = writable_array(lane.location, variable.name)
            # Chunk by chunk, so that one long table does not pad a whole block.
            edges = np.flatnonzero(np.diff(offsets // array.chunks[1])) + 1
            for first, last in zip([0, *edges], [*edges, len(offsets)], strict=True):
                values = _stack(variable, [cells[first:last] for cells in rectangle.cells])
                if values is not None:
                    self._put(
                        array, variable, rectangle._replace(offsets=offsets[first:last]), values
                    )
                    filled[first:last] += count_filled(values, variable, keep=2)
        return filled

    def _put(
        self, array: WritableArray, variable: Variable, where: _Rectangle, values: np.ndarray
    ) -> None:
        firsts = [where.start if dim == "repeat" else 0 for dim in variable.dims]
        trailing = [slice(a, a + n) for a, n in zip(firsts, values.shape[2:], strict=True)]
        region = (*self._block.region(where.offsets, where.slots), *trailing)
        ends = [part.stop if isinstance(part, slice) else part.max() + 1 for part in region]
        if np.greater(ends, array.shape).any():  # The rest would be dropped in silence.
            raise MetadaskError(f"Cells up to {ends} do not fit {variable.name}, {array.shape}.")
        array.set_orthogonal_selection(region, for_region(values, variable.axis))

    def _mark(self, record: Record, rectangle: _Rectangle, filled: np.ndarray) -> None:
        for slot, cells, counts in zip(rectangle.slots, rectangle.cells, filled.T, strict=True):
            marks = record.of(slot.unit.key)[rectangle.offsets]
            if rectangle.start == 0:
                marks[:] = 0
            outcomes = np.array([int(cell.status) for cell in cells], dtype=np.uint8)
            causes = record.number_causes([str(cell.cause or "") for cell in cells])
            marks["cause"] = np.where(outcomes > marks["outcome"], causes, marks["cause"])
            marks["outcome"] = np.maximum(outcomes, marks["outcome"])
            marks["repeats"] = slot.needs(self._block.lane.repeats)
            marks["filled"] += counts
            record.of(slot.unit.key)[rectangle.offsets] = marks


def count_filled(values: np.ndarray, variable: Variable, *, keep: int) -> np.ndarray:
    """How many values differ from the fill value, over all but the first `keep` dimensions."""
    differs = values == values if np.isnan(variable.fill) else values != variable.fill
    return differs.sum(axis=tuple(range(keep, values.ndim)), dtype=np.uint32)


def _n_values(cell: Cell, variables: Sequence[Variable]) -> int:
    given = [variable for variable in variables if variable.name in cell.values]
    return sum(int(count_filled(np.asarray(cell.values[v.name]), v, keep=0)) for v in given)


def _later(cell: Cell, skipped: int, variables: Sequence[Variable]) -> Cell:
    """The cell without its first repeats."""
    values = {
        v.name: np.delete(cell.values[v.name], np.s_[:skipped], axis=v.dims.index("repeat"))
        for v in variables
        if "repeat" in v.dims and v.name in cell.values
    }
    return cell._replace(values=values)


def _stack(variable: Variable, cells: Sequence[Sequence[Cell]]) -> np.ndarray | None:
    """An array by offset and slot, padded to the largest cell; None if there are no values."""
    given: list[tuple[int, int, Any]] = [
        (offset, slot, cell.values[variable.name])
        for slot, of_slot in enumerate(cells)
        for offset, cell in enumerate(of_slot)
        if variable.name in cell.values
    ]
    if not given:
        return None
    shapes = {np.shape(value) for *_, value in given} if variable.dims else {()}
    largest = tuple(map(max, zip(*shapes, strict=True)))
    stacked = np.full((len(cells[0]), len(cells), *largest), variable.fill, dtype=variable.dtype)
    for offset, slot, value in given:
        corner: tuple[Any, ...] = tuple(map(slice, np.shape(value))) if len(shapes) > 1 else ()
        stacked[(offset, slot, *corner)] = value
    return stacked if stacked.size else None
