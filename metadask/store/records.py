"""Completion markers. A cell is done when its record says so, which is written after its data.

There is one record for each size, block of datasets and lane.
"""

import gzip
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from metadask.store.layout import Status

DONE = -1
DAMAGE = (OSError, EOFError, ValueError, zlib.error)
"""What reading damaged gzip content raises."""

_MARK = np.dtype([("outcome", "u1"), ("repeats", "<u4"), ("filled", "<u4"), ("cause", "<u4")])


@dataclass
class Record:
    """For each unit and dataset: the outcome, the repeats that it covers, how many stored values
    differ from the fill value (so that a lost chunk shows), and an index into `causes`.
    """

    length: int
    marks: dict[str, np.ndarray] = field(default_factory=dict)
    causes: list[str] = field(default_factory=lambda: [""])

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        header, _, body = gzip.decompress(content).partition(b"\n")
        length, units, causes = json.loads(header)
        marks = np.frombuffer(body, _MARK).reshape(len(units), length).copy()
        return cls(length, dict(zip(units, marks, strict=True)), causes)

    def to_bytes(self) -> bytes:
        header = json.dumps([self.length, list(self.marks), self.causes]).encode()
        body = b"".join(marks.tobytes() for marks in self.marks.values())
        return gzip.compress(header + b"\n" + body, compresslevel=1, mtime=0)

    def of(self, key: str) -> np.ndarray:
        if key not in self.marks:
            self.marks[key] = np.zeros(self.length, _MARK)
        return self.marks[key]

    def starts(self, key: str, repeats: int) -> np.ndarray:
        """The first repeat that each cell still needs, or DONE."""
        marks = self.of(key)
        # A cell that failed in any repeat has another chance at all of them.
        starts = np.where(marks["outcome"] == Status.FAILED, 0, marks["repeats"].astype(np.int64))
        return np.where(_is_final(marks, repeats), DONE, starts)

    def statuses(self, key: str, repeats: int) -> np.ndarray:
        marks = self.of(key)
        return np.where(_is_final(marks, repeats), marks["outcome"], int(Status.PENDING))

    def number_causes(self, causes: Sequence[str]) -> list[int]:
        numbers = {cause: number for number, cause in enumerate(self.causes)}
        found = [numbers.setdefault(cause, len(numbers)) for cause in causes]
        self.causes = list(numbers)
        return found

    def reopen(self, key: str, cells: np.ndarray) -> None:
        for part in ("outcome", "repeats", "cause"):
            self.of(key)[part][cells] = 0


def _is_final(marks: np.ndarray, repeats: int) -> np.ndarray:
    return (marks["repeats"] >= repeats) | (marks["outcome"] > Status.FAILED)
