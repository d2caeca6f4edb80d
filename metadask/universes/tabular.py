"""What universes built on tables share: tables travel through the store, not with the tasks."""

import copy
import json
import threading
import warnings
import zlib
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import listed
from metadask.tables import Table, load_tables
from metadask.universes.base import Universe

Prepared = TypeVar("Prepared")

_CACHED_CELLS = 12_000_000

# What is prepared of each table, and its number of cells.
_cache: dict[tuple[type, str, bytes], tuple[Any, int]] = {}
_cache_lock = threading.Lock()


class _TableFacts(NamedTuple):
    digest: str
    family: str
    n_classes: int
    n_cells: int
    # The digest, and so the store's copy, takes no notice of them. Packed, as tasks carry them.
    packed_columns: bytes

    @classmethod
    def of(cls, table: Table) -> Self:
        columns = zlib.compress(json.dumps(table.X.columns.tolist()).encode())
        return cls(table.digest(), table.family, table.y.nunique(), table.X.size, columns)


class TableUniverse(Universe, Generic[Prepared]):
    """Each table is a series of datasets, known by the table's name and a draw number."""

    def __init__(self, source: Any, **reading: Any) -> None:
        self._load: Callable[..., list[Table]] = partial(load_tables, source, **reading)
        self._tables = {table.name: table for table in self._load()}
        self._entries = {name: _TableFacts.of(table) for name, table in self._tables.items()}
        self._read_asset: Callable[[str], bytes] | None = None

    def __repr__(self) -> str:
        families = {entry.family for entry in self._entries.values()}
        return f"{type(self).__name__}({len(self._entries)} tables in {len(families)} families)"

    def _asset_key(self, digest: str) -> str:
        return digest

    def _pack(self, table: Table) -> bytes:
        """What the store keeps of a table."""
        return table.to_bytes()

    @abstractmethod
    def _unpack(self, asset: bytes, columns: list[str]) -> Prepared:
        """What a process keeps of a table, ready to draw from."""

    def series(self) -> Mapping[str, Any]:
        return {
            name: {"contents": entry.digest, "family": entry.family}
            for name, entry in self._entries.items()
        }

    def as_in_release_1(self, stored: Mapping[str, Any]) -> Self:
        held = {about["contents"] for about in stored.values() if about}
        unknown = {name for name, entry in self._entries.items() if entry.digest not in held}
        former = {}
        with warnings.catch_warnings(action="ignore"), suppress(MetadaskError):
            for table in self._load(release_1=True) if unknown else ():
                if table.name in unknown and table.digest() in held:
                    former[table.name] = table
        if former:
            warn(
                f"The store holds {listed(former)} as release 1 read the cells, so that reading "
                "is kept, whatever was said of them above. A new store gets today's reading."
            )
        kept = copy.copy(self)
        kept._tables = self._tables | former
        kept._entries = self._entries | {name: _TableFacts.of(t) for name, t in former.items()}
        return kept

    def named_as(self, stored: Mapping[str, Any]) -> Self:
        names = _stored_names(self._tables, stored)
        families = _stored_families(self._tables, names, stored)
        renamed = copy.copy(self)
        renamed._tables = {names[name]: table for name, table in self._tables.items()}
        renamed._entries = {
            names[name]: entry._replace(family=families[name])
            for name, entry in self._entries.items()
        }
        return renamed

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.full(len(draws), series), np.full(len(draws), self._entries[series].family)

    def most_classes(self) -> int:
        return max(entry.n_classes for entry in self._entries.values())

    def class_counts(self, series: str) -> dict[Any, int]:
        counts = self._tables[series].y.value_counts()
        return {label: count for label, count in counts.to_dict().items() if count}

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return {
            self._asset_key(self._entries[name].digest): partial(self._pack, table)
            for name, table in self._tables.items()
        }

    def for_workers(self, read_asset: Callable[[str], bytes]) -> Self:
        light = copy.copy(self)
        light._tables, light._load = {}, list  # The source may be tables in memory.
        light._read_asset = read_asset
        return light

    def _prepared(self, series: str) -> Prepared:
        entry = self._entries[series]
        asset_key = self._asset_key(entry.digest)
        key = type(self), asset_key, entry.packed_columns
        with _cache_lock:
            if key not in _cache:
                read = self._read_asset
                asset = read(asset_key) if read else self._pack(self._tables[series])
                columns = json.loads(zlib.decompress(entry.packed_columns))
                _cache[key] = self._unpack(asset, columns), entry.n_cells
                _make_room()
            return _cache[key][0]


def _stored_names(tables: Mapping[str, Table], stored: Mapping[str, Any]) -> dict[str, str]:
    """A file's name depends on the files beside it, so a store knows its table by the contents."""
    contents = {name: about["contents"] for name, about in stored.items() if about}
    free = defaultdict(list)
    for name in sorted(contents.keys() - tables.keys()):
        free[contents[name]].append(name)
    names = {}
    for name, table in tables.items():
        may_move = "name" in table.guessed and contents.get(name) != table.digest()
        alike = free[table.digest()]
        names[name] = alike.pop(0) if may_move and alike else name
    return names


def _stored_families(
    tables: Mapping[str, Table], names: Mapping[str, str], stored: Mapping[str, Any]
) -> dict[str, str]:
    """A table keeps the family that it has in the store, and its new relatives join it there."""
    guessed = {name: table.family for name, table in tables.items() if "family" in table.guessed}
    kept = {name: stored[names[name]]["family"] for name in guessed if names[name] in stored}
    moved = {guessed[name]: family for name, family in kept.items()}
    joined = {name: moved.get(family, family) for name, family in guessed.items()}
    return {name: table.family for name, table in tables.items()} | joined | kept


def _make_room() -> None:
    """Drop the newest but one: tasks cycle through the tables, so the oldest is needed next."""
    while len(_cache) > 1 and sum(n_cells for _, n_cells in _cache.values()) > _CACHED_CELLS:
        del _cache[list(_cache)[-2]]
