"""Error rates from class codes."""

from typing import Any

import numpy as np

METRICS = ("error", "balanced_error")


def error_rate(labels: np.ndarray, y: np.ndarray, metric: str) -> Any:
    """The error of ``labels[..., row]``; the balanced one averages over the classes in `y`."""
    wrong = labels != y
    if metric == "error":
        return np.count_nonzero(wrong, axis=-1 if wrong.ndim > 1 else None) / np.float64(len(y))
    sizes = np.bincount(y)
    present = np.flatnonzero(sizes)
    # Whole counts first, so that the same mistakes give the same bits in any batch of repeats.
    mistakes = [np.count_nonzero(wrong[..., y == code], axis=-1) / sizes[code] for code in present]
    return sum(mistakes, np.float64(0)) / len(present)
