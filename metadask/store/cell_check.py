"""Comparing a store's chunks and statuses with its records, and reopening the cells that lost."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import product

import numpy as np

from metadask.store.cells import count_filled
from metadask.store.inspection import UNREADABLE, Findings, Inspection
from metadask.store.lanes import Block, Slot, blocks_of
from metadask.store.layout import Status, Variable
from metadask.store.location import Location
from metadask.store.locks import StoreReadOnlyError, block_lock
from metadask.store.manifest import Manifest
from metadask.store.records import DAMAGE, Record

_Index = tuple[int, ...]


class CellCheck(Inspection):
    def __init__(
        self, location: Location, manifest: Manifest, verdict: Findings, repair: bool
    ) -> None:
        super().__init__(location, verdict, repair)
        self._manifest = manifest
        self._unreadable: list[str] = []
        self._chunks: dict[tuple[str, int, int, int], list[_Index]] = defaultdict(list)

    def run(self) -> None:
        self._list_chunks()
        for block in blocks_of(self._location, self._manifest):
            self._check_block(block)

    def _list_chunks(self) -> None:
        """Only chunks that exist are read, since most of a padded array does not."""
        for variable in self._manifest.variables:
            per_block = self._manifest.block_size // self._manifest.chunks[variable.name][1]
            for name in self._location.files_under(f"{variable.name}/c"):
                if name.replace("/", "").isdigit():
                    index = tuple(map(int, name.split("/")))
                    unit = index[2] if variable.axis else 0
                    self._chunks[variable.name, index[0], index[1] // per_block, unit].append(index)

    def _check_block(self, block: Block) -> None:
        before, record = len(self._verdict.damaged), block.record()
        self._check_record(block)
        lost = {slot.unit.key: self._lost_cells(block, slot, record) for slot in block.lane.slots}
        for slot in block.lane.slots:
            self._check_status(block, slot, record)
        self._verdict.cells += sum(len(offsets) for offsets, _ in lost.values())
        if self._repair and len(self._verdict.damaged) > before:
            with block.editing() as record:
                for key, (offsets, left) in lost.items():
                    record.reopen(key, offsets)
                    record.of(key)["filled"][offsets] = left
        # Last, so that an interruption leaves no finished cell with silently missing values.
        while self._unreadable:
            self._discard(self._unreadable.pop(), UNREADABLE)

    def _check_record(self, block: Block) -> None:
        if (content := self._location.read(block.record_file)) is not None:
            try:
                Record.from_bytes(content)
            except DAMAGE:
                self._discard(block.record_file, UNREADABLE)

    def _lost_cells(self, block: Block, slot: Slot, record: Record) -> tuple[np.ndarray, ...]:
        """The offsets of cells that lack values, and how many they have left."""
        marks, before = record.of(slot.unit.key), len(self._verdict.damaged)
        promised = np.where(marks["outcome"] == Status.PENDING, 0, marks["filled"])
        found = self._count_values(block, self._listed_chunks(block, slot))
        if (found < promised).any() and len(self._verdict.damaged) == before:
            # Tasks need no writer's lock, so one may have saved since the chunks were listed.
            found = self._count_values(block, self._possible_chunks(block, slot))
        lost = np.flatnonzero(found < promised)
        if len(lost) and len(self._verdict.damaged) == before:
            size = self._manifest.sizes[block.size_position]
            place = f"{slot.unit.name} at n_train {size}, block {block.number}"
            self._verdict.damaged[place] = "has lost a chunk"
        return lost, found[lost]

    def _listed_chunks(self, block: Block, slot: Slot) -> Iterator[tuple[Variable, _Index]]:
        for variable in block.lane.variables_of(slot.unit.axis):
            place = (variable.name, block.size_position, block.number, slot.position)
            for index in self._chunks.pop(place, ()):
                self._verdict.chunks += 1
                yield variable, index

    def _possible_chunks(self, block: Block, slot: Slot) -> Iterator[tuple[Variable, _Index]]:
        for variable in block.lane.variables_of(slot.unit.axis):
            array = self._open(variable.name)
            along = [range(count) for count in array.cdata_shape]
            datasets = along[1][block.first // array.chunks[1] : block.span.stop // array.chunks[1]]
            units = [[slot.position], *along[3:]] if variable.axis else along[2:]
            for index in product([block.size_position], datasets, *units):
                yield variable, index

    def _count_values(self, block: Block, chunks: Iterable[tuple[Variable, _Index]]) -> np.ndarray:
        found = np.zeros(block.lane.block_size, dtype=np.uint32)
        for variable, index in chunks:
            array = self._open(variable.name)
            region = [slice(i * n, (i + 1) * n) for i, n in zip(index, array.chunks, strict=True)]
            values = self._read(variable.name, tuple(region))
            if values is None:
                self._unreadable.append(_chunk_file(variable.name, index))
                self._verdict.damaged[self._unreadable[-1]] = UNREADABLE
            elif values.size:
                counts, first = count_filled(values, variable, keep=2)[0], region[1].start
                found[first - block.first :][: len(counts)] += counts
        return found

    def _check_status(self, block: Block, slot: Slot, record: Record) -> None:
        name = block.lane.status_names[slot.unit.axis]
        unit = (slot.position,) if slot.unit.axis else ()
        stored = self._read(name, (block.size_position, block.span, *unit))

        def implied_by(record: Record) -> np.ndarray:
            statuses = record.statuses(slot.unit.key, slot.needs(self._manifest.repeats))
            return statuses[: self._manifest.n_datasets - block.first]

        expected = implied_by(record)
        if stored is None or (stored != expected)[expected != Status.PENDING].any():
            index = (block.size_position, block.number, *unit)
            self._discard(_chunk_file(name, index), "does not hold its statuses")
        elif (stored != expected).any():
            with suppress(StoreReadOnlyError), block_lock(self._location, block.name):
                pass  # Wait for a task that is saving: its statuses come before its record.
            unrecorded = (stored != Status.PENDING) & (implied_by(block.record()) == Status.PENDING)
            if unrecorded.any():
                self._verdict.damaged.setdefault(block.record_file, "lacks finished cells")
                self._verdict.cells += int(unrecorded.sum())


def _chunk_file(name: str, index: _Index) -> str:
    return "/".join([name, "c", *map(str, index)])
