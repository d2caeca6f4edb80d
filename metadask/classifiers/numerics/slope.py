"""The slope with which PRTools turns a two-class decision value into a confidence."""

import numpy as np
from numpy.typing import ArrayLike

from metadask.classifiers.numerics.primitives import exp_negative
from metadask.common.errors import MetadaskError
from metadask.common.jit import vector_kernel

_PENALTY = 1e-7
_MOST_STEPS = 100


def sigmoid_slope(values: ArrayLike, labels: ArrayLike) -> float:
    """The slope ``a`` that makes ``1 / (1 + exp(-a * f))`` the best confidence in class 1.

    It maximises the mean log-likelihood, each row weighted by its class's frequency, less
    ``1e-7 * log(1 + a)``, and is at least 0.1 over the standard deviation of the margins.

    Parameters
    ----------
    values : array of shape (rows,)
        Decision values ``f`` of the training rows, positive for class 1.
    labels : array of shape (rows,)
        1 or True for class 1; 0, -1 or False for the other.
    """
    f, positive = np.array(values, dtype=np.float64), np.asarray(labels) > 0
    if f.ndim != 1 or f.shape != positive.shape or not len(f) or not np.isfinite(f).all():
        raise MetadaskError("sigmoid_slope needs one finite decision value for each label.")
    return fit_slope(f, np.where(positive, 1.0, -1.0))


@vector_kernel
def fit_slope(values: np.ndarray, signs: np.ndarray) -> float:
    n = len(values)
    mean, square, balance = 0.0, 0.0, 0.0
    for i in range(n):
        mean += values[i] * signs[i] / n
        square += values[i] * values[i] / n
        balance += signs[i] / n
    if square < 1e-24:
        return 1.0
    # From below, Newton's steps rise to the root without passing it.
    slope = 0.0
    for _ in range(_MOST_STEPS):
        rise, bend = 0.0, 0.0
        for i in range(n):
            margin, weight = values[i] * signs[i], (1 + balance * signs[i]) / (2 * n)
            odds = exp_negative(abs(slope * margin))
            likely = 1 / (1 + odds)
            rise += weight * margin * (odds * likely if margin > 0 else likely)
            bend += weight * margin * margin * odds * likely * likely
        step = (rise - _PENALTY / (1 + slope)) / bend
        if not step > 1e-11 * slope:
            break
        slope += step
    # Margins that are all equal, as when a fit interpolates, would put the floor at infinity.
    variance = (square - mean * mean) * n / max(n - 1, 1)
    spread = np.sqrt(variance if variance > 1e-9 * square else square)
    return max(slope, 0.1 / spread)
