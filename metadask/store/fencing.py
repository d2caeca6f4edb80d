"""Writes to S3 that fail if the object has changed since it was read.

A lease cannot stop a holder that was cut off: its last request may arrive long after the lease has
passed to another task, and would undo what that task has saved.
"""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from zarr.storage import FsspecStore, WrapperStore

from metadask.common.errors import MetadaskError

_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class S3Object:
    """One object, whose version is its ETag, or None while it does not exist."""

    def __init__(self, filesystem: Any, path: str) -> None:
        bucket, key, _ = filesystem.split_path(path)
        self.call = partial(filesystem.call_s3, Bucket=bucket, Key=key)
        self.path, self._filesystem = path, filesystem

    def head(self) -> dict[str, Any]:
        with suppress(FileNotFoundError):
            return self.call("head_object")
        return {}

    def call_if(self, version: str | None, method: str, **arguments: Any) -> dict[str, Any] | None:
        """The reply, or None if the object is no longer in that version."""
        condition = {"IfNoneMatch": "*"} if version is None else {"IfMatch": version}
        try:
            return self.call(method, **arguments, **condition)
        except OSError as error:
            if error_code(error) not in _LOST_RACE:
                raise
        return None


def error_code(error: OSError) -> str | None:
    """The service's own name for an error that s3fs has translated."""
    return getattr(error.__cause__, "response", {}).get("Error", {}).get("Code")


def obeys_conditions(filesystem: Any, unused_path: str) -> bool:
    """s3fs silently drops conditions that its botocore does not know, and so do some services."""
    probe = S3Object(filesystem, unused_path)
    probe.call("put_object", Body=b"probe")
    try:
        wrong_versions = (None, f'"{"0" * 32}"')
        return not any(probe.call_if(wrong, "put_object", Body=b"") for wrong in wrong_versions)
    except OSError as error:
        if error_code(error) != "NotImplemented":
            raise
        return False
    finally:
        probe.call("delete_object")


class Fence(S3Object):
    """An object in the version that it has now."""

    def __init__(self, filesystem: Any, path: str) -> None:
        super().__init__(filesystem, path)
        self.version: str | None = self.head().get("ETag")

    def replace(self, content: bytes | None) -> None:
        """None deletes the object."""
        if content is None:
            reply = self.call_if(self.version, "delete_object") if self.version else {}
        else:
            reply = self.call_if(self.version, "put_object", Body=content)
        # A request that is sent again, after a lost reply, loses to its own first copy.
        if reply is None and self._content() != content:
            raise MetadaskError(
                f"{self.path} was changed by a task that had lost touch with S3. Nothing was "
                "overwritten: run the study again."
            )

    def _content(self) -> bytes | None:
        with suppress(FileNotFoundError):
            return self._filesystem.cat_file(self.path)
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
