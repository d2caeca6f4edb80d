"""Imputing, encoding and standardising coded rows: the product's only preprocessing.

A plan has one entry for each output column. Its `picks` say which input column that reads and,
for an indicator, which category counts +1 and which -1. Its `scales` hold the centre to subtract
and the spread to divide by; a spread of 0 marks a constant column.
"""

from typing import NamedTuple

import numpy as np

from metadask.common.jit import inline_kernel, kernel
from metadask.tables.limits import check_encoded_shape
from metadask.tables.preprocessing.coding import MOST_CATEGORIES, Coded

SOURCE, PLUS, MINUS = 0, 1, 2
CENTRE, SPREAD = 0, 1
MISSING, NO_CATEGORY = -1, -2

# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 16 * np.finfo(np.float64).eps
# A new value far outside the training range must not overflow a distance, even in float32.
_FURTHEST = 1e15
_TILE = 64


class Plan(NamedTuple):
    """What preprocessing learnt from some training rows."""

    picks: np.ndarray
    scales: np.ndarray

    @property
    def width(self) -> int:
        return len(self.picks)

    def apply(self, coded: Coded, order: str = "C") -> np.ndarray:
        """Rows under the same codes as the training rows, as a finite (rows, width) matrix."""
        n_rows = len(coded.values)
        check_encoded_shape(n_rows, self.width)
        if order == "F":
            transposed = np.empty((self.width, n_rows))
            _write_columns(coded.values, self.picks, self.scales, transposed)
            return transposed.T
        out = np.empty((n_rows, self.width))
        _write_rows(coded.values, self.picks, self.scales, out)
        return out


def fit_plan(coded: Coded) -> Plan:
    """Learn means, spreads and categories from all the rows of `coded`."""
    n_rows = len(coded.values)
    bound = coded.max_width(n_rows)
    picks, scales = np.empty((bound, 3), np.int64), np.empty((bound, 2))
    counts = np.zeros(coded.levels.max() + 1, np.int64)
    width = _fit(coded.values, coded.levels, np.arange(n_rows), counts, picks, scales)
    check_encoded_shape(n_rows, width)
    return Plan(picks[:width], scales[:width])


