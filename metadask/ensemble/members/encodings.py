"""Categories as the shares of the classes among their rows."""

import numpy as np

from metadask.tables import Coded

_FEWEST_LEVELS = 4
_MOST_COLUMNS, _MOST_CLASSES = 30, 3
_PRIOR_ROWS = 3.0
_PARTS = 5


class ClassShares:
    """For columns of several categories. In `own`, no row's value rests on its own label."""

    def __init__(self, train: Coded, targets: np.ndarray) -> None:
        self.columns = np.flatnonzero(train.levels >= _FEWEST_LEVELS)[:_MOST_COLUMNS]
        self.starts = np.r_[0, np.cumsum(train.levels[self.columns] + 1)]
        commonest = np.argsort(-targets.sum(axis=0), kind="stable")
        targets = targets[:, commonest[: min(len(commonest) - 1, _MOST_CLASSES)]]
        cells, excess = self._cells(train), targets - targets.mean(axis=0)
        self.table = self._tabulated(cells, excess)
        own = np.empty((*cells.shape, targets.shape[1]))
        parts = np.arange(len(cells)) % _PARTS
        for part in range(_PARTS if len(self.columns) else 0):
            held = parts == part
            own[held] = self._tabulated(cells[~held], excess[~held])[cells[held]]
        self.own = own.reshape(len(cells), -1)

    def of(self, points: Coded) -> np.ndarray:
        return self.table[self._cells(points)].reshape(len(points.values), -1)

    def _cells(self, rows: Coded) -> np.ndarray:
        """Each category's place in `table`. A missing or new one has its column's first."""
        codes = np.nan_to_num(rows.values[:, self.columns], nan=-1).astype(np.int64) + 1
        return self.starts[:-1] + np.where(codes < np.diff(self.starts), codes, 0)

    def _tabulated(self, cells: np.ndarray, excess: np.ndarray) -> np.ndarray:
        sums = np.zeros((self.starts[-1], excess.shape[1]))
        np.add.at(sums, cells, excess[:, None])
        return sums / (np.bincount(cells.ravel(), minlength=len(sums)) + _PRIOR_ROWS)[:, None]
