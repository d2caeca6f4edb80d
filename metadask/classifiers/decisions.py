"""From raw class scores to labels, probabilities and margins.

Raw scores are laid out as ``raw[class, point]``, with -inf for a class that training lacked.
"""

from collections.abc import Callable

import numpy as np

from metadask.classifiers.batch import Predictions
from metadask.common.jit import kernel

TIE = 1e-7
"""Raw scores are of order one, and tie if they are closer than this."""


@kernel
def best_class(raw: np.ndarray, tie: float) -> np.ndarray:
    """The class with the highest score. A tie goes to the lowest class."""
    n_classes, n_points = raw.shape
    labels = np.zeros(n_points, np.int64)
    bar = np.empty(n_points)
    for p in range(n_points):
        bar[p] = raw[0, p] + tie
    for c in range(1, n_classes):
        for p in range(n_points):
            score, old_bar, old_label = raw[c, p], bar[p], labels[p]
            labels[p] = c if score > old_bar else old_label
            bar[p] = score + tie if score > old_bar else old_bar
    return labels


def decided(raw: np.ndarray, with_scores: bool, kind: str) -> Predictions:
    """Labels and, if wanted, scores of a `kind`: "values", "margins", "softmax" or "shares"."""
    labels = best_class(raw, TIE)
    return Predictions(labels, _SCORES[kind](raw).T if with_scores else None)


def _margins(raw: np.ndarray) -> np.ndarray:
    """Half of each class's lead over the best of the others; 0 for a class that stands alone."""
    if len(raw) == 1:
        return np.zeros_like(raw)
    second, first = np.partition(raw, -2, axis=0)[-2:]
    second = np.where(np.isfinite(second), second, first)
    return (raw - np.where(raw == first, second, first)) / 2


def _shares(raw: np.ndarray) -> np.ndarray:
    weights = np.maximum(raw, 0.0)
    return weights / weights.sum(axis=0)


def _softmax(raw: np.ndarray) -> np.ndarray:
    return _shares(np.exp(raw - raw.max(axis=0)))


_SCORES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "values": np.asarray,
    "margins": _margins,
    "softmax": _softmax,
    "shares": _shares,
}
