"""The time that a run still needs, from what each kind of its work has cost so far.

A rate of cells would mislead: the first ones pay for imports and compiling, and those of one
estimator can cost a thousand times another's.
"""

from collections import Counter
from collections.abc import Iterable

from metadask.engine.task import Receipt
from metadask.store import Piece

_LEAST_TIMED = 3


class Forecast:
    def __init__(self, pieces: Iterable[Piece]) -> None:
        self._left: Counter[tuple[str, int]] = Counter()
        self._timed: Counter[tuple[str, int]] = Counter()
        self._seconds: dict[tuple[str, int], float] = {}
        for piece in pieces:
            self._left[piece.kind] += len(piece)

    def learn(self, piece: Piece, receipt: Receipt) -> None:
        self._left[piece.kind] -= receipt.datasets
        self._timed[piece.kind] += receipt.warm_datasets
        self._seconds[piece.kind] = self._seconds.get(piece.kind, 0.0) + receipt.warm_seconds

    def give_up(self, piece: Piece) -> None:
        self._left[piece.kind] -= len(piece)

    def seconds_left(self, threads: int) -> float | None:
        """None until every kind of work that is left has been timed."""
        left = +self._left
        if not left:
            return 0.0
        if not threads or any(self._timed[k] < min(n, _LEAST_TIMED) for k, n in left.items()):
            return None
        costs = {kind: self._seconds[kind] / self._timed[kind] for kind in left}
        shared = sum(costs[kind] * n for kind, n in left.items()) / threads
        return max(shared, *costs.values())  # Threads cannot share one dataset.
