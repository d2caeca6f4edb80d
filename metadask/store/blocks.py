"""The part of a store that one task works on: a lane's units, at one size, in one block."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.chunks import ChunkedArray, Index, chunk_file, value_array
from metadask.store.damage import UNREADABLE, damaged
from metadask.store.layout import Layout, Pair, Unit, Variable, dims_of
from metadask.store.location import LEDGER, Location, explaining_faults
from metadask.store.locks import block_lock
from metadask.store.manifest import Manifest
from metadask.store.records import DAMAGE, DONE, Record
from metadask.store.slicing import slice_if_possible
from metadask.store.writing import writable_array

_HEAD = f"{LEDGER}/head.json"


class Slot(NamedTuple):
    """A unit, its position on each dimension of its axis, and whether it works for each repeat."""

    unit: Unit
    position: tuple[int, ...]
    repeated: bool

    def needs(self, repeats: int) -> int:
        return repeats if self.repeated else 1

    @property
    def line(self) -> tuple[str | None, tuple[int, ...]]:
        """Slots of one line differ only in their last position, so one write fits them all."""
        return self.unit.axis, self.position[:-1]


class Request(NamedTuple):
    """Units that lack the same repeats on a dataset, with the numbers of their slots."""

    units: list[Unit]
    repeats: range
    slots: list[int]


@dataclass(frozen=True)
class Lane:
    """All that a task knows of the store. It stays true however the store grows."""

    location: Location
    store_id: str
    block_size: int
    name: str
    slots: Sequence[Slot]
    variables: Sequence[Variable]
    chunks: Mapping[str, Sequence[int]]
    sizes: Sequence[int]
    status_names: Mapping[str | None, str]
    ragged_dims: frozenset[str]
    repeats: int
    redefined: Sequence[str]

    def variables_of(self, axis: str | None) -> list[Variable]:
        return [variable for variable in self.variables if variable.axis == axis]

    def array(self, variable: Variable) -> ChunkedArray:
        return value_array(self.location, variable, self.chunks)

    def requests(self, starts: Sequence[int]) -> list[Request]:
        """What one dataset lacks, given the first repeat that each slot needs."""
        found = []
        for start in sorted(set(starts) - {DONE}):
            numbers = [number for number, own in enumerate(starts) if own == start]
            units = [self.slots[number].unit for number in numbers]
            found.append(Request(units, range(start, self.repeats), numbers))
        return found

    def stored_repeats(self) -> int:
        """The store's present number of repeats. Fails if this is no longer the same store."""
        head = _read_head(self.location)
        if head.get("id") != self.store_id:
            raise MetadaskError(
                f"A worker cannot see the store {self.location}, or it has been replaced. Workers "
                "need it at the same path on a shared filesystem, or on S3."
            )
        return head["repeats"]

    def present_repeats(self) -> int:
        """The same for a reader, which can do without."""
        return _read_head(self.location).get("repeats", self.repeats)


