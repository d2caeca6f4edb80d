"""A store that is read in order to write a new one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.store.blocks import Block, blocks_of, lanes_of
from metadask.store.location import Location
from metadask.store.locks import copier_lock
from metadask.store.manifest import read_manifest
from metadask.store.records import Record
from metadask.store.schema import NAMES_PER_CHUNK, ORIGINS, label_array
from metadask.store.survey import find_damage
from metadask.store.views import NamesView

ABSENT = -1

_CACHED_NAME_CHUNKS, _CACHED_RECORDS = 4, 64


class InputStore:
    """Finds datasets by series and draw, and units by key, wherever this store has put them."""

    def __init__(self, location: Location) -> None:
        self.location, self.manifest = location, read_manifest(location)
        self.draws = self.manifest.draws
        lanes = lanes_of(location, self.manifest, self.manifest.layout)
        self._lanes = {lane.name: lane for lane in lanes}
        self.slots = {slot.unit.key: (lane, slot) for lane in lanes for slot in lane.slots}
        names, series, draws = self.manifest.datasets
        self._by_series = np.lexsort((draws, series))
        firsts = np.searchsorted(series[self._by_series], np.arange(len(names)))
        self._firsts = dict(zip(names, firsts.tolist(), strict=True))
        self._names = lru_cache(_CACHED_NAME_CHUNKS)(self._chunk_of_names)
        self.record = lru_cache(_CACHED_RECORDS)(self._record)
        self._state = self._present_state()

    def __str__(self) -> str:
        return str(self.location)

    def positions(self, series: Sequence[str], draws: np.ndarray) -> np.ndarray:
        """Of some datasets on this store's axis, or ABSENT."""
        is_held = draws < np.array([self.draws.get(name, 0) for name in series])
        firsts = np.array([self._firsts.get(name, 0) for name in series])
        return np.where(is_held, self._by_series[np.where(is_held, firsts + draws, 0)], ABSENT)

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        numbers, offsets = np.divmod(self.positions([series], draws), NAMES_PER_CHUNK)
        found = [np.empty(len(draws), object) for _ in ORIGINS]
        for number in np.unique(numbers).tolist():
            for name, names in zip(ORIGINS, found, strict=True):
                names[numbers == number] = self._names(name, number)[offsets[numbers == number]]
        return found[0], found[1]

    def refuse_changes(self) -> None:
        """Tasks from `to_delayed` save without the writer's lock."""
        if self._present_state() != self._state:
            raise MetadaskError(
                f"A run wrote to {self} while it was being read. Wait for that run, and try again."
            )

    def _record(self, lane: str, size_position: int, number: int) -> Record:
        return Block(self._lanes[lane], size_position, number).checked_record()

    def _chunk_of_names(self, name: str, number: int) -> np.ndarray:
        everywhere = [range(self.manifest.n_datasets)]
        view = NamesView(label_array(self.location, name), everywhere, self.manifest.named)
        return view[number * NAMES_PER_CHUNK : (number + 1) * NAMES_PER_CHUNK]

    def _present_state(self) -> bytes:
        state = blake2b(b"same" if read_manifest(self.location) == self.manifest else b"grown")
        for block in blocks_of(self.location, self.manifest):
            state.update(self.location.read(block.record_file) or b"none")
        return state.digest()


@contextmanager
def held_input(location: Location) -> Iterator[InputStore]:
    """With runs kept out."""
    read_manifest(location)  # First, as a lock leaves files in any folder.
    with copier_lock(location):
        yield InputStore(location)


def refuse_damage(inputs: Sequence[InputStore]) -> None:
    """Or lost values would pass for blanks, which the new store's records would vouch for."""
    for each in inputs:
        if damage := find_damage(each.location, whole=True):
            raise damage
