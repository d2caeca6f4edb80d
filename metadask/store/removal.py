"""The layout of a store without some of its units and tables."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.store.chunks import value_array
from metadask.store.inputs import InputStore
from metadask.store.layout import Layout
from metadask.store.schema import dimensions
from metadask.store.slicing import ArrayView


def without_units(layout: Layout, names: Collection[str]) -> Layout:
    """Of the main axis. What is built on a unit goes with it."""
    axis = next(iter(layout.status_names))
    held = [unit for unit in layout.units if unit.axis == axis]
    gone = {unit.key for unit in held if unit.name in names or unit.base in names}
    _refuse_unknown(str(axis), names, [unit.name for unit in held])
    if len(gone) == len(held):
        raise MetadaskError(f"That would drop every {axis}. Keep at least one.")
    return replace(layout, units=[unit for unit in layout.units if unit.key not in gone])


def without_tables(layout: Layout, names: Collection[str]) -> Layout:
    if names and "" in layout.draws:
        raise MetadaskError("This store holds generated datasets, so it has no tables to drop.")
    _refuse_unknown("table", names, layout.draws)
    if layout.draws.keys() <= set(names):
        raise MetadaskError("That would drop every table. Keep at least one.")

    def kept(by_series: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in by_series.items() if name not in names}

    facts = {name: kept(each) for name, each in layout.facts.items() if kept(each)}
    return replace(layout, series=kept(layout.series), draws=kept(layout.draws), facts=facts)


def with_less_padding(layout: Layout, store: InputStore) -> Layout:
    """Shorten each dimension that only the dropped tables filled to its end."""
    if layout.draws == store.draws:
        return layout
    is_kept, dims = store.manifest.datasets.among(layout.draws), dict(layout.dims)
    for dim, extent in layout.dims.items():
        # Training rows are padded to the largest size, whether or not a table can give so many.
        if isinstance(extent, int) and not (dim == "row" and extent in layout.sizes):
            lengths = _filled_lengths(store, dim)
            if dim == "row":  # Without sizes, to the longest table.
                lengths = np.maximum(lengths, _split_rows(store))
            if lengths.max() == extent:
                dims[dim] = int(lengths[is_kept].max()) or extent
    return replace(layout, dims=dims)


def _refuse_unknown(kind: str, names: Collection[str], held: Collection[str]) -> None:
    for name in names:
        if name not in held:
            raise unknown_name(kind, name, held)


def _split_rows(store: InputStore) -> np.ndarray:
    """By position, a dataset's training and test rows together."""
    manifest, total = store.manifest, np.zeros(store.manifest.n_datasets, np.int64)
    for variable in (each for each in manifest.variables if each.name in ("n_rows", "n_test_rows")):
        array = value_array(store.location, variable, manifest.chunks)
        total += ArrayView(array, [range(1), range(len(total))])[0]
    return total


def _filled_lengths(store: InputStore, dim: str) -> np.ndarray:
    """By position, how far along `dim` a dataset has values."""
    manifest = store.manifest
    lengths = np.zeros(len(manifest.blocks) * manifest.block_size, np.int64)
    for variable in (each for each in manifest.variables if dim in each.dims):
        array = value_array(store.location, variable, manifest.chunks)
        axis = dimensions(variable).index(dim)
        n_datasets, length = array.chunks[1], array.chunks[axis]
        for index in array.stored():
            ((_, chunk),) = array.read([index])
            assert chunk is not None
            filled = np.moveaxis(array.is_filled(chunk), axis, -1).reshape(n_datasets, -1, length)
            ends = filled.any(axis=1) * (index[axis] * length + np.arange(1, length + 1))
            part = lengths[index[1] * n_datasets :][:n_datasets]
            np.maximum(part, ends.max(axis=1), out=part)
    return lengths[: manifest.n_datasets]
