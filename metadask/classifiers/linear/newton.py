"""Newton's method for penalised logistic regression, two-class or multinomial.

A step is found by conjugate gradients, preconditioned by each class's own block of the Hessian.
For two classes that block is the whole Hessian. Blocks are factorised anew only once the extra
iterations that stale ones cause have cost as much as a factorisation.

``weights[output, feature]`` has one output for two classes, otherwise one a class. The last
feature is the unpenalised intercept.
"""

import math

import numpy as np

from metadask.classifiers.numerics.primitives import exp_negative, multiply
from metadask.common.jit import vector_kernel

# Past this many numbers in all blocks, only their diagonals are kept.
_BLOCK_ROOM = 1 << 23
_MOST_INNER_STEPS = 250
_MOST_HALVINGS = 50


@vector_kernel
def minimise(
    Z: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float, tol: float, max_iter: int
) -> int:
    """Improve `weights` from zero. Give the number of steps, or -1 if they ran out."""
    (n, d), k = Z.shape, len(weights)
    Zt = np.empty((d, n))
    for row in range(n):
        for j in range(d):
            Zt[j, row] = Z[row, j]
    factors = np.empty((k, d, d if k * d * d <= _BLOCK_ROOM else 1))
    by_row, by_weight = np.zeros((4, k, n)), np.zeros((6, k, d))
    scores, chances, change, errors = by_row[0], by_row[1], by_row[2], by_row[3]
    gradient, step = by_weight[0], by_weight[1]
    loss, stale, accuracy = _evaluate(scores, y, weights, ridge, chances), d, 0.1
    for iteration in range(max_iter):
        for c in range(k):
            for row in range(n):
                errors[c, row] = chances[c, row] - (y[row] == c + (k == 1))
        _back_project(errors, Z, weights, ridge, gradient)
        if 3 * stale >= d or (k == 1 and d <= 24):
            _factorise(Z, Zt, chances, ridge, factors)
            stale = 0
        exact = k == 1 and stale == 0 and factors.shape[2] == d
        stale += _solve(Z, Zt, chances, ridge, factors, by_weight, change, accuracy, exact)
        decrement = -_inner(gradient, step)
        if decrement <= tol:
            _add(weights, 1.0, step)
            return iteration + 1
        accuracy = min(0.1, decrement / loss)
        multiply(step, Zt, change)
        length, move = 0.0, 1.0
        for _ in range(_MOST_HALVINGS):
            _add(weights, move, step)
            _add(scores, move, change)
            length += move
            reached = _evaluate(scores, y, weights, ridge, chances)
            if reached <= loss * (1 + 1e-13) - 1e-4 * length * decrement:
                break
            move = -length / 2
        loss = reached
    return -1


@vector_kernel
def _evaluate(
    scores: np.ndarray, y: np.ndarray, weights: np.ndarray, ridge: float, chances: np.ndarray
) -> float:
    """Fill `chances`, and give the penalised loss."""
    k, n = scores.shape
    loss, product = 0.5 * ridge * _inner(weights, weights), 1.0
    # The top score is never below 0: scores sum to 0, or the first of two classes has 0.
    top, total = np.zeros(n), np.zeros(n)
    for c in range(k):
        loss -= 0.5 * ridge * weights[c, -1] * weights[c, -1]
        for row in range(n):
            top[row] = max(top[row], scores[c, row])
    for row in range(n if k == 1 else 0):
        total[row] = exp_negative(top[row])
    for c in range(k):
        for row in range(n):
            chances[c, row] = exp_negative(top[row] - scores[c, row])
            total[row] += chances[c, row]
    for c in range(k):
        for row in range(n):
            chances[c, row] /= total[row]
    for row in range(n):
        loss += top[row] - (y[row] * scores[0, row] if k == 1 else scores[y[row], row])
        # One logarithm serves many rows.
        product *= total[row]
        if product > 1e200:
            loss, product = loss + math.log(product), 1.0
    return loss + math.log(product)


