"""Sums of Gaussian kernels that never underflow: each point's are relative to its largest."""

import numpy as np

from metadask.classifiers.numerics.primitives import exp_negative
from metadask.common.jit import kernel, vector_kernel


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
    sums = np.zeros((len(weights), gaps.shape[1]))
    for i in range(len(gaps)):
        out, weight = sums[y[i]], weights[y[i]]
        for p in range(len(out)):
            out[p] += weight * exp_negative(rate * gaps[i, p])
    return sums


def spaced_rows(n_rows: int, most: int) -> np.ndarray:
    """All rows, or `most` of them evenly spaced."""
    count = max(1, min(n_rows, most))
    return np.arange(count) * n_rows // count
