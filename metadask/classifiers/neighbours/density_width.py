"""The width of a Parzen density that maximises the leave-one-out likelihood.

The ``parzenml`` of PRTools only approximates it.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from sklearn.utils import check_array

from metadask.classifiers.neighbours.kernel_sums import class_sums, spaced_rows, subtract_nearest
from metadask.classifiers.numerics.distances import MOST_PAIRS, distance_matrix, distance_tiles

_MOST_ROWS = 20_000
_MOST_GRID_POINTS = 24


def likelihood_width(X: ArrayLike) -> float:
    """The standard deviation of the spherical Gaussian kernel that best explains the rows.

    A row is left out together with its copies, which would otherwise drive the width to zero.
    The answer is exact up to 4,096 rows. Beyond that, all but the nearest neighbour's share of
    the likelihood is estimated from evenly spaced rows, and at most 20,000 rows are used.

    Parameters
    ----------
    X : array of shape (rows, features)

    Returns
    -------
    float
        0 if there are not two distinct rows.
    """
    rows = check_array(X, dtype=np.float64)
    rows = np.ascontiguousarray(rows[spaced_rows(len(rows), _MOST_ROWS)])
    return 0.0 if (rows == rows[0]).all() else _best_width(rows)


def _best_width(X: np.ndarray) -> float:
    n, d = X.shape
    gaps = _without_copies(distance_matrix(X, X[spaced_rows(n, MOST_PAIRS // n)]))
    nearest = subtract_nearest(gaps)
    if len(nearest) < n:
        nearest = np.concatenate([_without_copies(D).min(axis=0) for D in distance_tiles(X, X)])
    least, one_class = nearest.mean(), np.zeros(n, np.int64)

    def loss(log_variance: float) -> float:
        rate = 0.5 * np.exp(-log_variance)
        sums = class_sums(gaps, one_class, rate, np.ones(1))
        return float(rate * least - np.log(sums).mean() + d * log_variance / 2)

    # At a maximum, d times the variance is a weighted mean of squared distances.
    most = least + np.mean(gaps, axis=0, where=np.isfinite(gaps)).mean()
    low, high = np.log(least / d) - 0.01, np.log(most / d) + 0.01
    grid, step = np.linspace(low, high, min(int(high - low) + 2, _MOST_GRID_POINTS), retstep=True)
    start = min(grid, key=loss)
    best = minimize_scalar(loss, bounds=(start - step, start + step), options={"xatol": 1e-5})
    return float(np.exp(best.x / 2))


def _without_copies(D: np.ndarray) -> np.ndarray:
    D[D == 0] = np.inf
    return D
