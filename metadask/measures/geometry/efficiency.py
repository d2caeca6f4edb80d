"""Measures of how many rows single features separate: F3 and F4."""

import numpy as np

from metadask.common.jit import kernel
from metadask.measures.sample import Sample


def feature_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=1)


def collective_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=sample.matrix.shape[1])


def _efficiency(sample: Sample, *, rounds: int) -> float:
    sample.require_two_classes()
    n, n_features = sample.matrix.shape
    shape = sample.n_classes, n_features
    bounds = np.empty(shape), np.empty(shape)
    scores = np.zeros(n_features, np.int64)
    return 1 - _rows_left(sample.matrix, sample.codes, rounds, np.arange(n), *bounds, scores) / n


@kernel
def _rows_left(
    X: np.ndarray,
    y: np.ndarray,
    rounds: int,
    left: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    scores: np.ndarray,
) -> int:
    """Each round removes the rows outside the best unused feature's overlap. Used ones score -1."""
    n_left, n_features = X.shape
    for _ in range(rounds):
        _overlaps(X, y, left[:n_left], lows, highs)
        for row in left[:n_left]:
            for f in range(n_features):
                outside = (X[row, f] < lows[0, f]) | (X[row, f] > highs[0, f])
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
            if lows[0, best] <= X[row, best] <= highs[0, best]:
                left[kept] = row
                kept += 1
        n_left = kept
    return n_left


@kernel
def _overlaps(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> None:
    """Put the interval that all classes share in ``lows[0]`` and ``highs[0]``."""
    n_classes, n_features = lows.shape
    for label in range(n_classes):
        for f in range(n_features):
            lows[label, f], highs[label, f] = np.inf, -np.inf
    for row in rows:
        label = y[row]
        for f in range(n_features):
            lows[label, f] = min(lows[label, f], X[row, f])
            highs[label, f] = max(highs[label, f], X[row, f])
    for label in range(1, n_classes):
        for f in range(n_features):
            lows[0, f] = max(lows[0, f], lows[label, f])
            highs[0, f] = min(highs[0, f], highs[label, f])
