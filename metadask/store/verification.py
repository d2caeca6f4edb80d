"""Finding damage in a store, and making the cells that it touched pending again."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.assets import ASSETS, read_asset
from metadask.store.audit import ChunkLists, count_values, stored_chunks
from metadask.store.blocks import Block, Slot, blocks_of, has_head
from metadask.store.chunks import Index, value_array
from metadask.store.damage import UNREADABLE
from metadask.store.growth import labels_of, settle
from metadask.store.layout import Status, dims_of
from metadask.store.location import Location
from metadask.store.locks import StoreReadOnlyError, block_lock
from metadask.store.manifest import read_manifest
from metadask.store.records import DAMAGE, Record
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, metadata_files

_DEFINING_METADATA = ("node_type", "shape", "chunk_grid", "fill_value", "dimension_names")


@dataclass
class Findings:
    """The chunks of results that were read, what is wrong with which file, and the cells hit."""

    chunks: int = 0
    damaged: dict[str, str] = field(default_factory=dict)
    cells: int = 0


def check_files(location: Location, *, repair: bool) -> Findings:
    """Call with the writer's lock, unless the store is read-only."""
    return _Verifier(location, repair).run()


class _Verifier:
    """Compares the files with the manifest, and the chunks and statuses with the records."""

    def __init__(self, location: Location, repair: bool) -> None:
        self._location, self._manifest, self._repair = location, read_manifest(location), repair
        self._findings = Findings()
        self._open = cache(partial(location.array, read_only=True))
        self._unreadable: list[str] = []
        self._chunks: dict[tuple[str, int, int, Index], list[Index]] = defaultdict(list)

    def run(self) -> Findings:
        files = metadata_files(self._manifest)
        self._check_metadata(files)
        if self._findings.damaged and not self._repair:
            return self._findings  # Nothing else can be read with confidence.
        self._check_labels()
        self._check_origins()
        if self._findings.damaged and self._repair:
            settle(self._location, self._manifest, files)
        self._check_assets()
        self._list_chunks()
        for block in blocks_of(self._location, self._manifest):
            self._check_block(block)
        return self._findings

    def _check_metadata(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            if _essence(self._location.read(name)) != _essence(content):
                self._findings.damaged[name] = "does not describe the store's arrays"
                if self._repair:
                    self._location.write(name, content)
        if not (self._manifest.settled and has_head(self._location, self._manifest)):
            self._findings.damaged["_ledger"] = "shows a growth that was not finished"

    def _check_labels(self) -> None:
        for name, labels in labels_of(self._manifest).items():
            if not np.array_equal(self._read(name, slice(None)), labels):
                self._findings.damaged[name] = "does not hold its labels"
                for chunk in self._location.files_under(f"{name}/c") if self._repair else ():
                    self._location.delete(f"{name}/c/{chunk}")

    def _check_origins(self) -> None:
        named = self._manifest.named
        for name in ORIGINS:
            for first in range(0, named, NAMES_PER_CHUNK):
                names = self._read(name, slice(first, min(first + NAMES_PER_CHUNK, named)))
                if names is None or (names == "").all():
                    self._discard(f"{name}/c/{first // NAMES_PER_CHUNK}", "has lost its names")
                    self._manifest = replace(self._manifest, named=min(self._manifest.named, first))

    def _check_assets(self) -> None:
        for key in self._location.files_under(ASSETS):
            try:
                read_asset(self._location, key)
            except MetadaskError:
                self._discard(f"{ASSETS}/{key}", UNREADABLE)

    def _list_chunks(self) -> None:
        """Only chunks that exist are read, since most of a padded array does not."""
        for variable in self._manifest.variables:
            array = value_array(self._location, variable, self._manifest.chunks)
            per_block = self._manifest.block_size // array.chunks[1]
            for index in array.stored():
                unit = index[2 : 2 + len(dims_of(variable.axis))]
                self._chunks[variable.name, index[0], index[1] // per_block, unit].append(index)

    def _check_block(self, block: Block) -> None:
        before, record = len(self._findings.damaged), block.record()
        self._check_record(block)
        lost = {slot.unit.key: self._lost_cells(block, slot, record) for slot in block.lane.slots}
        for slot in block.lane.slots:
            self._check_status(block, slot, record)
        self._findings.cells += sum(len(offsets) for offsets, _ in lost.values())
        if self._repair and len(self._findings.damaged) > before:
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
        marks, before = record.of(slot.unit.key), len(self._findings.damaged)
        promised = np.where(marks["outcome"] == Status.PENDING, 0, marks["filled"])
        found = count_values(block, self._listed_chunks(block, slot), self._note_unreadable)
        if (found < promised).any() and len(self._findings.damaged) == before:
            # Tasks need no writer's lock, so one may have saved since the chunks were listed.
            chunks = stored_chunks(block, slot, np.flatnonzero(promised))
            found = count_values(block, chunks, self._note_unreadable)
        lost = np.flatnonzero(found < promised)
        if len(lost) and len(self._findings.damaged) == before:
            self._findings.damaged[block.place_of(slot)] = "has lost a chunk"
        return lost, found[lost]

    def _listed_chunks(self, block: Block, slot: Slot) -> ChunkLists:
        for variable in block.lane.variables_of(slot.unit.axis):
            place = (variable.name, block.size_position, block.number, slot.position)
            indices = self._chunks.pop(place, [])
            self._findings.chunks += len(indices)
            yield block.lane.array(variable), indices

    def _note_unreadable(self, name: str) -> None:
        self._unreadable.append(name)
        self._findings.damaged[name] = UNREADABLE

    def _check_status(self, block: Block, slot: Slot, record: Record) -> None:
        name = block.lane.status_names[slot.unit.axis]
        stored = self._read(name, (block.size_position, block.span, *slot.position))

        def implied_by(record: Record) -> np.ndarray:
            statuses = record.statuses(slot.unit.key, slot.needs(self._manifest.repeats))
            return statuses[: self._manifest.n_datasets - block.first]

        expected = implied_by(record)
        if stored is None or (stored != expected)[expected != Status.PENDING].any():
            self._discard(block.status_file(slot), "does not hold its statuses")
        elif (stored != expected).any():
            with suppress(StoreReadOnlyError), block_lock(self._location, block.name):
                pass  # Wait for a task that is saving: its statuses come before its record.
            unrecorded = (stored != Status.PENDING) & (implied_by(block.record()) == Status.PENDING)
            if unrecorded.any():
                self._findings.damaged.setdefault(block.record_file, "lacks finished cells")
                self._findings.cells += int(unrecorded.sum())

    def _discard(self, name: str, problem: str) -> None:
        self._findings.damaged[name] = problem
        if self._repair:
            self._location.delete(name)

    def _read(self, name: str, region: Any) -> Any:
        """An array's values, or None if a chunk cannot be decoded."""
        array = self._open(name)
        try:
            return array[region]
        except (ValueError, RuntimeError):
            return None


def _essence(metadata: bytes | None) -> Any:
    """What must be as the manifest implies. The rest may differ between releases of zarr."""
    try:
        content = json.loads(metadata or "")
        members = (content.get("consolidated_metadata") or {}).get("metadata", {})
        nodes = {"": content, **members}
        return {name: [node.get(key) for key in _DEFINING_METADATA] for name, node in nodes.items()}
    except (ValueError, AttributeError):
        return None
