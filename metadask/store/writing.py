"""Writing cells into the chunks of an array."""

import json
from itertools import product
from typing import Any

import numpy as np
import zarr

from metadask.store.chunks import ChunkedArray, Index
from metadask.store.damage import damaged
from metadask.store.location import Location
from metadask.store.slicing import by_chunk, outer_index


class FolderArray:
    """The part of `zarr.Array` that a save needs, and that writes the same files.

    A save changes a few small chunks, and zarr spends many times longer on its way to them.
    """

    def __init__(self, location: Location, name: str) -> None:
        file = f"{name}/zarr.json"
        try:
            about = json.loads(location.read(file) or "")
            self.shape = tuple(about["shape"])
            self.chunks = tuple(about["chunk_grid"]["configuration"]["chunk_shape"])
            fill = np.dtype(about["data_type"]).type(about["fill_value"])
        except (ValueError, KeyError, TypeError) as error:
            raise damaged(location, file, "is lost or unreadable") from error
        self._array = ChunkedArray(location, name, self.chunks, about["data_type"], fill)

    def set_orthogonal_selection(self, region: tuple[slice | np.ndarray, ...], values: Any) -> None:
        """Axes that `region` leaves out are taken whole."""
        region += (slice(None),) * (len(self.shape) - len(region))
        wanted = [
            np.arange(*part.indices(length)) if isinstance(part, slice) else part
            for part, length in zip(region, self.shape, strict=True)
        ]
        values = np.broadcast_to(values, [len(each) for each in wanted])
        axes = [by_chunk(*pair) for pair in zip(wanted, self.chunks, strict=True)]
        for index in product(*axes):
            parts = (axis[number] for axis, number in zip(axes, index, strict=True))
            taken, within = map(outer_index, zip(*parts, strict=True))
            self._change(index, within, values[taken])

    def _change(self, index: Index, within: tuple[Any, ...], values: np.ndarray) -> None:
        """A chunk that is replaced whole is not read, so it may be a damaged one."""
        array, old = self._array, None
        array.location.refresh(array.file(index))
        sides = zip(values.shape, index, self.chunks, self.shape, strict=True)
        if any(count < min(side, length - at * side) for count, at, side, length in sides):
            [(_, old)] = array.read([index])
        chunk = np.full(self.chunks, array.fill, array.dtype) if old is None else old.copy()
        chunk[within] = values
        array.write(index, chunk)


WritableArray = FolderArray | zarr.Array


def writable_array(location: Location, name: str) -> WritableArray:
    """On S3 the time goes into requests, which zarr makes for many chunks at once."""
    return FolderArray(location, name) if location.is_local else location.array(name)
