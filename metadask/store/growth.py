"""Bringing the arrays up to a manifest. A kill may come anywhere: every step can be redone."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from metadask.store.blocks import blocks_of, has_head, write_head
from metadask.store.location import LEDGER, Location
from metadask.store.manifest import Manifest
from metadask.store.reconcile import refuse_long_name
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, ROOT, coordinates, metadata_files

Origins = Callable[[str, np.ndarray], tuple[np.ndarray, np.ndarray]]


def grow(
    location: Location, target: Manifest, origins: Origins, known: Collection[str]
) -> Manifest:
    """Call with the writer's lock. `origins` can name the datasets of the `known` series."""
    if target.settled and target.named == target.n_datasets and has_head(location, target):
        return target
    # The ledger marks the place as a store's. Names are next, unseen by readers: only this study
    # can give them, and it may not come back.
    files = metadata_files(target)
    for name in (LEDGER, *ORIGINS):
        location.write(f"{name}/{ROOT}", files[f"{name}/{ROOT}"])
    target = _write_origins(location, target, origins, known)
    target.write(location)
    return settle(location, target, files)


def settle(location: Location, manifest: Manifest, files: dict[str, bytes]) -> Manifest:
    """Write all that follows from the manifest alone. Readers see the growth at the last file."""
    for name, content in files.items():
        if name != ROOT:
            location.write(name, content)
    for name, values in labels_of(manifest).items():
        location.array(name)[:] = values
    write_head(location, manifest)
    _renew_statuses(location, manifest)
    location.write(ROOT, files[ROOT])
    settled = replace(manifest, settled=True, settled_repeats=manifest.repeats, redefined=())
    settled.write(location)
    return settled


def labels_of(manifest: Manifest) -> dict[str, np.ndarray]:
    datasets = manifest.datasets
    return coordinates(manifest) | {"dataset": datasets.ranks(), "draw": datasets.draws}


def _renew_statuses(location: Location, manifest: Manifest) -> None:
    has_more_repeats = manifest.settled_repeats < manifest.repeats
    for block in blocks_of(location, manifest):
        lane = block.lane
        if lane.redefined or (has_more_repeats and any(slot.repeated for slot in lane.slots)):
            with block.editing():
                pass  # Leaving writes the statuses that the record now implies.


def _write_origins(
    location: Location, manifest: Manifest, origins: Origins, known: Collection[str]
) -> Manifest:
    datasets, widths = manifest.datasets, dict(manifest.name_widths)
    arrays = {name: location.array(name) for name in ORIGINS}
    named = manifest.n_datasets
    first_chunk = manifest.named - manifest.named % NAMES_PER_CHUNK
    for first in range(first_chunk, manifest.n_datasets, NAMES_PER_CHUNK):
        span = slice(first, first + NAMES_PER_CHUNK)
        series, draws = datasets.series[span], datasets.draws[span]
        columns = {name: np.array(array[span]) for name, array in arrays.items()}
        is_new = first + np.arange(len(draws)) >= manifest.named
        for number in np.unique(series[is_new]):
            rows = np.flatnonzero(is_new & (series == number))
            if datasets.names[number] not in known:
                named = min(named, first + int(rows[0]))
                continue
            found = origins(datasets.names[number], draws[rows].astype(np.int64))
            for name, values in zip(ORIGINS, found, strict=True):
                longest = max(np.asarray(values, dtype=str).tolist(), key=len)
                refuse_long_name(longest)
                widths[name] = max(widths.get(name, 1), len(longest))
                columns[name][rows] = values
        for name, array in arrays.items():
            array[span] = columns[name]
    return replace(manifest, named=named, name_widths=widths)
