"""The ordered list of rules for all classes, from the rarest class to the commonest."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from metadask.classifiers.base import CompiledClassifier, Model
from metadask.classifiers.batch import Predictions
from metadask.classifiers.numerics.primitives import as_columns, midpoint
from metadask.classifiers.parameters import stream_seed
from metadask.classifiers.ripper.rule import MOST_BINS, MOST_CONDITIONS, OneAgainstRest, unpack
from metadask.classifiers.ripper.rule_set import RuleSet, learn_rules
from metadask.common.checks import whole_number
from metadask.common.jit import kernel


@dataclass(eq=False)
class RuleList(Model):
    """A point gets the class `shares` of the first rule that it meets.

    Rule ``r`` has the conditions ``offsets[r]:offsets[r + 1]``, each asking that
    ``(x[feature] > threshold) == above``. The last rule has none.
    """

    offsets: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    above: np.ndarray
    shares: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        columns = as_columns(points)
        met = _first_met(columns, self.offsets, self.feature, self.threshold, self.above)
        return Predictions(self.shares.argmax(1)[met], self.shares[met] if with_scores else None)


class Ripper(CompiledClassifier):
    """An ordered list of rules, grown, pruned and revised as in Ripper.

    Parameters
    ----------
    n_passes : int
        How often every rule is revised after the first rule set is built.
    min_samples_leaf : int
        The fewest rows of its class that a rule must cover while it grows.
    random_state : int, RandomState or None
        Seeds the splits into rows to grow on and rows to prune on.

    Notes
    -----
    The rules run from the rarest class to the commonest, which is the default. A rule grows by FOIL
    gain on two thirds of the uncovered rows, and is pruned on the rest. Rules are added until one
    is wrong half the time, or the description length is 64 bits above its minimum.

    Each pass then sets every rule against a replacement and a revision, which are grown on the rows
    that no other rule of the class covers. It also covers the rows that are left over, and drops
    rules that lengthen the description. A point's probabilities are the class shares of the
    training rows that stop at the same rule.

    A column with more than 256 values is cut only at 256 quantiles, and a rule has at most 63
    conditions.

    Examples
    --------
    >>> X, y = [[x] for x in range(60)], ["a"] * 20 + ["b"] * 40
    >>> md.classifiers.Ripper(random_state=0).fit(X, y).predict([[3], [50]]).tolist()
    ['a', 'b']
    """

    gives_probabilities = True

    def __init__(
        self, *, n_passes: int = 2, min_samples_leaf: int = 2, random_state: Any = 0
    ) -> None:
        self.n_passes = n_passes
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def check_parameters(self) -> None:
        whole_number("n_passes", self.n_passes, least=0, most=100)
        whole_number("min_samples_leaf", self.min_samples_leaf, least=1, most=2**31 - 1)
        stream_seed(self.random_state)

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> RuleList:
        columns = np.array(X.T, order="C")
        bins, n_bins, used, edges, n_values = _bin(columns, np.argsort(columns))
        counts = np.bincount(y, minlength=n_classes)
        classes = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        task = OneAgainstRest(
            bins=bins,
            n_bins=n_bins,
            positive=np.empty(len(y), np.uint8),
            least=int(self.min_samples_leaf),
            log2=np.log2(np.arange(1.0, len(y) + 2)),
            histogram=np.zeros((len(used), edges.shape[1], 2), np.int32),
        )
        rules = self._rules(task, y, classes[:-1], 2 * n_values)
        offsets = np.cumsum([0, *rules[:, 0], 0])
        conditions = rules[:, 1:][np.arange(MOST_CONDITIONS) < rules[:, :1]]
        column, limit, above = unpack(conditions)
        tests = used[column], edges[column, limit], above.astype(bool)
        shares = np.zeros((len(rules) + 1, n_classes))
        np.add.at(shares, (_first_met(columns, offsets, *tests), y), 1)
        shares[~shares.any(axis=1), classes[-1]] = 1
        return RuleList(offsets, *tests, shares / shares.sum(axis=1, keepdims=True))

    def _rules(
        self, task: OneAgainstRest, y: np.ndarray, classes: np.ndarray, n_conditions: int
    ) -> np.ndarray:
        rows, seed = np.arange(len(y), dtype=np.uint32), stream_seed(self.random_state)
        # Each rule covers a row of its class that no other rule does.
        rules, n_rules = np.empty((len(y), MOST_CONDITIONS + 1), np.int64), 0
        cover = np.zeros(len(y), np.int32)
        for code in classes:
            np.equal(y, code, out=task.positive)
            n_positive = np.count_nonzero(task.positive[rows])
            if n_positive:
                tally = np.zeros(3, np.int64)
                state = RuleSet(task, rows, int(n_positive), n_conditions, cover, tally, seed)
                n_rules += learn_rules(state, rules[n_rules:], int(self.n_passes))
                rows = rows[cover[rows] == 0]
        return rules[:n_rules]


@kernel
def _bin(
    columns: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Bin the columns that vary: a bin for each value if they are few, else by quantiles.

    Gives the bins, their number, the columns, the bins' upper edges, and the number of bins in all.
    """
    n, used, d = columns.shape[1], np.empty(len(columns), np.int64), 0
    for j in range(len(columns)):
        used[d] = j
        d += columns[j, order[j, 0]] < columns[j, order[j, -1]]
    bins, n_bins = np.empty((n, d), np.uint8), np.empty(d, np.int64)
    edges, total = np.empty((d, min(n, MOST_BINS))), 0
    for j in range(d):
        values, rows, steps = columns[used[j]], order[used[j]], 0
        for i in range(1, n):
            steps += values[rows[i - 1]] < values[rows[i]]
        width = 1 if steps < MOST_BINS else math.ceil(n / MOST_BINS)
        at = start = bins[rows[0], j] = 0
        for i in range(1, n):
            low, high = values[rows[i - 1]], values[rows[i]]
            if low < high and i - start >= width:
                edges[j, at] = midpoint(low, high)
                at, start = at + 1, i
            bins[rows[i], j] = at
        n_bins[j] = at + 1
        total += at + 1
    return bins, n_bins, used[:d], edges, total


@kernel
def _first_met(
    columns: np.ndarray,
    offsets: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    above: np.ndarray,
) -> np.ndarray:
    met = np.empty(columns.shape[1], np.int64)
    for point in range(len(met)):
        rule = at = 0
        while at < offsets[rule + 1]:
            if (columns[feature[at], point] > threshold[at]) == above[at]:
                at += 1
            else:
                rule += 1
                at = offsets[rule]
        met[point] = rule
    return met
