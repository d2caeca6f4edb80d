"""All the members on one training set: their out-of-fold scores, and their fits to every row."""

from typing import Any

import numpy as np
from sklearn.base import clone

from metadask import classifiers
from metadask.classifiers import CompiledClassifier, Model
from metadask.common.seeds import rng_for
from metadask.crossval.fold_loop import splits
from metadask.ensemble.fit_cache import FitCache
from metadask.ensemble.members.catalogue import SPECIAL, STANDARD
from metadask.ensemble.members.special import SpecialMembers
from metadask.tables import Coded

GIVE_PROBABILITIES = np.array(
    [classifiers.get(kind).gives_probabilities for kind, _ in STANDARD.values()]
    + [each.classifier is None or each.classifier.gives_probabilities for each in SPECIAL.values()]
)

_SPECIAL_FOLDS = 5
_MANY_ROWS = 3_000


def folds_for(n_rows: int) -> int:
    """With many rows, holding out a fifth of them changes a classifier little."""
    return 10 if n_rows <= 500 else 5


class MemberSet:
    """The standard members come from `cache`, which a selector shares for its candidates.

    Attributes
    ----------
    out_of_fold : scores ``[member, row, class]``, on the cache's first repeat of folds
    """

    def __init__(self, cache: FitCache) -> None:
        rows, n_classes = cache.training_set, len(cache.training_set.classes)
        standard = _standard_members(len(rows.y))
        held = cache.out_of_fold(standard)
        for result in held:
            if result.error is not None:
                raise result.error
        special = np.empty((len(SPECIAL), len(rows.y), n_classes))
        coded, folds = rows.train.coded, cache.folds[0] % _SPECIAL_FOLDS
        for kept, tested in splits(folds, np.arange(len(rows.y))):
            fitted = SpecialMembers(coded.take(kept), rows.y[kept], n_classes)
            special[:, tested] = fitted.scores(coded.take(tested))
        self.out_of_fold = np.r_[[np.asarray(each.scores)[0] for each in held], special]
        self.plan = rows.plan
        self.standard = [rows.fit(estimator).model for estimator in standard]
        self.special = SpecialMembers(coded, rows.y, n_classes)

    def scores(self, points: Coded) -> np.ndarray:
        """``[member, point, class]``"""
        X = self.plan.apply(points, order="F")
        standard = [model.predict(X, with_scores=True).scores for model in self.standard]
        return np.r_[standard, self.special.scores(points)]


class OnSomeRows(CompiledClassifier):
    """A classifier whose cost grows too fast, trained on a sample of the rows."""

    def __init__(self, classifier: CompiledClassifier) -> None:
        self.classifier = classifier

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        kept = rng_for(0, "members").permutation(len(y))[:_MANY_ROWS]
        return self.classifier.train(X[kept], y[kept], n_classes)


def _standard_members(n_rows: int) -> list[Any]:
    members = [classifiers.get(kind, **options) for kind, options in STANDARD.values()]
    if n_rows <= _MANY_ROWS:
        return members
    return [
        clone(member).set_params(n_estimators=member.n_estimators // 2)
        if hasattr(member, "n_estimators")
        else OnSomeRows(member)
        for member in members
    ]
