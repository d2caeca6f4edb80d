"""The vote of k neighbours, for many points side by side."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.distances import distance_tiles
from metadask.classifiers.numerics.primitives import LAST_RANK, aligned, rank
from metadask.common.jit import kernel

_MOST_INSERTED = 256
_WIDTH = 128


@dataclass(eq=False)
class VotingModel(Model):
    X: np.ndarray
    y: np.ndarray
    n_classes: int
    k: int

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        votes, start = np.empty((self.n_classes, len(points))), 0
        votes[:] = np.where(np.bincount(self.y, minlength=self.n_classes), 1.0, -np.inf)[:, None]
        scratch = aligned((self.k + 8) * _WIDTH).view(np.int64)
        for D in distance_tiles(self.X, points):
            ranks = D.view(np.int64)
            _to_ranks(ranks)
            if self.k <= _MOST_INSERTED:
                last = _kth_least(ranks, self.k, scratch)
            else:
                last = np.partition(ranks, self.k - 1, axis=0)[self.k - 1].copy()
            _add_votes(ranks, last, self.y, votes, start)
            start += len(last)
        return decided(votes, with_scores, "shares")


@kernel
def _to_ranks(bits: np.ndarray) -> None:
    for i in range(len(bits)):
        for p in range(bits.shape[1]):
            bits[i, p] = rank(np.int64(bits[i, p]).view(np.float64), i)


@kernel
def _kth_least(ranks: np.ndarray, k: int, scratch: np.ndarray) -> np.ndarray:
    """Insertion sort of many columns side by side, four values at a time and without branches.

    In lines of `_WIDTH`, `scratch` holds the four new values, four zeros, and the k least so far.
    Merging makes the m-th of those the least of ``max(old[m - j], new[j])`` over j.
    """
    n, n_points = ranks.shape
    last = np.empty(n_points, np.int64)
    for start in range(0, n_points, _WIDTH):
        width = min(_WIDTH, n_points - start)
        for line in range(4, k + 8):
            for p in range(_WIDTH):
                scratch[line * _WIDTH + p] = LAST_RANK if line > 7 else 0
        for i in range(0, n, 4):
            for j in range(4):
                new, absent = ranks[min(i + j, n - 1), start:], LAST_RANK if i + j >= n else 0
                for p in range(width):
                    scratch[j * _WIDTH + p] = new[p] | absent
            _sort_four(scratch)
            # A value further below the k-th than there are rows to come cannot reach it.
            for m in range(min(i + 4, k), max(0, k - 1 - max(0, n - i - 4)), -1):
                _merge(scratch, scratch[(m + 3) * _WIDTH :])
        for p in range(width):
            last[start + p] = scratch[(7 + k) * _WIDTH + p]
    return last


@kernel
def _sort_four(new: np.ndarray) -> None:
    for p in range(_WIDTH):
        q, r, s = p + _WIDTH, p + 2 * _WIDTH, p + 3 * _WIDTH
        a, b = min(new[p], new[q]), max(new[p], new[q])
        c, d = min(new[r], new[s]), max(new[r], new[s])
        a, c, b, d = min(a, c), max(a, c), min(b, d), max(b, d)
        new[p], new[q], new[r], new[s] = a, min(b, c), max(b, c), d


@kernel
def _merge(new: np.ndarray, old: np.ndarray) -> None:
    """Update the fifth line of `old`."""
    for p in range(_WIDTH):
        q, r, s, t = p + _WIDTH, p + 2 * _WIDTH, p + 3 * _WIDTH, p + 4 * _WIDTH
        near = min(max(old[s], new[p]), max(old[r], new[q]))
        far = min(max(old[q], new[r]), max(old[p], new[s]))
        old[t] = min(old[t], min(near, far))


@kernel
def _add_votes(
    ranks: np.ndarray, last: np.ndarray, y: np.ndarray, votes: np.ndarray, start: int
) -> None:
    for i in range(len(y)):
        out = votes[y[i], start : start + len(last)]
        for p in range(len(last)):
            out[p] += 1.0 if ranks[i, p] <= last[p] else 0.0
