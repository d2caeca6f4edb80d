"""Sums of Gaussian kernels that never underflow: each point's are relative to its largest."""

import numpy as np

from metadask.classifiers.numerics.primitives import exp_negative
from metadask.common.jit import kernel, vector_kernel
from metadask.common.vectors import widest_vectors


@kernel
def subtract_nearest(D: np.ndarray) -> np.ndarray:
    """Subtract from ``D[row, point]`` each point's least distance, and return those."""
    nearest = np.empty(D.shape[1])
    for p in range(len(nearest)):
        nearest[p] = D[0, p]
    for i in range(1, len(D)):
        for p in range(len(nearest)):
            nearest[p] = min(nearest[p], D[i, p])
    for i in range(len(D)):
        for p in range(len(nearest)):
            D[i, p] -= nearest[p]
    return nearest


@vector_kernel
def class_sums(gaps: np.ndarray, y: np.ndarray, rate: float, weights: np.ndarray) -> np.ndarray:
    """``weights[c]`` times the sum of ``exp(-rate * gaps[row, point])`` over class ``c``'s rows."""
    widest_vectors()
    sums = np.zeros((len(weights), gaps.shape[1]))
    for i in range(len(gaps)):
        out, weight = sums[y[i]], weights[y[i]]
        for p in range(len(out)):
            out[p] += weight * exp_negative(rate * gaps[i, p])
    return sums


@vector_kernel
def doubling_sums(
    gaps: np.ndarray, y: np.ndarray, rate: float, weights: np.ndarray, n_rates: int
) -> np.ndarray:
    """`class_sums` at `rate`, twice that, and so on. Each kernel is the square of the one before.

    Every squaring doubles the rounding error, so the fourteenth sums are good to 11 digits.
    """
    sums, values = np.zeros((n_rates, len(weights), gaps.shape[1])), np.empty(gaps.shape[1])
    for i in range(len(gaps)):
        c, weight = np.uint64(y[i]), weights[y[i]]
        for p in range(len(values)):
            values[p] = exp_negative(rate * gaps[i, p])
        for step in range(n_rates):
            for p in range(len(values)):
                # Arithmetic on subnormal numbers is slow.
                value = values[p] if values[p] > 1e-100 else 0.0
                sums[step, c, p] += weight * value
                values[p] = value * value
    return sums


def spaced_rows(n_rows: int, most: int) -> np.ndarray:
    """All rows, or `most` of them evenly spaced."""
    count = max(1, min(n_rows, most))
    return np.arange(count) * n_rows // count
