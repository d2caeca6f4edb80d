"""What logistic regression and naive Bayes share: centred rows in, log-probabilities out.

Constant columns and absent classes are dropped before any arithmetic, so they cannot change even
the rounding.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.numerics.primitives import as_columns, other_rows
from metadask.common.jit import kernel

# Points are scored this many at a time, so that their running sums stay in the cache.
_TILE = 1024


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


@dataclass(eq=False)
class AdditiveModel(Model):
    """With ``t = weights[c, :-1] * (x[used] - centres[c])``, class ``classes[c]`` scores
    ``weights[c, -1] + sum(t)``, or ``weights[c, -1] - sum(t ** 2)`` if `squared`.

    All classes may share one row of `centres`.
    """

    n_classes: int
    classes: np.ndarray
    used: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    squared: bool

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        raw = np.full((self.n_classes, len(points)), -np.inf)
        terms = self.classes, self.used, self.centres, self.weights
        add_terms(as_columns(points), terms, self.squared, raw, 0)
        return decided(raw, with_scores, "softmax")._replace(caveat=self.caveat)


@kernel
def add_terms(
    columns: np.ndarray, terms: tuple, squared: bool | np.bool_, raw: np.ndarray, first: int
) -> None:
    """Put an `AdditiveModel`'s scores for ``columns[feature, point]`` into ``raw[:, first:]``."""
    classes, used, centres, weights = terms
    for start in range(0, columns.shape[1], _TILE):
        stop = min(start + _TILE, columns.shape[1])
        for c in range(len(classes)):
            sums, own = raw[classes[c]][first + start : first + stop], min(c, len(centres) - 1)
            for point in range(len(sums)):
                sums[point] = weights[c, -1]
            for j in range(len(used)):
                values, centre, weight = (
                    columns[used[j]][start:stop],
                    centres[own, j],
                    weights[c, j],
                )
                if squared:
                    for point in range(len(sums)):
                        term = (values[point] - centre) * weight
                        sums[point] -= term * term
                elif weight:
                    for point in range(len(sums)):
                        sums[point] += weight * (values[point] - centre)
