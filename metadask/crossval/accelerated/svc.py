"""`SVC`. All values of C and gamma share the inner products of a split's rows."""

from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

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
from metadask.crossval.accelerated.smo import solve_pairs
from metadask.crossval.pairwise import by_class

# Every pair of classes gets a coefficient for every row.
_MOST_CLASSES = 30


@dataclass(frozen=True)
class Svc(Learner):
    C: float
    kernel: str
    degree: int
    gamma: float | str
    coef0: float
    shrinking: bool
    tol: float
    class_weight: str | None
    break_ties: bool

    tolerance = 5e-3

    def fit(self, train: Subsets) -> Predictor:
        n_classes, gamma = len(train.classes), self._gamma(train)
        require(n_classes <= _MOST_CLASSES)
        pairs = np.array(list(combinations(range(n_classes), 2)), np.int64)
        coefs = self._solve(train, gamma, pairs)
        slopes, offsets = transposed(coefs[..., :-1]).copy(), coefs[:, None, :, -1]

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            margins = self._values(self._geometry(train, points), gamma) @ slopes + offsets
            require(np.isfinite(margins))
            if n_classes == 2:
                scores = np.concatenate([margins, -margins], axis=2) if with_scores else None
                return BatchAnswers((margins[..., 0] <= 0).astype(np.int64), scores)
            return self._by_votes(margins, pairs, with_scores)

        return predict

    def _gamma(self, train: Subsets) -> np.ndarray:
        width = train.X.shape[2]
        if self.gamma != "scale":
            return np.array(1 / width if self.gamma == "auto" else self.gamma, np.float64)
        variance = train.X.reshape(len(train.X), -1).var(axis=1)
        require((variance > 0) & ~train.is_noise(np.sqrt(variance)[:, None]).any(axis=1))
        return 1 / (width * variance[:, None, None])

    def _solve(self, train: Subsets, gamma: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        values = self._values(self._geometry(train, train), gamma)
        rounded, diagonals = values.astype(np.float32, "C"), values.diagonal(0, 1, 2).copy()
        require(np.isfinite(rounded))
        y, costs = np.array(train.y, np.int64, order="C"), self.C * train.weights(self.class_weight)
        coefs = np.zeros((len(y), len(pairs), y.shape[1] + 1))
        for *split, found in zip(rounded, diagonals, y, costs, coefs, strict=True):
            solve_pairs(*split, pairs, float(self.tol), bool(self.shrinking), found)  # type: ignore[call-arg]
        require(np.isfinite(coefs))
        return coefs

    def _geometry(self, train: Subsets, points: PointBatch) -> np.ndarray:
        measure = _squared_distances if self.kernel == "rbf" else _products
        if points is train:  # As a key of its own cache, it would outlive its batch.
            return train.shared(measure, partial(measure, train.X, train.X))
        return points.shared((measure, train), partial(measure, points.X, train.X))

    def _values(self, geometry: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        if self.kernel == "linear":
            return geometry
        if self.kernel == "rbf":
            exponents = -gamma * geometry
            return np.exp(exponents, out=exponents)
        base, power = gamma * geometry + self.coef0, np.ones(geometry.shape)
        for _ in range(self.degree):  # NumPy's own power is many times slower.
            power *= base
        return power

    def _by_votes(self, margins: np.ndarray, pairs: np.ndarray, with_scores: bool) -> BatchAnswers:
        n_classes, scores = int(pairs.max()) + 1, None
        if with_scores or self.break_ties:
            scores = by_class(margins.reshape(-1, len(pairs)), n_classes)
            scores = scores.reshape(*margins.shape[:2], n_classes)
        first, second = np.eye(n_classes)[pairs.T]
        votes = scores if self.break_ties else (margins > 0) @ first + (margins <= 0) @ second
        return BatchAnswers(np.argmax(np.asarray(votes), axis=2), scores if with_scores else None)


def _products(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return points @ transposed(rows)


def _squared_distances(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    is_square, centre = points is rows, rows.mean(axis=1, keepdims=True)
    points, rows = points - centre, rows - centre
    distances = _products(points, -2 * rows)
    distances += squared_lengths(points)[..., None]
    distances += squared_lengths(rows)[:, None]
    if is_square:
        own = np.arange(rows.shape[1])
        distances[:, own, own] = 0
    return distances
