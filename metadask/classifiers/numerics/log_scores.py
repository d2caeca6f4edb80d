"""What logistic regression and naive Bayes share: centred rows in, log-probabilities out.

Constant columns and absent classes are dropped before any arithmetic, so they cannot change even
the rounding.
"""

from typing import NamedTuple

import numpy as np

from metadask.classifiers.numerics.primitives import other_rows
from metadask.common.jit import kernel

TILE = 1024
"""Points are scored this many at a time, so that their running sums stay in the cache."""


class Centred(NamedTuple):
    Z: np.ndarray  # [training row, varying column], centred, and a last column of ones
    y: np.ndarray  # positions in `classes`
    classes: np.ndarray  # the codes that occur
    used: np.ndarray  # the columns that vary
    mean: np.ndarray  # their means


@kernel
def centred_without(X: np.ndarray, y: np.ndarray, n_classes: int, held: np.ndarray) -> Centred:
    """The rows other than `held`, which ascends."""
    rows, position = other_rows(len(X), held), np.zeros(n_classes, np.int64)
    for row in rows:
        position[y[row]] = 1
    classes, k = np.empty(n_classes, np.int64), 0
    for code in range(n_classes):
        classes[k], occurs, position[code] = code, position[code], k
        k += occurs
    used, mean = _varying_means(X, rows)
    Z, codes = np.empty((len(rows), len(used) + 1)), np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        source = X[rows[i]]
        for j in range(len(used)):
            Z[i, j] = source[used[j]] - mean[j]
        Z[i, -1], codes[i] = 1.0, position[y[rows[i]]]
    return Centred(Z, codes, classes[:k], used, mean)


@kernel
def _varying_means(X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    first, mean, spread = X[rows[0]], np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for row in rows:
        source = X[row]
        for j in range(len(first)):
            mean[j] += source[j] - first[j]
            spread[j] += abs(source[j] - first[j])
    used, d = np.empty(len(first), np.uint32), 0
    for j in range(len(first)):
        used[d], mean[d] = j, first[j] + mean[j] / len(rows)
        d += spread[j] > 0
    return used[:d], mean[:d]


@kernel
def columns_of(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    columns = np.empty((X.shape[1], len(rows)))
    for i in range(len(rows)):
        for j in range(X.shape[1]):
            columns[j, i] = X[rows[i], j]
    return columns


def no_scores(n_classes: int, n_points: int) -> np.ndarray:
    return np.full((n_classes, n_points), -np.inf)
