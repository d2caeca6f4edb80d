"""The one-nearest-neighbour rule. Among rows at the same distance the first wins."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.numerics.distance_blocks import keep_least_products
from metadask.classifiers.numerics.distances import distance_tiles, view_distances
from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK, rank
from metadask.classifiers.numerics.screening import (
    INFINITY,
    MOST_ROWS,
    WIDTH,
    ScreenedModel,
    decide,
    distance_error,
    distance_tile,
    lines,
    sorted_by_class,
    take_points,
)
from metadask.common.jit import kernel
from metadask.common.vectors import widest_vectors


@dataclass(eq=False)
class NearestRowModel(ScreenedModel):
    X: np.ndarray
    y: np.ndarray
    n_classes: int

    def can_screen(self) -> bool:
        return len(self.X) <= MOST_ROWS

    def screen(self, columns: np.ndarray) -> np.ndarray:
        return _screen(self.X, self.y, self.n_classes, columns)

    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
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
def _screen(X: np.ndarray, y: np.ndarray, n_classes: int, columns: np.ndarray) -> np.ndarray:
    """A class scores minus the squared distance of its nearest row."""
    widest_vectors()
    by_class, ends = sorted_by_class(X, y, n_classes)
    tile, labels = distance_tile(by_class), np.empty(columns.shape[1], np.int64)
    scores, margins = lines(n_classes), np.empty(WIDTH, np.float32)
    for start in range(0, len(labels), WIDTH):
        take_points(tile, columns, start)
        for c in range(n_classes):
            for p in range(WIDTH):
                scores[c, p] = INFINITY
            keep_least_products(tile.matrix[ends[c] : ends[c + 1]], tile.points, scores[c : c + 1])
            for p in range(WIDTH):
                scores[c, p] = -scores[c, p]
        for p in range(WIDTH):
            margins[p] = 2 * distance_error(tile, p)
        decide(scores, margins, labels, start)
    return labels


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
