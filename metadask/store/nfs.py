"""Seeing at once what another node has written to a folder on NFS.

A node remembers for up to a minute which names a folder holds, and even that it lacks one. A task
would then take another node's first chunk for absent and overwrite it, lock or no lock. Opening a
folder makes the node ask the server whether it has changed (nfs(5), close-to-open consistency).
"""

import os
from contextlib import suppress
from typing import Any

from zarr.storage import LocalStore


def refresh_folders(root: str, name: str) -> None:
    """Open each folder on the way to a file of the store, from the one that holds the store."""
    folder, store = os.path.split(root)
    for part in (store, *name.split("/")):
        with suppress(OSError):  # Whoever reads the file will learn what is wrong.
            os.scandir(folder).close()
        folder = os.path.join(folder, part)


class RefreshingStore(LocalStore):
    """A writer always refreshes first, and a reader before it takes a chunk for absent."""

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        self._refresh(key)
        return await super().get(key, *arguments, **options)

    def get_sync(self, key: str, **options: Any) -> Any:
        self._refresh(key)
        return super().get_sync(key, **options)

    async def set(self, key: str, value: Any) -> None:
        self._refresh(key)
        await super().set(key, value)

    def set_sync(self, key: str, value: Any) -> None:
        self._refresh(key)
        super().set_sync(key, value)

    def _refresh(self, key: str) -> None:
        if not (self.read_only and os.path.exists(f"{self.root}/{key}")):
            refresh_folders(str(self.root), key)
