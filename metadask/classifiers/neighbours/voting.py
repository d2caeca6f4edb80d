"""The vote of k neighbours, for many points side by side."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.distances import distance_tiles
from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK, Index, aligned, rank
from metadask.classifiers.numerics.screening import (
    INFINITY,
    MOST_ROWS,
    WIDTH,
    ScreenedModel,
    decide,
    distance_error,
    distance_tile,
    fill,
    high,
    lines,
    low,
    sorted_by_class,
)
from metadask.common.jit import kernel, node_kernel
from metadask.common.vectors import widest_vectors

_MOST_INSERTED = 256
_LEAST_NORMAL = 1 << 52
_MOST_RANK = (2046 << 52) - (INDEX_BITS + 1)


@dataclass(eq=False)
class VotingModel(ScreenedModel):
    X: np.ndarray
    y: np.ndarray
    n_classes: int
    k: int

    def can_screen(self) -> bool:
        return self.k <= _MOST_INSERTED and len(self.X) <= MOST_ROWS

    def screen(self, columns: np.ndarray) -> np.ndarray:
        if self.n_classes == 2:
            return _screen_two(self.X, self.y, self.k, columns)
        return _screen(self.X, self.y, self.n_classes, self.k, columns)

    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        votes, start = np.empty((self.n_classes, len(points))), 0
        votes[:] = np.where(np.bincount(self.y, minlength=self.n_classes), 1.0, -np.inf)[:, None]
        scratch = aligned((self.k + 8) * WIDTH)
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
def _screen_two(X: np.ndarray, y: np.ndarray, k: int, columns: np.ndarray) -> np.ndarray:
    """Of two classes, the winner is the first to reach the votes that it needs.

    Finding that distance in each class is half the work of finding the k-th in both.
    """
    widest_vectors()
    by_class, ends = sorted_by_class(X, y, np.int64(2))
    tile, labels = distance_tile(by_class), np.empty(columns.shape[1], np.int64)
    scores, margins = lines(np.int64(2)), np.empty(WIDTH, np.float32)
    scratch = lines(k + 8).reshape((k + 8) * WIDTH)
    for start in range(0, len(labels), WIDTH):
        fill(tile, columns, start)
        for c in range(2):
            needed = (k + 1 + c) // 2  # A tie goes to class 0.
            reached = _kth_least(tile.products[ends[c] : ends[c + 1]], needed, scratch)
            for p in range(WIDTH):
                scores[c, p] = -reached[p]
        for p in range(WIDTH):
            margins[p] = 2 * distance_error(tile, p)
        decide(scores, margins, labels, start)
    return labels


@kernel
def _screen(
    X: np.ndarray, y: np.ndarray, n_classes: int, k: int, columns: np.ndarray
) -> np.ndarray:
    """The votes are sure if only k rows are as near as the k-th, give or take the error."""
    widest_vectors()
    tile, labels = distance_tile(X), np.empty(columns.shape[1], np.int64)
    votes, margins = lines(n_classes), np.empty(WIDTH, np.float32)
    D, scratch = tile.products, lines(k + 8).reshape((k + 8) * WIDTH)
    for start in range(0, len(labels), WIDTH):
        fill(tile, columns, start)
        last = _kth_least(D, k, scratch)
        for p in range(WIDTH):
            last[p] += 2 * distance_error(tile, p)
            margins[p] = -k if last[p] < INFINITY else INFINITY
        for c in range(n_classes):
            for p in range(WIDTH):
                votes[c, p] = 0.0
        _add_votes(D, last, y, votes, np.int64(0))
        for c in range(n_classes):
            for p in range(WIDTH):
                margins[p] += votes[c, p]
                votes[c, p] -= np.float32(c / n_classes)  # A tie goes to the lowest class.
        for p in range(WIDTH):
            margins[p] = INFINITY if margins[p] else 0.0
        decide(votes, margins, labels, start)
    return labels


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

    In lines of `WIDTH`, `scratch` holds the four new values, four of -inf, and the k least so far.
    Merging makes the m-th of those the least of ``max(old[m - j], new[j])`` over j.
    """
    widest_vectors()
    n, n_points = ranks.shape
    last = np.empty(n_points, ranks.dtype)
    for start in range(0, n_points, WIDTH):
        width = min(WIDTH, n_points - start)
        for line in range(4, k + 8):
            for p in range(WIDTH):
                scratch[line * WIDTH + p] = INFINITY if line > 7 else -INFINITY
        for i in range(0, n, 4):
            for j in range(4):
                row, absent = min(i + j, n - 1), INFINITY if i + j >= n else np.float32(0)
                for p in range(width):
                    scratch[j * WIDTH + p] = ranks[row, np.uint64(start + p)] + absent
            _sort_four(scratch)
            # A value further below the k-th than there are rows to come cannot reach it.
            for m in range(min(i + 4, k), max(0, k - 1 - max(0, n - i - 4)), -1):
                _merge(scratch, scratch[(m + 3) * WIDTH :])
        for p in range(width):
            last[start + p] = scratch[(7 + k) * WIDTH + p]
    return last


@node_kernel
def _sort_four(new: np.ndarray) -> None:
    for p in range(WIDTH):
        q, r, s = p + WIDTH, p + 2 * WIDTH, p + 3 * WIDTH
        a, b = low(new[p], new[q]), high(new[p], new[q])
        c, d = low(new[r], new[s]), high(new[r], new[s])
        a, c, b, d = low(a, c), high(a, c), low(b, d), high(b, d)
        new[p], new[q], new[r], new[s] = a, low(b, c), high(b, c), d


@node_kernel
def _merge(new: np.ndarray, old: np.ndarray) -> None:
    """Update the fifth line of `old`."""
    for p in range(WIDTH):
        q, r, s, t = p + WIDTH, p + 2 * WIDTH, p + 3 * WIDTH, p + 4 * WIDTH
        near = low(high(old[s], new[p]), high(old[r], new[q]))
        far = low(high(old[q], new[r]), high(old[p], new[s]))
        old[t] = low(old[t], low(near, far))


@kernel
def _add_votes(
    ranks: np.ndarray, last: np.ndarray, y: np.ndarray, votes: np.ndarray, start: Index
) -> None:
    widest_vectors()
    for i in range(len(y)):
        out = votes[y[i], start : start + len(last)]
        for p in range(len(last)):
            out[p] += np.float32(ranks[i, p] <= last[p])
