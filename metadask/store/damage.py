"""The error of every reader that meets damage."""

from metadask.common.errors import MetadaskError
from metadask.store.location import Location

UNREADABLE = "fails its checksum"


class StoreDamagedError(MetadaskError):
    """A file of a store is lost or unreadable. No analysis may go on without it."""


def damaged(location: Location, name: str, problem: str) -> StoreDamagedError:
    return StoreDamagedError(
        f"{location} is damaged: {name} {problem}. Run `metadask verify` on it, then the study "
        "again."
    )
