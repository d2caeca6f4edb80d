"""The Parzen classifier, with its width tuned by leave-one-out inside each training set."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import FoldBatch, Predictions
from metadask.classifiers.decisions import decided
from metadask.classifiers.neighbours.kernel_screen import screen_sums
from metadask.classifiers.neighbours.kernel_sums import (
    class_sums,
    doubling_sums,
    spaced_rows,
    subtract_nearest,
)
from metadask.classifiers.numerics.distances import (
    MOST_PAIRS,
    distance_matrix,
    distance_tiles,
    shares_distances,
    submatrix,
    view_distances,
)
from metadask.classifiers.numerics.primitives import (
    centred,
    class_counts,
    column_squares,
    other_rows,
    padded,
)
from metadask.classifiers.numerics.screening import MOST_ROWS, ScreenedModel
from metadask.classifiers.parameters import check_priors, positive
from metadask.common.jit import kernel

_GRID, _PRTOOLS = -1.0, -2.0
_SEARCHES = {"auto": _GRID, "prtools": _PRTOOLS}
_GRID_POINTS = 14
_MOST_STEPS = 500
# A narrower width must be this much better. Sums by squaring move a criterion by under `_DOUBT`.
_LEAST_GAIN, _DOUBT = 1e-9, 1e-10


class Parzen(CompiledClassifier):
    """Class densities as sums of spherical Gaussians, one on each row, all of one width.

    Parameters
    ----------
    width : "auto", "prtools" or float
        The Gaussians' standard deviation. "auto" takes the one of 14, a factor of the root of two
        apart, with the best leave-one-out posteriors. "prtools" follows the search of ``parzenc``.
    priors : {"frequencies", "equal"}

    Notes
    -----
    Above 4,096 rows, the width is judged on evenly spaced rows, in 16.8 million pairs. A class of
    one row, on which PRTools fails, is left out of that criterion.

    Examples
    --------
    >>> X, y = [[0], [1], [5], [6], [10], [11]], ["a", "a", "b", "b", "a", "a"]
    >>> md.classifiers.Parzen(width=1.0).fit(X, y).predict([[2], [4], [9]]).tolist()
    ['a', 'b', 'a']
    """

    gives_probabilities = True

    def __init__(self, *, width: float | str = "auto", priors: str = "frequencies") -> None:
        self.width = width
        self.priors = priors

    def check_parameters(self) -> None:
        positive("width", self.width, or_one_of=tuple(_SEARCHES))
        check_priors(self.priors)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        rows, (width, equal) = np.arange(len(X)), self._settings()
        counts = class_counts(y, rows, n_classes)
        weights = _row_weights(counts, equal)
        if width < 0:
            probes = spaced_rows(len(X), MOST_PAIRS // len(X))
            D = distance_matrix(X, X[probes])
            width = _tuned_width(X, rows, D, y, probes, counts, weights, width)
        return ParzenModel(X, y, weights, width)

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        if not shares_distances(batch):
            return super().predict_folds(batch, with_scores=with_scores)
        raw = _fold_scores(batch.shared(view_distances), batch.arrays, *self._settings())
        return decided(raw, with_scores, "shares")

    def _settings(self) -> tuple[float, bool]:
        width = _SEARCHES[self.width] if isinstance(self.width, str) else float(self.width)
        return width, self.priors == "equal"


@dataclass(eq=False)
class ParzenModel(ScreenedModel):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    width: float

    def can_screen(self) -> bool:
        return len(self.X) <= MOST_ROWS

    def screen(self, columns: np.ndarray) -> np.ndarray:
        rate, no_biases = _rate(self.width), np.empty(0)
        return screen_sums(self.X, self.y, self.weights[self.y], rate, no_biases, columns)

    def predict_exactly(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        tiles = distance_tiles(self.X, points)
        raw = np.hstack([_densities(D, self.y, self.weights, self.width) for D in tiles])
        return decided(raw, with_scores, "shares")


@kernel
def _row_weights(counts: np.ndarray, equal: bool) -> np.ndarray:
    """What a row of each class weighs: at least 1, or 0 for an absent class."""
    weights, most = np.zeros(len(counts)), 0.0
    for count in counts:
        most = max(most, count)
    for c in range(len(counts)):
        if counts[c]:
            weights[c] = most / counts[c] if equal else 1.0
    return weights


@kernel
def _rate(width: float) -> float:
    return 0.5 / max(width * width, 1e-300)


@kernel
def _densities(D: np.ndarray, y: np.ndarray, weights: np.ndarray, width: float) -> np.ndarray:
    """Overwrites `D`. The best class reaches 1 or more, so an absent one, at 0, never wins."""
    subtract_nearest(D)
    return class_sums(D, y, _rate(width), weights)


@kernel
def _sums_at(left_out: tuple, width: float) -> np.ndarray:
    gaps, y, _, _, weights = left_out
    return class_sums(gaps, y, 0.5 / (width * width), weights)


@kernel
def _mean_log_posterior(left_out: tuple, sums: np.ndarray, floor: float) -> float:
    """The leave-one-out criterion. A row that is alone in its class says nothing about width."""
    _, y, probes, counts, _ = left_out
    total, running, n_used = 0.0, 1.0, 0
    for p in range(len(probes)):
        own, everything = y[probes[p]], 0.0
        if counts[own] > 1:
            for c in range(len(counts)):
                everything += sums[c, p]
            share = (1 - 1 / counts[own]) / (1 - 1 / len(y))
            running *= share * sums[own, p] / everything + floor
            n_used += 1
            if running < 1e-20:  # one logarithm serves many rows
                total, running = total + np.log(running), 1.0
    return (total + np.log(running)) / max(n_used, 1)


@kernel
def _tuned_width(
    X: np.ndarray,
    rows: np.ndarray,
    D: np.ndarray,
    y: np.ndarray,
    probes: np.ndarray,
    counts: np.ndarray,
    weights: np.ndarray,
    search: float,
) -> float:
    """``D[i, p]``, which is overwritten, is from ``X[rows[i]]`` to ``X[rows[probes[p]]]``."""
    squares, n_varying = column_squares(centred(X, rows)[0])
    if not n_varying:
        return 1.0
    for p in range(len(probes)):
        D[probes[p], p] = np.inf
    subtract_nearest(D)
    left_out = D, y, probes, counts, weights
    total, largest = 0.0, 0.0
    for square in squares:
        total, largest = total + square, max(largest, square)
    if search == _GRID:
        return _grid_search(left_out, np.sqrt(2 * total / (len(rows) - 1)))
    return _prtools_search(left_out, np.sqrt(largest / (len(rows) - 1)), n_varying)


@kernel
def _grid_search(left_out: tuple, widest: float) -> float:
    """Search with sums by squaring, and with exact ones if that leaves a comparison in doubt."""
    gaps, y, _, _, weights = left_out
    squared = doubling_sums(gaps, y, 0.5 / (widest * widest), weights, np.int64(_GRID_POINTS))  # type: ignore[arg-type]
    for exact in range(2):
        best, best_width, width, is_sure = -np.inf, widest, widest, True
        for step in range(_GRID_POINTS):
            sums = _sums_at(left_out, width) if exact else squared[step]
            # The floor keeps one mislabelled row from deciding the width.
            fit = _mean_log_posterior(left_out, sums, np.float64(0.01))
            is_sure = is_sure and abs(fit - best - _LEAST_GAIN) > _DOUBT
            if fit > best + _LEAST_GAIN:
                best, best_width = fit, width
            width *= np.sqrt(0.5)
        if is_sure:
            break
    return best_width


@kernel
def _prtools_search(left_out: tuple, width: float, n_features: int) -> float:
    factor, best, fit = 0.1 ** (1 / n_features), -np.inf, 0.0
    for _ in range(_MOST_STEPS):
        if abs(fit - best) <= 0.001 or factor >= 1:
            break
        sums = _sums_at(left_out, width)
        best, fit = max(best, fit), np.exp(_mean_log_posterior(left_out, sums, np.float64(0)))
        if fit < best * (1 - 1e-9):
            factor = np.sqrt(factor)
            width /= factor
        else:
            width *= factor
    return width


@kernel
def _fold_scores(distances: np.ndarray, arrays: tuple, setting: float, equal: bool) -> np.ndarray:
    views, y, n_classes, held_out, offsets = arrays
    raw = np.empty((n_classes, len(held_out)))
    for fold in range(len(offsets) - 1):
        view, held = fold % len(views), held_out[offsets[fold] : offsets[fold + 1]]
        rows, width = other_rows(len(y), held), setting
        labels, probes = np.empty(len(rows), np.int64), other_rows(len(rows), held[:0])
        for i in range(len(rows)):
            labels[i] = y[rows[i]]
        counts = class_counts(y, rows, n_classes)
        weights = _row_weights(counts, equal)
        if setting < 0:
            D = submatrix(distances[view], rows, rows, padded(len(rows)))
            width = _tuned_width(views[view], rows, D, labels, probes, counts, weights, setting)
        D = submatrix(distances[view], rows, held, padded(len(held)))
        densities = _densities(D, labels, weights, width)
        for c in range(n_classes):
            for i in range(len(held)):
                raw[c, offsets[fold] + i] = densities[c, i]
    return raw
