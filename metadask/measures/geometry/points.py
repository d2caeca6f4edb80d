"""Labelled points in the unit cube, on which the complexity measures are defined."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from metadask.classifiers.numerics.primitives import class_ranges
from metadask.common.jit import kernel
from metadask.common.splitmix import random_below, random_bits
from metadask.measures.limits import require_few_classes, require_few_rows
from metadask.measures.sample import Sample

_MOST_KEPT_CELLS = 1_000_000


class ClassStatistics(NamedTuple):
    """By class and feature."""

    means: np.ndarray
    variances: np.ndarray
    lows: np.ndarray
    highs: np.ndarray


class Points:
    """Rows with every feature scaled to [0, 1], and codes of classes that are all present."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.rows = _unit_cube(X)
        self.y = y
        self.sizes = np.bincount(y)

    @cached_property
    def columns(self) -> np.ndarray:
        """``columns[feature, row]``, the layout in which distances vectorise."""
        return np.ascontiguousarray(self.rows.T)

    @cached_property
    def summary(self) -> ClassStatistics:
        return _summarise(self.rows, self.y, self.sizes)

    @cached_property
    def order(self) -> np.ndarray:
        """The rows, class by class."""
        return self.y.argsort(kind="stable")

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each class begins in `order`."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def members(self) -> list[np.ndarray]:
        starts = self.starts.tolist()
        return [self.order[a:b] for a, b in pairwise([*starts, len(self.y)])]

    def interpolated(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """2n new points and their classes, each in the box spanned by two rows of one class."""
        n_classes = len(self.sizes)
        y = np.arange(n_classes).repeat(2 * len(self.y) // n_classes)
        return _interpolate(self.rows, self.order, self.starts[y], self.sizes[y], seed), y


def points_of(sample: Sample) -> Points:
    return sample.shared(_points)


def comparable_points(sample: Sample) -> Points:
    """The sample's points, if they are few enough for work that grows with their square."""
    require_few_rows(sample)
    return points_of(sample)


def _points(sample: Sample) -> Points:
    sample.require_two_classes()
    return Points(sample.matrix, sample.codes)


def class_pairs(sample: Sample) -> Iterable[Points]:
    """Each two-class problem in a sample, scaled as if it stood alone."""
    if sample.n_classes <= 2:
        return [points_of(sample)]
    require_few_classes(sample)
    # Together the pairs hold the table once for each class.
    small = sample.n_classes * sample.matrix.size <= _MOST_KEPT_CELLS
    return sample.shared(_kept_pairs) if small else _pairs(sample)


def _kept_pairs(sample: Sample) -> list[Points]:
    return list(_pairs(sample))


def _pairs(sample: Sample) -> Iterator[Points]:
    for first, second in combinations(points_of(sample).members, 2):
        y = np.arange(2).repeat([len(first), len(second)])
        yield Points(sample.matrix[np.concatenate([first, second])], y)


@kernel
def _unit_cube(X: np.ndarray) -> np.ndarray:
    """Halving is exact, and after it no range overflows."""
    n, n_features = X.shape
    scaled, ends = np.empty((n, n_features)), np.empty((2, n_features))
    for f in range(n_features):
        ends[0, f], ends[1, f] = np.inf, -np.inf
    for i in range(n):
        for f in range(n_features):
            ends[0, f], ends[1, f] = min(ends[0, f], X[i, f] / 2), max(ends[1, f], X[i, f] / 2)
    for i in range(n):
        for f in range(n_features):
            span = ends[1, f] - ends[0, f]
            scaled[i, f] = (X[i, f] / 2 - ends[0, f]) / span if span > 0 else 0.0
    return scaled


@kernel
def _summarise(rows: np.ndarray, y: np.ndarray, sizes: np.ndarray) -> ClassStatistics:
    n, n_features = rows.shape
    lows, highs = class_ranges(rows, y, np.arange(n), len(sizes))
    means, variances = np.zeros(lows.shape), np.zeros(lows.shape)
    for i in range(n):
        label = y[i]
        for f in range(n_features):
            means[label, f] += rows[i, f]
    # Held to its range, the mean of a constant class is exact, and so its variance is zero.
    for label in range(len(sizes)):
        for f in range(n_features):
            mean = means[label, f] / sizes[label]
            means[label, f] = min(max(mean, lows[label, f]), highs[label, f])
    for i in range(n):
        label = y[i]
        for f in range(n_features):
            variances[label, f] += (rows[i, f] - means[label, f]) ** 2 / sizes[label]
    return ClassStatistics(means, variances, lows, highs)


@kernel
def _interpolate(
    rows: np.ndarray, order: np.ndarray, starts: np.ndarray, sizes: np.ndarray, seed: int
) -> np.ndarray:
    n_features = rows.shape[1]
    new = np.empty((len(starts), n_features))
    for i in range(len(starts)):
        position = i * (n_features + 2)
        first = random_below(seed, position, sizes[i])
        # The only row of a class is paired with itself.
        second = (first + 1 + random_below(seed, position + 1, sizes[i] - 1)) % sizes[i]
        a, b = rows[order[starts[i] + first]], rows[order[starts[i] + second]]
        for f in range(n_features):
            u = np.int64(random_bits(seed, position + 2 + f) >> np.uint64(11)) * 2.0**-53
            new[i, f] = b[f] + u * (a[f] - b[f])
    return new
