"""The metrics that `metric=` can name. A new one is an entry in `_METRICS`."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Metric(NamedTuple):
    """The `rate` of ``wrong[..., row]`` for class codes `y`, and each row's relative `weight`."""

    rate: Callable[[np.ndarray, np.ndarray], Any]
    weight: Callable[[np.ndarray], np.ndarray]


def _error(wrong: np.ndarray, y: np.ndarray) -> Any:
    counts = np.add.reduce(wrong, axis=-1) if wrong.ndim > 1 else np.count_nonzero(wrong)
    return counts / np.float64(len(y))


def _balanced_error(wrong: np.ndarray, y: np.ndarray) -> Any:
    """The mean over the classes in `y`."""
    sizes = np.bincount(y)
    present = np.flatnonzero(sizes)
    # Whole counts first, so that the same mistakes give the same bits in any batch of repeats.
    mistakes = [np.count_nonzero(wrong[..., y == code], axis=-1) / sizes[code] for code in present]
    return sum(mistakes, np.float64(0)) / len(present)


_METRICS = {
    "error": Metric(_error, lambda y: np.ones(len(y))),
    "balanced_error": Metric(_balanced_error, lambda y: 1 / np.bincount(y)[y]),
}
METRICS = tuple(_METRICS)


def error_rate(labels: np.ndarray, y: np.ndarray, metric: str) -> Any:
    """The metric of ``labels[..., row]``. Both they and `y` are class codes."""
    return _METRICS[metric].rate(labels != y, y)


def row_weights(y: np.ndarray, metric: str) -> np.ndarray:
    """Weights under which the mean of the mistakes is the metric."""
    weights = _METRICS[metric].weight(y)
    return weights / weights.sum()
