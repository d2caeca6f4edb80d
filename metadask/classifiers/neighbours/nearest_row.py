"""The one-nearest-neighbour rule. Among rows at the same distance the first wins."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.numerics.distance_blocks import nearest_labels
from metadask.classifiers.numerics.distances import (
    MOST_DIRECT_FEATURES,
    distance_tiles,
    view_distances,
)
from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK, as_columns, rank
from metadask.common.jit import kernel

# Fewer points would not repay compiling a kernel of their own.
_MANY_POINTS = 1024


@dataclass(eq=False)
class NearestRowModel(Model):
    X: np.ndarray
    y: np.ndarray
    n_classes: int

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        n_points, n_features = points.shape
        if not with_scores and n_points >= _MANY_POINTS and n_features <= MOST_DIRECT_FEATURES:
            return Predictions(nearest_labels(self.X, self.y, as_columns(points)))
        n_classes = self.n_classes if with_scores else 0
        labels = np.empty(len(points), np.int64)
        nearest = np.full((n_classes, len(points)), np.inf)
        start = 0
        for D in distance_tiles(self.X, points):
            _search_tile(D, self.y, start, labels, nearest)
            start += D.shape[1]
        return Predictions(labels, _closeness(nearest) if with_scores else None)


def nearest_row_folds(batch: FoldBatch, with_scores: bool) -> Predictions:
    nearest = np.full((batch.n_classes if with_scores else 0, len(batch.held_out)), np.inf)
    labels = _search_folds(batch.shared(view_distances), batch.arrays, nearest)
    return Predictions(labels, _closeness(nearest) if with_scores else None)


def _closeness(nearest: np.ndarray) -> np.ndarray:
    """Probabilities in inverse proportion to the squared distance of each class's nearest row."""
    least = nearest.min(axis=0)
    weights = np.divide(least, nearest, out=np.ones_like(nearest), where=nearest > least)
    return (weights / weights.sum(axis=0)).T


@kernel
def _search_tile(
    D: np.ndarray, y: np.ndarray, start: int, labels: np.ndarray, nearest: np.ndarray
) -> None:
    n, width = D.shape
    best = labels[start : start + width]
    for p in range(width):
        best[p] = rank(D[0, p], 0)
    for i in range(1, n, 2):
        other = min(i + 1, n - 1)
        for p in range(width):
            best[p] = min(best[p], min(rank(D[i, p], i), rank(D[other, p], other)))
    for p in range(width):
        best[p] = y[best[p] & INDEX_BITS]
    for i in range(n if len(nearest) else 0):
        of_class = nearest[y[i], start : start + width]
        for p in range(width):
            of_class[p] = min(of_class[p], D[i, p])


@kernel
def _search_folds(D: np.ndarray, arrays: tuple, nearest: np.ndarray) -> np.ndarray:
    _, y, _, held_out, offsets = arrays
    n = len(y)
    labels = np.empty(len(held_out), np.int64)
    barred = np.zeros(n, np.int64)
    for fold in range(len(offsets) - 1):
        view = fold % len(D)
        for place in range(offsets[fold], offsets[fold + 1]):
            barred[held_out[place]] = LAST_RANK
        for place in range(offsets[fold], offsets[fold + 1]):
            row, best = held_out[place], LAST_RANK
            for i in range(n):
                best = min(best, rank(D[view, row, i], i) | barred[i])
            labels[place] = y[best & INDEX_BITS]
            for i in range(n if len(nearest) else 0):
                if not barred[i]:
                    nearest[y[i], place] = min(nearest[y[i], place], D[view, row, i])
        for place in range(offsets[fold], offsets[fold + 1]):
            barred[held_out[place]] = 0
    return labels
