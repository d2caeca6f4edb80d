"""The vote of k neighbours, for many points side by side."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.distances import distance_tiles
from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK, aligned, rank
from metadask.common.jit import kernel, node_kernel
from metadask.common.vectors import widest_vectors

_MOST_INSERTED = 256
_WIDTH = 128
_LEAST_NORMAL = 1 << 52
_MOST_RANK = (2046 << 52) - (INDEX_BITS + 1)


@dataclass(eq=False)
class VotingModel(Model):
    X: np.ndarray
    y: np.ndarray
    n_classes: int
    k: int

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        votes, start = np.empty((self.n_classes, len(points))), 0
        votes[:] = np.where(np.bincount(self.y, minlength=self.n_classes), 1.0, -np.inf)[:, None]
        scratch = aligned((self.k + 8) * _WIDTH)
        for ranks in distance_tiles(self.X, points):
            _to_ranks(ranks)
            if self.k <= _MOST_INSERTED:
                last = _kth_least(ranks, self.k, scratch)
            else:
                last = np.partition(ranks, self.k - 1, axis=0)[self.k - 1].copy()
            _add_votes(ranks, last, self.y, votes, start)
            start += len(last)
        return decided(votes, with_scores, "shares")


@kernel
def _to_ranks(D: np.ndarray) -> None:
    """Replace distances by distinct normal floats, in the order of their `rank`.

    Processors take the least of floats faster than that of 64-bit integers. Squared distances
    within a factor of two of overflow count as equal.
    """
    widest_vectors()
    for i in range(len(D)):
        for p in range(D.shape[1]):
            bits = min(rank(D[i, p], 0) & LAST_RANK, _MOST_RANK)
            D[i, p] = np.int64((bits + _LEAST_NORMAL) | i).view(np.float64)


@kernel
def _kth_least(ranks: np.ndarray, k: int, scratch: np.ndarray) -> np.ndarray:
    """Insertion sort of many columns side by side, four values at a time and without branches.

    In lines of `_WIDTH`, `scratch` holds the four new values, four zeros, and the k least so far.
    Merging makes the m-th of those the least of ``max(old[m - j], new[j])`` over j.
    """
    widest_vectors()
    n, n_points = ranks.shape
    last = np.empty(n_points)
    for start in range(0, n_points, _WIDTH):
        width = min(_WIDTH, n_points - start)
        for line in range(4, k + 8):
            for p in range(_WIDTH):
                scratch[line * _WIDTH + p] = np.inf if line > 7 else 0.0
        for i in range(0, n, 4):
            for j in range(4):
                row, absent = min(i + j, n - 1), np.inf if i + j >= n else 0.0
                for p in range(width):
                    scratch[j * _WIDTH + p] = ranks[row, np.uint64(start + p)] + absent
            _sort_four(scratch)
            # A value further below the k-th than there are rows to come cannot reach it.
            for m in range(min(i + 4, k), max(0, k - 1 - max(0, n - i - 4)), -1):
                _merge(scratch, scratch[(m + 3) * _WIDTH :])
        for p in range(width):
            last[start + p] = scratch[(7 + k) * _WIDTH + p]
    return last


@node_kernel
def _low(a: float, b: float) -> float:
    """Unlike `min`, which must mind NaN, this is one instruction."""
    return a if a < b else b


@node_kernel
def _high(a: float, b: float) -> float:
    return a if a > b else b


@node_kernel
def _sort_four(new: np.ndarray) -> None:
    for p in range(_WIDTH):
        q, r, s = p + _WIDTH, p + 2 * _WIDTH, p + 3 * _WIDTH
        a, b = _low(new[p], new[q]), _high(new[p], new[q])
        c, d = _low(new[r], new[s]), _high(new[r], new[s])
        a, c, b, d = _low(a, c), _high(a, c), _low(b, d), _high(b, d)
        new[p], new[q], new[r], new[s] = a, _low(b, c), _high(b, c), d


@node_kernel
def _merge(new: np.ndarray, old: np.ndarray) -> None:
    """Update the fifth line of `old`."""
    for p in range(_WIDTH):
        q, r, s, t = p + _WIDTH, p + 2 * _WIDTH, p + 3 * _WIDTH, p + 4 * _WIDTH
        near = _low(_high(old[s], new[p]), _high(old[r], new[q]))
        far = _low(_high(old[q], new[r]), _high(old[p], new[s]))
        old[t] = _low(old[t], _low(near, far))


@kernel
def _add_votes(
    ranks: np.ndarray, last: np.ndarray, y: np.ndarray, votes: np.ndarray, start: int
) -> None:
    widest_vectors()
    for i in range(len(y)):
        out = votes[y[i], start : start + len(last)]
        for p in range(len(last)):
            out[p] += 1.0 if ranks[i, p] <= last[p] else 0.0
