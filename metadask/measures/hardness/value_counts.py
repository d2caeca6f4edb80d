"""The paper's meta-features, which count the values of discretised columns."""

import numpy as np
from scipy.special import entr

from metadask.common.jit import kernel
from metadask.tables import Coded

MOST_INTERVALS = 200
_ROWS_PER_VALUE_ALLOWED = 20  # an interval may hold 5% of the values
_MISSING, _OUTSIDE, _FIRST = 0, 1, 2

PROBLEM = (
    "log_features",
    "log_classes",
    "nominal_share",
    "missing_share",
    "class_entropy",
    "mean_information",
    "most_information",
)
POINT = ("point_missing", "point_outside", "point_unseen", "value_frequency", "rarest_value")
TRAINING_SET = ("log_rows", "majority_share")
OF_CLASS = (
    "class_share",
    "unseen_in_class",
    "frequency_in_class",
    "class_given_value",
    "values_for_class",
)


class Discretiser:
    """Footnote 4 of the paper: the fewest equal intervals of which none holds over 5% of the
    training values, and 200 where that is not enough."""

    def __init__(self, train: Coded) -> None:
        columns = np.sort(train.values.T, axis=1)
        known = np.count_nonzero(columns == columns, axis=1)
        self.nominal = train.levels > 0
        self.low = columns[:, 0]
        self.span = columns[np.arange(len(known)), known - 1] - self.low
        intervals = _fewest_intervals(np.ascontiguousarray(columns), known)
        self.n_values = np.where(self.nominal, train.levels, intervals)

    def codes(self, values: np.ndarray) -> np.ndarray:
        """0 for a missing cell, 1 for one outside the training range, and intervals from 2."""
        with np.errstate(all="ignore"):
            place = np.where(values == self.low, 0, (values - self.low) / self.span)
        interval = np.minimum(np.floor(place.clip(0, 1) * self.n_values), self.n_values - 1)
        inside = np.where(self.nominal, values < self.n_values, (place >= 0) & (place <= 1))
        codes = np.where(inside, _FIRST + np.where(self.nominal, values, interval), _OUTSIDE)
        return np.where(np.isnan(values), _MISSING, codes).astype(np.int64)


@kernel
def _fewest_intervals(columns: np.ndarray, known: np.ndarray) -> np.ndarray:
    found = np.full(len(columns), MOST_INTERVALS)
    for j in range(len(columns)):
        for count in range(_ROWS_PER_VALUE_ALLOWED, MOST_INTERVALS):
            if _is_even(columns[j, : known[j]], count):
                found[j] = count
                break
    return found


@kernel
def _is_even(ordered: np.ndarray, count: int) -> bool:
    if len(ordered) == 0 or ordered[0] == ordered[-1]:
        return False
    allowed, span = len(ordered) // _ROWS_PER_VALUE_ALLOWED, ordered[-1] - ordered[0]
    for i in range(len(ordered) - allowed):
        first = min(int((ordered[i] - ordered[0]) / span * count), count - 1)
        if first == min(int((ordered[i + allowed] - ordered[0]) / span * count), count - 1):
            return False
    return True


class ValueCounts:
    """How often each class has each discretised value. The last class is one with no rows."""

    def __init__(self, train: Coded, y: np.ndarray, n_classes: int) -> None:
        self.discretiser = Discretiser(train)
        ends = np.cumsum(self.discretiser.n_values + _FIRST)
        self.starts = np.r_[0, ends[:-1]]
        codes = self.discretiser.codes(train.values)
        # Only values that occur get a row of counts. Row 0 serves all the others.
        seen, rows = np.unique(codes + self.starts, return_inverse=True)
        self.row_of = np.zeros(ends[-1], np.int64)
        self.row_of[seen] = np.arange(1, len(seen) + 1)
        self.counts = np.zeros((len(seen) + 1, n_classes + 1), np.float32)
        np.add.at(self.counts, (rows + 1, y[:, None]), 1)
        self.totals, self.most = self.counts.sum(axis=1), self.counts.max(axis=1)
        self.sizes = np.bincount(y, minlength=n_classes + 1)
        self.constants = self._constants(codes, np.searchsorted(ends, seen, "right"))

    def of_points(self, codes: np.ndarray) -> dict[str, np.ndarray]:
        """`PROBLEM`, `TRAINING_SET` and `POINT`, for points given by their discretised values."""
        frequencies = self.totals[self.row_of[codes + self.starts]] / self.sizes.sum()
        return {
            **{name: np.full(len(codes), value) for name, value in self.constants.items()},
            "point_missing": (codes == _MISSING).mean(axis=1),
            "point_outside": (codes == _OUTSIDE).mean(axis=1),
            "point_unseen": (frequencies == 0).mean(axis=1),
            "value_frequency": frequencies.mean(axis=1),
            "rarest_value": frequencies.min(axis=1),
        }

    def of_class(self, codes: np.ndarray, classes: np.ndarray) -> dict[str, np.ndarray]:
        """`OF_CLASS`, for one class a point."""
        rows = self.row_of[codes + self.starts]
        counts, shares = self.counts[rows, classes[:, None]], self.sizes[classes] / self.sizes.sum()
        return {
            "class_share": shares,
            "unseen_in_class": (counts == 0).mean(axis=1),
            "frequency_in_class": counts.mean(axis=1) / np.maximum(self.sizes[classes], 1),
            "class_given_value": ((counts + shares[:, None]) / (self.totals[rows] + 1)).mean(1),
            "values_for_class": ((counts == self.most[rows]) & (counts > 0)).mean(axis=1),
        }

    def _constants(self, codes: np.ndarray, columns: np.ndarray) -> dict[str, float]:
        n_rows, n_classes = len(codes), len(self.sizes) - 1
        entropy = entr(self.sizes / n_rows).sum()
        left = entr(self.counts[1:] / n_rows).sum(axis=1) - entr(self.totals[1:] / n_rows)
        information = 1 - np.bincount(columns, left) / max(entropy, 1e-9)
        return {
            "log_features": np.log(codes.shape[1]),
            "log_classes": np.log(n_classes),
            "nominal_share": self.discretiser.nominal.mean(),
            "missing_share": (codes == _MISSING).mean(),
            "class_entropy": entropy / np.log(max(n_classes, 2)),
            "mean_information": information.mean(),
            "most_information": information.max(),
            "log_rows": np.log(n_rows),
            "majority_share": self.sizes.max() / n_rows,
        }
