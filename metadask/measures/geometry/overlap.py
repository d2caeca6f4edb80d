"""Measures of how far the classes overlap along features: F1 to F4."""

from statistics import fmean

import numpy as np

from metadask.common.jit import kernel
from metadask.measures.geometry.points import Points, class_pairs, points_of
from metadask.measures.sample import Sample, Undefined

_SMALLEST_SINGULAR_VALUE = 1e-5
# A variance this small, of values in [0, 1], is the rounding error of their mean.
_NO_VARIANCE = 1e-28


def fisher_ratio(sample: Sample) -> float:
    points = points_of(sample)
    means, centred = _centre_classes(points)
    variances = np.add.reduceat(centred * centred, points.starts) / points.sizes[:, None]
    if len(means) == 2:
        between, within = (means[0] - means[1]) ** 2, variances[0] + variances[1]
    else:
        priors = points.sizes / sample.n_rows
        between, within = priors @ (means - priors @ means) ** 2, priors @ variances
    usable = (within > 0) & (between > _NO_VARIANCE)
    if usable.any():
        return (between[usable] / within[usable]).max()
    if (between > _NO_VARIANCE).any():
        raise Undefined("the features that tell classes apart do not vary within them")
    return 0.0


def directional_fisher_ratio(sample: Sample) -> float:
    return fmean(map(_directional_ratio, class_pairs(sample)))


def overlap_volume(sample: Sample) -> float:
    points = points_of(sample)
    rows = points.rows[points.order]
    lows, highs = np.minimum.reduceat(rows, points.starts), np.maximum.reduceat(rows, points.starts)
    total = 0.0
    for a in range(1, len(lows)):
        shared = np.minimum(highs[a], highs[:a]) - np.maximum(lows[a], lows[:a])
        joint = np.maximum(highs[a], highs[:a]) - np.minimum(lows[a], lows[:a])
        shares = np.divide(shared, joint, out=np.ones_like(joint), where=joint > 0)
        total += np.abs(shares.prod(axis=1)).sum()
    return total


def feature_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=1)


def collective_efficiency(sample: Sample) -> float:
    return _efficiency(sample, rounds=sample.matrix.shape[1])


def _centre_classes(points: Points) -> tuple[np.ndarray, np.ndarray]:
    """The class means, and the rows in class order less their means."""
    centred = points.rows[points.order]
    # Measured from one of its rows, a class that is constant has a variance of exactly zero.
    origins = centred[points.starts]
    centred -= origins.repeat(points.sizes, axis=0)
    offsets = np.add.reduceat(centred, points.starts) / points.sizes[:, None]
    centred -= offsets.repeat(points.sizes, axis=0)
    return origins + offsets, centred


def _directional_ratio(points: Points) -> float:
    means, root = _centre_classes(points)
    weights = points.sizes / len(root) / np.maximum(points.sizes - 1, 1)
    root *= np.sqrt(weights).repeat(points.sizes)[:, None]  # Now root.T @ root is the scatter.
    gap = means[0] - means[1]
    wide = root.shape[1] > len(root)
    values, vectors = np.linalg.eigh(root @ root.T if wide else root.T @ root)
    kept = values > _SMALLEST_SINGULAR_VALUE
    along = ((root @ gap if wide else gap) @ vectors)[kept]
    return along**2 @ values[kept] ** (-2 if wide else -1)


def _efficiency(sample: Sample, *, rounds: int) -> float:
    sample.require_two_classes()
    n, n_features = sample.matrix.shape
    bounds = np.empty((2, sample.n_classes, n_features))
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
