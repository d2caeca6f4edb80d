"""Cutting pieces into tasks of a few seconds, by what the tasks so far have cost."""

import heapq
import math
from collections.abc import Iterable
from itertools import count

from metadask.store import Piece

_TASK_SECONDS = 5.0
_SHORTEST_TASK_SECONDS = 0.5
_PROBE_SECONDS = 1.0


class WorkQueue:
    """Hands out the earliest datasets first, so that whole datasets finish as a study runs."""

    def __init__(self, pieces: Iterable[Piece], most_per_task: int) -> None:
        self._most_per_task = most_per_task
        self._heap: list[tuple[int, int, Piece]] = []
        self._arrival = count()
        self._waiting: dict[tuple[str, int], int] = {}
        self._costs: dict[tuple[str, int], float] = {}
        for piece in pieces:
            self.put(piece)
        self._at_first = dict(self._waiting)

    def __bool__(self) -> bool:
        return bool(self._heap)

    def put(self, piece: Piece) -> None:
        if len(piece):
            position = piece.block.first + int(piece.offsets[0])
            heapq.heappush(self._heap, (position, next(self._arrival), piece))
            self._waiting[piece.kind] = self._waiting.get(piece.kind, 0) + len(piece)

    def take(self, threads: int) -> tuple[Piece, float]:
        """A task's datasets, and the seconds after which it should hand back the rest.

        Until a cost is known, tasks are large and their time is short: they are the probe.
        """
        piece = heapq.heappop(self._heap)[-1]
        cost = self._costs.get(piece.kind)
        if cost is None:
            share = self._at_first[piece.kind] / max(threads, 1)
        else:
            share = self._waiting[piece.kind] / (2 * max(threads, 1))
            share = min(max(share, _SHORTEST_TASK_SECONDS / cost), _TASK_SECONDS / cost)
        length = min(math.ceil(share), self._most_per_task)
        # Even parts, so that no block ends in a sliver.
        length = math.ceil(len(piece) / math.ceil(len(piece) / length))
        self._waiting[piece.kind] -= len(piece)
        self.put(piece[length:])
        return piece[:length], _PROBE_SECONDS if cost is None else 2 * _TASK_SECONDS

    def learn(self, piece: Piece, seconds_each: float) -> None:
        if seconds_each > 0:
            self._costs[piece.kind] = (self._costs.get(piece.kind, seconds_each) + seconds_each) / 2
