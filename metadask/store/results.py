"""A store as a lazy xarray.Dataset."""

from typing import Any
from uuid import uuid4

import numpy as np
import xarray as xr
from dask.array.core import from_array, normalize_chunks

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.store.blocks import blocks_of
from metadask.store.local_reads import READ_PREFIX, keep_reads_local
from metadask.store.location import Location, explaining_faults
from metadask.store.manifest import Manifest, read_manifest
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, ROOT

_DASK_CHUNK_BYTES = 32 * 2**20
_MOST_DATASETS_PER_CHUNK = 8 * NAMES_PER_CHUNK
_MOST_LOADED_NAMES = 4 * NAMES_PER_CHUNK


def open_location(location: Location, repeats: int | None = None) -> xr.Dataset:
    keep_reads_local()
    manifest = read_manifest(location)
    results = _open(location)
    if repeats is not None:
        results = _first_repeats(results, location, manifest, repeats)
    for dim in ("n_train", "dataset"):
        if not results.indexes[dim].is_monotonic_increasing:
            results = results.isel({dim: np.argsort(results[dim].values)})
    # The cells change as a study runs, so no two openings may share Dask keys.
    token = uuid4().hex
    lazy = {name: _chunked(results[name], location, token) for name in results.data_vars}
    origins = {name: _names(results[name], manifest, token) for name in ORIGINS}
    labels = {
        name: np.array(index.tolist(), dtype=str)
        for name, index in results.indexes.items()
        if results[name].dtype.kind == "U"
    }
    return results.assign(lazy).assign_coords(
        origins | labels | {"draw": results.draw.variable.load()}
    )


def _open(location: Location) -> xr.Dataset:
    if location.read(ROOT) is None:
        raise MetadaskError(f"{location} was left unfinished. Run its study again.")
    try:
        store: Any = location.zarr_store(read_only=True)
        return xr.open_dataset(
            store, engine="zarr", chunks=None, cache=False, consolidated=True, zarr_format=3
        )
    except (ValueError, RuntimeError) as error:
        raise MetadaskError(
            f"{location} is damaged: {error} Run `metadask verify` on it."
        ) from error


def _first_repeats(
    results: xr.Dataset, location: Location, manifest: Manifest, repeats: int
) -> xr.Dataset:
    repeats = whole_number("repeats", repeats, least=1, most=results.sizes.get("repeat", 1))
    results = results.isel(repeat=slice(repeats), missing_dims="ignore")
    for name, statuses in _statuses_at(location, manifest, repeats).items():
        # The arrays can be behind the manifest, in the middle of a growth.
        if name in results:
            results[name].values = statuses[tuple(map(slice, results[name].shape))]
    return results


def _statuses_at(location: Location, manifest: Manifest, repeats: int) -> dict[str, np.ndarray]:
    """The status variables as they would be in a store of only so many repeats."""
    shape = len(manifest.sizes), len(manifest.blocks) * manifest.block_size
    found = {
        axis: np.zeros((*shape, len(manifest.labels(axis))), np.int8)
        for axis in manifest.status_names
    }
    for block in blocks_of(location, manifest):
        record = block.record()
        for slot in block.lane.slots:
            statuses = record.statuses(slot.unit.key, slot.needs(repeats))
            found[slot.unit.axis][block.size_position, block.span, slot.position] = statuses
    return {manifest.status_names[axis]: a if axis else a[..., 0] for axis, a in found.items()}


class _Cells:
    """A stored variable for Dask to slice, which says what to do about a damaged chunk."""

    def __init__(self, variable: xr.Variable, location: Location) -> None:
        self._variable, self._location = variable, location
        self.shape, self.ndim, self.dtype = variable.shape, variable.ndim, variable.dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        with explaining_faults(self._location):
            return self._variable[key].values


def _chunked(array: xr.DataArray, location: Location, token: str) -> xr.Variable:
    """Whole zarr chunks, gathered so that a million datasets make few tasks."""
    stored = array.encoding["preferred_chunks"]
    wanted = [1 if dim == "n_train" else "auto" if dim == "dataset" else -1 for dim in array.dims]
    if array.size == 0:
        wanted = [-1] * array.ndim
    elif (
        array.nbytes / array.size * np.prod(array.shape[2:]) * stored["dataset"] > _DASK_CHUNK_BYTES
    ):
        wanted[2:] = ["auto"] * len(wanted[2:])
    chunks = normalize_chunks(
        tuple(wanted),
        array.shape,
        limit=_DASK_CHUNK_BYTES,
        dtype=array.dtype,
        previous_chunks=tuple(stored[dim] for dim in array.dims),
    )
    sizes = {dim: max(max(lengths), 1) for dim, lengths in zip(array.dims, chunks, strict=True)}
    sizes["dataset"] = min(sizes["dataset"], _MOST_DATASETS_PER_CHUNK)
    cells = from_array(
        _Cells(array.variable, location),
        tuple(sizes.values()),
        name=f"{READ_PREFIX}-{array.name}-{token}",
        fancy=False,
        meta=np.ndarray,
    )
    return array.variable.copy(deep=False, data=cells)


def _names(array: xr.DataArray, manifest: Manifest, token: str) -> xr.Variable:
    """Strings no wider than the longest, as the stored width takes 400 MB for a million."""
    narrow = f"<U{manifest.name_widths.get(str(array.name), 1)}"
    if array.size <= _MOST_LOADED_NAMES:
        return array.variable.load().astype(narrow)
    return array.variable.chunk(NAMES_PER_CHUNK, name=f"{READ_PREFIX}-{array.name}-{token}").astype(
        narrow
    )
