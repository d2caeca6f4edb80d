"""From a procedure's predictions to its estimate, for errors and for negated scores alike."""

from collections.abc import Callable

import numpy as np

from metadask.crossval.metrics import row_weights
from metadask.crossval.procedures import Bootstrap, Procedure, Resubstitution

# The chance that a row is in a resample, as the two papers round it.
_IN_BAG = 0.632
_MOST_PAIRS = 10_000

Loss = Callable[[], np.ndarray]


def estimated_loss(
    procedure: Procedure, held_out: Loss, apparent: Loss, uninformed: Loss
) -> np.ndarray:
    """The losses on held-out rows, on the training rows and on unrelated labels, as it needs them.

    The .632+ rule is that of Efron and Tibshirani (1997).
    """
    if isinstance(procedure, Resubstitution):
        return apparent()
    if not isinstance(procedure, Bootstrap) or procedure.rule == "out_of_bag":
        return held_out()
    outside, inside = held_out(), apparent()
    blend = (1 - _IN_BAG) * inside + _IN_BAG * outside
    if procedure.rule == "632":
        return blend
    worst = uninformed()
    gap = np.maximum(np.minimum(outside, worst) - inside, 0)
    overfitting = np.divide(gap, worst - inside, out=np.zeros_like(gap), where=gap > 0)
    return blend + gap * (1 - _IN_BAG) * _IN_BAG * overfitting / (1 - (1 - _IN_BAG) * overfitting)


def uninformed_error(labels: np.ndarray, y: np.ndarray, metric: str) -> float:
    """The metric over all pairs of a prediction and a row's class."""
    shares = np.bincount(labels, minlength=y.max() + 1) / len(labels)
    return float(1 - row_weights(y, metric) @ shares[y])


def unrelated_pairs(n_rows: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows to take predictions and classes from: all pairs, or a sample with all rows in it."""
    if n_rows**2 <= _MOST_PAIRS:
        return np.repeat(np.arange(n_rows), n_rows), np.tile(np.arange(n_rows), n_rows)
    rows = np.tile(np.arange(n_rows), -(-_MOST_PAIRS // n_rows))
    return rows, rng.permutation(rows)


def row_losses(wrong: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    """The share of each row's predictions that are `wrong`, and NaN where it has none."""
    times = np.bincount(rows, minlength=n_rows)
    return np.bincount(rows, wrong, n_rows) / np.where(times, times, np.nan)


def standard_error(losses: np.ndarray, y: np.ndarray, metric: str) -> float:
    """Of the mean of the rows' losses. Holding a row out again is no new evidence."""
    known = ~np.isnan(losses)
    weights = row_weights(np.unique(y[known], return_inverse=True)[1], metric)
    return float(np.linalg.norm(weights * (losses[known] - weights @ losses[known])))
