"""A store as a lazy xarray.Dataset.

Its shape, labels and attributes follow from the manifest, as the store's zarr metadata do, so
damage to those files cannot change it.
"""

import math
from dataclasses import replace
from uuid import uuid4

import numpy as np
import xarray as xr
from dask.array.core import Array, from_array, normalize_chunks

from metadask.common.checks import whole_number
from metadask.store.blocks import lanes_of
from metadask.store.local_reads import READ_PREFIX, keep_reads_local
from metadask.store.location import Location
from metadask.store.manifest import Manifest, read_manifest
from metadask.store.schema import (
    NAMES_PER_CHUNK,
    ORIGINS,
    STATUS_FLAGS,
    attributes,
    coordinates,
    dimensions,
    label_array,
    status_variables,
)
from metadask.store.slicing import ArrayView
from metadask.store.views import NamesView, StatusView, ValuesView

_DASK_CHUNK_BYTES = 32 * 2**20
_MOST_DATASETS_PER_CHUNK = 8 * NAMES_PER_CHUNK
_MOST_LOADED_NAMES = 4 * NAMES_PER_CHUNK

_Order = dict[str, range | np.ndarray]
"""For each dimension, the stored positions in the order that readers see."""


def open_location(location: Location, repeats: int | None = None) -> xr.Dataset:
    keep_reads_local()
    manifest = read_manifest(location)
    if repeats is not None:
        repeats = whole_number("repeats", repeats, least=1, most=manifest.repeats)
        manifest = replace(manifest, repeats=repeats)
    labels = coordinates(manifest) | {"dataset": manifest.datasets.ranks()}
    order: _Order = {dim: range(n) for dim, n in manifest.dims.items() if isinstance(n, int)}
    order |= {dim: range(len(values)) for dim, values in labels.items()}
    for dim in ("n_train", "dataset"):
        if (np.diff(labels[dim]) < 0).any():
            order[dim] = np.argsort(labels[dim])
            labels[dim] = np.sort(labels[dim])
    draws = manifest.datasets.draws.astype(np.int64)
    coords = {
        **{dim: _narrow(values) for dim, values in labels.items()},
        **{name: _names(location, manifest, name, order["dataset"]) for name in ORIGINS},
        "draw": ("dataset", draws if isinstance(by := order["dataset"], range) else draws[by]),
    }
    variables = _variables(location, manifest, order)
    return xr.Dataset(
        dict(sorted(variables.items())), dict(sorted(coords.items())), attributes(manifest)
    )


def _variables(location: Location, manifest: Manifest, order: _Order) -> dict[str, xr.Variable]:
    lanes, found = lanes_of(location, manifest, manifest.layout), {}
    for variable in [*manifest.variables, *status_variables(manifest)]:
        dims, notes = dimensions(variable), {"long_name": variable.description}
        positions = [order[dim] for dim in dims]
        view: ArrayView
        if variable.name in manifest.chunks:
            view = ValuesView(variable, positions, lanes)
        else:
            view, notes = StatusView(variable, manifest, positions, lanes), notes | STATUS_FLAGS
        encoding = {"preferred_chunks": dict(zip(dims, view.array.chunks, strict=True))}
        found[variable.name] = xr.Variable(dims, _lazy(view, _dask_chunks(view)), notes, encoding)
    return found


def _dask_chunks(view: ArrayView) -> tuple[int, ...]:
    """Whole zarr chunks, gathered so that a million datasets make few tasks."""
    stored = tuple(view.array.chunks)
    is_bulky = view.dtype.itemsize * math.prod(view.shape[2:]) * stored[1] > _DASK_CHUNK_BYTES
    wanted = (1, "auto", *["auto" if is_bulky else -1] * (view.ndim - 2))
    chunks = normalize_chunks(
        wanted if all(view.shape) else -1,
        view.shape,
        limit=_DASK_CHUNK_BYTES,
        dtype=view.dtype,
        previous_chunks=stored,
    )
    sizes = [max(*lengths, 1) for lengths in chunks]
    sizes[1] = min(sizes[1], _MOST_DATASETS_PER_CHUNK)
    return tuple(sizes)


def _lazy(view: ArrayView, chunks: tuple[int, ...]) -> Array:
    # The cells change as a study runs, so no two openings may share Dask keys.
    name = f"{READ_PREFIX}-{view.array.name}-{uuid4().hex}"
    return from_array(view, chunks, name=name, fancy=False, meta=np.empty(0, view.dtype))


def _narrow(labels: np.ndarray) -> np.ndarray:
    return np.array(labels.tolist(), dtype=str) if labels.dtype.kind == "U" else labels


def _names(
    location: Location, manifest: Manifest, name: str, order: range | np.ndarray
) -> xr.Variable:
    """Strings no wider than the longest, as the stored width takes 400 MB for a million."""
    view = NamesView(label_array(location, name), [order], manifest.named)
    view.dtype = np.dtype(f"<U{manifest.name_widths.get(name, 1)}")
    is_short = len(order) <= _MOST_LOADED_NAMES
    return xr.Variable("dataset", view[:] if is_short else _lazy(view, (NAMES_PER_CHUNK,)))
