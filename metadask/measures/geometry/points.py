"""Labelled points in the unit cube, on which the complexity measures are defined."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from metadask.common.jit import kernel
from metadask.common.splitmix import random_below, random_bits
from metadask.measures.sample import Sample, Undefined

MOST_COMPARED_ROWS = 100_000
MOST_PAIRED_CLASSES = 300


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
    def order(self) -> np.ndarray:
        """The rows, class by class."""
        return np.argsort(self.y, kind="stable")

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each class begins in `order`."""
        return self.sizes.cumsum() - self.sizes

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [self.order[a : a + n] for a, n in zip(self.starts, self.sizes, strict=True)]

    def interpolated(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """2n new points and their classes, each in the box spanned by two rows of one class."""
        n_classes = len(self.sizes)
        y = np.arange(n_classes).repeat(2 * len(self.y) // n_classes)
        return _interpolate(self.rows, self.order, self.starts[y], self.sizes[y], seed), y


def points_of(sample: Sample) -> Points:
    return sample.shared(_points)


def comparable_points(sample: Sample) -> Points:
    """The sample's points, if they are few enough for work that grows with their square."""
    if sample.n_rows > MOST_COMPARED_ROWS:
        raise Undefined(f"comparing all pairs of rows is limited to {MOST_COMPARED_ROWS:,} rows")
    return points_of(sample)


def _points(sample: Sample) -> Points:
    sample.require_two_classes()
    return Points(sample.matrix, sample.codes)


def class_pairs(sample: Sample) -> Iterator[Points]:
    """Each two-class problem in a sample, scaled as if it stood alone."""
    whole = points_of(sample)
    if len(whole.sizes) > MOST_PAIRED_CLASSES:
        raise Undefined(f"means over class pairs are limited to {MOST_PAIRED_CLASSES} classes")
    if len(whole.sizes) == 2:
        yield whole
        return
    for first, second in combinations(whole.members, 2):
        y = np.arange(2).repeat([len(first), len(second)])
        yield Points(sample.matrix[np.concatenate([first, second])], y)


def _unit_cube(X: np.ndarray) -> np.ndarray:
    scaled = X / 2  # Exact, and then no range overflows.
    scaled -= scaled.min(axis=0)
    ranges = scaled.max(axis=0)
    ranges[ranges == 0] = 1
    scaled /= ranges
    return scaled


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
