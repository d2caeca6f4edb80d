"""Writes to S3 that fail if the object has changed since it was read.

A lease cannot stop a holder that was cut off: its last request may arrive long after the lease has
passed to another task, and would undo what that task has saved.
"""

import asyncio
from contextlib import suppress
from typing import Any

from zarr.storage import FsspecStore, WrapperStore

from metadask.common.errors import MetadaskError

_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


def if_still(version: str | None) -> dict[str, str]:
    """Arguments that make a write depend on an object's ETag, or with None on its absence."""
    return {"IfNoneMatch": "*"} if version is None else {"IfMatch": version}


def is_lost_race(error: OSError) -> bool:
    return getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") in _LOST_RACE


class Fence:
    """One object, in the version that it has now."""

    def __init__(self, filesystem: Any, path: str) -> None:
        self._filesystem, self._path = filesystem, path
        bucket, key, _ = filesystem.split_path(path)
        self._object = {"Bucket": bucket, "Key": key}
        self.version: str | None = None
        with suppress(FileNotFoundError):
            self.version = filesystem.call_s3("head_object", **self._object)["ETag"]

    def replace(self, content: bytes | None) -> None:
        """None deletes the object."""
        condition = if_still(self.version)
        try:
            if content is not None:
                self._filesystem.pipe_file(self._path, content, **condition)
            elif self.version is not None:
                self._filesystem.call_s3("delete_object", **self._object, **condition)
        except OSError as error:
            if not is_lost_race(error):
                raise
            # A request that is sent again, after a lost reply, loses to its own first copy.
            if self._content() != content:
                raise MetadaskError(
                    f"{self._path} was changed by a task that had lost touch with S3. Nothing was "
                    "overwritten: run the study again."
                ) from error

    def _content(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._filesystem.cat_file(self._path)
        return None


class FencedStore(WrapperStore[FsspecStore]):
    """zarr reads a chunk before it changes a part of it, so that read gives the version."""

    def __init__(self, store: FsspecStore, filesystem: Any) -> None:
        super().__init__(store)
        self._filesystem = filesystem
        self._fences: dict[str, Fence] = {}

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        if "/c/" in key:
            self._fences[key] = await self._fence(key)
            if self._fences[key].version is None:
                return None
        return await super().get(key, *arguments, **options)

    async def set(self, key: str, value: Any) -> None:
        await self._replace(key, value.to_bytes())

    async def delete(self, key: str) -> None:
        await self._replace(key, None)

    async def _replace(self, key: str, content: bytes | None) -> None:
        fence = self._fences.pop(key, None) or await self._fence(key)
        await asyncio.to_thread(fence.replace, content)

    async def _fence(self, key: str) -> Fence:
        return await asyncio.to_thread(Fence, self._filesystem, f"{self._store.path}/{key}")
