"""The trained form of every classifier whose class scores are linear."""

from dataclasses import dataclass

import numpy as np

from metadask.classifiers.base import Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.decisions import TIE, decided
from metadask.classifiers.numerics.primitives import as_columns
from metadask.common.jit import vector_kernel

_TILE_CELLS = 1 << 16
_TILE_POINTS = 1024


@dataclass(eq=False)
class LinearModel(Model):
    """Class ``c`` scores ``weights[c] @ (x - origin) + intercepts[c]``."""

    origin: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray
    score_kind: str

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        if len(self.weights) == 2 and not with_scores:
            labels = _sides(as_columns(points), self.origin, self.weights, self.intercepts)
            return Predictions(labels, None, self.caveat)
        step = max(64, _TILE_CELLS // max(self.weights.shape))
        tiles = (points[start : start + step] for start in range(0, max(len(points), 1), step))
        parts = [decided(self._raw(tile), with_scores, self.score_kind) for tile in tiles]
        return Predictions.joined(parts)._replace(caveat=self.caveat)

    def linear_rule(self) -> tuple[np.ndarray, float] | None:
        if len(self.weights) != 2:
            return None
        w = self.weights[1] - self.weights[0]
        b = float(self.intercepts[1] - self.intercepts[0] - TIE - w @ self.origin)
        return (w, b) if np.isfinite(b) and w.any() else None

    def _raw(self, points: np.ndarray) -> np.ndarray:
        return self.weights @ (points - self.origin).T + self.intercepts[:, None]


@vector_kernel
def score_rows(
    X: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    weights: np.ndarray,
    intercepts: np.ndarray,
    raw: np.ndarray,
    start: int,
) -> None:
    """Put a linear model's scores for some rows into ``raw[:, start:]``."""
    for i in range(len(rows)):
        row = rows[i]
        for c in range(len(weights)):
            total = 0.0
            for j in range(len(origin)):
                total += weights[c, j] * (X[row, j] - origin[j])
            raw[c, start + i] = total + intercepts[c]


@vector_kernel
def _sides(
    columns: np.ndarray, origin: np.ndarray, weights: np.ndarray, intercepts: np.ndarray
) -> np.ndarray:
    n_points = columns.shape[1]
    labels = np.empty(n_points, np.int64)
    lead = np.zeros(_TILE_POINTS)
    bar = intercepts[0] - intercepts[1] + TIE
    for start in range(0, n_points, _TILE_POINTS):
        out = labels[start : start + _TILE_POINTS]
        for j in range(len(origin)):
            column = columns[j, start : start + _TILE_POINTS]
            weight, centre = weights[1, j] - weights[0, j], origin[j]
            for p in range(len(column)):
                lead[p] += weight * (column[p] - centre)
        for p in range(len(out)):
            out[p] = lead[p] > bar
            lead[p] = 0.0
    return labels
