"""What a built-in classifier is given, and what it gives back, on the fast path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from metadask.common.jit import kernel

T = TypeVar("T")


class _PredictedFields(NamedTuple):
    labels: np.ndarray
    scores: np.ndarray | None = None
    caveat: str | None = None


class Predictions(_PredictedFields):
    """Class codes for some rows and, when asked for, one score a class for each.

    A class that the training rows lack is never predicted. Its score is 0 among probabilities
    and -inf among decision values. `caveat` says why a result is second best, as when a solver
    reached its cap.
    """

    decisions: np.ndarray | None = None
    """The decision values of an estimator that has them beside the probabilities in `scores`."""

    def with_decisions(self, decisions: np.ndarray | None) -> "Predictions":
        found = Predictions(*self)
        found.decisions = decisions
        return found

    def take(self, rows: np.ndarray) -> "Predictions":
        scores, decisions = (None if a is None else a[rows] for a in (self.scores, self.decisions))
        return Predictions(self.labels[rows], scores, self.caveat).with_decisions(decisions)

    @classmethod
    def joined(cls, parts: "Sequence[Predictions]") -> "Predictions":
        scores = [part.scores for part in parts if part.scores is not None]
        decisions = [part.decisions for part in parts if part.decisions is not None]
        found = cls(
            np.concatenate([part.labels for part in parts]),
            np.concatenate(scores) if scores else None,
            next((part.caveat for part in parts if part.caveat), None),
        )
        found.decisions = np.concatenate(decisions) if len(decisions) == len(parts) else None
        return found


@dataclass(eq=False)
class FoldBatch:
    """Many folds of one dataset. Each fold trains on all the rows that it does not hold out.

    Attributes
    ----------
    views : C-ordered float64, (views, rows, features)
        One view that all folds share, or one view a fold where preprocessing differs between
        folds. Narrower views are padded with zero columns, so a built-in classifier must be
        unaffected by a column that is zero in every row.
    y : int64, (rows,)
        Class codes below `n_classes`. A class may be absent from a fold's training rows, and
        only one may be left.
    held_out, offsets : int64
        Fold ``f`` predicts the rows ``held_out[offsets[f]:offsets[f + 1]]``, which ascend.
        Predictions come back in the order of `held_out`.
    """

    views: np.ndarray
    y: np.ndarray
    n_classes: int
    held_out: np.ndarray
    offsets: np.ndarray
    _shared: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_folds(
        cls, X: np.ndarray, y: np.ndarray, n_classes: int, folds: np.ndarray
    ) -> "FoldBatch":
        """All folds of ``folds[repeat, row]`` on one matrix."""
        return cls(np.ascontiguousarray(X)[None], y, n_classes, *held_out_rows(folds))

    @property
    def n_folds(self) -> int:
        return len(self.offsets) - 1

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, int, np.ndarray, np.ndarray]:
        """The fields in order, as kernels take them."""
        return self.views, self.y, self.n_classes, self.held_out, self.offsets

    def shared(self, compute: Callable[["FoldBatch"], T]) -> T:
        """``compute(self)``, worked out once for all the classifiers that ask for it."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]


@kernel
def held_out_rows(folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`held_out` and `offsets` for ``folds[repeat, row]``, repeat by repeat."""
    n_repeats, n_rows = folds.shape
    n_folds, n_last = 0, 0
    for repeat in range(n_repeats):
        n_last = 0
        for row in range(n_rows):
            n_last = max(n_last, folds[repeat, row] + 1)
        n_folds = max(n_folds, n_last)
    # Counted two places on, each start moves to the next fold's as its rows are placed.
    offsets, held_out = np.zeros(n_repeats * n_folds + 2, np.int64), np.empty(folds.size, np.int64)
    for repeat in range(n_repeats):
        for row in range(n_rows):
            offsets[repeat * n_folds + folds[repeat, row] + 2] += 1
    for number in range(1, len(offsets)):
        offsets[number] += offsets[number - 1]
    for repeat in range(n_repeats):
        for row in range(n_rows):
            end = repeat * n_folds + folds[repeat, row] + 1
            held_out[offsets[end]] = row
            offsets[end] += 1
    return held_out, offsets[: (n_repeats - 1) * n_folds + n_last + 1]


def offsets_of(counts: np.ndarray) -> np.ndarray:
    """Where runs of these lengths begin, and where the last one ends."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets
