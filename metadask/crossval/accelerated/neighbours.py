"""`KNeighborsClassifier`. Of training rows at the same distance, the first is the nearer."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metadask.common.jit import kernel
from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Learner,
    Points,
    Predictor,
    Subsets,
    require,
    transposed,
)

# For the few points of a fold, neighbours are ranked to a multiple of this, which many k share.
_SHARED_DEPTH, _FEW_POINTS = 16, 256
# Past so many products for one split, scikit-learn's trees and matrix products are faster.
_MOST_PRODUCTS = 20_000_000


@dataclass(frozen=True)
class Neighbours(Learner):
    n_neighbors: int
    weights: str
    metric: str
    p: float

    def fit(self, train: Subsets) -> Predictor:
        require(self.n_neighbors <= train.y.shape[1])
        return partial(self._predict, train)

    def _predict(self, train: Subsets, points: Points, with_scores: bool) -> BatchAnswers:
        k, n_points = int(self.n_neighbors), points.X.shape[1]
        require(n_points * train.X[0].size <= _MOST_PRODUCTS)
        squared = self.metric in ("euclidean", "l2") or (self.metric, self.p) == ("minkowski", 2)
        depth = min(k + -k % _SHARED_DEPTH, train.y.shape[1]) if n_points <= _FEW_POINTS else k
        ranking = partial(_ranked, train, points, squared, depth)
        labels, distances = points.shared((train, squared, depth), ranking)
        weights: float | np.ndarray = 1.0
        if self.weights == "distance":
            near = np.sqrt(distances[:, :k]) if squared else distances[:, :k]
            weights = np.where(near[:, :1] == 0, near == 0, 1 / near)
        codes = range(len(train.classes))
        votes = np.stack([((labels[:, :k] == code) * weights).sum(axis=1) for code in codes], 2)
        shares = votes / votes.sum(axis=2, keepdims=True) if with_scores else None
        return BatchAnswers(votes.argmax(axis=2), shares)


def _ranked(
    train: Subsets, points: Points, squared: bool, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """The class codes and the distances of the nearest rows, as ``[split, rank, point]``."""
    shape = len(train.X), depth, points.X.shape[1]
    labels, distances = np.empty(shape, np.int64), np.empty(shape)
    columns, rows = np.array(transposed(train.X), order="C"), np.array(points.X, order="C")
    _rank(columns, np.array(train.y, np.int64, order="C"), rows, squared, labels, distances)
    require(np.isfinite(distances[:, -1]))
    return labels, distances


@kernel
def _rank(
    columns: np.ndarray,
    y: np.ndarray,
    points: np.ndarray,
    squared: bool,
    labels: np.ndarray,
    distances: np.ndarray,
) -> None:
    n_splits, width, n_rows = columns.shape
    depth = labels.shape[1]
    sums, nearest, codes = np.empty(n_rows), np.empty(depth), np.empty(depth, np.int64)
    for split in range(n_splits):
        for point in range(points.shape[1]):
            for i in range(n_rows):
                sums[i] = 0.0
            for j in range(width):
                value = points[split, point, j]
                for i in range(n_rows):
                    gap = abs(columns[split, j, i] - value)
                    sums[i] += gap * gap if squared else gap
            for i in range(n_rows):
                if i < depth or sums[i] < nearest[depth - 1]:
                    place = i if i < depth else depth - 1
                    while place > 0 and sums[i] < nearest[place - 1]:
                        nearest[place], codes[place] = nearest[place - 1], codes[place - 1]
                        place -= 1
                    nearest[place], codes[place] = sums[i], y[split, i]
            for place in range(depth):
                labels[split, place, point] = codes[place]
                distances[split, place, point] = nearest[place]
