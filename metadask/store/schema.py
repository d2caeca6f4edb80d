"""The zarr metadata that a manifest implies.

It is built in memory and copied over the old files, the root last. That makes resizing repeatable,
and a reader never finds the root without its consolidated metadata.
"""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.errors import UnstableSpecificationWarning, ZarrUserWarning
from zarr.storage import MemoryStore

from metadask.common.identity import without_notes
from metadask.store.chunks import ZSTD_LEVEL, ChunkedArray
from metadask.store.layout import Status, Variable, dims_of
from metadask.store.location import LEDGER, Location
from metadask.store.manifest import FORMAT, LONGEST_NAME, Manifest

ROOT = "zarr.json"
ORIGINS = ("source", "family")
NAMES_PER_CHUNK = 16_384

_NAME = f"<U{LONGEST_NAME}"
_NUMBERS = ("dataset", "draw")
_NUMBERS_PER_CHUNK = 131_072
_LABELS_PER_CHUNK = 256
_CHUNK_BYTES = 2**20
_SHORT_DIM, _LONG_DIM_CHUNK = 16, 256
STATUS_FLAGS: dict[str, Any] = {
    "flag_values": [int(status) for status in Status],
    "flag_meanings": " ".join(status.name.lower() for status in Status),
}


def dimensions(variable: Variable) -> tuple[str, ...]:
    return ("n_train", "dataset", *dims_of(variable.axis), *variable.dims)


def chunk_shape(manifest: Manifest, variable: Variable) -> list[int]:
    """One size and one unit; a whole block of datasets, or an even part of one if cells are big."""
    trailing = [_trailing_chunk(manifest, dim) for dim in variable.dims]
    fitting = _CHUNK_BYTES // (math.prod(trailing) * np.dtype(variable.dtype).itemsize)
    most = max(1, min(fitting, manifest.block_size))
    datasets = next(count for count in range(most, 0, -1) if manifest.block_size % count == 0)
    return [1, datasets, *[1] * len(dims_of(variable.axis)), *trailing]


def coordinates(manifest: Manifest) -> dict[str, np.ndarray]:
    """The labels of every dimension but `dataset`."""
    labels = {axis: manifest.labels(axis) for axis in manifest.axes}
    labels |= {dim: list(dims) for dim, dims in manifest.dims.items() if isinstance(dims, Sequence)}
    return {
        "n_train": np.array(manifest.sizes, dtype=np.int64),
        "repeat": np.arange(manifest.repeats, dtype=np.int64),
        **{dim: np.array(names, dtype=_NAME) for dim, names in labels.items()},
    }


def status_variables(manifest: Manifest) -> list[Variable]:
    return [
        Variable(name, axis, (), "int8", int(Status.PENDING), "the state of each cell")
        for axis, name in manifest.status_names.items()
    ]


def status_array(location: Location, manifest: Manifest, axis: str | None) -> ChunkedArray:
    (variable,) = (each for each in status_variables(manifest) if each.axis == axis)
    chunks = chunk_shape(manifest, variable)
    return ChunkedArray(location, variable.name, chunks, variable.dtype, variable.fill)


def label_array(location: Location, name: str, labels: np.ndarray | None = None) -> ChunkedArray:
    """The array of one of the ORIGINS, or of a coordinate with these labels."""
    if labels is None:
        return ChunkedArray(location, name, [NAMES_PER_CHUNK], _NAME, "")
    if name in _NUMBERS:
        return ChunkedArray(location, name, [_NUMBERS_PER_CHUNK], "int64", -1)
    return ChunkedArray(location, name, [_LABELS_PER_CHUNK], labels.dtype.str, labels.dtype.type())


def metadata_files(manifest: Manifest) -> dict[str, bytes]:
    files: dict[str, Any] = {}
    with warnings.catch_warnings():
        # Fixed-width strings and consolidated metadata are extensions of zarr 3 that xarray reads.
        warnings.simplefilter("ignore", UnstableSpecificationWarning)
        warnings.simplefilter("ignore", ZarrUserWarning)
        root = zarr.create_group(MemoryStore(files), attributes=attributes(manifest))
        root.create_group(LEDGER)
        _add_coordinates(root, manifest)
        _add_variables(root, manifest)
        zarr.consolidate_metadata(root.store)
    return {name: files[name].to_bytes() for name in sorted(files, key=lambda name: name == ROOT)}


def _trailing_chunk(manifest: Manifest, dim: str) -> int:
    if dim == "repeat":
        return min(max(manifest.repeats, 5), _SHORT_DIM)
    extent = manifest.dims[dim]
    if isinstance(extent, Sequence):
        return max(len(extent), 1)
    return max(extent, 4) if extent <= _SHORT_DIM else _LONG_DIM_CHUNK


def _add_coordinates(root: zarr.Group, manifest: Manifest) -> None:
    for dim, labels in coordinates(manifest).items():
        _add(root, dim, {dim: len(labels)}, [_LABELS_PER_CHUNK], labels.dtype)
    along_datasets = {"dataset": manifest.n_datasets}
    for name in _NUMBERS:
        _add(root, name, along_datasets, [_NUMBERS_PER_CHUNK], "int64", fill=-1)
    for name in ORIGINS:
        _add(root, name, along_datasets, [NAMES_PER_CHUNK], _NAME)


def _add_variables(root: zarr.Group, manifest: Manifest) -> None:
    lengths: dict[str, Any] = {**manifest.dims, "dataset": manifest.n_datasets}
    lengths |= {dim: len(labels) for dim, labels in coordinates(manifest).items()}
    for variable in [*manifest.variables, *status_variables(manifest)]:
        is_status = variable.name not in manifest.chunks
        chunks = chunk_shape(manifest, variable) if is_status else manifest.chunks[variable.name]
        notes = {"long_name": variable.description, "coordinates": "source family draw"}
        shape = {dim: lengths[dim] for dim in dimensions(variable)}
        notes |= STATUS_FLAGS if is_status else {}
        _add(root, variable.name, shape, chunks, variable.dtype, fill=variable.fill, notes=notes)


def _add(
    root: zarr.Group,
    name: str,
    shape: dict[str, int],
    chunks: Sequence[int],
    dtype: Any,
    *,
    fill: Any = None,
    notes: dict[str, Any] | None = None,
) -> None:
    root.create_array(
        name,
        shape=tuple(shape.values()),
        dimension_names=tuple(shape),
        chunks=tuple(chunks),
        dtype=dtype,
        fill_value=fill,
        attributes=notes,
        compressors=(ZstdCodec(level=ZSTD_LEVEL), Crc32cCodec()),
    )


def attributes(manifest: Manifest) -> dict[str, Any]:
    units = {
        axis: {unit.name: unit.identity for unit in manifest.units if unit.axis == axis}
        for axis in manifest.axes
    }
    return {
        "format_version": FORMAT,
        "kind": manifest.kind,
        "definition": without_notes(manifest.definition),
        "series": manifest.series,
        "draws": manifest.draws,
        "identities": without_notes(units),
        "routes": manifest.routes,
        "versions": manifest.versions,
        **manifest.facts,
    }
