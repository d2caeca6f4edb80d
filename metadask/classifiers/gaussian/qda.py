"""Quadratic discriminant analysis. Every fold is refitted inside one compiled call."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import TIE, decided
from metadask.classifiers.gaussian.scatter import (
    AUTO,
    chosen_shrinkage,
    deviations,
    inverse_covariance,
    inverse_units,
    scale_columns,
)
from metadask.classifiers.numerics.primitives import (
    Index,
    as_columns,
    class_counts,
    column_squares,
    columns_of,
    other_rows,
    product,
)
from metadask.classifiers.numerics.screening import (
    EPSILON,
    WIDTH,
    ScreenedModel,
    decide,
    fill,
    lines,
    new_tile,
)
from metadask.classifiers.numerics.whitening import check_side
from metadask.classifiers.parameters import check_priors, check_shrinkage
from metadask.common.jit import kernel, vector_kernel
from metadask.common.vectors import widest_vectors

_SHRINKAGE_IF_SINGULAR = 0.1
_TILE_POINTS = 128
# Multiplying out the form of a mean that is so many deviations away costs six digits.
_FAR = 1e3


class QuadraticDiscriminant(CompiledClassifier):
    """Gaussian classes, each with its own covariance matrix.

    Parameters
    ----------
    shrinkage : "auto" or float from 0 to 1
        How far to shrink each covariance towards the diagonal of the pooled one. "auto" takes
        ``1 - (class rows - 1) / (2 * features)``; where that is negative it takes none, or 0.1
        if the covariance is singular. With 0, a singular one is pseudo-inverted.
    priors : {"frequencies", "equal"}

    Notes
    -----
    It has the limits of `LinearDiscriminant`, for the rows of each class. A class of one row, on
    which PRTools fails, gets the pooled variances.

    For a singular covariance, the ``qdc`` of PRTools adds the logarithms of rounding errors. With
    ``shrinkage=0`` this class takes the pseudo-inverse and the pseudo-determinant instead, in units
    of the pooled deviations. That is still a poor classifier when a class has fewer rows than
    features.

    Examples
    --------
    >>> X, y = [[-1], [0], [1], [-9], [0], [9]], ["narrow"] * 3 + ["wide"] * 3
    >>> md.classifiers.QuadraticDiscriminant().fit(X, y).predict([[-7], [0], [7]]).tolist()
    ['wide', 'narrow', 'wide']
    """

    gives_probabilities = True

    def __init__(self, *, shrinkage: float | str = "auto", priors: str = "frequencies") -> None:
        self.shrinkage = shrinkage
        self.priors = priors

    def check_parameters(self) -> None:
        check_shrinkage(self.shrinkage)
        check_priors(self.priors)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        check_side("qda", int(np.bincount(y).max()), X.shape[1])
        parts = _gaussians(X, y, np.arange(len(X)), n_classes, self._settings())
        return QuadraticModel(X[0].copy(), *parts)

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        check_side("qda", int(np.bincount(batch.y).max()), batch.views.shape[2])
        return decided(_fold_scores(batch.arrays, self._settings()), with_scores, "softmax")

    def _settings(self) -> tuple[float, bool]:
        return AUTO if self.shrinkage == "auto" else float(self.shrinkage), self.priors == "equal"


@dataclass(eq=False)
class QuadraticModel(ScreenedModel):
    """With ``z = (x - origin) * scales - means[c]`` and ``(constant, a, b) = terms[c]``, class
    ``c`` scores ``constant + a * |z|^2 + b * |factors[starts[c]:starts[c + 1]] @ z|^2``.
    """

    origin: np.ndarray
    scales: np.ndarray
    means: np.ndarray
    factors: np.ndarray
    starts: np.ndarray
    terms: np.ndarray

    def can_screen(self) -> bool:
        """Not if the factors are far smaller than whole matrices, or the forms would be inexact."""
        is_full = 4 * len(self.factors) >= self.means.size
        return is_full and bool(np.isfinite(self.terms).all() and np.abs(self.means).max() < _FAR)

    def screen(self, columns: np.ndarray) -> np.ndarray:
        forms, size = _forms(self.means, self.factors, self.starts, self.terms)
        return _screen(forms, size, self.origin, self.scales, columns)

    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        raw = np.empty((len(self.means), len(points)))
        parts = self.scales, self.means, self.factors, self.starts, self.terms
        _log_densities(as_columns(points), self.origin, parts, raw, np.int64(0))
        return decided(raw, with_scores, "softmax")


@kernel
def _class_factor(Z: np.ndarray, shrinkage: float, n_varying: int, terms: np.ndarray) -> np.ndarray:
    """One class's factor and `terms`, from its deviations, which are overwritten."""
    degrees, ones = len(Z) - 1.0, np.ones(Z.shape[1])
    ridge = chosen_shrinkage(shrinkage, degrees, n_varying) if column_squares(Z)[1] else 1.0
    scale_columns(Z, ones, np.sqrt((1 - ridge) / max(degrees, 1.0)))
    F, dual, log_det, rank = inverse_covariance(Z, ridge, n_varying)
    if shrinkage == AUTO and rank < n_varying:
        ridge = _SHRINKAGE_IF_SINGULAR
        scale_columns(Z, ones, np.sqrt(1 - ridge))
        F, dual, log_det, rank = inverse_covariance(Z, ridge, n_varying)
    terms[0], terms[1], terms[2] = -(log_det + rank * np.log(2 * np.pi)) / 2, 0.0, -0.5
    if dual and ridge > 0:
        terms[1], terms[2] = -0.5 / ridge, 0.5 / ridge
    return product(F, Z) if dual else F


