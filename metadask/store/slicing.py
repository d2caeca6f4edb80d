"""Slices of a stored array, put together from its chunks."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np

from metadask.store.chunks import ChunkedArray, Chunks


class ArrayView:
    """Some `positions` on each axis of a stored array, for Dask to slice."""

    def __init__(self, array: ChunkedArray, positions: Sequence[range | np.ndarray]) -> None:
        self.array, self._positions = array, positions
        self.shape, self.ndim = tuple(map(len, positions)), len(positions)
        self.dtype = np.dtype(array.dtype)

    def __getitem__(self, key: Any) -> np.ndarray:
        key = key if isinstance(key, tuple) else (key,)
        key += (slice(None),) * (self.ndim - len(key))
        wanted = [_as_array(along[part]) for along, part in zip(self._positions, key, strict=True)]
        values = np.full([len(each) for each in wanted], self.array.fill, self.dtype)
        axes = [by_chunk(*pair) for pair in zip(wanted, self.array.chunks, strict=True)]
        for index, chunk in self.read([list(axis) for axis in axes]) if values.size else ():
            parts = [
                axis[number] for axis, number in zip(axes, index, strict=True) if number in axis
            ]
            if chunk is not None and len(parts) == self.ndim:
                into, within = zip(*parts, strict=True)
                values[outer_index(into)] = chunk[outer_index(within)]
        return values[tuple(slice(None) if isinstance(part, slice) else 0 for part in key)]

    def read(self, numbers: list[Sequence[int]]) -> Chunks:
        """At least the chunks with these numbers on each axis. Subclasses check them."""
        return self.array.read(list(product(*numbers)))


def slice_if_possible(indices: np.ndarray) -> slice | np.ndarray:
    if (np.diff(indices) == 1).all():
        return slice(int(indices[0]), int(indices[-1]) + 1)
    return indices


def _as_array(positions: Any) -> np.ndarray:
    if isinstance(positions, range):
        return np.arange(positions.start, positions.stop, positions.step)
    return np.atleast_1d(positions)


def by_chunk(positions: np.ndarray, length: int) -> dict[int, tuple[Any, Any]]:
    """By chunk number, in order: which of the positions lie in that chunk, and where in it."""
    numbers = positions // length
    order = np.argsort(numbers, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(order) else []
    return {
        int(numbers[group[0]]): (
            slice_if_possible(group),
            slice_if_possible(positions[group] % length),
        )
        for group in groups
    }


def outer_index(parts: Iterable[slice | np.ndarray]) -> tuple[Any, ...]:
    """An index that takes each axis by itself, where NumPy would pair up several arrays."""
    parts = tuple(parts)
    if sum(isinstance(part, np.ndarray) for part in parts) < 2:
        return parts
    return np.ix_(*(np.r_[part] for part in parts))
