"""`KNeighborsClassifier`. How it breaks a tie depends on its algorithm, so ties are left to it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from metadask.common.jit import kernel
from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Learner,
    PointBatch,
    Predictor,
    Subsets,
    require,
    squared_lengths,
    transposed,
)

# For the few points of a fold, neighbours are ranked to a multiple of this, which many k share.
_SHARED_DEPTH, _FEW_POINTS = 16, 256
# Past so many products for one split, scikit-learn's trees and matrix products are faster.
_MOST_PRODUCTS = 20_000_000
_TILE = 128


@dataclass(frozen=True)
class NeighbourVote(Learner):
    n_neighbors: int
    weights: str
    metric: str
    p: float

    def fit(self, train: Subsets) -> Predictor:
        require(self.n_neighbors <= train.y.shape[1])
        return partial(self._predict, train)

    def _predict(self, train: Subsets, points: PointBatch, with_scores: bool) -> BatchAnswers:
        k, n_points = int(self.n_neighbors), points.X.shape[1]
        require(n_points * train.X.shape[1] * (train.X.shape[2] + k) <= _MOST_PRODUCTS)
        labels, distances = self._nearest(train, points)
        weights: float | np.ndarray = 1.0
        if self.weights == "distance":
            near = np.sqrt(distances) if self._is_squared else distances
            weights = np.where(near[:, :1] == 0, near == 0, 1 / near)
        codes = range(len(train.classes))
        votes = np.stack([((labels == code) * weights).sum(axis=1) for code in codes], axis=2)
        if self.weights == "distance":
            require((votes > votes.max(axis=2, keepdims=True) * (1 - 1e-9)).sum(axis=2) == 1)
        shares = votes / votes.sum(axis=2, keepdims=True) if with_scores else None
        return BatchAnswers(votes.argmax(axis=2), shares)

    @property
    def _is_squared(self) -> bool:
        return self.metric in ("euclidean", "l2") or (self.metric, self.p) == ("minkowski", 2)

    def _nearest(self, train: Subsets, points: PointBatch) -> tuple[np.ndarray, np.ndarray]:
        """The k nearest. A tie for the last place is declined, unless its rows are of one class."""
        k, n_rows, squared = int(self.n_neighbors), train.y.shape[1], self._is_squared
        margin = train.shared((_margin, squared), partial(_margin, train.X, squared))

        def ranked(least: int) -> tuple[np.ndarray, np.ndarray]:
            spare = -least % _SHARED_DEPTH if points.X.shape[1] <= _FEW_POINTS else 0
            depth = min(least + spare, n_rows)
            ranking = partial(_ranked, train, points, squared, depth)
            return points.shared((train, squared, depth), ranking)

        labels, distances = ranked(k + 1)
        last = distances[:, k - 1 : k]
        margin = margin + 1e-12 * last
        if (is_tied := distances[:, k : k + 1] - last <= margin).any():
            labels, distances = ranked(k + _SHARED_DEPTH)
            in_tie = is_tied & (np.abs(distances - last) <= margin)
            require(~in_tie | (labels == labels[:, k - 1 : k]))
            require(labels.shape[1] == n_rows or not in_tie[:, -1].any())
        return labels[:, :k], distances[:, :k]


def _margin(X: np.ndarray, squared: bool) -> np.ndarray:
    """How far rounding may move a distance, which scikit-learn may take from inner products."""
    lengths = squared_lengths(X) if squared else np.abs(X).sum(axis=2)
    return 1e-14 * lengths.max(axis=1)[:, None, None]


def _ranked(
    train: Subsets, points: PointBatch, squared: bool, depth: int
) -> tuple[np.ndarray, np.ndarray]:
    """The class codes and the distances of the nearest rows, as ``[split, rank, point]``."""
    shape = len(train.X), depth, points.X.shape[1]
    labels, distances = np.empty(shape), np.empty(shape)
    X, columns = np.array(train.X, order="C"), np.array(transposed(points.X), order="C")
    _rank(X, np.array(train.y, np.float64, order="C"), columns, squared, labels, distances)
    require(np.isfinite(distances[:, -1]))
    return labels, distances


@kernel
def _rank(
    X: np.ndarray,
    y: np.ndarray,
    columns: np.ndarray,
    squared: bool,
    labels: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Each training row is inserted for a tile of points at once, in vectors and with no branch."""
    depth, n_points = labels.shape[1:]
    sums, nearest, codes = (
        np.empty(_TILE),
        np.empty((depth + 1, _TILE)),
        np.empty((depth + 1, _TILE)),
    )
    for split in range(len(X)):
        for start in range(0, n_points, _TILE):
            size = min(_TILE, n_points - start)
            for place in range(depth + 1):  # The first place is a sentinel.
                for p in range(size):
                    nearest[place, p], codes[place, p] = np.inf if place else -np.inf, 0.0
            for i in range(X.shape[1]):
                for p in range(size):
                    sums[p] = 0.0
                for j in range(X.shape[2]):
                    value, column = X[split, i, j], columns[split, j][start:]
                    for p in range(size):
                        gap = abs(column[p] - value)
                        sums[p] += gap * gap if squared else gap
                for place in range(min(i + 1, depth), 0, -1):
                    here, above, code = nearest[place], nearest[place - 1], y[split, i]
                    code_here, code_above = codes[place], codes[place - 1]
                    for p in range(size):
                        new, old, old_code = sums[p], here[p], code_here[p]
                        nearer, nearer_code = above[p], code_above[p]
                        kept, kept_code = new if new < old else old, code if new < old else old_code
                        here[p] = nearer if new < nearer else kept
                        code_here[p] = nearer_code if new < nearer else kept_code
            for place in range(depth):
                for p in range(size):
                    labels[split, place, start + p] = codes[place + 1, p]
                    distances[split, place, start + p] = nearest[place + 1, p]
