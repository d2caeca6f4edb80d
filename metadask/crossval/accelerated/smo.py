"""The solver of Fan, Chen and Lin (2005), with the shrinking of Chang and Lin (2011).

An SVC's decision values depend on where its solver stops, by up to its tolerance. The built-in
SVMs' solver takes its own path. This one takes libsvm's, by reading kernel values in float32 and
giving ties to the last row.

The unknowns are the signed coefficients `beta`, each between `low` and `high`, and
``residual = sign - K @ beta``. A `state` holds these four, by training row.
"""

import numpy as np

from metadask.common.jit import kernel

_LEAST_CURVATURE = 1e-12
_MOST_STEPS = 200_000


@kernel
def _extremes(state: tuple, order: np.ndarray, n_active: int) -> tuple[int, float, float]:
    """The row that most wants to rise, its residual, and the least of a row that can fall."""
    beta, residual, low, high = state
    riser, top, bottom = -1, -np.inf, np.inf
    for place in range(n_active):
        k = order[place]
        if beta[k] < high[k] and residual[k] >= top:
            riser, top = k, residual[k]
        if beta[k] > low[k] and residual[k] < bottom:
            bottom = residual[k]
    return riser, top, bottom


@kernel
def _step(
    K: np.ndarray, diagonal: np.ndarray, state: tuple, order: np.ndarray, n_active: int, i: int
) -> None:
    """Raise row `i`, and lower the partner that promises the most."""
    beta, residual, low, high = state
    j, best, step = i, -np.inf, 0.0
    for place in range(n_active):
        k = order[place]
        gap = residual[i] - residual[k]
        if beta[k] > low[k] and gap > 0:
            curvature = diagonal[i] + diagonal[k] - 2.0 * K[i, k]
            curvature = curvature if curvature > 0 else _LEAST_CURVATURE
            if gap * gap / curvature >= best:
                j, best, step = k, gap * gap / curvature, gap / curvature
    total, new_i, new_j = beta[i] + beta[j], beta[i] + step, beta[j] - step
    if total > high[i] + low[j]:
        if new_i > high[i]:
            new_i, new_j = high[i], total - high[i]
    elif new_j < low[j]:
        new_i, new_j = total - low[j], low[j]
    change_i, change_j = new_i - beta[i], new_j - beta[j]
    beta[i], beta[j] = new_i, new_j
    for k in order:
        residual[k] -= K[i, k] * change_i + K[j, k] * change_j


@kernel
def _shrink(state: tuple, order: np.ndarray, n_active: int, top: float, bottom: float) -> int:
    """Move the rows that are firmly at a bound behind the others, and count those others."""
    beta, residual, low, high = state
    place = 0
    while place < n_active:
        k = order[place]
        if (beta[k] >= high[k] and residual[k] > top) or (
            beta[k] <= low[k] and residual[k] < bottom
        ):
            n_active -= 1
            order[place], order[n_active] = order[n_active], k
        else:
            place += 1
    return n_active


@kernel
def _optimise(
    K: np.ndarray, diagonal: np.ndarray, state: tuple, order: np.ndarray, tol: float, shrinks: bool
) -> float:
    """Solve for the rows in `order`. Returns the intercept, or NaN if that takes too long."""
    beta, residual, low, high = state
    n_active, period, was_close = len(order), min(len(order), 1000), False
    countdown = period + 1
    for _ in range(_MOST_STEPS):
        countdown -= 1
        if countdown == 0 and shrinks:
            _, top, bottom = _extremes(state, order, n_active)
            if not was_close and top - bottom <= 10 * tol:
                n_active, was_close = len(order), True
            n_active, countdown = _shrink(state, order, n_active, top, bottom), period
        i, top, bottom = _extremes(state, order, n_active)
        if top - bottom < tol:
            n_active, countdown = len(order), 1
            i, top, bottom = _extremes(state, order, n_active)
        if top - bottom < tol:
            total, n_free = 0.0, 0
            for k in order:
                if low[k] < beta[k] < high[k]:
                    total, n_free = total + residual[k], n_free + 1
            return total / n_free if n_free else (top + bottom) / 2
        if i < 0:
            break
        _step(K, diagonal, state, order, n_active, i)
    return np.nan


@kernel
def solve_pairs(
    K: np.ndarray,
    diagonal: np.ndarray,
    y: np.ndarray,
    costs: np.ndarray,
    pairs: np.ndarray,
    tol: float,
    shrinks: bool,
    coefs: np.ndarray,
) -> None:
    """Fill the zeros of ``coefs[pair, row]`` for ``pairs[pair, side]``. The intercept is last."""
    n = len(y)
    residual, low, high, order = np.empty(n), np.empty(n), np.empty(n), np.empty(n, np.int64)
    for pair in range(len(pairs)):
        count = 0
        for side in range(2):
            for k in range(n):
                if y[k] == pairs[pair, side]:
                    order[count], residual[k] = k, 1.0 - 2 * side
                    low[k], high[k] = -costs[k] * side, costs[k] * (1 - side)
                    count += 1
        state = coefs[pair], residual, low, high
        coefs[pair, n] = _optimise(K, diagonal, state, order[:count], tol, shrinks)
