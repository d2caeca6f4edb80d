"""Which new rows are unlike any in training.

A row is scored in three ways. Each limit follows from how the training rows score against the
others, so a table with long tails or rare categories tolerates more of them.
"""

import numpy as np

from metadask.classifiers.kernel_ridge.shapes import euclidean
from metadask.common.seeds import rng_for
from metadask.tables import Coded, fit_plan

_MOST_ROWS = 2_000
_TILE_CELLS = 2_000_000
_FURTHEST = 6.0
_USUAL_SHARE = 0.98
_MARGIN = 1.5
# In lengths of a column's range, beyond its end.
_LEAST_EXCESS, _MOST_EXCESS = 1.0, 20.0


class NoveltyCheck:
    def __init__(self, train: Coded, groups: np.ndarray | None, seed: int) -> None:
        self._learn_ranges(train)
        self._learn_kinds(train)
        rows = rng_for(seed, "novelty").permutation(len(train.values))[:_MOST_ROWS]
        self.plan = fit_plan(train)
        self.places = self._places(train.take(rows))
        units = rows if groups is None else groups[rows]
        distances = euclidean(self.places, self.places)
        nearest = np.where(units == units[:, None], distances.max(), distances).min(axis=1)
        # Rows may all have twins, and a step of one standard deviation is never far.
        self.most_distance = _MARGIN * max(np.quantile(nearest, _USUAL_SHARE), 1.0)

    def wild_cells(self, rows: Coded) -> np.ndarray:
        """``[row, column]``: numbers and dates far outside the range that training had."""
        excess = np.maximum(self.low - rows.values, rows.values - self.high)
        return (excess / self.most_excess > self.span) & (rows.levels == 0)

    def unusual(self, rows: Coded) -> np.ndarray:
        unseen = self._counts(rows) == 0
        found = self.wild_cells(rows).any(axis=1) | (unseen.sum(axis=1) > self.most_unseen)
        step = max(1, _TILE_CELLS // max(self.places.shape))
        for start in range(0, len(found), step):
            tile = np.arange(start, min(start + step, len(found)))
            distances = euclidean(self._places(rows.take(tile)), self.places)
            found[tile] |= distances.min(axis=1) > self.most_distance
        return found

    def _learn_ranges(self, train: Coded) -> None:
        ordered = np.sort(train.values, axis=0)
        last = (np.isfinite(ordered).sum(axis=0) - 1).clip(min=0)
        columns = np.arange(len(last))
        self.low, self.high = ordered[0], ordered[last, columns]
        self.span = _span(self.low, self.high)
        next_low, next_high = (
            ordered[last.clip(max=1), columns],
            ordered[last - (last > 0), columns],
        )
        above = np.where(train.values == self.high, self.high - next_high, 0)
        below = np.where(train.values == self.low, next_low - self.low, 0)
        excess = np.fmax(above / _span(self.low, next_high), below / _span(next_low, self.high))
        by_row = np.where(train.levels == 0, np.nan_to_num(excess), 0).max(axis=1)
        usual = _MARGIN * np.quantile(by_row, _USUAL_SHARE)
        self.most_excess = np.clip(usual, _LEAST_EXCESS, _MOST_EXCESS)

    def _learn_kinds(self, train: Coded) -> None:
        """A cell's kind is its category, or for a number whether it is there."""
        ends = np.cumsum(train.levels + 2)
        self.starts = ends - train.levels - 2
        self.kind_counts = np.bincount(self._kinds(train).ravel(), minlength=ends[-1])
        alone = (self._counts(train) == 1).sum(axis=1)
        self.most_unseen = np.quantile(alone, _USUAL_SHARE, method="higher")

    def _kinds(self, rows: Coded) -> np.ndarray:
        present = np.where(rows.levels > 0, rows.values + 1, 1)
        return self.starts + np.where(np.isnan(rows.values), 0, present).astype(np.int64)

    def _counts(self, rows: Coded) -> np.ndarray:
        return self.kind_counts[self._kinds(rows)]

    def _places(self, rows: Coded) -> np.ndarray:
        return self.plan.apply(rows).clip(-_FURTHEST, _FURTHEST)


def _span(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """A constant column has no range, so its own size stands in."""
    return np.where(high > low, high - low, np.maximum(np.abs(high), 1))
