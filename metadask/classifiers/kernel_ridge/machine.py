"""One kernel ridge regression on class indicators, with its leave-one-out scores."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from metadask.classifiers.numerics.primitives import dot
from metadask.common.jit import vector_kernel

# Below this mean variance, the rows are one point and the kernel is rounding error.
_LEAST_VARIANCE = 1e-6


class Machine(NamedTuple):
    """Scores are ``kernel[point, row] @ weights + offsets``."""

    weights: np.ndarray
    offsets: np.ndarray


def fit_machine(gram: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[Machine, np.ndarray]:
    """The machine for the rows' kernel matrix, and each row's scores from a fit without it.

    The intercept is free, and `ridge` counts in units of the rows' variance under the kernel.
    """
    system, means, penalty = _penalised(gram, ridge)
    root = inverse_root(system, clean=False)
    weights, offsets, left_out = _solved(root, targets, means, penalty)
    return Machine(weights, offsets), left_out


def fit_linear_machine(
    X: np.ndarray, targets: np.ndarray, ridge: float
) -> tuple[Machine, np.ndarray]:
    """`fit_machine` for the kernel ``-|x - z|^2 / 2``, by a system of columns and not of rows."""
    Z, shares = X - X.mean(axis=0), targets.mean(axis=0)
    lengths = np.einsum("ij,ij->i", Z, Z)
    penalty = ridge * max(lengths.mean(), _LEAST_VARIANCE)
    # ``basis @ basis.T`` is the hat matrix, apart from the intercept.
    basis = Z @ inverse_root(Z.T @ Z + penalty * np.eye(Z.shape[1]))
    residuals = targets - shares - basis @ (basis.T @ (targets - shares))
    leverage = np.einsum("ij,ij->i", basis, basis) + 1 / len(Z)
    weights = residuals / penalty
    machine = Machine(weights, shares + (lengths + lengths.mean()) @ weights / 2)
    return machine, targets - residuals / (1 - leverage)[:, None]


def inverse_root(matrix: np.ndarray, *, clean: bool = True) -> np.ndarray:
    """``R`` with ``R @ R.T`` the inverse of a positive definite matrix, which is overwritten.

    Only the upper triangle is read. Unless `clean`, ``R`` keeps what lay below it in place of 0.
    """
    factor, failed = lapack.dpotrf(matrix.T, lower=True, clean=clean, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A kernel or covariance matrix is not positive definite.")
    return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0].T


@vector_kernel
def _penalised(gram: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray, float]:
    """The upper triangle of the centred matrix plus the penalty, the means, and the penalty."""
    n = len(gram)
    system, means, overall, diagonal = np.empty((n, n)), np.empty(n), 0.0, 0.0
    for i in range(n):
        total = 0.0
        for j in range(n):
            total += gram[i, j]
        means[i] = total / n
        overall, diagonal = overall + means[i] / n, diagonal + gram[i, i] / n
    penalty = ridge * max(diagonal - overall, _LEAST_VARIANCE)
    for i in range(n):
        row, values, others, own = system[i, i:], gram[i, i:], means[i:], means[i] - overall
        for j in range(len(row)):
            row[j] = values[j] - others[j] - own
        system[i, i] += penalty
    return system, means, penalty


@vector_kernel
def _solved(
    root: np.ndarray, targets: np.ndarray, means: np.ndarray, penalty: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Only the upper triangle of `root` is read."""
    n, n_classes = targets.shape
    halfway, offsets = np.zeros((n_classes, n)), np.zeros(n_classes)
    weights, left_out = np.empty((n, n_classes)), np.empty((n, n_classes))
    for c in range(n_classes):
        for i in range(n):
            offsets[c] += targets[i, c] / n
        for i in range(n):
            row, sums, residual = root[i, i:], halfway[c, i:], targets[i, c] - offsets[c]
            for j in range(len(row)):
                sums[j] += residual * row[j]
    for i in range(n):
        # The constant direction belongs to the intercept, not to the inverse.
        precision = dot(root[i, i:], root[i, i:]) - 1 / (n * penalty)
        for c in range(n_classes):
            weights[i, c] = dot(root[i, i:], halfway[c, i:])
            left_out[i, c] = targets[i, c] - weights[i, c] / precision
            offsets[c] -= means[i] * weights[i, c]
    return weights, offsets, left_out
