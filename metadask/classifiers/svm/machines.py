"""The two-class machines of an SVM: which rows each one sees, and how their outputs combine.

``pairs[m]`` is machine ``m``'s positive and negative class, with `REST` for all the others.
Its coefficients are ``coefs[starts[m]:starts[m + 1]]``, for the rows in that part of `support`.
"""

import numpy as np

from metadask.classifiers.decisions import TIE
from metadask.classifiers.numerics.distances import submatrix
from metadask.classifiers.numerics.primitives import padded
from metadask.classifiers.numerics.slope import fit_slope
from metadask.classifiers.svm.smo import bias, optimise, step_limit, to_kernel
from metadask.common.jit import kernel, vector_kernel

REST = -1


@kernel
def class_pairs(counts: np.ndarray, against_rest: bool) -> np.ndarray:
    present, n_present = np.empty(len(counts), np.int64), 0
    for c in range(len(counts)):
        present[n_present] = c
        n_present += counts[c] > 0
    against_rest = against_rest and n_present > 2
    pairs = np.empty((n_present if against_rest else n_present * (n_present - 1) // 2, 2), np.int64)
    m = 0
    for a in range(n_present):
        for b in range(1 if against_rest else a):
            pairs[m, 0], pairs[m, 1] = present[a], REST if against_rest else present[b]
            m += 1
    return pairs


@kernel
def is_voting(pairs: np.ndarray) -> bool:
    return len(pairs) > 1 and pairs[0, 1] != REST


@kernel
def members(y: np.ndarray, rows: np.ndarray, pair: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows that a machine trains on, and their signs, padded with zeros."""
    chosen, n = np.empty(len(rows), np.int64), 0
    for row in rows:
        chosen[n] = row
        n += pair[1] == REST or y[row] == pair[0] or y[row] == pair[1]
    signs = np.zeros(padded(n))
    for i in range(n):
        signs[i] = 1.0 if y[chosen[i]] == pair[0] else -1.0
    return chosen[:n], signs


@kernel
def solve(
    D: np.ndarray, rows: np.ndarray, signs: np.ndarray, gamma: float, settings: tuple
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Coefficients, residuals and whether the solver was capped, from a matrix of distances."""
    C, tol, max_steps, _ = settings
    K = submatrix(D, rows, rows, len(signs))
    to_kernel(K, gamma)
    beta, residual, limit = np.zeros(len(signs)), signs.copy(), step_limit(max_steps, len(rows))
    return beta, residual, optimise(K, signs, beta, residual, C, tol, limit) == limit


@kernel
def empty_machines(counts: np.ndarray, against_rest: bool) -> tuple:
    """`pairs`, `starts`, `support`, `coefs` and `biases`, with room for every row."""
    pairs, n_rows, room = class_pairs(counts, against_rest), 0.0, 0
    for count in counts:
        n_rows += count
    for m in range(len(pairs)):
        room += int(n_rows if pairs[m, 1] == REST else counts[pairs[m, 0]] + counts[pairs[m, 1]])
    starts = np.zeros(len(pairs) + 1, np.int64)
    return pairs, starts, np.empty(room, np.int64), np.empty(room), np.empty(len(pairs))


@kernel
def keep(
    machines: tuple,
    m: int,
    rows: np.ndarray,
    signs: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    C: float,
) -> None:
    """Record a solved machine. One against the rest is multiplied by its sigmoid slope."""
    pairs, starts, support, coefs, biases = machines
    offset, slope, end = bias(signs, beta, residual, C), 1.0, starts[m]
    if pairs[m, 1] == REST:
        outputs = np.empty(len(rows))
        for i in range(len(rows)):
            outputs[i] = signs[i] - residual[i] + offset
        slope = fit_slope(outputs, signs[: len(rows)])
    for i in range(len(rows)):
        if beta[i]:
            support[end], coefs[end] = rows[i], slope * beta[i]
            end += 1
    starts[m + 1], biases[m] = end, slope * offset


@kernel
def train_machines(
    D: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    gamma: float,
    settings: tuple,
) -> tuple[tuple, bool]:
    machines, any_capped = empty_machines(counts, settings[3]), False
    for m in range(len(machines[0])):
        chosen, signs = members(y, rows, machines[0][m])
        beta, residual, capped = solve(D, chosen, signs, gamma, settings)
        keep(machines, m, chosen, signs, beta, residual, settings[0])
        any_capped = any_capped or capped
    return machines, any_capped


@vector_kernel
def hyperplane(X: np.ndarray, machines: tuple) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A single linear machine as the origin, weights and intercepts of a `LinearModel`."""
    _, starts, support, coefs, biases = machines
    # The row with the largest coefficient is no outlier, so it costs no digits as the origin.
    anchor, largest = 0, 0.0
    for place in range(starts[1]):
        if abs(coefs[place]) > largest:
            anchor, largest = support[place], abs(coefs[place])
    origin, weights, intercepts = np.empty(X.shape[1]), np.zeros((2, X.shape[1])), np.empty(2)
    offset = biases[0]
    for place in range(starts[1]):
        x, coef = X[support[place]], coefs[place]
        for j in range(len(origin)):
            weights[1, j] += coef * (x[j] - X[anchor, j])
            offset -= coef * (x[j] - X[anchor, j]) ** 2 / 2
    for j in range(len(origin)):
        origin[j], weights[0, j] = X[anchor, j], -weights[1, j]
    intercepts[0], intercepts[1] = -offset, offset
    return origin, weights, intercepts


@vector_kernel
def machine_scores(D: np.ndarray, gamma: float, machines: tuple, counts: np.ndarray) -> np.ndarray:
    """Raw class scores from ``D[row, point]``, which is overwritten.

    Several one-against-one machines give votes, plus a fraction below a third that grows with the
    summed outputs, as in scikit-learn.
    """
    pairs, starts, support, coefs, biases = machines
    to_kernel(D, gamma)
    width = D.shape[1]
    raw, sums = np.empty((len(counts), width)), np.zeros((len(counts), width))
    voting, output = is_voting(pairs), np.empty(width)
    for c in range(len(counts)):
        for p in range(width):
            raw[c, p] = 0.0 if counts[c] else -np.inf
    for m in range(len(pairs)):
        for p in range(width):
            output[p] = biases[m]
        for place in range(starts[m], starts[m + 1]):
            values, coef = D[support[place]], coefs[place]
            for p in range(width):
                output[p] += coef * values[p]
        for side in range(1 if pairs[m, 1] == REST else 2):
            total, votes, sign = sums[pairs[m, side]], raw[pairs[m, side]], 1.0 - 2 * side
            for p in range(width):
                total[p] += sign * output[p]
            for p in range(width if voting else 0):
                votes[p] += side + sign * (output[p] > TIE / 2)
    for c in range(len(counts)):
        for p in range(width):
            raw[c, p] += sums[c, p] / (3 * (abs(sums[c, p]) + 1)) if voting else sums[c, p]
    return raw