@dataclass(frozen=True)
class Block:
    """Its datasets are named by their offset from the first."""

    lane: Lane
    size_position: int
    number: int

    @property
    def first(self) -> int:
        return self.number * self.lane.block_size

    @property
    def span(self) -> slice:
        return slice(self.first, self.first + self.lane.block_size)

    @property
    def name(self) -> str:
        lane = blake2b(self.lane.name.encode(), digest_size=8).hexdigest()
        return f"{lane}/{self.size_position}.{self.number}"

    @property
    def record_file(self) -> str:
        return f"{LEDGER}/records/{self.name}"

    def place_of(self, slot: Slot) -> str:
        size = self.lane.sizes[self.size_position]
        return f"{slot.unit.name} at n_train {size}, block {self.number}"

    def first_chunks(self, array: ChunkedArray, slot: Slot, offsets: np.ndarray) -> list[Index]:
        """How the indices of these cells' chunks begin: the size, the datasets and the unit."""
        length = array.chunks[1]
        numbers = self.first // length + np.flatnonzero(np.bincount(offsets // length))
        return [self._index(number, slot) for number in numbers.tolist()]

    def status_file(self, slot: Slot) -> str:
        return chunk_file(self.lane.status_names[slot.unit.axis], self._index(self.number, slot))

    def _index(self, along_datasets: int, slot: Slot) -> Index:
        return (self.size_position, along_datasets, *slot.position)

    def record(self) -> Record:
        """For writers: a damaged record vouches for nothing, so its cells are pending."""
        content = self.lane.location.read(self.record_file)
        with suppress(*DAMAGE):
            return self._parse(content)
        return self._parse(None)

    def checked_record(self) -> Record:
        """For readers, who must not take the cells of a lost record for pending."""
        location = self.lane.location
        content = location.read(self.record_file)
        if content is None and location.read(self.status_file(self.lane.slots[0])) is not None:
            content = location.read(self.record_file)  # A task may have saved meanwhile.
            if content is None:
                raise damaged(location, self.record_file, "is lost")
        try:
            return self._parse(content)
        except DAMAGE as error:
            raise damaged(location, self.record_file, UNREADABLE) from error

    def _parse(self, content: bytes | None) -> Record:
        record = Record(self.lane.block_size) if content is None else Record.from_bytes(content)
        for key in self.lane.redefined:
            record.reopen(key, np.arange(record.length))
        return record

    def starts(self, record: Record) -> np.ndarray:
        """The first repeat still needed, or DONE, by slot and offset in the block."""
        lane = self.lane
        return np.stack([record.starts(s.unit.key, s.needs(lane.repeats)) for s in lane.slots])

    def requests(self, offsets: np.ndarray) -> list[list[Request]]:
        """What each of these datasets lacks just now."""
        starts = self.starts(self.record())[:, offsets].T.tolist()
        return list(map(cache(self.lane.requests), map(tuple, starts)))

    def read(self, slot: Slot, offset: int) -> dict[str, np.ndarray]:
        """One cell's values by variable, padding included."""
        index = self._index(self.first + offset, slot)
        return {
            variable.name: np.asarray(
                self.lane.location.array(variable.name, read_only=True)[index]
            )
            for variable in self.lane.variables_of(slot.unit.axis)
        }

    @contextmanager
    def editing(self) -> Iterator[Record]:
        """Lock the block, and afterwards publish the statuses and then the record."""
        self.lane.stored_repeats()  # Taking the lock would make folders where there is no store.
        location = self.lane.location
        with explaining_faults(location), block_lock(location, self.name):
            self._begin_record()
            write_record = location.writer_of(self.record_file)
            repeats, record = self.lane.stored_repeats(), self.record()
            yield record
            self._write_statuses(record, repeats)
            write_record(record.to_bytes())

    def _begin_record(self) -> None:
        """So that statuses without a record are a sure sign of damage."""
        location = self.lane.location
        if location.read(self.record_file) is None:
            write_record = location.writer_of(self.record_file)
            write_record(self.record().to_bytes())

    def _write_statuses(self, record: Record, repeats: int) -> None:
        for axis, leading in {slot.line for slot in self.lane.slots}:
            slots = [slot for slot in self.lane.slots if slot.line == (axis, leading)]
            array = writable_array(self.lane.location, self.lane.status_names[axis])
            statuses = np.stack([record.statuses(s.unit.key, s.needs(repeats)) for s in slots], 1)
            statuses = statuses[: array.shape[1] - self.first].astype(np.int8)
            region = self.region(np.arange(len(statuses)), slots)
            array.set_orthogonal_selection(region, for_region(statuses, axis))

    def region(self, offsets: np.ndarray, slots: Sequence[Slot]) -> tuple[slice | np.ndarray, ...]:
        """An orthogonal index for the size, the datasets and some units of one line."""
        indices = [np.array([self.size_position]), self.first + offsets]
        if position := slots[0].position:
            indices += [np.array([leading]) for leading in position[:-1]]
            indices.append(np.array([slot.position[-1] for slot in slots]))
        return tuple(map(slice_if_possible, indices))


