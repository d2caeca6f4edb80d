"""Fisher's linear discriminant as least squares of minimum norm.

One factorisation of all rows gives every fold's predictions. With ``M`` the residual-maker of
the full fit or, if that fit interpolates, the pseudo-inverse of the centred Gram matrix, leaving
out the rows ``S`` gives them the residuals ``inv(M[S, S]) @ (M @ t)[S]``. A fold for which this
is ill-conditioned is refitted.
"""

import numpy as np

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.linear.model import LinearModel, score_rows
from metadask.classifiers.numerics.primitives import (
    centred,
    class_counts,
    column_squares,
    other_rows,
    product,
)
from metadask.classifiers.numerics.slope import fit_slope
from metadask.classifiers.numerics.whitening import check_side, whiten_gram
from metadask.common.checks import one_of
from metadask.common.jit import kernel, vector_kernel

_LEAST_PIVOT = 1e-6


class Fisher(CompiledClassifier):
    """Least squares on targets of +1 and -1, one class against the rest, on centred features.

    Where many solutions fit equally well it takes the one with the shortest weights.

    Parameters
    ----------
    multi_class : {"argmax", "sigmoid"}
        With more than two classes, compare the outputs as they are, or multiply each by its
        `sigmoid_slope` first, as PRTools does.

    Notes
    -----
    It has the limits of `LinearDiscriminant`. Where a fit interpolates, the least sigmoid slope of
    PRTools is infinite, so here the size of the margins stands in for their deviation.

    Examples
    --------
    >>> X, y = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> md.classifiers.Fisher().fit(X, y).predict([[4], [6]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = False

    def __init__(self, *, multi_class: str = "argmax") -> None:
        self.multi_class = multi_class

    def check_parameters(self) -> None:
        one_of("multi_class", self.multi_class, ("argmax", "sigmoid"))

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LinearModel:
        check_side("fisher", *X.shape)
        rule = _rule(X, y, np.arange(len(X)), n_classes, self._uses_slopes(n_classes))
        return LinearModel(X[0].copy(), *rule, "values")

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        check_side("fisher", *batch.views.shape[1:])
        slopes = self._uses_slopes(batch.n_classes)
        raw = np.empty((batch.n_classes, len(batch.held_out)))
        pending = np.ones(batch.n_folds, np.bool_)
        if len(batch.views) == 1 and batch.n_folds > 1 and not slopes:
            _leave_out(batch, pending, raw)
        if pending.any():
            _refit(batch.arrays, slopes, pending, raw)
        return decided(raw, with_scores, "values")

    def _uses_slopes(self, n_classes: int) -> bool:
        return self.multi_class == "sigmoid" and n_classes > 2


@kernel
def _targets(y: np.ndarray, rows: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """``T[class, row]``: +1 or -1, less the mean."""
    T = np.empty((len(counts), len(rows)))
    for c in range(len(counts)):
        for i in range(len(rows)):
            T[c, i] = 2.0 * (y[rows[i]] == c) - 2.0 * counts[c] / len(rows)
    return T


@kernel
def _rule(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_classes: int, slopes: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts, with the first of the rows as origin."""
    n = len(rows)
    Z, mean = centred(X, rows)
    counts = class_counts(y, rows, n_classes)
    T = _targets(y, rows, counts)
    dual = column_squares(Z)[1] >= n or Z.shape[1] > 2 * n
    W = whiten_gram(Z, dual, 0.0)[0]
    weights = product(product(T if dual else product(T, Z), W.T), W)
    if dual:
        weights = product(weights, Z)
    intercepts, n_present = np.empty(n_classes), 0
    for c in range(n_classes):
        n_present += counts[c] > 0
    slopes = slopes and n_present > 2
    fitted = product(weights, Z.T) if slopes else T
    for c in range(n_classes):
        intercept, slope = 2 * counts[c] / n - 1, 1.0
        if slopes and counts[c]:
            for i in range(n):
                fitted[c, i] += intercept
                T[c, i] = 1.0 if y[rows[i]] == c else -1.0
            slope = fit_slope(fitted[c], T[c])
        for j in range(len(mean)):
            intercept -= weights[c, j] * mean[j]
            weights[c, j] *= slope
        intercepts[c] = slope * intercept if counts[c] else -np.inf
    return weights, intercepts


