"""One rule: growing it, pruning it, and finding the rows that it covers.

A rule is a row of integers: its length, then its conditions. A condition packs a column of
`OneAgainstRest.bins`, a bin, and whether it asks for rows above that bin or for the others.
"""

from typing import NamedTuple

import numpy as np

from metadask.common.jit import kernel

MOST_BINS = 256
MOST_CONDITIONS = 63


class OneAgainstRest(NamedTuple):
    """Telling one class from the rest."""

    bins: np.ndarray  # uint8 [row, column]
    n_bins: np.ndarray
    positive: np.ndarray  # uint8 [row]
    least: int  # the fewest positive rows that a grown rule covers
    log2: np.ndarray  # of each count plus one
    histogram: np.ndarray  # [column, bin, positive], all zero between uses


def unpack(conditions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Columns, bins, and 1 for "above"."""
    return conditions >> 9, (conditions >> 1) & 255, conditions & 1


@kernel
def keep_meeting(task: OneAgainstRest, condition: int, rows: np.ndarray) -> int:
    """Move the rows that meet the condition to the front, in order, and count them."""
    column, limit, above = condition >> 9, (condition >> 1) & 255, condition & 1
    n_kept = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[n_kept] = row
        n_kept += (task.bins[row, column] > limit) == above
    return n_kept


@kernel
def covered(task: OneAgainstRest, rule: np.ndarray, rows: np.ndarray) -> np.ndarray:
    rows = rows.copy()
    for i in range(rule[0]):
        rows = rows[: keep_meeting(task, rule[i + 1], rows)]
    return rows


@kernel
def count_positive(task: OneAgainstRest, rows: np.ndarray) -> int:
    count = 0
    for row in rows:
        count += task.positive[row]
    return count


@kernel
def grow(task: OneAgainstRest, rule: np.ndarray, rows: np.ndarray) -> None:
    """Add the condition of most FOIL gain until no negative row is covered, or none gains."""
    rows = covered(task, rule, rows)
    while rule[0] < MOST_CONDITIONS:
        condition = _best_condition(task, rows)
        if condition < 0:
            return
        rule[0] += 1
        rule[rule[0]] = condition
        rows = rows[: keep_meeting(task, condition, rows)]


@kernel
def _best_condition(task: OneAgainstRest, rows: np.ndarray) -> int:
    bins, histogram, log2 = task.bins, task.histogram, task.log2
    n, p = len(rows), count_positive(task, rows)
    if p == n or p < task.least:
        return -1
    for row in rows:
        positive = task.positive[row]
        for column in range(bins.shape[1]):
            histogram[column, bins[row, column], positive] += 1
    best, best_gain, before = -1, 1e-9, log2[p] - log2[n]
    for column in range(bins.shape[1]):
        n_below = p_below = last = 0
        for at in range(task.n_bins[column]):
            negatives, positives = histogram[column, at, 0], histogram[column, at, 1]
            if negatives + positives == 0:
                continue
            for above in range(2):
                hits, size = (p - p_below, n - n_below) if above else (p_below, n_below)
                gain = hits * (log2[hits] - log2[size] - before)
                if gain > best_gain and hits >= task.least:
                    best, best_gain = column << 9 | (last + at - 1) // 2 << 1 | above, gain
            n_below, p_below, last = n_below + negatives + positives, p_below + positives, at
            histogram[column, at, 0] = histogram[column, at, 1] = 0
    return best


@kernel
def prune(task: OneAgainstRest, rule: np.ndarray, rows: np.ndarray, by_errors: bool) -> None:
    """Cut the rule to its best beginning: by precision, or by the errors of the whole rule set."""
    rows, best, length = rows.copy(), -np.inf, rule[0]
    for i in range(length if len(rows) else 0):
        rows = rows[: keep_meeting(task, rule[i + 1], rows)]
        hits = count_positive(task, rows)
        worth = 2.0 * hits - len(rows) if by_errors else (hits + 1) / (len(rows) + 2)
        if worth > best:
            best, rule[0] = worth, i + 1
