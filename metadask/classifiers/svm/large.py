"""An SVM on more rows than a matrix of distances can hold: SMO on one working set at a time."""

import numpy as np

from metadask.classifiers.numerics.distances import distance_tiles, pairwise
from metadask.classifiers.svm.machines import empty_machines, keep, members, solve
from metadask.classifiers.svm.smo import LINEAR, bounds, optimise, step_limit, to_kernel

_WORKING_SET = 512
_MOST_WHOLE = 2048


def train_one_by_one(
    X: np.ndarray, y: np.ndarray, counts: np.ndarray, gamma: float, settings: tuple
) -> tuple[tuple, bool]:
    """`train_machines` without the distances between all rows."""
    machines, any_capped = empty_machines(counts, settings[3]), False
    for m, pair in enumerate(machines[0]):
        rows, signs = members(y, np.arange(len(y)), pair)
        if len(rows) <= _MOST_WHOLE:
            solved = solve(pairwise(X[rows]), np.arange(len(rows)), signs, gamma, settings)
        else:
            signs = signs[: len(rows)]
            solved = _solve_in_parts(X[rows], signs, gamma, settings)
        keep(machines, m, rows, signs, solved[0], solved[1], settings[0])
        any_capped = any_capped or solved[2]
    return machines, any_capped


def _solve_in_parts(
    X: np.ndarray, signs: np.ndarray, gamma: float, settings: tuple
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Coefficients, residuals and whether the solver was capped."""
    C, tol, max_steps, _ = settings
    Z = X - X.mean(axis=0)
    low, high = bounds(signs, C)
    beta, residual, steps_left = np.zeros(len(X)), signs.copy(), step_limit(max_steps, len(X))
    moved = np.empty(0, np.int64)
    while steps_left > 0:
        rising = np.where(beta < high, residual, -np.inf)
        falling = np.where(beta > low, residual, np.inf)
        gap = rising.max() - falling.min()
        if gap < tol:
            return beta, residual, False
        rows = _working_set(rising, falling, moved)
        K, part = pairwise(Z[rows]), beta[rows]
        to_kernel(K, gamma)
        limit = min(steps_left, 20 * _WORKING_SET)
        taken = optimise(K, signs[rows], part, residual[rows], C, max(tol / 2, gap / 10), limit)
        steps_left -= max(taken, _WORKING_SET)  # a round's own cost counts towards the cap
        changed = part != beta[rows]
        residual -= _outputs(Z, rows[changed], (part - beta[rows])[changed], gamma)
        beta[rows] = part
        # Free rows that have just moved stay in the set, or they would zigzag with those outside.
        moved = rows[changed & (part > low[rows]) & (part < high[rows])][: _WORKING_SET // 2]
    return beta, residual, True


def _working_set(rising: np.ndarray, falling: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The `kept` rows and the worst violators on either side."""
    count = min((_WORKING_SET - len(kept)) // 2, len(rising) - 1)
    worst = np.argpartition(-rising, count)[:count], np.argpartition(falling, count)[:count]
    return np.unique(np.concatenate([kept, *worst]))


def _outputs(Z: np.ndarray, rows: np.ndarray, coefs: np.ndarray, gamma: float) -> np.ndarray:
    """``K[:, rows] @ coefs`` for coefficients that sum to zero."""
    if gamma == LINEAR:
        return Z @ (coefs @ Z[rows]) - coefs @ np.einsum("ij,ij->i", Z[rows], Z[rows]) / 2
    parts = []
    for D in distance_tiles(Z[rows], Z):
        to_kernel(D, gamma)
        parts.append(coefs @ D)
    return np.concatenate(parts)