@vector_kernel
def _solve(
    Z: np.ndarray,
    Zt: np.ndarray,
    chances: np.ndarray,
    ridge: float,
    factors: np.ndarray,
    by_weight: np.ndarray,
    change: np.ndarray,
    accuracy: float,
    exact: bool,
) -> int:
    """From the gradient in ``by_weight[0]``, put the step in ``[1]``; count the iterations."""
    step, residual, eased = by_weight[1], by_weight[2], by_weight[3]
    direction, curved = by_weight[4], by_weight[5]
    for c in range(len(step)):
        for j in range(step.shape[1]):
            step[c, j], direction[c, j], residual[c, j] = 0.0, 0.0, -by_weight[0, c, j]
    if exact:
        _precondition(factors, residual, step)
        return 1
    first = last = 1.0
    for count in range(_MOST_INNER_STEPS):
        _precondition(factors, residual, eased)
        size = _inner(residual, eased)
        first = size if count == 0 else first
        if size <= accuracy * first:
            return count
        _add(eased, size / last, direction)
        direction, eased, last = eased, direction, size
        multiply(direction, Zt, change)
        _through_softmax(chances, change)
        _back_project(change, Z, direction, ridge, curved)
        curvature = _inner(direction, curved)
        if not curvature > 0:
            break
        _add(step, size / curvature, direction)
        _add(residual, -size / curvature, curved)
    return _MOST_INNER_STEPS


@vector_kernel
def _through_softmax(chances: np.ndarray, change: np.ndarray) -> None:
    """Turn a small change of the scores into the change of the chances."""
    mean = np.zeros(chances.shape[1])
    for c in range(len(chances)):
        for row in range(len(mean)):
            mean[row] += chances[c, row] * change[c, row]
    for c in range(len(chances)):
        for row in range(len(mean)):
            change[c, row] = chances[c, row] * (change[c, row] - mean[row])


@vector_kernel
def _back_project(
    by_row: np.ndarray, Z: np.ndarray, weights: np.ndarray, ridge: float, out: np.ndarray
) -> None:
    multiply(by_row, Z, out)
    for c in range(len(out)):
        for j in range(out.shape[1] - 1):
            out[c, j] += ridge * weights[c, j]


@vector_kernel
def _factorise(
    Z: np.ndarray, Zt: np.ndarray, chances: np.ndarray, ridge: float, factors: np.ndarray
) -> None:
    d, n = Zt.shape
    weighted = np.empty((d, n))
    for c in range(len(factors)):
        for j in range(d):
            for row in range(n):
                weighted[j, row] = Zt[j, row] * chances[c, row] * (1 - chances[c, row])
        if factors.shape[2] == d:
            multiply(weighted, Z, factors[c])
            _cholesky(factors[c], ridge)
            continue
        for j in range(d):
            total = ridge
            for row in range(n):
                total += weighted[j, row] * Zt[j, row]
            factors[c, j, 0] = 1 / total


@vector_kernel
def _cholesky(block: np.ndarray, ridge: float) -> None:
    """Factorise the block plus its ridge in place. The diagonal holds reciprocals."""
    d = len(block)
    for j in range(d):
        above = block[j]
        pivot = above[j] + (ridge if j < d - 1 else 1e-12)
        # Huge collinear columns can drown the ridge in rounding.
        least = 1e-13 * pivot
        for m in range(j):
            pivot -= above[m] * above[m]
        above[j] = 1 / math.sqrt(max(pivot, least))
        for i in range(j + 1, d):
            below, total = block[i], 0.0
            for m in range(j):
                total += below[m] * above[m]
            below[j] = (below[j] - total) * above[j]


@vector_kernel
def _precondition(factors: np.ndarray, residual: np.ndarray, out: np.ndarray) -> None:
    k, d = out.shape
    for c in range(k):
        if factors.shape[2] != d:
            for j in range(d):
                out[c, j] = residual[c, j] * factors[c, j, 0]
            continue
        for j in range(d):
            total = 0.0
            for m in range(j):
                total += factors[c, j, m] * out[c, m]
            out[c, j] = (residual[c, j] - total) * factors[c, j, j]
        for j in range(d - 1, -1, -1):
            solved = out[c, j] = out[c, j] * factors[c, j, j]
            for m in range(j):
                out[c, m] -= solved * factors[c, j, m]
    # Moving all classes alike changes no chance, and the best weights sum to zero over classes.
    for j in range(d if k > 1 else 0):
        total = 0.0
        for c in range(k):
            total += out[c, j]
        for c in range(k):
            out[c, j] -= total / k


@vector_kernel
def _inner(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        for j in range(a.shape[1]):
            total += a[i, j] * b[i, j]
    return total


@vector_kernel
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for i in range(len(target)):
        for j in range(target.shape[1]):
            target[i, j] += factor * source[i, j]
