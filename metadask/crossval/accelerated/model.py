"""The two ways into the compiled route: many splits at once, and one fit that predicts later."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers import Predictions
from metadask.crossval.accelerated.batch import BatchAnswers, PointBatch, Predictor, Subsets
from metadask.crossval.accelerated.splits import (
    SplitRows,
    as_matrix,
    batches,
    suits,
    unless_declined,
)
from metadask.crossval.adaptor import DECISIONS, Answers, OrdinaryModel, score_kind, widened
from metadask.crossval.estimators import Accelerated

# Points are predicted in tiles that stay in the processor's cache.
_TILE_CELLS, _LEAST_TILE = 200_000, 512


class SplitAnswer(NamedTuple):
    """Of one estimator on one split, both by position. A search says what it chose."""

    estimator: int
    split: int
    predictions: Predictions
    best_params: dict[str, Any] | None


def predict_splits(
    estimators: Sequence[Accelerated],
    splits: Iterable[SplitRows],
    classes: np.ndarray,
    *,
    with_scores: bool,
) -> Iterator[SplitAnswer]:
    """The answers in any order. What is missing was declined, and is scikit-learn's to fit."""
    kinds = [score_kind(each) for each in estimators]
    for batch in batches(splits, classes):
        for number, estimator in enumerate(estimators):
            for places, own in batch.answers(estimator.chain, with_scores):
                found = _among(own, batch.present, len(classes), kinds[number])
                for at, split in enumerate(batch.positions[places].tolist()):
                    chosen = own.best_params[at] if own.best_params else None
                    yield SplitAnswer(number, split, found.of_split(at), chosen)


def _among(found: BatchAnswers, present: np.ndarray, n_classes: int, kind: int) -> BatchAnswers:
    """With its classes at the positions `present` among more."""
    scores, decisions = (
        values if values is None else widened(values, present, n_classes, own_kind)
        for values, own_kind in [(found.scores, kind), (found.decisions, DECISIONS)]
    )
    return BatchAnswers(present[found.labels], scores, None, decisions)


class AcceleratedModel:
    """Like an `OrdinaryModel`, and it makes one for the rows that the compiled route declines."""

    def __init__(self, accelerated: Accelerated, X: Any, y: np.ndarray, classes: np.ndarray):
        self._training = accelerated.estimator, X, y, classes
        self._classes, self._present, self._kind = classes, np.unique(y), score_kind(accelerated)
        self._predictor: Predictor | None = None
        matrix, own = as_matrix(X), classes[self._present]
        if matrix is not None and suits(matrix.shape, own):
            self._shape, codes = matrix.shape, np.searchsorted(self._present, y)
            with unless_declined():
                train = Subsets(np.ascontiguousarray(matrix)[None], codes[None], own)
                self._predictor = accelerated.chain.fit(train)
        if self._predictor is None:
            self._ordinary  # noqa: B018  A fit that fails must fail now.

    def predict(self, points: Any, *, with_scores: bool) -> Predictions:
        found = self._compiled(points, with_scores)
        return found or self._ordinary.predict(points, with_scores=with_scores)

    def answers(self, points: Any) -> Answers:
        if found := self._compiled(points, with_scores=True):
            return Answers(found.labels, np.asarray(found.scores), self._kind)
        return self._ordinary.answers(points)

    def linear_rule(self) -> None:
        """None, so that true errors are measured on the same test rows by either route."""

    def best_params(self) -> dict[str, Any] | None:
        matrix = as_matrix(self._training[1])
        if self._predictor and matrix is not None:
            with unless_declined():
                chosen = self._predictor(PointBatch(matrix[None, :1]), False).best_params
                return chosen[0] if chosen else None
        return self._ordinary.best_params()

    @cached_property
    def _ordinary(self) -> OrdinaryModel:
        estimator, X, y, classes = self._training
        return OrdinaryModel(estimator, X.copy(), y, classes, with_decisions=True)

    def _compiled(self, points: Any, with_scores: bool) -> Predictions | None:
        matrix = as_matrix(points) if self._predictor else None
        if matrix is None or not len(matrix) or matrix.shape[1] != self._shape[1]:
            return None
        step = max(_TILE_CELLS // sum(self._shape), _LEAST_TILE)
        with unless_declined():
            tiles = (matrix[start : start + step] for start in range(0, len(matrix), step))
            return Predictions.joined([self._on_tile(tile, with_scores) for tile in tiles])
        return None

    def _on_tile(self, tile: np.ndarray, with_scores: bool) -> Predictions:
        assert self._predictor is not None
        found = self._predictor(PointBatch(tile[None]), with_scores)
        return _among(found, self._present, len(self._classes), self._kind).of_split(0)
