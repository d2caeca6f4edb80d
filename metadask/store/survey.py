"""A quick look for damage, for `status` and before a run. It takes no lock and writes nothing.

A small store is read whole. A large one is listed, and only read where a chunk is absent or empty.
"""

import json

import numpy as np

from metadask.store.assets import ASSETS, read_asset
from metadask.store.audit import require_values
from metadask.store.blocks import Block, Slot, blocks_of, has_head
from metadask.store.chunks import ChunkedArray, value_array
from metadask.store.damage import StoreDamagedError, damaged
from metadask.store.growth import labels_of
from metadask.store.layout import Status
from metadask.store.location import LEDGER, Location
from metadask.store.manifest import Manifest, read_manifest
from metadask.store.records import Record
from metadask.store.schema import ORIGINS, ROOT, label_array, status_array
from metadask.store.slicing import ArrayView
from metadask.store.views import NamesView

_MOST_READ_BYTES = 4 * 2**20
_MOST_READ_FILES, _MOST_READ_OBJECTS = 1000, 200
_FIRST = np.zeros(1, dtype=int)


def find_damage(location: Location, *, whole: bool = False) -> StoreDamagedError | None:
    """The first damage that shows. What a kill or a running study leaves is none.

    With `whole`, even a large store is read.
    """
    manifest = read_manifest(location)
    try:
        _Survey(location, manifest, whole).run()
    except StoreDamagedError as error:
        has_grown = read_manifest(location) != manifest
        return find_damage(location, whole=whole) if has_grown else error
    return None


class _Survey:
    def __init__(self, location: Location, manifest: Manifest, whole: bool) -> None:
        self._location, self._manifest = location, manifest
        arrays = [
            *(value_array(location, variable, manifest.chunks) for variable in manifest.variables),
            *(status_array(location, manifest, axis) for axis in manifest.status_names),
        ]
        self._arrays = {array.name: array for array in arrays}
        self._sizes = {array.name: array.stored() for array in arrays}
        sizes = [size for of_array in self._sizes.values() for size in of_array.values()]
        most = _MOST_READ_FILES if location.is_local else _MOST_READ_OBJECTS
        self._reads_all = whole or (len(sizes) <= most and sum(sizes) <= _MOST_READ_BYTES)

    def run(self) -> None:
        if self._manifest.settled:
            self._check_metadata()
            self._check_labels()
        self._check_names()
        self._check_files()
        for block in blocks_of(self._location, self._manifest):
            record = block.checked_record()
            for slot in block.lane.slots:
                self._check_cells(block, slot, record)
                self._check_status(block, slot, record)

    def _check_metadata(self) -> None:
        nodes = [LEDGER, *self._arrays, *labels_of(self._manifest), *ORIGINS]
        for name in [ROOT, *(f"{node}/{ROOT}" for node in nodes)]:
            try:
                json.loads(self._location.read(name) or "")
            except ValueError:
                raise damaged(self._location, name, "is lost or cut short") from None
        if not has_head(self._location, self._manifest):
            raise damaged(self._location, LEDGER, "has lost its head.json")

    def _check_labels(self) -> None:
        for name, labels in labels_of(self._manifest).items():
            view = ArrayView(label_array(self._location, name, labels), [range(len(labels))])
            if not np.array_equal(view[:], labels):
                raise damaged(self._location, name, "does not hold its labels")

    def _check_names(self) -> None:
        named = self._manifest.named
        for name in ORIGINS:
            array = label_array(self._location, name)
            view, sizes = NamesView(array, [range(named)], named), array.stored()
            for number in range(-(-named // array.chunks[0])):
                if self._reads_all or not sizes.get((number,)):
                    view[number * array.chunks[0]]

    def _check_files(self) -> None:
        for name, sizes in self._sizes.items():
            doubtful = [index for index, size in sizes.items() if self._reads_all or not size]
            for first in range(0, len(doubtful), _MOST_READ_OBJECTS):
                for _ in self._arrays[name].read(doubtful[first : first + _MOST_READ_OBJECTS]):
                    pass
        for key in self._location.files_under(ASSETS) if self._reads_all else ():
            read_asset(self._location, key)

    def _check_cells(self, block: Block, slot: Slot, record: Record) -> None:
        marks = record.of(slot.unit.key)
        offsets = np.flatnonzero(marks["filled"])
        arrays = map(block.lane.array, block.lane.variables_of(slot.unit.axis))
        if self._reads_all or not all(self._is_listed(a, block, slot, offsets) for a in arrays):
            require_values(block, slot, offsets, record)

    def _check_status(self, block: Block, slot: Slot, record: Record) -> None:
        array = self._arrays[block.lane.status_names[slot.unit.axis]]
        is_due = Status.OK in record.statuses(slot.unit.key, slot.needs(block.lane.repeats))
        if self._manifest.settled and is_due and not self._is_listed(array, block, slot, _FIRST):
            name = block.status_file(slot)
            if self._location.read(name) is None:  # A task may have saved since the listing.
                raise damaged(self._location, name, "is lost")

    def _is_listed(
        self, array: ChunkedArray, block: Block, slot: Slot, offsets: np.ndarray
    ) -> bool:
        """Whether these cells have their first chunks, which are never padding."""
        firsts = block.first_chunks(array, slot, offsets)
        rest = (0,) * len(array.chunks)
        return all((*first, *rest)[: len(rest)] in self._sizes[array.name] for first in firsts)
