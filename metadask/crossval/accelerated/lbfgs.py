"""Logistic regression by L-BFGS, with the line search of Moré and Thuente (1994).

scikit-learn stops well short of the optimum, so its answer depends on its solver's path. The
constants here are those of SciPy's L-BFGS-B, which makes the path the same. A step that a smooth
convex loss hardly ever needs is not taken: the fit is given up instead.

A `problem` is the rows with a last column for the intercept, their class codes, their weights,
which sum to 1, and the penalty.
"""

import numpy as np

from metadask.classifiers.numerics.primitives import dot
from metadask.common.jit import kernel, vector_kernel

_MEMORY = 10
_MOST_TRIALS = 50
_DECREASE, _CURVATURE, _NARROWEST = 1e-3, 0.9, 0.1
_STALLED = 64 * 2.0**-52


@vector_kernel
def _loss(problem: tuple, coefs: np.ndarray, gradient: np.ndarray) -> float:
    """Also fills `gradient`. Of two classes, the first has no coefficients and a logit of 0."""
    X, y, weights, penalty = problem
    width = X.shape[1]
    n_logits = len(coefs) // width
    first, logits, loss = 1 if n_logits == 1 else 0, np.empty(n_logits + 1), 0.0
    for k in range(len(coefs)):
        gradient[k] = penalty * coefs[k] if (k + 1) % width else 0.0
        loss += gradient[k] * coefs[k] / 2
    for i in range(len(X)):
        logits[0], top, total = 0.0, 0.0 if first else -np.inf, 0.0
        for c in range(n_logits):
            logit = 0.0
            for j in range(width):
                logit += X[i, j] * coefs[c * width + j]
            logits[first + c] = logit
            top = logit if logit > top else top
        own = logits[y[i]] - top
        for c in range(first + n_logits):
            logits[c] = np.exp(logits[c] - top)
            total += logits[c]
        loss += weights[i] * (np.log(total) - own)
        for c in range(n_logits):
            miss = weights[i] * (logits[first + c] / total - (y[i] == first + c))
            for j in range(width):
                gradient[c * width + j] += miss * X[i, j]
    return loss


@kernel
def _add(target: np.ndarray, factor: float, source: np.ndarray) -> None:
    for k in range(len(target)):
        target[k] += factor * source[k]


@kernel
def _next_step(best: tuple, trial: tuple, far: float, reach: tuple) -> float:
    """From two (step, loss, slope); `far` is NaN until a minimum is bracketed."""
    (a, loss_a, slope_a), (b, loss_b, slope_b) = best, trial
    theta = 3 * (loss_a - loss_b) / (b - a) + slope_a + slope_b
    root = np.sqrt(max(theta * theta - slope_a * slope_b, 0.0)) * (-1.0 if b > a else 1.0)
    share = (root - slope_b + theta) / (2 * root - slope_b + slope_a)
    cubic, secant = b + share * (a - b), b + slope_b / (slope_b - slope_a) * (a - b)
    if loss_b > loss_a:
        parabola = a + slope_a / ((loss_a - loss_b) / (b - a) + slope_a) / 2 * (b - a)
        return cubic if abs(cubic - a) < abs(parabola - a) else (cubic + parabola) / 2
    if slope_a * slope_b < 0:
        return cubic if abs(cubic - b) > abs(secant - b) else secant
    if abs(slope_b) >= abs(slope_a):
        return np.nan
    if share >= 0 or root == 0:
        cubic = reach[1] if b > a else reach[0]
    if np.isnan(far):
        return max(reach[0], min(reach[1], cubic if abs(cubic - b) > abs(secant - b) else secant))
    nearer, limit = cubic if abs(cubic - b) < abs(secant - b) else secant, b + 0.66 * (far - b)
    return min(limit, nearer) if b > a else max(limit, nearer)


@kernel
def _search(
    problem: tuple, coefs: np.ndarray, gradient: np.ndarray, way: np.ndarray, start: tuple
) -> tuple[float, float]:
    """Move `coefs` and `gradient` along `way`. Returns the step and the loss, or NaN."""
    step, first_loss = start
    first_slope = dot(gradient, way)
    best, far, taken = (0.0, first_loss, first_slope), np.nan, 0.0
    reach, width, earlier_width = (0.0, 5 * step), np.inf, np.inf
    for _ in range(_MOST_TRIALS if first_slope < 0 else 0):
        _add(coefs, step - taken, way)
        taken, loss = step, _loss(problem, coefs, gradient)
        slope = dot(gradient, way)
        is_low = loss <= first_loss + _DECREASE * step * first_slope
        if is_low and abs(slope) <= -_CURVATURE * first_slope:
            return step, loss
        if not is_low and loss <= best[1]:
            break
        step = _next_step(best, (taken, loss, slope), far, reach)
        if loss > best[1]:
            far = taken
        else:
            best, far = (taken, loss, slope), best[0] if slope * best[2] < 0 else far
        if np.isnan(far):
            reach = step + 1.1 * (step - best[0]), step + 4 * (step - best[0])
            continue
        if abs(far - best[0]) >= 0.66 * earlier_width:
            step = (best[0] + far) / 2
        earlier_width, width = width, abs(far - best[0])
        reach = min(best[0], far), max(best[0], far)
        if width <= _NARROWEST * reach[1] or not reach[0] < step < reach[1]:
            break
    return np.nan, np.nan


@kernel
def _descent(gradient: np.ndarray, moves: np.ndarray, turns: np.ndarray, count: int) -> np.ndarray:
    """The two-loop recursion over the latest of `count` changes of coefficients and gradient."""
    way, shares = np.empty(len(gradient)), np.empty(_MEMORY)
    for k in range(len(way)):
        way[k] = -gradient[k]
    for age in range(min(count, _MEMORY)):
        at = (count - 1 - age) % _MEMORY
        shares[at] = dot(moves[at], way) / dot(moves[at], turns[at])
        _add(way, -shares[at], turns[at])
    if count:
        at = (count - 1) % _MEMORY
        scale = dot(moves[at], turns[at]) / dot(turns[at], turns[at])
        for k in range(len(way)):
            way[k] *= scale
    for number in range(max(count - _MEMORY, 0), count):
        at = number % _MEMORY
        _add(way, shares[at] - dot(turns[at], way) / dot(moves[at], turns[at]), moves[at])
    return way


@kernel
def minimise(problem: tuple, coefs: np.ndarray, tol: float, most_iterations: int) -> bool:
    """Improve `coefs` in place, and say whether they converged."""
    size = len(coefs)
    gradient, moves, turns = np.empty(size), np.empty((_MEMORY, size)), np.empty((_MEMORY, size))
    loss, last_loss = _loss(problem, coefs, gradient), np.inf
    for count in range(most_iterations):
        n_steep = 0
        for k in range(size):
            n_steep += not abs(gradient[k]) <= tol
        if n_steep == 0 or (count > 0 and last_loss - loss <= _STALLED * max(last_loss, 1.0)):
            return True
        way, at = _descent(gradient, moves, turns, count), count % _MEMORY
        for k in range(size):
            turns[at, k] = -gradient[k]
        last_loss, step = loss, 1.0 if count else 1 / np.sqrt(dot(way, way))
        step, loss = _search(problem, coefs, gradient, way, (step, loss))
        if np.isnan(loss):
            break
        for k in range(size):
            moves[at, k] = step * way[k]
            turns[at, k] += gradient[k]
    return False
