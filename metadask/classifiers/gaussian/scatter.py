"""Class means and inverse covariances, for the linear and the quadratic discriminant.

Features are put in units of their pooled within-class deviation before any shrinking, so the
shrunken covariance is ``(1 - r) * S + r * I`` and results do not depend on the features' units.
"""

import numpy as np

from metadask.classifiers.numerics.primitives import product
from metadask.classifiers.numerics.whitening import whiten_gram
from metadask.common.jit import kernel, vector_kernel

AUTO = -1.0
"""Stands for ``shrinkage="auto"`` in kernels."""

# A feature that varies only between classes is given this share of its total variance.
_VARIANCE_FLOOR = 0.01


@vector_kernel
def deviations(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows less their class mean, sorted by class; the means less ``X[rows[0]]``; class starts.

    Going by way of each class's first row leaves exact zeros where the class is constant.
    """
    n_classes, d, origin = len(counts), X.shape[1], X[rows[0]]
    starts, order = np.zeros(n_classes + 1, np.int64), np.empty(len(rows), np.int64)
    for c in range(1, n_classes):
        starts[c + 1] = starts[c] + int(counts[c - 1])
    for row in rows:
        order[starts[y[row] + 1]] = row
        starts[y[row] + 1] += 1
    Z, means = np.empty((len(rows), d)), np.zeros((n_classes, d))
    for c in range(n_classes):
        if counts[c]:
            first, mean = X[order[starts[c]]], means[c]
            for i in range(starts[c], starts[c + 1]):
                x, z = X[order[i]], Z[i]
                for j in range(d):
                    z[j] = x[j] - first[j]
                    mean[j] += z[j]
            for j in range(d):
                mean[j] /= counts[c]
            for i in range(starts[c], starts[c + 1]):
                z = Z[i]
                for j in range(d):
                    z[j] -= mean[j]
            for j in range(d):
                mean[j] += first[j] - origin[j]
    return Z, means, starts


@vector_kernel
def inverse_units(
    variances: np.ndarray, means: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, int]:
    """One over each feature's pooled deviation, or 0 if it is constant; and how many are not."""
    scales, n_varying = np.zeros(len(variances)), 0
    for j in range(len(scales)):
        variance = variances[j]
        if variance == 0:
            n, total, square = 0.0, 0.0, 0.0
            for c in range(len(counts)):
                n += counts[c]
                total += counts[c] * means[c, j]
                square += counts[c] * means[c, j] ** 2
            variance = _VARIANCE_FLOOR * (square / n - (total / n) ** 2)
        if variance > 0:
            scales[j] = 1 / np.sqrt(variance)
            n_varying += 1
    return scales, n_varying


@kernel
def scale_columns(Z: np.ndarray, scales: np.ndarray, factor: float) -> None:
    for i in range(len(Z)):
        for j in range(len(scales)):
            Z[i, j] *= scales[j] * factor


@kernel
def chosen_shrinkage(shrinkage: float, degrees: float, n_varying: int) -> float:
    """Automatic shrinkage is nil from two degrees of freedom a feature, and total at none."""
    if shrinkage != AUTO:
        return shrinkage
    return max(0.0, 1 - degrees / (2 * max(n_varying, 1)))


@kernel
def inverse_covariance(
    Z: np.ndarray, ridge: float, n_varying: int
) -> tuple[np.ndarray, bool, float, int]:
    """Invert ``Z.T @ Z + ridge * I`` through the smaller of the two Gram matrices.

    Returns ``F``, whether it is dual, and the log-determinant and rank among the varying
    features. The (pseudo-)inverse is ``F.T @ F`` if not dual. If dual, it is ``V.T @ V`` with no
    ridge and ``(I - V.T @ V) / ridge`` with one, where ``V = F @ Z``.
    """
    n, d = Z.shape
    dual = n < d
    F, log_det, _ = whiten_gram(Z, dual, ridge)
    if ridge > 0:
        return F, dual, log_det + (n_varying - len(F)) * np.log(ridge), n_varying
    return product(F.T, F) if dual else F, dual, log_det, len(F)
