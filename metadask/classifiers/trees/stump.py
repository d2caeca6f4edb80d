"""A single split by PRTools' purity rule. Every fold is refitted inside one compiled call."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import Tags

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.primitives import (
    class_counts,
    class_ranges,
    midpoint,
    other_rows,
)
from metadask.common.jit import kernel


class Stump(CompiledClassifier):
    """One threshold on one feature, just beyond the least or the greatest value of some class.

    Among such cuts it takes the most even one; a tie goes to the lowest feature, then the lowest
    class, then the lower cut. A side with ``m`` rows gives ``(count + 1) / (m + classes)``.

    Examples
    --------
    >>> X, y = [[0], [1], [2], [8], [9], [10]], ["a", "a", "a", "b", "b", "b"]
    >>> md.classifiers.Stump().fit(X, y).predict_proba([[0]]).round(2).tolist()
    [[0.8, 0.2]]
    """

    gives_probabilities = True

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        return StumpModel(*_stump(X, y, np.arange(len(X)), n_classes))

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        return decided(_fold_counts(batch.arrays), with_scores, "shares")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # two sides cannot hold three classes
        return tags


@dataclass(eq=False)
class StumpModel(Model):
    feature: int
    threshold: float
    counts: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        (left, right), scores, _ = decided(self.counts, with_scores, "shares")
        above = points[:, self.feature] > self.threshold
        labels = left + (right - left) * above
        return Predictions(labels, None if scores is None else scores[above.view(np.uint8)])


@kernel
def _purest_cut(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> tuple[int, float, bool]:
    """The feature, the class's extreme on it (NaN if no cut exists), and if it is the least."""
    n, n_classes, d = len(rows), len(counts), X.shape[1]
    low, high = class_ranges(X, y, rows, n_classes)
    best, feature, extreme, is_least = 0, 0, np.nan, False
    for c in range(n_classes):
        below, above, least, most = np.zeros(d, np.int64), np.zeros(d, np.int64), low[c], high[c]
        for row in rows:
            if counts[c] and y[row] != c:
                x = X[row]
                for j in range(d):
                    below[j] += x[j] < least[j]
                    above[j] += x[j] > most[j]
        for j in range(d):
            lower, upper = below[j] * (n - below[j]), above[j] * (n - above[j])
            if max(lower, upper) > best or (max(lower, upper) == best and j < feature):
                best, feature, is_least = max(lower, upper), j, lower >= upper
                extreme = least[j] if is_least else most[j]
    return feature, extreme, is_least


@kernel
def _stump(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_classes: int
) -> tuple[int, float, np.ndarray]:
    """The feature, the threshold, and ``counts[class, side]`` plus one."""
    totals = class_counts(y, rows, n_classes)
    feature, extreme, is_least = _purest_cut(X, y, rows, totals)
    counts, threshold = np.empty((n_classes, 2)), np.inf
    if not np.isnan(extreme):
        left, right = (-np.inf, extreme) if is_least else (extreme, np.inf)
        for row in rows:
            x = X[row, feature]
            left = max(left, x) if is_least and x < extreme else left
            right = min(right, x) if not is_least and x > extreme else right
        threshold = midpoint(left, right)
    for c in range(n_classes):
        counts[c, 0] = counts[c, 1] = 1.0 if totals[c] else -np.inf
    for row in rows:
        counts[y[row], 1 if X[row, feature] > threshold else 0] += 1.0
    return feature, threshold, counts


@kernel
def _fold_counts(arrays: tuple) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    raw = np.empty((n_classes, len(held_out)))
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        feature, threshold, counts = _stump(X, y, other_rows(len(y), held), n_classes)
        for i in range(len(held)):
            side = 1 if X[held[i], feature] > threshold else 0
            for c in range(n_classes):
                raw[c, offsets[fold] + i] = counts[c, side]
    return raw
