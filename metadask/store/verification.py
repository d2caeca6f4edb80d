"""Finding damage in a store, and making the cells that it touched pending again."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import zarr

from metadask.common.errors import MetadaskError
from metadask.store.assets import ASSETS, read_asset
from metadask.store.cells import count_filled
from metadask.store.growth import labels_of, settle
from metadask.store.lanes import Block, Slot, blocks_of, has_head
from metadask.store.layout import Status
from metadask.store.location import Location, StorePath
from metadask.store.locks import writer_lock
from metadask.store.manifest import Manifest, read_manifest
from metadask.store.records import DAMAGE, Record
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, metadata_files

_DEFINING_METADATA = ("node_type", "shape", "chunk_grid", "fill_value", "dimension_names")
_UNREADABLE = "fails its checksum"

_Index = tuple[int, ...]


@dataclass
class Verdict:
    """The chunks of results that were read, what is wrong with which file, and the cells hit."""

    chunks: int = 0
    damaged: dict[str, str] = field(default_factory=dict)
    cells: int = 0


def verify(
    store: StorePath, *, repair: bool = True, storage_options: Mapping[str, Any] | None = None
) -> Verdict:
    """Read every file of a store. After a repair, running its study recomputes what was lost."""
    location = Location.of(store, storage_options)
    read_manifest(location)  # Taking the lock would leave files in a foreign folder.
    with writer_lock(location):
        return _Inspection(location, read_manifest(location), repair).run()


class _Inspection:
    def __init__(self, location: Location, manifest: Manifest, repair: bool) -> None:
        self._location, self._manifest, self._repair = location, manifest, repair
        self._verdict = Verdict()
        self._arrays: dict[str, zarr.Array] = {}
        self._chunks: dict[tuple[str, int, int, int], list[_Index]] = defaultdict(list)

    def run(self) -> Verdict:
        files = metadata_files(self._manifest)
        self._check_metadata(files)
        if self._verdict.damaged and not self._repair:
            return self._verdict  # Nothing else can be read with confidence.
        self._check_labels()
        self._check_origins()
        if self._verdict.damaged and self._repair:
            settle(self._location, self._manifest, files)
        self._check_assets()
        self._list_chunks()
        for block in blocks_of(self._location, self._manifest):
            self._check_block(block)
        return self._verdict

    def _discard(self, name: str, problem: str) -> None:
        self._verdict.damaged[name] = problem
        if self._repair:
            self._location.delete(name)

    def _check_metadata(self, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            if _essence(self._location.read(name)) != _essence(content):
                self._verdict.damaged[name] = "does not describe the store's arrays"
                if self._repair:
                    self._location.write(name, content)
        if not (self._manifest.settled and has_head(self._location, self._manifest)):
            self._verdict.damaged["_ledger"] = "shows a growth that was not finished"

    def _check_labels(self) -> None:
        for name, labels in labels_of(self._manifest).items():
            if not np.array_equal(_read(self._open(name), slice(None)), labels):
                self._verdict.damaged[name] = "does not hold its labels"
                for chunk in self._location.files_under(f"{name}/c") if self._repair else ():
                    self._location.delete(f"{name}/c/{chunk}")

    def _check_origins(self) -> None:
        named = self._manifest.named
        for name in ORIGINS:
            for first in range(0, named, NAMES_PER_CHUNK):
                names = _read(self._open(name), slice(first, min(first + NAMES_PER_CHUNK, named)))
                if names is None or (names == "").all():
                    self._discard(f"{name}/c/{first // NAMES_PER_CHUNK}", "has lost its names")
                    self._manifest = replace(self._manifest, named=min(self._manifest.named, first))

    def _check_assets(self) -> None:
        for key in self._location.files_under(ASSETS):
            try:
                read_asset(self._location, key)
            except MetadaskError:
                self._discard(f"{ASSETS}/{key}", _UNREADABLE)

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
        self._verdict.cells += sum(int(cells.sum()) for cells in lost.values())
        if self._repair and len(self._verdict.damaged) > before:
            with block.editing() as record:
                for key, cells in lost.items():
                    record.reopen(key, cells)

    def _check_record(self, block: Block) -> None:
        if (content := self._location.read(block.record_file)) is not None:
            try:
                Record.from_bytes(content)
            except DAMAGE:
                self._discard(block.record_file, _UNREADABLE)
                datasets = len(range(self._manifest.n_datasets)[block.span])
                self._verdict.cells += datasets * len(block.lane.slots)

    def _lost_cells(self, block: Block, slot: Slot, record: Record) -> np.ndarray:
        before = len(self._verdict.damaged)
        found = np.zeros(block.lane.block_size, dtype=np.uint32)
        for offset, counts in self._count_values(block, slot):
            found[offset : offset + len(counts)] += counts
        marks = record.of(slot.unit.key)
        lost = (marks["outcome"] != Status.PENDING) & (found < marks["filled"])
        if lost.any() and len(self._verdict.damaged) == before:
            size = self._manifest.sizes[block.size_position]
            place = f"{slot.unit.name} at n_train {size}, block {block.number}"
            self._verdict.damaged[place] = "has lost a chunk"
        return lost

    def _count_values(self, block: Block, slot: Slot) -> Iterator[tuple[int, np.ndarray]]:
        for variable in block.lane.variables_of(slot.unit.axis):
            array = self._open(variable.name)
            place = (variable.name, block.size_position, block.number, slot.position)
            for index in self._chunks.pop(place, ()):
                self._verdict.chunks += 1
                region = tuple(
                    slice(i * n, (i + 1) * n) for i, n in zip(index, array.chunks, strict=True)
                )
                values = _read(array, region)
                if values is None:
                    self._discard(_chunk_file(variable.name, index), _UNREADABLE)
                elif values.size:
                    yield region[1].start - block.first, count_filled(values, variable, keep=2)[0]

    def _check_status(self, block: Block, slot: Slot, record: Record) -> None:
        name = block.lane.status_names[slot.unit.axis]
        unit = (slot.position,) if slot.unit.axis else ()
        stored = _read(self._open(name), (block.size_position, block.span, *unit))
        expected = record.statuses(slot.unit.key, slot.needs(self._manifest.repeats))
        if stored is not None:
            expected = expected[: len(stored)]
        # A kill between the status and the record leaves the status ahead, which does no harm.
        if stored is None or (stored != expected)[expected != Status.PENDING].any():
            index = (block.size_position, block.number, *unit)
            self._discard(_chunk_file(name, index), "does not hold its statuses")

    def _open(self, name: str) -> zarr.Array:
        if name not in self._arrays:
            self._arrays[name] = self._location.array(name, read_only=True)
        return self._arrays[name]


def _read(array: zarr.Array, region: Any) -> Any:
    """The values, or None if a chunk cannot be decoded."""
    try:
        return array[region]
    except (ValueError, RuntimeError):
        return None


def _chunk_file(name: str, index: _Index) -> str:
    return "/".join([name, "c", *map(str, index)])


def _essence(metadata: bytes | None) -> Any:
    """What must be as the manifest implies. The rest may differ between releases of zarr."""
    try:
        content = json.loads(metadata or "")
        members = (content.get("consolidated_metadata") or {}).get("metadata", {})
        nodes = {"": content, **members}
        return {name: [node.get(key) for key in _DEFINING_METADATA] for name, node in nodes.items()}
    except (ValueError, AttributeError):
        return None
