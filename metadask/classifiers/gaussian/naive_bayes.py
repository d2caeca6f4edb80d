"""Gaussian naive Bayes."""

import math

import numpy as np

from metadask.classifiers.additive import AdditiveModel, Centred, add_terms, centred_without
from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.primitives import columns_of
from metadask.classifiers.parameters import flag, positive
from metadask.common.jit import kernel

_LEAST_VARIANCE = 1e-300


class NaiveBayes(CompiledClassifier):
    """Gaussian naive Bayes, like scikit-learn's ``GaussianNB``, with a floor under its variances.

    Parameters
    ----------
    var_smoothing : float
        This share of the largest column variance is added to every variance.
    variance_floor : bool
        Keep a column that is constant within a class from overruling all the others. A class of
        ``m`` rows gets at least the column's variance over ``m ** 2``, and in a column of two
        values at least their squared gap over 12. False gives ``GaussianNB``.

    Examples
    --------
    >>> X, y = [[0, 1], [2, 1], [8, 0], [10, 1]], ["a", "a", "b", "b"]
    >>> md.classifiers.NaiveBayes().fit(X, y).predict([[1, 0], [9, 1]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = True

    def __init__(self, *, var_smoothing: float = 1e-9, variance_floor: bool = True) -> None:
        self.var_smoothing = var_smoothing
        self.variance_floor = variance_floor

    def check_parameters(self) -> None:
        positive("var_smoothing", self.var_smoothing)
        flag("variance_floor", self.variance_floor)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> AdditiveModel:
        data = centred_without(X, y, n_classes, np.empty(0, np.int64))
        return AdditiveModel(n_classes, *_fit(data, self._settings()), squared=True)

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        return decided(_fold_scores(batch.arrays, self._settings()), with_scores, "softmax")

    def _settings(self) -> tuple[float, bool]:
        return float(self.var_smoothing), bool(self.variance_floor)


@kernel
def _fold_scores(arrays: tuple, settings: tuple) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    raw = np.full((n_classes, len(held_out)), -np.inf)
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        terms = _fit(centred_without(X, y, n_classes, held), settings)
        add_terms(columns_of(X, held), terms, np.bool_(True), raw, offsets[fold])
    return raw


@kernel
def _fit(data: Centred, settings: tuple) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The arrays of an `AdditiveModel`."""
    smoothing, floor = settings
    counts, means, squares, variances = _moments(data)
    added, weights = 0.0, np.empty((len(counts), len(variances) + 1))
    for c in range(len(counts)):
        weights[c, -1] = math.log(counts[c])
    for j in range(len(variances)):
        added = max(added, smoothing * variances[j])
    for j in range(len(variances)):
        # The variance of rounding to the nearer of the two values.
        rounding = _gap_of_two_values(data.Z, j) ** 2 / 12
        for c in range(len(counts)):
            least = max(rounding, variances[j] / counts[c] ** 2) if floor else 0.0
            variance = max(squares[c, j] / counts[c], least, _LEAST_VARIANCE) + added
            weights[c, j] = 1 / math.sqrt(2 * variance)
            weights[c, -1] += math.log(weights[c, j])
            means[c, j] += data.mean[j]
    return data.classes, data.used, means, weights


@kernel
def _moments(data: Centred) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each class's count, means and squared deviations, and each column's variance."""
    Z, k, d = data.Z, len(data.classes), len(data.used)
    counts, variances = np.zeros(k), np.zeros(d)
    means, squares = np.zeros((k, d)), np.zeros((k, d))
    for row in range(len(Z)):
        c = data.y[row]
        counts[c] += 1
        for j in range(d):
            means[c, j] += Z[row, j]
            variances[j] += Z[row, j] * Z[row, j] * (1 / len(Z))
    for c in range(k):
        for j in range(d):
            means[c, j] /= counts[c]
    for row in range(len(Z)):
        c = data.y[row]
        for j in range(d):
            squares[c, j] += (Z[row, j] - means[c, j]) * (Z[row, j] - means[c, j])
    return counts, means, squares, variances


@kernel
def _gap_of_two_values(Z: np.ndarray, column: int) -> float:
    """The distance between the column's two values, or 0 if it has more."""
    gap = 0.0
    for row in range(len(Z)):
        step = Z[row, column] - Z[0, column]
        gap = gap if gap else step
        if (step != 0) & (step != gap):
            return 0.0
    return abs(gap)
