"""What the checks of `verify` share: reading what may be damaged, and noting what is."""

from dataclasses import dataclass, field
from typing import Any

import zarr

from metadask.store.location import Location

UNREADABLE = "fails its checksum"


@dataclass
class Findings:
    """The chunks of results that were read, what is wrong with which file, and the cells hit."""

    chunks: int = 0
    damaged: dict[str, str] = field(default_factory=dict)
    cells: int = 0


class Inspection:
    def __init__(self, location: Location, verdict: Findings, repair: bool) -> None:
        self._location, self._verdict, self._repair = location, verdict, repair
        self._arrays: dict[str, zarr.Array] = {}

    def _discard(self, name: str, problem: str) -> None:
        self._verdict.damaged[name] = problem
        if self._repair:
            self._location.delete(name)

    def _open(self, name: str) -> zarr.Array:
        if name not in self._arrays:
            self._arrays[name] = self._location.array(name, read_only=True)
        return self._arrays[name]

    def _read(self, name: str, region: Any) -> Any:
        """An array's values, or None if a chunk cannot be decoded."""
        array = self._open(name)
        try:
            return array[region]
        except (ValueError, RuntimeError):
            return None
