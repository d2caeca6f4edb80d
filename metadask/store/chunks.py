"""An array's chunks as files.

zarr gives fill values for a chunk that is absent, which is how damage would pass for data. Here an
absent chunk is None, and the caller decides what that means.
"""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numcodecs import CRC32C, Zstd

from metadask.store.damage import UNREADABLE, damaged
from metadask.store.layout import Variable
from metadask.store.location import Location

ZSTD_LEVEL = 1

Index = tuple[int, ...]
"""A chunk's place in the grid of its array."""

Chunks = Iterator[tuple[Index, np.ndarray | None]]


@dataclass(frozen=True)
class ChunkedArray:
    location: Location
    name: str
    chunks: Sequence[int]
    dtype: str
    fill: Any

    def file(self, index: Index) -> str:
        return chunk_file(self.name, index)

    def read(self, indices: Sequence[Index], skip: Callable[[str], None] | None = None) -> Chunks:
        """An unreadable chunk raises, unless there is a `skip` to be told of its file."""
        for index, content in zip(indices, self._contents(indices), strict=True):
            try:
                yield index, None if content is None else self._decode(content)
            except (ValueError, RuntimeError) as error:
                if skip is None:
                    raise damaged(self.location, self.file(index), UNREADABLE) from error
                skip(self.file(index))

    def write(self, index: Index, chunk: np.ndarray) -> None:
        """As zarr does, it keeps no file for a chunk that holds nothing."""
        if not self.is_filled(chunk).any():
            return self.location.delete(self.file(index))
        raw = np.ascontiguousarray(chunk, np.dtype(self.dtype).newbyteorder("<")).tobytes()
        self.location.write(self.file(index), bytes(CRC32C().encode(Zstd(ZSTD_LEVEL).encode(raw))))

    def stored(self, prefix: Index = ()) -> dict[Index, int]:
        """The size of each chunk that exists and whose index begins so."""
        folder = self.location.path(self.file(prefix))
        if self.location.is_local:
            self.location.refresh(self.file(prefix))
            sizes = dict(_sizes_under(folder))
        else:
            found = self.location.filesystem.find(folder, detail=True)
            sizes = {path: about["size"] for path, about in found.items()}
        names = {path.rpartition("/c/")[2]: size for path, size in sizes.items()}
        return {
            tuple(map(int, name.split("/"))): size
            for name, size in names.items()
            if name.replace("/", "").isdigit()  # Not the drafts that a kill leaves behind.
        }

    def is_filled(self, values: np.ndarray) -> np.ndarray:
        return values == values if self.fill != self.fill else values != self.fill

    def _contents(self, indices: Sequence[Index]) -> Iterator[bytes | None]:
        """From S3 all at once, and from a folder without fsspec, which would take the most time."""
        location, names = self.location, list(map(self.file, indices))
        if location.is_local:
            yield from (_read_file(location, name) for name in names)
        elif names:
            for found in location.filesystem.cat_ranges([*map(location.path, names)], None, None):
                if isinstance(found, Exception) and not isinstance(found, FileNotFoundError):
                    raise found
                yield None if isinstance(found, Exception) else found

    def _decode(self, content: bytes) -> np.ndarray:
        raw = Zstd().decode(CRC32C().decode(content))  # The codecs of `schema`, in reverse.
        return np.frombuffer(raw, np.dtype(self.dtype).newbyteorder("<")).reshape(self.chunks)


def value_array(
    location: Location, variable: Variable, chunks: Mapping[str, Sequence[int]]
) -> ChunkedArray:
    name = variable.name
    return ChunkedArray(location, name, chunks[name], variable.dtype, variable.fill)


def chunk_file(name: str, index: Index) -> str:
    return "/".join([name, "c", *map(str, index)])


def _read_file(location: Location, name: str) -> bytes | None:
    try:
        with open(location.path(name), "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return location.read(name)  # It gets past what a node on NFS remembers as absent.


def _sizes_under(folder: str) -> Iterator[tuple[str, int]]:
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # A task has renamed its draft.
                yield f"{parent}/{name}".replace(os.sep, "/"), os.stat(f"{parent}/{name}").st_size
