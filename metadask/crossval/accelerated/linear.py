"""`RidgeClassifier` and `LogisticRegression`."""

from dataclasses import dataclass

import numpy as np

from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Learner,
    PointBatch,
    Predictor,
    Subsets,
    from_log_odds,
    require,
    transposed,
)
from metadask.crossval.accelerated.gaussian import WORST_CONDITION
from metadask.crossval.accelerated.lbfgs import minimise

# On a longer path, rounding takes two runs of one solver to points that differ visibly.
_MOST_ITERATIONS = 100


@dataclass(frozen=True)
class Ridge(Learner):
    alpha: float
    fit_intercept: bool
    class_weight: str | None

    def fit(self, train: Subsets) -> Predictor:
        weights = train.weights(self.class_weight)[:, None]
        targets = 2 * transposed(train.members) - 1
        shares = weights / weights.sum(axis=2, keepdims=True) * self.fit_intercept
        centre, offsets, roots = shares @ train.X, shares @ targets, np.sqrt(transposed(weights))
        X, targets = (train.X - centre) * roots, (targets - offsets) * roots
        if X.shape[2] <= X.shape[1]:
            slopes = self._solve(transposed(X) @ X, transposed(X) @ targets)
        else:
            slopes = transposed(X) @ self._solve(X @ transposed(X), targets)

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            values = (points.X - centre) @ slopes + offsets
            require(np.isfinite(values))
            return BatchAnswers(values.argmax(axis=2), values if with_scores else None)

        return predict

    def _solve(self, products: np.ndarray, right: np.ndarray) -> np.ndarray:
        system = products + self.alpha * np.eye(products.shape[1])
        require(np.isfinite(system))
        doubtful = np.trace(system, axis1=1, axis2=2) >= WORST_CONDITION * self.alpha
        if doubtful.any():
            values = np.linalg.eigvalsh(system[doubtful])
            require(values[:, 0] * WORST_CONDITION > values[:, -1])
        return np.linalg.solve(system, right)


@dataclass(frozen=True)
class LogisticLbfgs(Learner):
    C: float
    tol: float
    max_iter: int
    fit_intercept: bool
    class_weight: str | None

    tolerance = 5e-3

    def fit(self, train: Subsets) -> Predictor:
        (n_splits, n_rows, width), n_classes = train.X.shape, len(train.classes)
        weights = train.weights(self.class_weight)
        # The last column is the intercept's, which gets no gradient from zeros.
        X = np.full((n_splits, n_rows, width + 1), float(self.fit_intercept))
        X[..., :width] = train.X
        coefs = np.zeros((n_splits, 1 if n_classes == 2 else n_classes, width + 1))
        most = int(min(self.max_iter, _MOST_ITERATIONS))
        for rows, y, own, found in zip(X, train.y, weights, coefs, strict=True):
            problem = rows, np.array(y, np.int64), own / own.sum(), 1 / (self.C * own.sum())
            require(minimise(problem, found.reshape(-1), float(self.tol), most))
        if n_classes == 2:
            coefs = np.concatenate([np.zeros_like(coefs), coefs], axis=1)
        slopes, offsets = transposed(coefs[..., :width]).copy(), coefs[:, None, :, width]
        return lambda points, with_scores: from_log_odds(points.X @ slopes + offsets, with_scores)
