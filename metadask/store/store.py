"""`Store`: everything that other packages ask of a store as a whole."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from metadask.common.errors import warn
from metadask.common.identity import Difference
from metadask.store.activity import RunToken
from metadask.store.additions import warn_of_unasked, with_additions
from metadask.store.assets import read_asset, write_assets
from metadask.store.blocks import Block, Piece, blocks_of
from metadask.store.conflicts import doubts
from metadask.store.growth import Origins, grow
from metadask.store.layout import Address, Layout, Status, Unit
from metadask.store.location import Location, StorePath, explaining_faults
from metadask.store.locks import StoreBusyError, writer_lock
from metadask.store.manifest import Manifest, find_manifest, has_manifest, read_manifest
from metadask.store.reconcile import manifest_for, reconcile
from metadask.store.records import DONE
from metadask.store.results import open_location
from metadask.store.status_counts import StatusCounts
from metadask.store.survey import find_damage
from metadask.store.verification import check_files

_WRITER_PATIENCE = 1.0
_STOP_SECONDS = 60.0


class StoredCell(NamedTuple):
    """A finished cell: the repeats that it holds, and its values by variable, padding included."""

    unit: Unit
    status: Status
    address: Address
    repeats: range
    values: dict[str, np.ndarray]


@dataclass(frozen=True, repr=False)
class Store:
    """A store as one manifest describes it. Methods on cells see those that `layout` asks for."""

    location: Location
    manifest: Manifest
    layout: Layout

    @classmethod
    def open(cls, path: StorePath, storage_options: Mapping[str, Any] | None = None) -> Self:
        """An existing store, with every cell that any study has asked for."""
        location = Location.of(path, storage_options)
        manifest = read_manifest(location)
        return cls(location, manifest, manifest.layout)

    @classmethod
    def planned(
        cls,
        path: StorePath,
        layout: Layout,
        storage_options: Mapping[str, Any] | None = None,
        block_size: int | None = None,
    ) -> Self:
        """The store as it will be once it holds `layout`, unless they conflict. Writes nothing."""
        location = Location.of(path, storage_options)
        return cls(location, reconcile(_manifest_for(location, layout), layout, block_size), layout)

    @staticmethod
    def layout_at(
        path: StorePath, storage_options: Mapping[str, Any] | None = None
    ) -> Layout | None:
        """What the store at a path holds, if there is one."""
        manifest = find_manifest(Location.of(path, storage_options))
        return manifest.layout if manifest else None

    @staticmethod
    def routes_at(
        path: StorePath, layout: Layout, storage_options: Mapping[str, Any] | None = None
    ) -> Mapping[str, str]:
        """By key, the routes of the stored units to which `layout` gives no new meaning."""
        stored = manifest_for(Location.of(path, storage_options), layout)
        if stored is None:
            return {}
        return {unit.key: unit.route for unit in stored.units if unit.key not in stored.redefined}

    def __str__(self) -> str:
        return self.location.url

    def asset_reader(self) -> Callable[[str], bytes]:
        """For tasks, which should not carry the manifest."""
        return partial(read_asset, self.location)

    @contextmanager
    def writing(self, patience: float | None = None) -> Iterator[None]:
        """Be the one process that may grow, run or repair the store."""
        lock = writer_lock(self.location, patience or _WRITER_PATIENCE)
        with explaining_faults(self.location), lock:
            yield

    def grow(
        self,
        origins: Origins,
        assets: Mapping[str, Callable[[], bytes]],
        check: Callable[[Self], None],
    ) -> Self:
        """Make room for the layout, while `writing`. `check` may refuse the old store."""
        self._repair()
        stored = _manifest_for(self.location, self.layout)  # Afresh, now that the lock is held.
        target = reconcile(stored, self.layout, self.manifest.block_size)
        write_assets(self.location, assets)
        if stored:
            check(replace(self, manifest=stored))
            warn_of_unasked(stored, self.layout)
        return replace(self, manifest=grow(self.location, target, origins, self.layout.series))

    def _repair(self) -> None:
        """Or the run would take lost cells for done, and write new ones over the traces."""
        if has_manifest(self.location) and find_damage(self.location):
            found = check_files(self.location, repair=True)
            for name, problem in list(found.damaged.items())[:1]:
                warn(
                    f"{self} was damaged: {name} {problem}. It has been repaired. Cells that are "
                    f"pending again: {found.cells:,}."
                )

    def missing(self) -> list[Piece]:
        pieces = []
        for block, offsets in self._blocks():
            if len(offsets):
                cells = (block.starts(block.record())[:, offsets] != DONE).sum(axis=0)
                pieces.append(Piece(block, *np.array([offsets, cells], np.uint16)[:, cells > 0]))
        return [piece for piece in pieces if len(piece)]

    def addresses(self, block: Block, offsets: np.ndarray) -> tuple[list[str], np.ndarray, int]:
        """The series and the draws of some datasets of a block, and their size."""
        names, series, draws = self.manifest.datasets
        positions = block.first + offsets.astype(np.int64)
        n_train = self.manifest.sizes[block.size_position]
        return names[series[positions]].tolist(), draws[positions], n_train

    def address(self, block: Block, offset: int) -> Address:
        (series,), (draw,), n_train = self.addresses(block, np.array([offset]))
        return Address(series, int(draw), n_train)

    def reopen(self, outcomes: Collection[Status]) -> None:
        """Make the cells with these outcomes pending again."""
        for block, offsets in self._blocks():
            record = block.record()
            found = {
                key: offsets[np.isin(record.of(key)["outcome"][offsets], list(outcomes))]
                for key in (slot.unit.key for slot in block.lane.slots)
            }
            if any(map(len, found.values())):
                with block.editing() as record:
                    for key, cells in found.items():
                        record.reopen(key, cells)

    def doubts(self) -> dict[str, list[Difference]]:
        """By unit's key, what has changed since the manifest without being a conflict."""
        return doubts(self.manifest, self.layout)

    def first_cells(self, counts: Mapping[str, int]) -> Iterator[StoredCell]:
        """Up to so many successful cells of each unit, by key, from the layout's series."""
        wanted = {unit.key: counts.get(unit.key, 0) for unit in self.manifest.units}
        if not any(wanted.values()):
            return
        draws = {name: n for name, n in self.manifest.draws.items() if name in self.layout.draws}
        sizes = [size for size in self.manifest.sizes if size in self.layout.sizes]
        blocks = self._blocks(draws=draws, sizes=sizes or self.manifest.sizes)
        # A substitute rule may hide the unit's own code, so its cell is the second choice.
        for outcome, (block, offsets) in product((Status.OK, Status.FALLBACK), blocks):
            for slot in (slot for slot in block.lane.slots if wanted.get(slot.unit.key)):
                marks = block.record().of(slot.unit.key)
                usable = (marks["outcome"] == outcome) & (marks["filled"] > 0)
                for offset in offsets[usable[offsets]][: wanted[slot.unit.key]].tolist():
                    wanted[slot.unit.key] -= 1
                    repeats = range(min(int(marks["repeats"][offset]), self.layout.repeats))
                    address = self.address(block, offset)
                    yield StoredCell(slot.unit, outcome, address, repeats, block.read(slot, offset))

    def count_statuses(self, **changes: Any) -> StatusCounts:
        """From the records alone. `changes` replace fields of the layout."""
        counts = StatusCounts(self.manifest)
        for block, offsets in self._blocks(**changes):
            counts.add(block, block.record(), offsets)
        return counts

    def failures(self) -> pd.DataFrame:
        counts = StatusCounts(self.manifest)
        for block, offsets in self._blocks():
            counts.add(block, block.checked_record(), offsets)
        return counts.failures()

    def results(self) -> xr.Dataset:
        """The whole store as it is now, which may be ahead of the manifest."""
        return open_location(self.location)

    def begin_run(self) -> RunToken:
        """Call while `writing`. Tasks of any earlier run save what they have and stop."""
        return RunToken.issue(self.location)

    def last_run(self) -> RunToken:
        return RunToken.read(self.location)

    def stop_run(self) -> bool:
        """Wait until the store is free for another run, and say whether one had to be stopped."""
        last = self.last_run()
        was_running = bool(last.progress() or last.is_detached())
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            # Again and again, as a run that is still making the store ready has no token yet.
            self.last_run().revoke()
            try:
                with self.writing(patience=0.05):
                    return was_running
            except StoreBusyError:
                was_running = True
        raise StoreBusyError(f"The process that writes to {self} does not stop. End it yourself.")

    def _blocks(self, **changes: Any) -> Iterator[tuple[Block, np.ndarray]]:
        """The layout's blocks, each with the offsets of the datasets that it asks for."""
        layout = replace(self.layout, **changes)
        asked = self.manifest.datasets.among(layout.draws)
        for block in blocks_of(self.location, self.manifest, layout):
            yield block, np.flatnonzero(asked[block.span])


def _manifest_for(location: Location, layout: Layout) -> Manifest | None:
    stored = manifest_for(location, layout)
    return stored and with_additions(stored, layout)
