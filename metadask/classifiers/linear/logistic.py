"""Logistic regression with a ridge penalty."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.additive import AdditiveModel, Centred, add_terms, centred_without
from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.linear.newton import minimise
from metadask.classifiers.numerics.primitives import columns_of, multiply
from metadask.classifiers.parameters import positive
from metadask.common.checks import whole_number
from metadask.common.jit import kernel, vector_kernel

_CAPPED = "logistic regression reached max_iter before it converged"


@dataclass(eq=False)
class LogisticModel(AdditiveModel):
    n_features: int
    n_iter: int
    caveat: str | None = None

    def linear_rule(self) -> tuple[np.ndarray, float] | None:
        if self.n_classes != 2 or not self.weights[:, :-1].any():
            return None
        w = np.zeros(self.n_features)
        w[self.used] = self.weights[1, :-1]
        return w, float(self.weights[1, -1] - self.weights[1, :-1] @ self.centres[0])


class Logistic(CompiledClassifier):
    """Multinomial logistic regression: scikit-learn's ``LogisticRegression``, fully converged.

    Parameters
    ----------
    C : float
        The inverse strength of the ridge penalty. The intercept has no penalty.
    tol : float
        Stop after a Newton step that promises the summed loss less than half of this.
    max_iter : int
        The most Newton steps. If they are not enough, `fit` warns.

    Attributes
    ----------
    n_iter_ : int
        The Newton steps taken.

    Notes
    -----
    Newton's method rarely needs scaled features to converge, and its `tol` is not comparable with
    scikit-learn's. With more features than rows it works in the span of the rows. In a study, a
    cell that reaches `max_iter` gets the status "fallback".

    Examples
    --------
    >>> X, y = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> md.classifiers.Logistic(C=0.1).fit(X, y).predict_proba([[5]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    gives_probabilities = True

    def __init__(self, *, C: float = 1.0, tol: float = 1e-8, max_iter: int = 100) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter

    @property
    def n_iter_(self) -> int:
        assert isinstance(self.model_, LogisticModel)
        return self.model_.n_iter

    def check_parameters(self) -> None:
        positive("C", self.C)
        positive("tol", self.tol)
        whole_number("max_iter", self.max_iter, least=1, most=1_000_000)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LogisticModel:
        data = centred_without(X, y, n_classes, np.empty(0, np.int64))
        weights, steps = _fit(data, self._settings())
        n_iter, caveat = (steps, None) if steps >= 0 else (self.max_iter, _CAPPED)
        arrays = data.classes, data.used, data.mean[None], weights
        return LogisticModel(n_classes, *arrays, False, X.shape[1], n_iter, caveat)

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        raw, converged = _fold_scores(batch.arrays, self._settings())
        return decided(raw, with_scores, "softmax")._replace(caveat=None if converged else _CAPPED)

    def _settings(self) -> tuple[float, float, int]:
        return 1 / float(self.C), float(self.tol), int(self.max_iter)


@kernel
def _fold_scores(arrays: tuple, settings: tuple) -> tuple[np.ndarray, bool]:
    views, y, n_classes, held_out, offsets = arrays
    raw, converged = np.full((n_classes, len(held_out)), -np.inf), True
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        data = centred_without(X, y, n_classes, held)
        weights, steps = _fit(data, settings)
        converged &= steps >= 0
        centres = np.empty((1, len(data.mean)))
        for j in range(len(data.mean)):
            centres[0, j] = data.mean[j]
        terms = data.classes, data.used, centres, weights
        add_terms(columns_of(X, held), terms, np.bool_(False), raw, offsets[fold])
    return raw, converged


@kernel
def _fit(data: Centred, settings: tuple) -> tuple[np.ndarray, int]:
    """Weights for each class that occurs; the first of two classes keeps zeros."""
    ridge, tol, max_iter = settings
    (n, d), k = data.Z.shape, len(data.classes)
    weights = np.zeros((k, d))
    if k == 1:
        return weights, 0
    free = weights[int(k == 2) :]
    if d <= n + 1:
        return weights, minimise(data.Z, data.y, free, ridge, tol, max_iter)
    # The penalty keeps the weights within the span of the rows, so n coordinates are enough.
    basis, coordinates = _row_space(data.Z)
    reduced = np.zeros((len(free), coordinates.shape[1]))
    steps = minimise(coordinates, data.y, reduced, ridge, tol, max_iter)
    multiply(reduced, basis, free)
    return weights, steps


@vector_kernel
def _row_space(Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal `basis` and `coordinates` whose product is `Z`; the intercept stays last.

    Gram-Schmidt, done twice. Unlike a Gram matrix it keeps small columns beside huge ones.
    """
    n, d = Z.shape
    basis, coordinates = np.zeros((n + 1, d)), np.zeros((n, n + 1))
    for row in range(n):
        rest, before, after = basis[row], 0.0, 0.0
        for j in range(d - 1):
            rest[j] = Z[row, j]
            before += rest[j] * rest[j]
        for turn in range(2 * row):
            unit, along = basis[turn % row], 0.0
            for j in range(d):
                along += rest[j] * unit[j]
            for j in range(d):
                rest[j] -= along * unit[j]
            coordinates[row, turn % row] += along
        for j in range(d):
            after += rest[j] * rest[j]
        scale = after**-0.5 if after > 1e-28 * before else 0.0
        for j in range(d):
            rest[j] *= scale
        coordinates[row, row], coordinates[row, n] = after * scale, 1.0
    basis[n, -1] = 1.0
    return basis, coordinates
