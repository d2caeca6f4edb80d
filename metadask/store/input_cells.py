"""One unit's cells in an input store, arranged as a block of the new store needs them."""

from typing import Any

import numpy as np

from metadask.store.inputs import ABSENT, InputStore
from metadask.store.layout import Variable
from metadask.store.manifest import Manifest
from metadask.store.slicing import ArrayView


class InputCells:
    """`outcomes`, `repeats` and `causes` are by offset. A dataset that it lacks is pending."""

    def __init__(self, store: InputStore, key: str, n_train: int, positions: np.ndarray) -> None:
        self.store, self._positions = store, positions
        self._lane, self._slot = store.slots[key]
        self._size = store.manifest.sizes.index(n_train)
        self.outcomes, self.repeats = np.zeros((2, len(positions)), np.int64)
        self.causes = np.full(len(positions), "", object)
        numbers, offsets = np.divmod(positions, self._lane.block_size)
        for number in np.unique(numbers[positions != ABSENT]).tolist():
            record, here = store.record(self._lane.name, self._size, number), numbers == number
            marks = record.of(key)[offsets[here]]
            self.outcomes[here], self.repeats[here] = marks["outcome"], marks["repeats"]
            self.causes[here] = np.array(record.causes, object)[marks["cause"]]

    def has(self, variable: Variable, dim: str | None = None, label: str | None = None) -> bool:
        stored = self.store.manifest
        return variable.name in stored.chunks and (dim is None or label in _extent(dim, stored))

    def read(
        self, variable: Variable, offsets: np.ndarray, target: Manifest
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some cells' values in the target's shape, and which of them were ever computed."""
        places = [_places(dim, self.store.manifest, target) for dim in variable.dims]
        unit = [np.array([position]) for position in self._slot.position]
        stored = [range(len(each)) for each in places]
        positions = [np.array([self._size]), self._positions[offsets], *unit, *stored]
        found = ArrayView(self._lane.array(variable), positions)[0, :]

        shape = (len(offsets), *cell_shape(variable, target))
        values, is_held = np.full(shape, variable.fill, variable.dtype), np.zeros(shape, bool)
        region: tuple[Any, ...] = (slice(None), *np.ix_(*places))
        values[region], is_held[region] = found.reshape(len(offsets), *map(len, places)), True
        return values, is_held & in_repeats(variable, self.repeats[offsets], shape)


def cell_shape(variable: Variable, manifest: Manifest) -> tuple[int, ...]:
    extents = (_extent(dim, manifest) for dim in variable.dims)
    return tuple(each if isinstance(each, int) else len(each) for each in extents)


def by_cell(values: np.ndarray, variable: Variable) -> np.ndarray:
    """One value for each cell, made to broadcast over the variable's dimensions."""
    return values.reshape(-1, *[1] * len(variable.dims))


def in_repeats(variable: Variable, repeats: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Which values belong to the first so many `repeats` of their cell."""
    if "repeat" not in variable.dims:
        return np.array(True)
    numbers = np.indices(shape, sparse=True)[1 + variable.dims.index("repeat")]
    return numbers < by_cell(repeats, variable)


def _extent(dim: str, manifest: Manifest) -> Any:
    return manifest.repeats if dim == "repeat" else manifest.dims[dim]


def _places(dim: str, stored: Manifest, target: Manifest) -> np.ndarray:
    """Where the stored positions of a dimension go. A shorter target leaves out only padding."""
    old, new = _extent(dim, stored), _extent(dim, target)
    if isinstance(old, int):
        return np.arange(min(old, new))
    return np.array([new.index(label) for label in old], np.int64)
