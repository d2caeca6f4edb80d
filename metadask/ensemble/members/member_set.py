"""All the members on one training set: their out-of-fold scores, and their fits to every row."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from metadask import classifiers
from metadask.classifiers import CompiledClassifier, Model
from metadask.common.seeds import rng_for
from metadask.crossval import TrainingSet
from metadask.crossval.fold_loop import splits
from metadask.ensemble.fit_cache import FitCache
from metadask.ensemble.members.catalogue import MOST_ROWS, SPECIAL, STANDARD
from metadask.ensemble.members.special import SpecialMembers
from metadask.tables import Coded

GIVE_PROBABILITIES = np.array(
    [classifiers.get(kind).gives_probabilities for kind, _ in STANDARD.values()]
    + [each.classifier is None or each.classifier.gives_probabilities for each in SPECIAL.values()]
)

FEW_FOLDS = 5
"""The costlier classifiers are validated on the folds taken in pairs."""

_TILE_CELLS = 2_000_000
_MANY_ROWS = 3_000


def folds_for(n_rows: int) -> int:
    """With many rows, holding out a fifth of them changes a classifier little."""
    return 10 if n_rows <= 500 else FEW_FOLDS


def out_of_fold_scores(cache: FitCache) -> np.ndarray:
    """``[member, row, class]``, on the first repeat of the cache's folds.

    The standard members stay in the cache, where a selector finds them as its candidates.
    """
    rows, n_classes = cache.training_set, len(cache.training_set.classes)
    held = cache.out_of_fold(_standard_members(len(rows.y)))
    # One that fails, as past the limits of its memory, is left with no opinion.
    standard = [np.nan_to_num(np.asarray(each.scores)[0], neginf=-np.inf) for each in held]
    special = np.empty((len(SPECIAL), len(rows.y), n_classes))
    coded, folds = rows.train.coded, cache.folds[0] % FEW_FOLDS
    for kept, tested in splits(folds, np.arange(len(rows.y))):
        fitted = SpecialMembers(coded.take(kept), rows.y[kept], n_classes)
        special[:, tested] = fitted.scores(coded.take(tested))
    return np.r_[standard, special]


class FittedMembers:
    """The members, fitted to every row."""

    def __init__(self, rows: TrainingSet) -> None:
        self.plan = rows.plan
        self.standard = [rows.fit(each).model for each in _standard_members(len(rows.y))]
        self.special = SpecialMembers(rows.train.coded, rows.y, len(rows.classes))

    def scores(self, points: Coded) -> np.ndarray:
        """``[member, point, class]``"""
        X = self.plan.apply(points, order="F")
        standard = [model.predict(X, with_scores=True).scores for model in self.standard]
        return np.r_[standard, self.special.scores(points)]


def point_tiles(n_points: int, n_classes: int, width: int) -> Iterator[np.ndarray]:
    """Runs of points that are short enough to hold all that is worked out for them."""
    step = max(1, _TILE_CELLS // max(1_000, 25 * n_classes, width))
    return (np.arange(start, min(start + step, n_points)) for start in range(0, n_points, step))


class OnSomeRows(CompiledClassifier):
    """A classifier trained on a sample of the rows."""

    def __init__(self, classifier: CompiledClassifier, n_rows: int) -> None:
        self.classifier, self.n_rows = classifier, n_rows

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        kept = rng_for(0, "members").permutation(len(y))[: self.n_rows]
        return self.classifier.train(X[kept], y[kept], n_classes)


def _standard_members(n_rows: int) -> list[Any]:
    members = [classifiers.get(kind, **options) for kind, options in STANDARD.values()]
    if n_rows <= _MANY_ROWS:
        return members
    return [
        OnSomeRows(member.set_params(n_estimators=member.n_estimators // 2), MOST_ROWS)
        if hasattr(member, "n_estimators")
        else OnSomeRows(member, _MANY_ROWS)
        for member in members
    ]
