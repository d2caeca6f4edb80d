"""Predictions for any splits of a training set: they may overlap, skip rows or repeat them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers.batch import offsets_of
from metadask.common.errors import MetadaskError
from metadask.crossval.estimators import Accelerated, unwrapped
from metadask.crossval.training_set import NO_LABEL, OutOfFold, TrainingSet


class HeldOut(NamedTuple):
    """The `rows` to predict, and those to train on. None stands for all the others, in order."""

    rows: np.ndarray
    kept: np.ndarray | None = None

    @classmethod
    def of(cls, kept: np.ndarray, held: np.ndarray, n_rows: int) -> "HeldOut":
        fold = cls(held)
        is_fold = (np.diff(held) > 0).all() and np.array_equal(kept, fold.sides(n_rows)[0])
        return fold if is_fold else cls(held, kept)

    def sides(self, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        kept = np.delete(np.arange(n_rows), self.rows) if self.kept is None else self.kept
        return kept, self.rows


def predict_held_out(
    training: TrainingSet,
    estimators: Sequence[Any],
    splits: Sequence[HeldOut],
    *,
    with_scores: bool,
) -> list[OutOfFold]:
    """Each estimator's answers as one repeat, in which the splits' rows follow each other."""
    work = _Work(training, splits, with_scores)
    shape, n_classes = (1, int(work.offsets[-1])), len(training.classes)
    pairs = [(each, OutOfFold.empty(shape, n_classes, with_scores)) for each in estimators]
    if built_in := [pair for pair in pairs if training.is_compiled(pair[0])]:
        work.train(built_in)
    if accelerated := [pair for pair in pairs if isinstance(pair[0], Accelerated)]:
        work.accelerate(accelerated)
    for estimator, result in pairs:
        if not training.is_compiled(estimator):
            work.refit(unwrapped(estimator), result)
    return [result for _, result in pairs]


class _Work:
    def __init__(self, training: TrainingSet, splits: Sequence[HeldOut], with_scores: bool) -> None:
        self._training, self._splits, self._with_scores = training, splits, with_scores
        self._n_rows = len(training.y)
        self.offsets = offsets_of(np.array([len(split.rows) for split in splits]))

    def train(self, pairs: Sequence[tuple[Any, OutOfFold]]) -> None:
        """Built-in classifiers: all folds at once if the splits are folds, and else one by one."""
        try:
            if all(split.kept is None for split in self._splits):
                rows = np.concatenate([split.rows for split in self._splits])
                self._training.predict_folds(pairs, rows, self.offsets, np.arange(len(rows)))
            else:
                for number in range(len(self._splits)):
                    self._train_split(pairs, number)
        except MetadaskError as error:  # A split is past the limits of preprocessing.
            for _, result in pairs:
                result.fail(0, error)

    def accelerate(self, pairs: Sequence[tuple[Accelerated, OutOfFold]]) -> None:
        estimators, results = zip(*pairs, strict=True)
        sides = (split.sides(self._n_rows) for split in self._splits)
        answers = self._training.predict_splits(estimators, sides, with_scores=self._with_scores)
        with suppress(MetadaskError):  # It is raised again in `refit`.
            for found in answers:
                results[found.estimator].put(self._places(found.split), found.predictions)

    def refit(self, estimator: Any, result: OutOfFold) -> None:
        """The splits that have no answer yet."""
        lacking = np.flatnonzero(result.labels[0, self.offsets[:-1]] == NO_LABEL)
        try:
            for number in lacking.tolist():
                sides = self._splits[number].sides(self._n_rows)
                found = self._training.refit(estimator, *sides, with_scores=self._with_scores)
                result.put(self._places(number), found)
        except Exception as error:
            result.fail(0, error)

    def _train_split(self, pairs: Sequence[tuple[Any, OutOfFold]], number: int) -> None:
        kept, held = self._splits[number].sides(self._n_rows)
        X, points = self._training.matrices(kept, held)
        for estimator, result in pairs:
            try:
                if result.error is None:
                    model = estimator.train(X, self._training.y[kept], len(self._training.classes))
                    found = model.predict(points, with_scores=self._with_scores)
                    result.put(self._places(number), found)
            except Exception as error:
                result.fail(0, error)

    def _places(self, split: int) -> np.ndarray:
        return np.arange(self.offsets[split], self.offsets[split + 1])