def prepare_folds(coded: Coded, held_out: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """All rows as each fold sees them: (folds, rows, width), padded with zero columns.

    Fold ``f`` is fitted on the rows that ``held_out[offsets[f]:offsets[f + 1]]`` leaves.
    """
    bound = coded.max_width(len(coded.values))
    counts = np.zeros(coded.levels.max() + 1, np.int64)
    return _prepare_folds(coded.values, coded.levels, held_out, offsets, counts, bound)


@kernel
def _prepare_folds(
    values: np.ndarray,
    levels: np.ndarray,
    held_out: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    bound: int,
) -> np.ndarray:
    n_rows, n_folds = len(values), len(offsets) - 1
    picks, scales = np.empty((n_folds, bound, 3), np.int64), np.empty((n_folds, bound, 2))
    widths, rows = np.empty(n_folds, np.int64), np.empty(n_rows, np.int64)
    widest = 0
    for fold in range(n_folds):
        n_train, place = 0, offsets[fold]
        for row in range(n_rows):
            if place < offsets[fold + 1] and held_out[place] == row:
                place += 1
            else:
                rows[n_train] = row
                n_train += 1
        widths[fold] = _fit(values, levels, rows[:n_train], counts, picks[fold], scales[fold])
        widest = max(widest, widths[fold])
    views = np.empty((n_folds, n_rows, widest))
    for fold in range(n_folds):
        _write_rows(values, picks[fold][: widths[fold]], scales[fold], views[fold])
    return views


@kernel
def _fit(
    values: np.ndarray,
    levels: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    picks: np.ndarray,
    scales: np.ndarray,
) -> int:
    """Fill `picks` and `scales` from `rows`, and return how many entries they got."""
    centres, spreads = _moments(values, rows)
    width = 0
    for column in range(len(levels)):
        picks[width, SOURCE], picks[width, PLUS] = column, NO_CATEGORY
        picks[width, MINUS] = NO_CATEGORY
        if levels[column] == 0:
            scales[width, CENTRE], scales[width, SPREAD] = centres[column], spreads[column]
            width += 1
        else:
            width += _fit_indicators(values, column, rows, counts, picks[width:], scales[width:])
    return width


@kernel
def _moments(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's mean, and its standard deviation once that mean fills the missing cells."""
    n_columns = values.shape[1]
    work = np.empty((7, n_columns))
    low, high, seen, mean = work[0], work[1], work[2], work[3]
    unit, drift, squares = work[4], work[5], work[6]
    for j in range(n_columns):
        low[j], high[j] = np.inf, -np.inf
        seen[j] = mean[j] = drift[j] = squares[j] = 0.0
    for row in rows:
        for j in range(n_columns):
            value = values[row, j]
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
            seen[j] += 1.0 if value == value else 0.0
            mean[j] += value if value == value else 0.0
    for j in range(n_columns):
        mean[j] /= max(seen[j], 1.0)
        span = high[j] - low[j]
        unit[j] = span if span > _ROUNDING * max(abs(low[j]), abs(high[j])) else 0.0
    # Steps in units of the range cannot overflow, and their sum corrects the rounded mean.
    for row in rows:
        for j in range(n_columns):
            step = (values[row, j] - mean[j]) / unit[j]
            step = step if step == step else 0.0
            drift[j] += step
            squares[j] += step * step
    for j in range(n_columns):
        if unit[j] > 0.0:
            mean[j] += unit[j] * drift[j] / seen[j]
            unit[j] *= np.sqrt(max(squares[j] - drift[j] * drift[j] / seen[j], 0.0) / len(rows))
    return mean, unit


@kernel
def _fit_indicators(
    values: np.ndarray,
    column: int,
    rows: np.ndarray,
    counts: np.ndarray,
    picks: np.ndarray,
    scales: np.ndarray,
) -> int:
    """Entries for one column's categories, commonest first. `counts` is zero before and after."""
    n_present = 0
    for row in rows:
        slot = _category(values[row, column]) + 1
        n_present += counts[slot] == 0
        counts[slot] += 1
    least = 2 if n_present > MOST_CATEGORIES else 1
    best = np.empty((MOST_CATEGORIES + 1, 2), np.int64)
    n_kept = 0
    for row in rows:
        code = _category(values[row, column])
        if counts[code + 1] >= least:
            _insert(best, n_kept, code, counts[code + 1])
            n_kept = min(n_kept + 1, MOST_CATEGORIES)
        counts[code + 1] = 0
    if n_present < 2 or n_kept == 0:
        scales[0, CENTRE], scales[0, SPREAD] = 0.0, 0.0
        return 1
    if n_present == 2:
        # One column gives the same distances as two indicators, without their collinearity.
        picks[0, PLUS], picks[0, MINUS] = best[0, 0], best[1, 0]
        scales[0, CENTRE], scales[0, SPREAD] = (best[0, 1] - best[1, 1]) / len(rows), np.sqrt(2.0)
        return 1
    for k in range(n_kept):
        picks[k, SOURCE], picks[k, PLUS], picks[k, MINUS] = column, best[k, 0], NO_CATEGORY
        scales[k, CENTRE], scales[k, SPREAD] = best[k, 1] / len(rows), 1.0
    return n_kept


@inline_kernel
def _insert(best: np.ndarray, size: int, code: int, count: int) -> None:
    """Keep the (code, count) rows of `best` sorted by falling count, then by code."""
    place = size
    while place > 0:
        code_above, count_above = best[place - 1, 0], best[place - 1, 1]
        if count_above > count or (count_above == count and code_above < code):
            break
        best[place, 0], best[place, 1] = code_above, count_above
        place -= 1
    best[place, 0], best[place, 1] = code, count


@inline_kernel
def _category(value: float) -> int:
    return int(value) if value == value else MISSING


@kernel
def _cell(value: float, plus: int, minus: int, centre: float, spread: float) -> float:
    if plus != NO_CATEGORY:
        code = _category(value)
        value = 1.0 if code == plus else -1.0 if code == minus else 0.0
    if spread == 0.0 or value != value:
        return 0.0
    return min(max((value - centre) / spread, -_FURTHEST), _FURTHEST)


@kernel
def _write_rows(values: np.ndarray, picks: np.ndarray, scales: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(values)):
        for j in range(len(picks)):
            value, plus, minus = values[i, picks[j, SOURCE]], picks[j, PLUS], picks[j, MINUS]
            out[i, j] = _cell(value, plus, minus, scales[j, CENTRE], scales[j, SPREAD])
        for j in range(len(picks), out.shape[1]):
            out[i, j] = 0.0


@kernel
def _write_columns(
    values: np.ndarray, picks: np.ndarray, scales: np.ndarray, out: np.ndarray
) -> None:
    for start in range(0, len(values), _TILE):
        for j in range(len(picks)):
            source, plus, minus = picks[j, SOURCE], picks[j, PLUS], picks[j, MINUS]
            centre, spread = scales[j, CENTRE], scales[j, SPREAD]
            for i in range(start, min(start + _TILE, len(values))):
                out[j, i] = _cell(values[i, source], plus, minus, centre, spread)