@kernel
def _gaussians(
    X: np.ndarray, y: np.ndarray, rows: np.ndarray, n_classes: int, settings: tuple
) -> tuple:
    shrinkage, equal = settings
    counts = class_counts(y, rows, n_classes)
    Z, means, starts = deviations(X, y, rows, counts)
    degrees, variances = len(rows), column_squares(Z)[0]
    for count in counts:
        degrees -= count > 0
    for j in range(len(variances)):
        variances[j] /= max(degrees, 1)
    scales, n_varying = inverse_units(variances, means, counts)
    scale_columns(Z, scales, 1.0)
    scale_columns(means, scales, 1.0)
    terms, ends = np.zeros((n_classes, 3)), np.zeros(n_classes + 1, np.int64)
    for c in range(n_classes):
        ends[c + 1] = ends[c]
        if counts[c]:
            factor = _class_factor(Z[starts[c] : starts[c + 1]], shrinkage, n_varying, terms[c])
            # A factor has no more rows than its class, so it fits where deviations have been used.
            for i in range(len(factor)):
                out = Z[ends[c] + i]
                for j in range(len(out)):
                    out[j] = factor[i, j]
            ends[c + 1] += len(factor)
        terms[c, 0] += np.log(min(counts[c], 1.0) if equal else counts[c])
    return scales, means, Z[: ends[n_classes]], ends, terms


@vector_kernel
def _add_squares(Z: np.ndarray, weight: float, out: np.ndarray) -> None:
    for i in range(len(Z)):
        for p in range(len(out)):
            out[p] += weight * Z[i, p] * Z[i, p]


@vector_kernel
def _log_densities(
    columns: np.ndarray, origin: np.ndarray, parts: tuple, raw: np.ndarray, first: Index
) -> None:
    """Put the scores of the points ``columns[feature, point]`` into ``raw[:, first:]``."""
    scales, means, factors, starts, terms = parts
    d, n_points = columns.shape
    for start in range(0, n_points, _TILE_POINTS):
        width = min(_TILE_POINTS, n_points - start)
        Z = np.empty((d, width))
        for c in range(len(means)):
            for j in range(d):
                column = columns[j, start : start + width]
                centre, scale, mean = origin[j], scales[j], means[c, j]
                for p in range(width):
                    Z[j, p] = (column[p] - centre) * scale - mean
            out = raw[c, first + start : first + start + width]
            for p in range(width):
                out[p] = terms[c, 0]
            if terms[c, 1]:
                _add_squares(Z, terms[c, 1], out)
            _add_squares(product(factors[starts[c] : starts[c + 1]], Z), terms[c, 2], out)


@kernel
def _forms(
    means: np.ndarray, factors: np.ndarray, starts: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, float]:
    """Class ``c`` scores ``z @ forms[c] @ z``, if ``z`` ends in a 1 and still holds the mean.

    Also gives the largest Frobenius norm among them.
    """
    n_classes, d = means.shape
    forms, size = np.empty((n_classes, d + 1, d + 1), np.float32), 0.0
    for c in range(n_classes):
        factor, form, squares = factors[starts[c] : starts[c + 1]], forms[c], 0.0
        inverse, constant = product(factor.T, factor), terms[c, 0]
        for i in range(d):
            slope = 0.0
            for j in range(d):
                entry = terms[c, 1] * (i == j) + terms[c, 2] * inverse[i, j]
                form[i, j], slope, squares = entry, slope - entry * means[c, j], squares + entry**2
            form[i, d] = form[d, i] = slope
            constant, squares = constant - slope * means[c, i], squares + 2 * slope**2
        form[d, d] = constant
        size = max(size, np.sqrt(squares + constant**2))
    return forms, size


@vector_kernel
def _screen(
    forms: np.ndarray, size: float, origin: np.ndarray, scales: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    widest_vectors()
    n_classes, side, _ = forms.shape
    tile = new_tile(origin, scales, forms.reshape(n_classes * side, side))
    scores, margins = lines(n_classes), np.empty(WIDTH, np.float32)
    labels, points, products = np.empty(columns.shape[1], np.int64), tile.points, tile.products
    for start in range(0, len(labels), WIDTH):
        fill(tile, columns, start)
        for c in range(n_classes):
            for p in range(WIDTH):
                scores[c, p] = products[np.uint64(c * side + side - 1), p]
            for j in range(side - 1):
                for p in range(WIDTH):
                    scores[c, p] += points[j, p] * products[np.uint64(c * side + j), p]
        for p in range(WIDTH):
            most = size * tile.lengths[p]  # No partial sum of a score exceeds this.
            margins[p] = 2 * (side + 3) * EPSILON * most + 2 * TIE if most < 1e37 else np.inf
        decide(scores, margins, labels, start)
    return labels


@kernel
def _fold_scores(arrays: tuple, settings: tuple) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    raw = np.empty((n_classes, len(held_out)))
    for fold in range(len(offsets) - 1):
        X, held = views[fold % len(views)], held_out[offsets[fold] : offsets[fold + 1]]
        rows = other_rows(len(y), held)
        parts = _gaussians(X, y, rows, n_classes, settings)
        _log_densities(columns_of(X, held), X[rows[0]], parts, raw, offsets[fold])
    return raw
