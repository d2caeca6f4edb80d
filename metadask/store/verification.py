"""Finding damage in a store, and making the cells that it touched pending again."""

import json
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.assets import ASSETS, read_asset
from metadask.store.cell_check import CellCheck
from metadask.store.growth import labels_of, settle
from metadask.store.inspection import UNREADABLE, Findings, Inspection
from metadask.store.lanes import has_head
from metadask.store.location import Location, StorePath
from metadask.store.locks import StoreReadOnlyError, writer_lock
from metadask.store.manifest import Manifest, read_manifest
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, metadata_files

_DEFINING_METADATA = ("node_type", "shape", "chunk_grid", "fill_value", "dimension_names")


def verify(
    store: StorePath, *, repair: bool = True, storage_options: Mapping[str, Any] | None = None
) -> Findings:
    """Read every file of a store. After a repair, running its study recomputes what was lost."""
    location = Location.of(store, storage_options)
    read_manifest(location)  # Taking the lock would leave files in a foreign folder.
    with ExitStack() as held:
        try:
            held.enter_context(writer_lock(location))
        except StoreReadOnlyError:
            if repair:
                raise
        return _StoreCheck(location, read_manifest(location), repair).run()


class _StoreCheck(Inspection):
    def __init__(self, location: Location, manifest: Manifest, repair: bool) -> None:
        super().__init__(location, Findings(), repair)
        self._manifest = manifest

    def run(self) -> Findings:
        files = metadata_files(self._manifest)
        self._check_metadata(files)
        if self._verdict.damaged and not self._repair:
            return self._verdict  # Nothing else can be read with confidence.
        self._check_labels()
        self._check_origins()
        if self._verdict.damaged and self._repair:
            settle(self._location, self._manifest, files)
        self._check_assets()
        CellCheck(self._location, self._manifest, self._verdict, self._repair).run()
        return self._verdict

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
            if not np.array_equal(self._read(name, slice(None)), labels):
                self._verdict.damaged[name] = "does not hold its labels"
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


def _essence(metadata: bytes | None) -> Any:
    """What must be as the manifest implies. The rest may differ between releases of zarr."""
    try:
        content = json.loads(metadata or "")
        members = (content.get("consolidated_metadata") or {}).get("metadata", {})
        nodes = {"": content, **members}
        return {name: [node.get(key) for key in _DEFINING_METADATA] for name, node in nodes.items()}
    except (ValueError, AttributeError):
        return None
