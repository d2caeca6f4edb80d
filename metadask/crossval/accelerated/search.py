"""`GridSearchCV`. The inner splits of all outer splits are batched, and shared by the grid."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import get_scorer

from metadask.classifiers import Predictions
from metadask.crossval.accelerated.batch import (
    BatchAnswers,
    Declined,
    Learner,
    PointBatch,
    Predictor,
    Subsets,
    require,
)
from metadask.crossval.accelerated.model import AcceleratedModel
from metadask.crossval.accelerated.splits import SplitBatch, SplitRows, batches, unless_declined
from metadask.crossval.adaptor import OrdinaryModel, gives_probabilities
from metadask.crossval.estimators import Accelerated
from metadask.crossval.scorers import apply_scorers

_BY_COUNTING = (None, "accuracy", "balanced_accuracy")
# With more than two classes, what these make of a fold is left to scikit-learn.
_BY_RANKING = ("roc_auc", "average_precision", "top_k_accuracy")

Split = tuple[np.ndarray, np.ndarray]


class GridPoint(NamedTuple):
    """One point of a grid."""

    params: dict[str, Any]
    candidate: Accelerated


@dataclass(frozen=True, eq=False)
class Search(Learner):
    """`cv` is a number of stratified folds, or a splitter that always splits the same way."""

    settings: Sequence[GridPoint]
    cv: Any
    scoring: str | None
    passes_over_failures: bool

    takes_missing = True

    def fit(self, train: Subsets) -> Predictor:
        best = self._mean_scores(train).argmax(axis=0)
        places = {number: np.flatnonzero(best == number) for number in np.unique(best)}
        winners = [
            (own, _Refitted(self.settings[number].candidate, train.take(own)))
            for number, own in places.items()
        ]
        back = np.argsort(np.concatenate(list(places.values())))
        best_params = [self.settings[number].params for number in best]

        def predict(points: PointBatch, with_scores: bool) -> BatchAnswers:
            parts = [winner(PointBatch(points.X[own]), with_scores) for own, winner in winners]
            return BatchAnswers.joined(parts, back)._replace(best_params=best_params)

        return predict

    def _mean_scores(self, train: Subsets) -> np.ndarray:
        """``[setting, outer split]``. A setting that failed anywhere comes last."""
        truths: list[np.ndarray] = []

        def inner_splits() -> Iterator[SplitRows]:
            for X, y in zip(train.X, train.y, strict=True):
                for kept, held in self._splits(X, y):
                    truths.append(y[held])
                    yield SplitRows(X[kept], y[kept], X[held])

        positions, parts = [], []
        for batch in batches(inner_splits(), train.classes):
            truth = np.array([truths[position] for position in batch.positions])
            positions += batch.positions.tolist()
            parts.append([self._scores(each.candidate, batch, truth) for each in self.settings])
        require(len(positions) == len(truths))
        # In C order the means are summed as scikit-learn's are, and rounding breaks the same ties.
        scores = np.concatenate(parts, axis=1).take(np.argsort(positions), axis=1)
        means = scores.reshape(len(self.settings), len(train.X), -1).mean(axis=2)
        failed = np.isnan(means)
        require(~failed.all(axis=0) if self.passes_over_failures else ~failed)
        return np.where(failed, -np.inf, means)

    def _splits(self, X: np.ndarray, y: np.ndarray) -> list[Split]:
        if isinstance(self.cv, int):
            folds = _stratified_folds(y, self.cv)
            return [(folds != fold, folds == fold) for fold in range(self.cv)]
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(self.cv.split(X, y))
        except ValueError as error:
            raise Declined from error

    def _scores(self, candidate: Accelerated, batch: SplitBatch, truth: np.ndarray) -> np.ndarray:
        """One for each split, or NaN where the candidate raises."""
        values, train = np.full(len(truth), np.nan), batch.train
        with_scores = self.scoring not in _BY_COUNTING
        if with_scores:  # What a scorer makes of an absent class is left to scikit-learn.
            require([np.array_equal(np.unique(y), batch.present) for y in truth])
            truth = np.searchsorted(batch.present, truth)
        for places, found in _all_answers(candidate, batch, with_scores):
            if found.scores is None:
                values[places] = self._accuracies(batch.present[found.labels], truth[places])
                continue
            for at, place in enumerate(places):
                values[place] = self._score(candidate, found.of_split(at), truth[place], train)
        return values

    def _accuracies(self, labels: np.ndarray, truth: np.ndarray) -> Any:
        right = labels == truth
        if self.scoring != "balanced_accuracy":
            return right.mean(axis=1)
        counts = [
            (np.bincount(y, own), np.bincount(y)) for y, own in zip(truth, right, strict=True)
        ]
        return [np.mean(hits[sizes > 0] / sizes[sizes > 0]) for hits, sizes in counts]

    def _score(self, candidate: Any, found: Predictions, y: np.ndarray, train: Subsets) -> float:
        scorers = {"score": get_scorer(self.scoring)}
        probabilities = gives_probabilities(candidate)
        require(self.scoring not in _BY_RANKING or len(train.classes) == 2)
        [value], _ = apply_scorers(scorers, found, y, train.classes, probabilities=probabilities)
        require(np.isfinite(value))
        return float(value)


class _Refitted:
    """The winner of some splits. Where it is declined, the search is not done all over again."""

    def __init__(self, candidate: Accelerated, train: Subsets) -> None:
        self._candidate, self._train = candidate, train
        self._predictor: Predictor | None = None
        with unless_declined():
            self._predictor = candidate.chain.fit(train)

    def __call__(self, points: PointBatch, with_scores: bool) -> BatchAnswers:
        if self._predictor:
            with unless_declined():
                return self._predictor(points, with_scores)
        try:
            pairs = zip(self._models, points.X, strict=True)
            parts = [model.predict(rows, with_scores=with_scores) for model, rows in pairs]
        except Exception as error:
            raise Declined from error
        return BatchAnswers.joined([BatchAnswers.alone(part) for part in parts])

    @cached_property
    def _models(self) -> list[AcceleratedModel]:
        splits = zip(self._train.X, self._train.y, strict=True)
        return [AcceleratedModel(self._candidate, X, y, self._train.classes) for X, y in splits]


def _all_answers(
    candidate: Accelerated, batch: SplitBatch, with_scores: bool
) -> Iterator[tuple[np.ndarray, BatchAnswers]]:
    """scikit-learn fits the splits that are declined. Those on which it raises are left out."""
    is_open, train = np.ones(len(batch.positions), bool), batch.train
    for places, found in batch.answers(candidate.chain, with_scores):
        is_open[places] = False
        yield places, found
    for place in np.flatnonzero(is_open):
        X, y, points = train.X[place].copy(), train.y[place], batch.points.X[place]
        try:
            model = OrdinaryModel(candidate.estimator, X, y, train.classes, with_decisions=True)
            own = model.predict(points, with_scores=with_scores)
        except Exception:
            continue
        yield np.array([place]), BatchAnswers.alone(own)


def _stratified_folds(y: np.ndarray, n_folds: int) -> np.ndarray:
    """Each row's fold under `StratifiedKFold`, whose checks cost more than a search does.

    The classes, in the order of their first rows, are dealt round the folds. Each class's rows
    then take its folds in ascending order.
    """
    _, first_rows, counts = np.unique(y, return_index=True, return_counts=True)
    require(counts.max() >= n_folds)
    order = np.argsort(first_rows[y], kind="stable")
    dealt = first_rows[y[order]] * n_folds + np.arange(len(y)) % n_folds
    folds = np.empty(len(y), np.int64)
    folds[order] = np.sort(dealt) % n_folds
    return folds
