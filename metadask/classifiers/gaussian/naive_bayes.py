"""Gaussian naive Bayes."""

import math
from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.log_scores import (
    TILE,
    Centred,
    centred_without,
    columns_of,
    no_scores,
)
from metadask.classifiers.parameters import flag, positive
from metadask.common.jit import kernel

_LEAST_VARIANCE = 1e-300


@dataclass(eq=False)
class NaiveBayesModel(Model):
    """Class ``classes[c]`` scores ``bias[c] - sum(((x[used] - means[c]) * scales[c]) ** 2)``."""

    n_classes: int
    classes: np.ndarray
    used: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    bias: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        scores, columns = (
            no_scores(self.n_classes, len(points)),
            np.require(points.T, None, ["C", "W"]),
        )
        _score(columns, self.classes, self.used, self.means, self.scales, self.bias, scores, 0)
        return decided(scores, with_scores, "softmax")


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
    """

    gives_probabilities = True

    def __init__(self, *, var_smoothing: float = 1e-9, variance_floor: bool = True) -> None:
        self.var_smoothing = var_smoothing
        self.variance_floor = variance_floor

    def check_parameters(self) -> None:
        positive("var_smoothing", self.var_smoothing)
        flag("variance_floor", self.variance_floor)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> NaiveBayesModel:
        data = centred_without(X, y, n_classes, np.empty(0, np.int64))
        return NaiveBayesModel(n_classes, data.classes, data.used, *_fit(data, *self._settings()))

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        scores = no_scores(batch.n_classes, len(batch.held_out))
        _score_folds(batch.views, batch.y, batch.held_out, batch.offsets, *self._settings(), scores)
        return decided(scores, with_scores, "softmax")

    def _settings(self) -> tuple[float, bool]:
        return float(self.var_smoothing), bool(self.variance_floor)


@kernel
def _score_folds(
    views: np.ndarray,
    y: np.ndarray,
    held_out: np.ndarray,
    offsets: np.ndarray,
    smoothing: float,
    floor: bool,
    scores: np.ndarray,
) -> None:
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        data = centred_without(X, y, len(scores), held)
        means, scales, bias = _fit(data, smoothing, floor)
        columns = columns_of(X, held)
        _score(columns, data.classes, data.used, means, scales, bias, scores, offsets[fold])


@kernel
def _fit(data: Centred, smoothing: float, floor: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts, means, squares, variances = _moments(data)
    added, bias = 0.0, np.empty(len(counts))
    for c in range(len(counts)):
        bias[c] = math.log(counts[c])
    for j in range(len(variances)):
        added = max(added, smoothing * variances[j])
    scales = np.empty(means.shape)
    for j in range(len(variances)):
        # The variance of rounding to the nearer of the two values.
        rounding = _gap_of_two_values(data.Z, j) ** 2 / 12
        for c in range(len(counts)):
            least = max(rounding, variances[j] / counts[c] ** 2) if floor else 0.0
            variance = max(squares[c, j] / counts[c], least, _LEAST_VARIANCE) + added
            scales[c, j] = 1 / math.sqrt(2 * variance)
            bias[c] += math.log(scales[c, j])
            means[c, j] += data.mean[j]
    return means, scales, bias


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


@kernel
def _score(
    columns: np.ndarray,
    classes: np.ndarray,
    used: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
    bias: np.ndarray,
    scores: np.ndarray,
    offset: int,
) -> None:
    for start in range(0, columns.shape[1], TILE):
        stop = min(start + TILE, columns.shape[1])
        for c in range(len(classes)):
            sums = scores[classes[c]][offset + start : offset + stop]
            for point in range(len(sums)):
                sums[point] = bias[c]
            for j in range(len(used)):
                values, centre, scale = columns[used[j]][start:stop], means[c, j], scales[c, j]
                for point in range(len(sums)):
                    distance = (values[point] - centre) * scale
                    sums[point] -= distance * distance
