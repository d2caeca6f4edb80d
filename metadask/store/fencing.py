"""Writes to S3 that fail if the object has changed since it was read.

A lease cannot stop a holder that was cut off: its last request may arrive long after the lease has
passed to another task, and would undo what that task has saved.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from zarr.storage import FsspecStore

from metadask.common.errors import MetadaskError

_LOST_RACE = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


def if_still(version: str | None) -> dict[str, str]:
    """Arguments that make a write depend on an object's ETag, or with None on its absence."""
    return {"IfNoneMatch": "*"} if version is None else {"IfMatch": version}


def is_lost_race(error: OSError) -> bool:
    return getattr(error.__cause__, "response", {}).get("Error", {}).get("Code") in _LOST_RACE


@contextmanager
def explaining_races(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_lost_race(error):
            raise
        raise MetadaskError(
            f"{path} was changed by a task that had lost touch with S3. Nothing was overwritten: "
            "run the study again."
        ) from error


class FencedStore(FsspecStore):
    """zarr reads a chunk before it changes a part of it, so that read gives the version."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._versions: dict[str, str | None] = {}

    async def get(self, key: str, *arguments: Any, **options: Any) -> Any:
        if "/c/" in key:
            try:
                self._versions[key] = (await self.fs._info(f"{self.path}/{key}"))["ETag"]
            except FileNotFoundError:
                self._versions[key] = None
                return None
        return await super().get(key, *arguments, **options)

    async def set(self, key: str, value: Any, *arguments: Any, **options: Any) -> None:
        path = f"{self.path}/{key}"
        condition = if_still(self._versions.pop(key)) if key in self._versions else {}
        with explaining_races(path):
            await self.fs._pipe_file(path, value.to_bytes(), **condition)

    async def delete(self, key: str) -> None:
        if self._versions.pop(key, "") is not None:
            await super().delete(key)
