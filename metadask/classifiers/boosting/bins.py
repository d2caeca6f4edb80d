"""Columns as small whole numbers, so that a node finds its best cut without sorting."""

from typing import NamedTuple

import numpy as np

from metadask.common.jit import kernel

MOST_BINS = 256


class Bins(NamedTuple):
    """The columns that vary. Each value has a bin of its own, unless there are too many."""

    used: np.ndarray  # [feature] -> column
    codes: np.ndarray  # [feature, row] -> bin
    n_bins: np.ndarray  # [feature]
    lows: np.ndarray  # [feature, bin] -> its least value
    highs: np.ndarray  # [feature, bin] -> its greatest value

    @classmethod
    def of(cls, X: np.ndarray) -> "Bins":
        used = np.flatnonzero((X[0] != X).any(axis=0))
        columns = np.ascontiguousarray(X.T[used])
        lows, highs = np.empty((2, len(used), min(len(X), MOST_BINS)))
        bins = cls(used, np.empty(columns.shape, np.uint8), np.empty_like(used), lows, highs)
        _fill(bins, columns, np.argsort(columns))
        return bins


@kernel
def _fill(bins: Bins, columns: np.ndarray, orders: np.ndarray) -> None:
    n = columns.shape[1]
    for feature in range(len(columns)):
        values, order, n_values = columns[feature], orders[feature], 1
        for i in range(1, n):
            n_values += values[order[i]] > values[order[i - 1]]
        code, opened_at = -1, -1
        for i in range(n):
            value = values[order[i]]
            quantile = i if n_values <= MOST_BINS else i * MOST_BINS // n
            if i == 0 or (quantile > opened_at and value > bins.highs[feature, code]):
                code, opened_at = code + 1, quantile
                bins.lows[feature, code] = value
            bins.highs[feature, code], bins.codes[feature, order[i]] = value, code
        bins.n_bins[feature] = code + 1
