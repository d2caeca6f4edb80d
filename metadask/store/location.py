"""Where a store lives, and the plain files that it keeps beside its arrays."""

import errno
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import fsspec
import zarr
from zarr.abc.store import Store
from zarr.storage import FsspecStore

from metadask.common.errors import MetadaskError
from metadask.common.files import DRAFT, write_whole
from metadask.store.fencing import Fence, FencedStore
from metadask.store.nfs import RefreshingStore, refresh_folders

LEDGER = "_ledger"
"""The subgroup for everything that is not a result: manifest, records, assets and locks."""

StorePath = str | os.PathLike[str]


@dataclass(frozen=True)
class Location:
    """An absolute path or an S3 address. `options` may hold credentials and is never stored."""

    url: str
    options: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, store: StorePath, options: Mapping[str, Any] | None = None) -> Self:
        if not isinstance(store, str | os.PathLike) or not os.fspath(store):
            raise MetadaskError(f"The store must be a path or an s3:// address, not {store!r}.")
        text = os.fspath(store).removeprefix("file://")
        if text.startswith("s3://"):
            if find_spec("s3fs") is None:
                raise MetadaskError("Stores on S3 need an extra: pip install 'metadask[s3]'.")
            return cls(text.rstrip("/"), {**(options or {}), "use_listings_cache": False})
        if "://" in text:
            scheme = text.partition("://")[0]
            raise MetadaskError(f"A store is a folder or an s3:// address, not {scheme}://.")
        if options:
            raise MetadaskError(f"storage_options apply to S3 only, and {text} is a folder.")
        return cls(os.path.abspath(os.path.expanduser(text)))

    def __str__(self) -> str:
        return self.url

    @property
    def is_local(self) -> bool:
        return not self.url.startswith("s3://")

    @property
    def filesystem(self) -> Any:
        return fsspec.filesystem("file" if self.is_local else "s3", **self.options)

    def path(self, name: str) -> str:
        return f"{self.url}/{name}"

    def refresh(self, name: str) -> None:
        """Call before looking for a file that another node may just have written."""
        if self.is_local:
            refresh_folders(self.url, name)

    def read(self, name: str) -> bytes | None:
        self.refresh(name)
        try:
            return self.filesystem.cat_file(self.path(name))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def write(self, name: str, content: bytes) -> None:
        """Replace a file in one step, so that a kill leaves the old content or the new."""
        if not self.is_local:
            self.filesystem.pipe_file(self.path(name), content)
            return
        self.refresh(name)
        target = Path(self.path(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        write_whole(target, content)

    def writer_of(self, name: str) -> Callable[[bytes], None]:
        """A way to write the file that, on S3, fails if it has been changed since this call."""
        if self.is_local:
            return partial(self.write, name)
        return Fence(self.filesystem, self.path(name)).replace

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.rm_file(self.path(name))

    def names_in(self, folder: str = "") -> set[str]:
        self.refresh(folder)
        try:
            paths = self.filesystem.ls(self.path(folder), detail=False)
        except FileNotFoundError:
            return set()
        return {path.rstrip("/").rpartition("/")[2] for path in paths}

    def files_under(self, folder: str) -> list[str]:
        """Paths relative to the folder, without the drafts that a kill leaves behind."""
        self.refresh(folder)
        paths = self.filesystem.find(self.path(folder))
        # SeaweedFS lists a folder that was emptied as a file.
        parts = [path.rpartition(f"/{folder}/") for path in paths if not path.endswith(DRAFT)]
        return [name for _, inside, name in parts if inside and name]

    def zarr_store(self, *, read_only: bool = False) -> Store:
        if self.is_local:
            return RefreshingStore(self.url, read_only=read_only)
        store = FsspecStore.from_url(self.url, dict(self.options), read_only=read_only)
        return store if read_only else FencedStore(store, self.filesystem)

    def array(self, name: str, *, read_only: bool = False) -> zarr.Array:
        """Opened afresh: a handle that outlives a resize wipes new cells of an edge chunk."""
        store = self.zarr_store(read_only=read_only)
        return zarr.open_array(store, path=name, mode="r" if read_only else "r+", zarr_format=3)


@contextmanager
def explaining_faults(location: Location) -> Iterator[None]:
    """Say what to do about a full disk or a damaged chunk."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise MetadaskError(
            f"No space is left on the disk that holds {location}. Finished cells are safe: "
            "make room and run the study again."
        ) from error
    except ValueError as error:
        if not str(error).startswith("Stored and computed checksum"):
            raise
        raise MetadaskError(
            f"A chunk of {location} is damaged. Run `metadask verify` on it, then the study again."
        ) from error
