"""The pseudo-inverse of a Gram matrix by pivoted Cholesky, several times cheaper than by SVD."""

import numpy as np

from metadask.classifiers.numerics.primitives import INDEX_BITS, Index, product, rank
from metadask.common.errors import MetadaskError
from metadask.common.jit import kernel, vector_kernel

MOST_SIDE = 3000
# A variable depends on the others if they leave less than this share of its variance unexplained.
_DEPENDENT = 1e-11
_BLOCK = 128


def check_side(name: str, n_rows: int, n_features: int) -> None:
    if min(n_rows, n_features) > MOST_SIDE:
        raise MetadaskError(
            f"{name} needs either the rows or the features to number at most {MOST_SIDE:,}; "
            f"there are {n_rows:,} rows and {n_features:,} features."
        )


@kernel
def whiten_gram(Z: np.ndarray, dual: bool, ridge: float) -> tuple[np.ndarray, float, float]:
    """Factorise ``G = Z.T @ Z + ridge * I``, or ``Z @ Z.T + ridge * I`` if `dual`.

    Returns `W` of full row rank with ``W.T @ W = pinv(G)``, the logarithm of the product of the
    non-zero eigenvalues, and the least relative pivot, which is small if `G` is ill-conditioned.
    """
    G = product(Z, Z.T) if dual else product(Z.T, Z)
    d = len(G)
    mean = 0.0
    for j in range(d):
        G[j, j] += ridge
        mean += G[j, j] / d
    # Columns may have any units. Rows share theirs, and one at the mean is only rounding error.
    units = np.zeros(d)
    for j in range(d):
        if G[j, j] > 0:
            units[j] = 1 / (max(G[j, j], mean) if dual else G[j, j])
    U, W, log_det, least = _eliminate(G, units)
    return W, log_det + _remove_null_space(U, W, units), least


@vector_kernel
def _subtract_rows(
    target: np.ndarray, rows: np.ndarray, factors: np.ndarray, start: Index, stop: Index
) -> None:
    """``target -= factors[start:stop] @ rows[start:stop]``."""
    whole = stop - (stop - start) % 4
    for i in range(start, whole, 4):
        a, b, c, e = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        A, B, C, E = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        for j in range(len(target)):
            target[j] -= a * A[j] + b * B[j] + c * C[j] + e * E[j]
    for i in range(whole, stop):
        a, A = factors[i], rows[i]
        for j in range(len(target)):
            target[j] -= a * A[j]


@kernel
def _subtract(A: np.ndarray, B: np.ndarray) -> None:
    for i in range(len(B)):
        for j in range(B.shape[1]):
            A[i, j] -= B[i, j]


@kernel
def _eliminate(G: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray, float, float]:
    """`U` with ``U.T @ U = G`` and `W` with ``W @ U.T = I``. Zeroes the pivots' `units`."""
    d = len(G)
    U, W = np.empty((d, d)), np.zeros((d, d))
    carried = np.zeros((d if d > _BLOCK else 0, d))
    left, factors = np.empty(d), np.empty(d)
    for j in range(d):
        left[j] = G[j, j]
    log_det, least, found, applied = 0.0, 1.0, np.int64(0), np.int64(0)
    while found < d:
        best = 0
        for j in range(d):
            best = max(best, rank(max(left[j] * units[j], 0.0), d - j))
        pivot = d - (best & INDEX_BITS)
        if left[pivot] * units[pivot] <= _DEPENDENT:
            break
        least, log_det = min(least, left[pivot] * units[pivot]), log_det + np.log(left[pivot])
        u, w, scale = U[found], W[found], 1 / np.sqrt(left[pivot])
        for j in range(d):
            u[j] = G[pivot, j] * scale
        for j in range(len(carried)):
            w[j] = carried[pivot, j] * scale
        w[pivot] = scale
        for i in range(applied, found):
            factors[i] = U[i, pivot] * scale
        _subtract_rows(u, U, factors, applied, found)
        _subtract_rows(w, W, factors, applied, found)
        for j in range(d):
            left[j] -= u[j] * u[j]
        units[pivot] = 0.0
        found += 1
        if found - applied == _BLOCK and found < d:  # BLAS does the bulk of a large matrix
            _subtract(G, product(U[applied:found].T, U[applied:found]))
            _subtract(carried, product(U[applied:found].T, W[applied:found]))
            applied = found
    return U[:found], W[:found], log_det, least


@vector_kernel
def _row_products(rows: np.ndarray, vector: np.ndarray, count: Index, out: np.ndarray) -> None:
    for i in range(count):
        total = 0.0
        for j in range(len(vector)):
            total += rows[i, j] * vector[j]
        out[i] = total


@kernel
def _remove_null_space(U: np.ndarray, W: np.ndarray, dependent: np.ndarray) -> float:
    """Make `W` the inverse of least norm, and return what that adds to the log-determinant."""
    found, d = U.shape
    basis, factors = np.zeros((d - found, d)), np.empty(d)
    size, log_det, zero = np.int64(0), 0.0, np.int64(0)
    for j in range(d):
        if dependent[j] > 0:
            null = basis[size]
            null[j] = 1.0
            for i in range(found):
                factors[i] = U[i, j]
            _subtract_rows(null, W, factors, zero, found)
            for _ in range(2):  # a second pass of Gram-Schmidt restores orthogonality
                _row_products(basis, null, size, factors)
                _subtract_rows(null, basis, factors, zero, size)
            _row_products(basis, null, size + 1, factors)
            log_det += np.log(factors[size])
            scale = 1 / np.sqrt(factors[size])
            for i in range(d):
                null[i] *= scale
            size += 1
    for i in range(found if size else 0):
        _row_products(basis, W[i], size, factors)
        _subtract_rows(W[i], basis, factors, zero, size)
    return log_det