@kernel
def _refit(arrays: tuple, slopes: bool, pending: np.ndarray, raw: np.ndarray) -> None:
    views, y, n_classes, held_out, offsets = arrays
    for fold in range(len(pending)):
        if pending[fold]:
            X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
            rows = other_rows(len(y), held)
            weights, intercepts = _rule(X, y, rows, n_classes, slopes)
            score_rows(X, held, X[rows[0]], weights, intercepts, raw, offsets[fold])


def _leave_out(batch: FoldBatch, pending: np.ndarray, raw: np.ndarray) -> None:
    """Fill `raw` for the folds that the identity serves, and mark them as no longer pending."""
    n, rows = len(batch.y), np.arange(len(batch.y))
    Z = centred(batch.views[0], rows)[0]
    dual = column_squares(Z)[1] >= n - 1 or Z.shape[1] > 2 * n
    W, _, least = whiten_gram(Z, dual, 0.0)
    if least < _LEAST_PIVOT or (dual and len(W) < n - 1):
        return
    F = np.ascontiguousarray(W.T) if dual else Z @ W.T
    counts = class_counts(batch.y, rows, batch.n_classes)
    T = _targets(batch.y, rows, counts)
    MT = T @ F @ F.T if dual else T - T @ F @ F.T
    _solve_blocks(F, dual, MT, batch.arrays, counts, pending, raw)


@vector_kernel
def _solve_blocks(
    F: np.ndarray,
    dual: bool,
    MT: np.ndarray,
    arrays: tuple,
    counts: np.ndarray,
    pending: np.ndarray,
    raw: np.ndarray,
) -> None:
    """``M`` is ``F @ F.T`` if `dual`, and otherwise ``I - 1 / n - F @ F.T``."""
    _, y, _, held_out, offsets = arrays
    n, width = F.shape
    for fold in range(len(pending)):
        start, size = offsets[fold], offsets[fold + 1] - offsets[fold]
        if size > max(16, 2 * width):  # the block would cost more than a refit
            continue
        held = held_out[start : start + size]
        L, sound = np.empty((size, size)), True
        for a in range(size):
            row = held[a]
            for b in range(a + 1):
                other, entry = held[b], 0.0
                for j in range(width):
                    entry += F[row, j] * F[other, j]
                unit = entry if dual else 1.0
                entry = entry if dual else (a == b) - 1 / n - entry
                for j in range(b):
                    entry -= L[a, j] * L[b, j]
                L[a, b] = 1 / np.sqrt(entry) if a == b else entry * L[b, b]
            sound = sound and entry > _LEAST_PIVOT * unit
        if not sound:
            continue
        for c in range(len(raw)):
            out, left = raw[c, start : start + size], counts[c]
            _substitute(L, MT[c], held, out)
            for a in range(size):
                left -= y[held[a]] == c
            for a in range(size):
                out[a] = (1.0 if y[held[a]] == c else -1.0) - out[a] if left else -np.inf
        pending[fold] = False


@kernel
def _substitute(L: np.ndarray, values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Solve ``L @ L.T @ out = values[rows]``. The diagonal of `L` holds reciprocals."""
    for a in range(len(rows)):
        total = values[rows[a]]
        for b in range(a):
            total -= L[a, b] * out[b]
        out[a] = total * L[a, a]
    for a in range(len(rows) - 1, -1, -1):
        out[a] *= L[a, a]
        for b in range(a):
            out[b] -= L[a, b] * out[a]
