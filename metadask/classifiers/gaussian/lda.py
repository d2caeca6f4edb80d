"""Linear discriminant analysis. Every fold is refitted inside one compiled call."""

import numpy as np

from metadask.classifiers.base import CompiledClassifier
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.gaussian.scatter import (
    AUTO,
    chosen_shrinkage,
    deviations,
    inverse_covariance,
    inverse_units,
    scale_columns,
)
from metadask.classifiers.linear.model import LinearModel, score_rows
from metadask.classifiers.numerics.primitives import (
    class_counts,
    column_squares,
    other_rows,
    product,
)
from metadask.classifiers.numerics.whitening import check_side
from metadask.classifiers.parameters import check_priors, check_shrinkage
from metadask.common.checks import one_of
from metadask.common.jit import kernel


class LinearDiscriminant(CompiledClassifier):
    """Gaussian classes with one covariance matrix, pseudo-inverted if it is singular.

    Parameters
    ----------
    shrinkage : "auto" or float from 0 to 1
        How far to shrink the covariance towards its diagonal. "auto" takes
        ``1 - (rows - classes) / (2 * features)``, or none where that is negative.
    priors : {"frequencies", "equal"}
    pooling : {"rows", "priors"}
        Whether class covariances are averaged by degrees of freedom or, as in PRTools, by priors.

    Notes
    -----
    The rows or the features, whichever are fewer, may number 3,000. A direction counts as dependent
    if less than 1e-11 of its variance is unexplained. With more features than rows, that test needs
    features in comparable units.

    Examples
    --------
    >>> X, y = [[0], [2], [8], [10]], ["a", "a", "b", "b"]
    >>> md.classifiers.LinearDiscriminant().fit(X, y).predict_proba([[5]]).round(2).tolist()
    [[0.5, 0.5]]
    """

    gives_probabilities = True

    def __init__(
        self, *, shrinkage: float | str = "auto", priors: str = "frequencies", pooling: str = "rows"
    ) -> None:
        self.shrinkage = shrinkage
        self.priors = priors
        self.pooling = pooling

    def check_parameters(self) -> None:
        check_shrinkage(self.shrinkage)
        check_priors(self.priors)
        one_of("pooling", self.pooling, ("rows", "priors"))

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> LinearModel:
        check_side("lda", *X.shape)
        rule = _rule(X, y, np.arange(len(X)), n_classes, self._settings())
        return LinearModel(X[0].copy(), *rule, "softmax")

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        check_side("lda", *batch.views.shape[1:])
        return decided(_fold_scores(batch.arrays, self._settings()), with_scores, "softmax")

    def _settings(self) -> tuple[float, bool, bool]:
        shrinkage = AUTO if self.shrinkage == "auto" else float(self.shrinkage)
        return shrinkage, self.priors == "equal", self.pooling == "priors"


@kernel
def _pool(
    Z: np.ndarray, counts: np.ndarray, starts: np.ndarray, equal: bool, by_priors: bool
) -> int:
    """Scale rows so that ``Z.T @ Z`` is the pooled covariance. Returns its degrees of freedom."""
    n_present = 0
    for count in counts:
        n_present += count > 0
    degrees = len(Z) - n_present
    for c in range(len(counts)):
        prior = 1 / n_present if equal else counts[c] / len(Z)
        factor = np.sqrt(prior / max(counts[c] - 1, 1) if by_priors else 1 / max(degrees, 1))
        for i in range(starts[c], starts[c + 1]):
            z = Z[i]
            for j in range(len(z)):
                z[j] *= factor
    return degrees


@kernel
def _solve(Z: np.ndarray, ridge: float, n_varying: int, means: np.ndarray) -> np.ndarray:
    """`means` times the inverse of ``Z.T @ Z + ridge * I``."""
    F, dual, _, _ = inverse_covariance(Z, ridge, n_varying)
    solved = product(product(product(means, Z.T) if dual else means, F.T), F)
    if dual:
        solved = product(solved, Z)
        for c in range(len(means) if ridge > 0 else 0):
            for j in range(means.shape[1]):
                solved[c, j] = (means[c, j] - solved[c, j]) / ridge
    return solved


@kernel
def _rule(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_classes: int, settings: tuple
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts, with the first of the rows as origin."""
    shrinkage, equal, by_priors = settings
    counts = class_counts(y, rows, n_classes)
    Z, means, starts = deviations(X, y, rows, counts)
    degrees = _pool(Z, counts, starts, equal, by_priors)
    scales, n_varying = inverse_units(column_squares(Z)[0], means, counts)
    ridge = chosen_shrinkage(shrinkage, float(degrees), n_varying)
    if ridge > 0:
        scale_columns(Z, scales, np.sqrt(1 - ridge))
        scale_columns(means, scales, 1.0)
    weights = _solve(Z, ridge, n_varying, means)
    intercepts = np.empty(n_classes)
    for c in range(n_classes):
        intercept = np.log(min(counts[c], 1.0) if equal else counts[c])
        for j in range(len(scales)):
            intercept -= weights[c, j] * means[c, j] / 2
        intercepts[c] = intercept
    if ridge > 0:
        scale_columns(weights, scales, 1.0)
    return weights, intercepts


@kernel
def _fold_scores(arrays: tuple, settings: tuple) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    raw = np.empty((n_classes, len(held_out)))
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        rows = other_rows(len(y), held)
        weights, intercepts = _rule(X, y, rows, n_classes, settings)
        score_rows(X, held, X[rows[0]], weights, intercepts, raw, offsets[fold])
    return raw
