"""Classifiers' answers on one training set, each worked out once however many blends use it."""

from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from metadask.classifiers import Predictions
from metadask.crossval import Fitted, OutOfFold, TrainingSet, is_built_in
from metadask.crossval.accelerated import accelerated_if_known
from metadask.ensemble.blend import Blend
from metadask.tables import Rows


def recipe_of(estimator: Any) -> Hashable:
    """Equal for built-in classifiers with equal parameters. Any other estimator is its own."""
    if not is_built_in(estimator):
        return id(estimator)
    if isinstance(estimator, Blend):
        return tuple(map(recipe_of, estimator.members)), bool(estimator.balanced)
    return type(estimator).__qualname__, repr(sorted(vars(estimator).items()))


class FitCache:
    """A training set with its ``folds[repeat, row]``."""

    def __init__(self, training_set: TrainingSet, folds: np.ndarray) -> None:
        self.training_set, self.folds = training_set, folds
        self._out_of_fold: dict[Hashable, OutOfFold] = {}
        self._fitted: dict[Hashable, Fitted] = {}
        self._predictions: dict[tuple[Hashable, Rows], Predictions] = {}

    def out_of_fold(self, estimators: Sequence[Any]) -> list[OutOfFold]:
        parts = {recipe_of(part): part for part in self._parts(estimators)}
        new = {key: part for key, part in parts.items() if key not in self._out_of_fold}
        routed = [accelerated_if_known(part) for part in new.values()]
        results = self.training_set.out_of_fold(routed, self.folds, with_scores=True)
        self._out_of_fold.update(zip(new, results, strict=True))
        return [self._assembled(estimator) for estimator in estimators]

    def predict(self, estimator: Any, rows: Rows) -> Predictions:
        """Labels and scores from a fit to all the training rows."""
        if self._is_blend(estimator):
            scores = [self.predict(member, rows).scores for member in estimator.members]
            return estimator.from_members(scores, np.bincount(self.training_set.y))
        key = recipe_of(estimator)
        if key not in self._fitted:
            self._fitted[key] = self.training_set.fit(estimator)
        if (key, rows) not in self._predictions:
            self._predictions[key, rows] = self._fitted[key].predict(rows, with_scores=True)
        return self._predictions[key, rows]

    def _is_blend(self, estimator: Any) -> bool:
        return isinstance(estimator, Blend) and self.training_set.is_compiled(estimator)

    def _parts(self, estimators: Sequence[Any]) -> Iterator[Any]:
        for estimator in estimators:
            yield from self._parts(estimator.members) if self._is_blend(estimator) else [estimator]

    def _assembled(self, estimator: Any) -> OutOfFold:
        if not self._is_blend(estimator):
            return self._out_of_fold[recipe_of(estimator)]
        members = [self._assembled(member) for member in estimator.members]
        for member in members:
            if member.error is not None:
                return member
        scores = [np.reshape(np.asarray(each.scores), (self.folds.size, -1)) for each in members]
        labels, shares, _ = estimator.from_members(scores, self._training_counts)
        caveat = next((member.caveat for member in members if member.caveat), None)
        shape = self.folds.shape
        return OutOfFold(labels.reshape(shape), shares.reshape(*shape, -1), caveat)

    @cached_property
    def _training_counts(self) -> np.ndarray:
        """For each held-out row of each repeat, the class counts of the rows outside its fold."""
        counts = self.training_set.counts_outside(self.folds)
        return counts[np.arange(len(counts))[:, None], self.folds].reshape(self.folds.size, -1)
