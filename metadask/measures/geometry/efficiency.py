"""Measures of how many rows single features separate: F3 and F4."""

import numpy as np

from metadask.classifiers.numerics.primitives import class_ranges
from metadask.common.jit import kernel
from metadask.measures.sample import Sample


def feature_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=1)


def collective_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=sample.matrix.shape[1])


def _efficiency(sample: Sample, *, rounds: int) -> float:
    sample.require_two_classes()
    return 1 - _rows_left(sample.matrix, sample.codes, sample.n_classes, rounds) / sample.n_rows


@kernel
def _rows_left(X: np.ndarray, y: np.ndarray, n_classes: int, rounds: int) -> int:
    """Each round removes the rows outside the best unused feature's overlap. Used ones score -1."""
    n_left, n_features = X.shape
    left, scores = np.arange(n_left), np.zeros(n_features, np.int64)
    for _ in range(rounds):
        lows, highs = class_ranges(X, y, left[:n_left], n_classes)
        low, high = lows[0], highs[0]  # To become the interval that all classes share.
        for label in range(1, n_classes):
            for f in range(n_features):
                low[f], high[f] = max(low[f], lows[label, f]), min(high[f], highs[label, f])
        for row in left[:n_left]:
            for f in range(n_features):
                outside = (X[row, f] < low[f]) | (X[row, f] > high[f])
                scores[f] += outside & (scores[f] >= 0)
        best, most = 0, 0
        for f in range(n_features):
            if scores[f] > most:
                best, most = f, scores[f]
            scores[f] = min(scores[f], 0)
        if most == 0:
            break
        scores[best] = -1
        kept = 0
        for row in left[:n_left]:
            if low[best] <= X[row, best] <= high[best]:
                left[kept] = row
                kept += 1
        n_left = kept
    return n_left