def for_region(values: np.ndarray, axis: str | None) -> np.ndarray:
    """``values[offset, slot, ...]`` in the shape of their `Block.region`."""
    if not axis:
        return values[None, :, 0]
    return np.expand_dims(values, (0, *range(2, 1 + len(dims_of(axis)))))


@dataclass(frozen=True)
class Piece:
    """Datasets of one block, with the number of cells that each lacks.

    `failed_attempts` counts the tasks that came back from them with nothing done.
    """

    block: Block
    offsets: np.ndarray
    cells: np.ndarray
    failed_attempts: int = 0

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, part: slice) -> Self:
        return replace(self, offsets=self.offsets[part], cells=self.cells[part])

    @property
    def n_cells(self) -> int:
        return int(self.cells.sum())

    @property
    def kind(self) -> tuple[str, int]:
        """Pieces of one kind cost about the same for each dataset."""
        return self.block.lane.name, self.block.size_position


def write_head(location: Location, manifest: Manifest) -> None:
    """The little that tasks must know afresh, since the manifest can be large."""
    location.write(_HEAD, _head(manifest))


def has_head(location: Location, manifest: Manifest) -> bool:
    return location.read(_HEAD) == _head(manifest)


def _read_head(location: Location) -> dict[str, Any]:
    with suppress(ValueError):
        return json.loads(location.read(_HEAD) or "")
    return {}


def _head(manifest: Manifest) -> bytes:
    return json.dumps({"id": manifest.id, "repeats": manifest.repeats}).encode()


def blocks_of(
    location: Location, manifest: Manifest, layout: Layout | None = None
) -> Iterator[Block]:
    """The store's blocks; with a `layout`, just for the sizes, units and repeats it asks for."""
    layout = layout or manifest.layout
    sizes = [i for i, size in enumerate(manifest.sizes) if size in layout.sizes]
    lanes = lanes_of(location, manifest, layout)
    for number, size, lane in product(manifest.blocks, sizes, lanes):
        yield Block(lane, size, number)


def lanes_of(location: Location, manifest: Manifest, layout: Layout) -> list[Lane]:
    # A unit keeps the lane that it was first stored in, as the lane names its lock and record.
    repeated = {variable.axis for variable in manifest.variables if "repeat" in variable.dims}
    slots: dict[str, list[Slot]] = {}
    for axis in manifest.status_names:
        for lane, unit, position in _asked_units(manifest, layout, axis):
            slots.setdefault(lane, []).append(Slot(unit, position, axis in repeated))
    redefined = set(manifest.redefined)
    ragged = frozenset(dim for dim, extent in manifest.dims.items() if isinstance(extent, int))
    return [
        Lane(
            location=location,
            store_id=manifest.id,
            block_size=manifest.block_size,
            name=name,
            slots=members,
            variables=manifest.variables,
            chunks=manifest.chunks,
            sizes=manifest.sizes,
            status_names=manifest.status_names,
            ragged_dims=ragged,
            repeats=layout.repeats,
            redefined=[slot.unit.key for slot in members if _is_among(slot.unit, redefined)],
        )
        for name, members in slots.items()
    ]


def _asked_units(
    manifest: Manifest, layout: Layout, axis: str | None
) -> list[tuple[str, Unit, tuple[int, ...]]]:
    """Each with its stored lane and its position."""
    if len(dims := dims_of(axis)) == 2:
        firsts, seconds = (_asked_units(manifest, layout, dim) for dim in dims)
        return [
            (lane, Pair.of(first, second), (*row, *column))
            for (lane, first, row), (_, second, column) in product(firsts, seconds)
        ]
    asked = {unit.key: unit for unit in layout.units}
    return [
        (unit.lane, replace(asked[unit.key], identity=None), (position,) if axis else ())
        for position, unit in enumerate(unit for unit in manifest.units if unit.axis == axis)
        if unit.key in asked
    ]


def _is_among(unit: Unit, keys: set[str]) -> bool:
    return any(each.key in keys for each in (unit.parts if isinstance(unit, Pair) else [unit]))
