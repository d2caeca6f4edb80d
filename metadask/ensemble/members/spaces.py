"""The forms in which the members see a table. All are learnt from training rows."""

import numpy as np

from metadask.classifiers.kernel_ridge.spaces import BySpace, Ranks, best_columns
from metadask.classifiers.trees.estimators import ExtraTrees
from metadask.ensemble.feature_spaces import discriminant_axes, relevance
from metadask.ensemble.members.encodings import ClassShares
from metadask.tables import Coded, fit_plan

_MOST_COLUMNS = 200
_PAIRED_COLUMNS = 6
_FURTHEST = 20.0


class Spaces:
    """`rows` holds the training rows in each space, and `forest` ranked the columns."""

    def __init__(self, train: Coded, y: np.ndarray, n_classes: int) -> None:
        targets = np.eye(n_classes)[y]
        self.plan = fit_plan(train)
        self.gaps = np.flatnonzero((np.isnan(train.values).sum(axis=0) > 1) & (train.levels == 0))
        self.gap_shares = np.isnan(train.values[:, self.gaps]).mean(axis=0)
        self.shares = ClassShares(train, targets)
        X = self._matrix(train)
        self.columns = best_columns(X, targets, _MOST_COLUMNS)
        plain = X[:, self.columns].clip(-_FURTHEST, _FURTHEST)
        self.ranks = Ranks(plain)
        tried = min(plain.shape[1], max(2, min(int(0.7 * plain.shape[1]), 30)))
        forest = ExtraTrees(n_estimators=40, max_features=tried, min_samples_leaf=2, random_state=1)
        self.forest = forest.train(np.ascontiguousarray(plain), y, n_classes)
        self.relevance = relevance(self.forest, plain.shape[1])
        self.whitening = discriminant_axes(plain, targets)[0]
        best = np.argsort(-self.relevance, kind="stable")[:_PAIRED_COLUMNS]
        self.pairs = [best[side] for side in np.triu_indices(len(best))]
        self.rows = self._by_space(plain, self.ranks.own, self.shares.own)

    def of(self, points: Coded) -> BySpace:
        plain = self._matrix(points)[:, self.columns].clip(-_FURTHEST, _FURTHEST)
        return self._by_space(plain, self.ranks.of(plain), self.shares.of(points))

    def _matrix(self, rows: Coded) -> np.ndarray:
        """That a number is missing may itself say something."""
        return np.c_[self.plan.apply(rows), np.isnan(rows.values[:, self.gaps]) - self.gap_shares]

    def _by_space(self, plain: np.ndarray, ranks: np.ndarray, shares: np.ndarray) -> BySpace:
        # Halfway to the ranks, which shortens long tails.
        tamed = (plain.clip(-6, 6) + ranks) / 2
        return {
            "plain": plain,
            "ranks": ranks,
            "encoded": np.c_[plain, shares],
            "bent": np.c_[tamed, 0.7 * np.abs(ranks), 0.5 * np.maximum(plain.clip(max=6) - 0.7, 0)],
            "pairs": np.c_[tamed, 0.6 * ranks[:, self.pairs[0]] * ranks[:, self.pairs[1]]],
            "weighted": tamed * np.sqrt(self.relevance),
            "selective": tamed * self.relevance,
            "whitened": plain @ self.whitening,
        }
