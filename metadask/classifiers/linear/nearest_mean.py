"""The nearest-mean classifier. A fold's class sums are those of all rows less its own."""

import numpy as np

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.linear.model import LinearModel, score_rows
from metadask.classifiers.numerics.primitives import other_rows
from metadask.common.jit import kernel, vector_kernel

# A subtraction that leaves less than this share of the spread has lost too many digits.
_LEAST_SPREAD_LEFT = 1e-4


class NearestMean(CompiledClassifier):
    """Predict the class whose mean is nearest in Euclidean distance, whatever the class sizes.

    A class's decision value is its lead over the best other class, in squared distance relative
    to the spread of the class means.

    Examples
    --------
    >>> X, y = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> md.classifiers.NearestMean().fit(X, y).predict([[4], [6]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = False

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LinearModel:
        sums = np.zeros((n_classes, X.shape[1] + 2))
        _add_rows(X, y, np.arange(len(X)), X[0], 1.0, sums)
        return LinearModel(X[0].copy(), *_rule(sums), "margins")

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        return decided(_fold_scores(batch.arrays), with_scores, "margins")


@vector_kernel
def _add_rows(
    X: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    sign: float,
    sums: np.ndarray,
) -> None:
    """``sums[c]`` holds the sum of ``x - origin``, then of its squared length, then the count."""
    d = len(origin)
    for row in rows:
        c, length = y[row], 0.0
        for j in range(d):
            offset = X[row, j] - origin[j]
            sums[c, j] += sign * offset
            length += offset * offset
        sums[c, d] += sign * length
        sums[c, d + 1] += sign


@vector_kernel
def _rule(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_classes, d = len(sums), sums.shape[1] - 2
    weights, intercepts = np.zeros((n_classes, d)), np.empty(n_classes)
    centre = np.zeros(d)
    n_present, n_rows = 0.0, 0.0
    for c in range(n_classes):
        if sums[c, d + 1] > 0:
            n_present, n_rows, share = n_present + 1, n_rows + sums[c, d + 1], 1 / sums[c, d + 1]
            for j in range(d):
                weights[c, j] = sums[c, j] * share
                centre[j] += weights[c, j]
    # The first term keeps means that differ by rounding error alone from counting as distinct.
    scale = 1e-6 * _spread(sums) / n_rows
    for c in range(n_classes):
        intercepts[c] = -np.inf
        if sums[c, d + 1] > 0:
            length, along = 0.0, 0.0
            for j in range(d):
                weights[c, j] -= centre[j] / n_present
                length += weights[c, j] * weights[c, j]
                along += weights[c, j] * centre[j] / n_present
            intercepts[c] = -length / 2 - along
            scale += length / n_present
    unit = 1 / scale if scale > 0 else 1.0
    for c in range(n_classes):
        intercepts[c] *= unit
        for j in range(d):
            weights[c, j] *= unit
    return weights, intercepts


@kernel
def _spread(sums: np.ndarray) -> float:
    total = 0.0
    for c in range(len(sums)):
        total += sums[c, sums.shape[1] - 2]
    return total


@kernel
def _fold_scores(arrays: tuple) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    n_views, n, d = views.shape
    raw = np.empty((n_classes, len(held_out)))
    whole, sums = np.zeros((n_classes, d + 2)), np.zeros((n_classes, d + 2))
    if n_views == 1:
        _add_rows(views[0], y, other_rows(n, held_out[:0]), views[0, 0], 1.0, whole)
    for fold in range(len(offsets) - 1):
        X, held = views[fold % n_views], held_out[offsets[fold] : offsets[fold + 1]]
        origin, subtracted = X[0], n_views == 1 and len(held) > 0 and held[0] > 0
        if subtracted:
            for c in range(n_classes):
                for j in range(d + 2):
                    sums[c, j] = whole[c, j]
            _add_rows(X, y, held, origin, -1.0, sums)
        if not (subtracted and _spread(sums) > _LEAST_SPREAD_LEFT * _spread(whole)):
            rows = other_rows(n, held)
            origin, sums = X[rows[0]], np.zeros((n_classes, d + 2))
            _add_rows(X, y, rows, origin, 1.0, sums)
        weights, intercepts = _rule(sums)
        score_rows(X, held, origin, weights, intercepts, raw, offsets[fold])
    return raw
