"""Sequential minimal optimisation of a two-class SVM, with second-order choice of pairs.

The unknowns are the signed coefficients ``beta = t * alpha``, and ``residual = t - K @ beta``.
They sum to zero, so a constant may be added to any row or column of the kernel. That makes
``-D / 2`` the linear kernel and ``exp(-gamma * D) - 1`` the radial one: both come from the squared
distances ``D``, lose nothing to an offset, and have a zero diagonal.

Every solve starts cold and breaks near-ties by index, so that distances which differ by rounding
error lead through the same steps to the same answer.
"""

from typing import Any

import numpy as np

from metadask.classifiers.numerics.primitives import INDEX_BITS, LAST_RANK, exp_negative, rank
from metadask.common.jit import inline_kernel, kernel, vector_kernel
from metadask.common.vectors import widest_vectors

LINEAR = 0.0
"""The value of gamma that stands for the linear kernel."""

# Moves residuals away from zero, around which rounding to 28 bits would merge nothing.
_SHIFT = 3.3
_SIGN = -(1 << 63)


@vector_kernel
def to_kernel(D: np.ndarray, gamma: float) -> None:
    """Replace squared distances by kernel values."""
    widest_vectors()
    values = D.reshape(D.size)
    if gamma == LINEAR:
        for i in range(len(values)):
            values[i] *= -0.5
    else:
        for i in range(len(values)):
            values[i] = exp_negative(gamma * values[i]) - 1.0


@inline_kernel
def _signed_rank(value: Any, index: Any) -> Any:
    size = rank(abs(value + _SHIFT), 0)
    return (size if value + _SHIFT > 0 else -size) | index


@kernel
def bounds(signs: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
    """The box of the coefficients. A row whose sign is 0 is padding, and stays at 0."""
    low, high = np.empty(len(signs)), np.empty(len(signs))
    for i in range(len(signs)):
        low[i], high[i] = min(C * signs[i], 0.0), max(C * signs[i], 0.0)
    return low, high


@vector_kernel
def optimise(
    K: np.ndarray,
    signs: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    C: float,
    tol: float,
    most_steps: int,
) -> int:
    """Improve `beta` and `residual` in place. Returns the steps taken: `most_steps` if capped."""
    low, high = bounds(signs, C)
    n, i, j, step = len(signs), 0, 0, 0.0
    for taken in range(most_steps):
        Ki, Kj, top, bottom = K[i], K[j], _SIGN, LAST_RANK
        for k in range(n):
            residual[k] -= step * (Ki[k] - Kj[k])
            place = _signed_rank(residual[k], k)
            top = max(top, place if beta[k] < high[k] else _SIGN)
            bottom = min(bottom, place if beta[k] > low[k] else LAST_RANK)
        i = top & INDEX_BITS
        if top == _SIGN or bottom == LAST_RANK or residual[i] - residual[bottom & INDEX_BITS] < tol:
            return taken
        Ki, highest, best = K[i], residual[i], 0
        for k in range(n):
            gap = highest - residual[k]
            gain = rank(gap * gap / max(-Ki[k], 1e-100), k)
            best = max(best, gain if (beta[k] > low[k]) & (gap > tol / 1024) else 0)
        j = best & INDEX_BITS
        room_i, room_j = high[i] - beta[i], beta[j] - low[j]
        step = min(min(room_i, room_j), (highest - residual[j]) / max(-2 * Ki[j], 1e-100))
        beta[i] = high[i] if room_i <= step * (1 + 1e-9) else beta[i] + step
        beta[j] = low[j] if room_j <= step * (1 + 1e-9) else beta[j] - step
    for k in range(n):
        residual[k] -= step * (K[i, k] - K[j, k])
    return most_steps


@kernel
def bias(signs: np.ndarray, beta: np.ndarray, residual: np.ndarray, C: float) -> float:
    """The mean residual of the free support vectors, or the middle of the feasible range."""
    low, high = bounds(signs, C)
    total, n_free, floor, ceiling = 0.0, 0, -np.inf, np.inf
    for i in range(len(signs)):
        if low[i] < beta[i] < high[i]:
            total, n_free = total + residual[i], n_free + 1
        elif beta[i] < high[i]:
            floor = max(floor, residual[i])
        elif beta[i] > low[i]:
            ceiling = min(ceiling, residual[i])
    return total / n_free if n_free else (floor + ceiling) / 2


@kernel
def step_limit(max_steps: int, n_rows: int) -> int:
    return max_steps if max_steps else 20_000 + 500 * n_rows
