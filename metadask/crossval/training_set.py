"""One training set, on which any number of classifiers are cross-validated and fitted.

Built-in and `Accelerated` classifiers answer many folds at once. Every other estimator is refitted
on each fold. All see the same preprocessing, fitted on that fold's training rows alone.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import starmap
from typing import Any

import numpy as np

from metadask.classifiers import FoldBatch, Model, Predictions, held_out_rows
from metadask.common.errors import MetadaskError
from metadask.common.jit import kernel
from metadask.crossval.accelerated import (
    AcceleratedModel,
    SplitAnswer,
    SplitRows,
    as_matrix,
    predict_splits,
)
from metadask.crossval.adaptor import Answers, OrdinaryModel, model_input
from metadask.crossval.estimators import Accelerated, is_built_in, unwrapped
from metadask.crossval.fold_loop import refit_folds, splits
from metadask.tables import Plan, Rows, fit_plan, prepare_folds

# How many float64 values one batch of folds, or one tile of test points, may take.
_BATCH_CELLS = 6_000_000

NO_LABEL = -1


@dataclass(eq=False)
class OutOfFold:
    """``labels[repeat, row]`` and ``scores[repeat, row, class]``, as codes of the classes.

    A repeat in which the estimator raised holds `NO_LABEL` and NaN, and `error` says why.
    `decisions` are those of `Predictions`, shaped as `scores`, and NaN where a fold gave none.
    """

    labels: np.ndarray
    scores: np.ndarray | None
    caveat: str | None = None
    error: Exception | None = None
    decisions: np.ndarray | None = None

    @classmethod
    def empty(cls, shape: tuple[int, ...], n_classes: int, with_scores: bool) -> "OutOfFold":
        scores = np.full((*shape, n_classes), np.nan) if with_scores else None
        return cls(np.full(shape, NO_LABEL), scores)

    def put(self, places: np.ndarray, predictions: Predictions) -> None:
        """Fill in rows, given as ``repeat * n_rows + row``."""
        self.labels.reshape(-1)[places] = predictions.labels
        if self.scores is not None:
            self.scores.reshape(self.labels.size, -1)[places] = predictions.scores
            if predictions.decisions is not None:
                if self.decisions is None:
                    self.decisions = np.full(self.scores.shape, np.nan)
                self.decisions.reshape(self.labels.size, -1)[places] = predictions.decisions
        self.caveat = self.caveat or predictions.caveat

    def pooled(self, repeat: int) -> Predictions:
        scores, decisions = (a if a is None else a[repeat] for a in (self.scores, self.decisions))
        return Predictions(self.labels[repeat], scores).with_decisions(decisions)

    def fail(self, repeats: int | slice, error: Exception) -> None:
        self.labels[repeats] = NO_LABEL
        if self.scores is not None:
            self.scores[repeats] = np.nan
        self.error = self.error or error


class TrainingSet:
    """
    Attributes
    ----------
    classes : the sorted labels that occur in the training rows
    y : the training labels, as positions in `classes`
    with_decisions : whether scores must come with any `Predictions.decisions`, at a further call
    """

    def __init__(self, train: Rows, *, preprocess: bool, with_decisions: bool = False) -> None:
        self.train = train
        self.preprocess = preprocess
        self.with_decisions = with_decisions
        self._present = np.bincount(train.codes, minlength=len(train.classes)) > 0
        self.classes = train.classes[self._present]
        self.y = self.codes_of(train)
        self._last_encoded: tuple[Rows, np.ndarray] | None = None

    def codes_of(self, rows: Rows) -> np.ndarray:
        """The labels of rows from the same source. Unseen classes come after `classes`."""
        if len(self.classes) == len(self._present):
            return rows.codes
        return np.argsort(np.argsort(~self._present, kind="stable"))[rows.codes]

    @property
    def all_classes(self) -> np.ndarray:
        """`classes`, and then the unseen ones."""
        return np.concatenate([self.classes, self.train.classes[~self._present]])

    @cached_property
    def plan(self) -> Plan:
        return fit_plan(self.train.coded)

    @cached_property
    def X(self) -> Any:
        """The training rows as the classifiers get them."""
        return self.plan.apply(self.train.coded) if self.preprocess else self.train.raw

    def is_compiled(self, estimator: Any) -> bool:
        return is_built_in(estimator) and self._matrix is not None

    def out_of_fold(
        self, estimators: Sequence[Any], folds: np.ndarray, *, with_scores: bool = False
    ) -> list[OutOfFold]:
        """Each estimator's predictions for the rows that ``folds[repeat, row]`` holds out."""
        results = [OutOfFold.empty(folds.shape, len(self.classes), with_scores) for _ in estimators]
        pairs, compiled = list(zip(estimators, results, strict=True)), []
        if accelerated := [pair for pair in pairs if isinstance(pair[0], Accelerated)]:
            self._accelerate_folds(accelerated, folds, with_scores)
        for estimator, result in pairs:
            if self.is_compiled(estimator):
                compiled.append((estimator, result))
            else:
                self._refit_folds(unwrapped(estimator), folds, result)
        if compiled:
            held_out, offsets = held_out_rows(folds)
            places = held_out + np.arange(0, folds.size, len(self.y)).repeat(len(self.y))
            self.predict_folds(compiled, held_out, offsets, places)
        return results

    def predict_folds(
        self,
        pairs: Sequence[tuple[Any, OutOfFold]],
        held_out: np.ndarray,
        offsets: np.ndarray,
        places: np.ndarray,
    ) -> None:
        """Put built-in classifiers' answers for folds, as a `FoldBatch` has them, at `places`."""
        for batch, part in self._batches(held_out, offsets):
            for estimator, result in pairs:
                try:
                    if result.error is None:
                        found = estimator.predict_folds(
                            batch, with_scores=result.scores is not None
                        )
                        result.put(places[part], found)
                except Exception as error:
                    result.fail(slice(None), error)

    def matrices(self, kept: np.ndarray, held: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both sides of a split, as a built-in classifier trains on and predicts them."""
        matrix = np.asarray(self._matrix)
        X, points = self._split(kept, held) if self.preprocess else (matrix[kept], matrix[held])
        return np.ascontiguousarray(X), np.asfortranarray(points)

    def predict_splits(
        self,
        estimators: Sequence[Accelerated],
        kept_and_held: Iterable[tuple[np.ndarray, np.ndarray]],
        *,
        with_scores: bool = False,
    ) -> Iterator[SplitAnswer]:
        """The compiled route's answers, for any rows to train on, with repeats, and to predict.

        A split that it declines gets no answer, and is for `refit`.
        """
        matrix = None if self.preprocess else as_matrix(self.train.raw)
        if matrix is None and not self.preprocess:
            return iter(())

        def rows(kept: np.ndarray, held: np.ndarray) -> SplitRows:
            X, points = self._split(kept, held) if matrix is None else (matrix[kept], matrix[held])
            return SplitRows(X, self.y[kept], points)

        found = starmap(rows, kept_and_held)
        return predict_splits(estimators, found, self.classes, with_scores=with_scores)

    def refit(
        self, estimator: Any, kept: np.ndarray, held: np.ndarray, *, with_scores: bool = False
    ) -> Predictions:
        """One split, by the ordinary route."""
        X, points = self._split(kept, held)
        y = self.y[kept]
        model = OrdinaryModel(estimator, X, y, self.classes, with_decisions=self.with_decisions)
        return model.predict(points, with_scores=with_scores)

    def counts_outside(self, folds: np.ndarray) -> np.ndarray:
        """``counts[repeat, fold, class]`` of the rows that each fold trains on."""
        return _counts_outside(folds, self.y, len(self.classes))

    def fit(self, estimator: Any) -> "Fitted":
        """The estimator trained on all the rows."""
        if self.is_compiled(estimator):
            return Fitted(self, estimator.train(self._matrix, self.y, len(self.classes)))
        return Fitted(self, self._model(estimator, self.y, self.classes))

    def answers(self, estimator: Any, points: Rows, classes: np.ndarray) -> Answers:
        """Fit, and answer in codes of the sorted `classes`, of which training may lack some."""
        known = np.searchsorted(classes, self.classes)
        if self.is_compiled(estimator):
            found = self.fit(estimator).predict(points, with_scores=True)
            return Answers.compiled(estimator, found).among(known, len(classes))
        model = self._model(estimator, known[self.y], classes)
        return model.answers(self.plan.apply(points.coded) if self.preprocess else points.raw)

    def encoded_tiles(self, rows: Rows) -> Iterator[np.ndarray]:
        """Other rows under the training rows' preprocessing, in tiles of bounded size."""
        step = max(1, _BATCH_CELLS // self.plan.width)
        if len(rows) > step:
            for start in range(0, len(rows), step):
                tile = np.arange(start, min(start + step, len(rows)))
                yield self.plan.apply(rows.coded.take(tile), order="F")
            return
        if self._last_encoded is None or self._last_encoded[0] is not rows:
            self._last_encoded = rows, self.plan.apply(rows.coded, order="F")
        yield self._last_encoded[1]

    @cached_property
    def _matrix(self) -> np.ndarray | None:
        matrix = self.X if self.preprocess else self.train.matrix
        return None if matrix is None else np.ascontiguousarray(matrix)

    def _batches(
        self, held_out: np.ndarray, offsets: np.ndarray
    ) -> Iterator[tuple[FoldBatch, slice]]:
        n_rows, n_classes = len(self.y), len(self.classes)
        if not self.preprocess:
            views = np.asarray(self._matrix)[None]
            yield FoldBatch(views, self.y, n_classes, held_out, offsets), slice(None)
            return
        coded = self.train.coded
        # A fold needs room for its view and for the distances between its rows.
        step = max(1, _BATCH_CELLS // (n_rows * (coded.max_width(n_rows) + n_rows)))
        for first in range(0, len(offsets) - 1, step):
            ends = offsets[first : first + step + 1]
            part, starts = slice(ends[0], ends[-1]), ends - ends[0]
            views = prepare_folds(coded, held_out[part], starts)
            yield FoldBatch(views, self.y, n_classes, held_out[part], starts), part

    def _model(self, estimator: Any, y: np.ndarray, classes: np.ndarray) -> Any:
        if isinstance(estimator, Accelerated):
            return AcceleratedModel(estimator, self.X, y, classes)
        X = self.X.copy()
        return OrdinaryModel(estimator, X, y, classes, with_decisions=self.with_decisions)

    def _split(self, kept: np.ndarray, held: np.ndarray) -> tuple[Any, Any]:
        """Both sides as the classifiers get them."""
        train, test = self.train.take(kept), self.train.take(held)
        if not self.preprocess:
            return train.raw, test.raw
        plan = fit_plan(train.coded)
        return plan.apply(train.coded), plan.apply(test.coded)

    def _accelerate_folds(
        self, pairs: Sequence[tuple[Accelerated, OutOfFold]], folds: np.ndarray, with_scores: bool
    ) -> None:
        rows, places = np.arange(len(self.y)), []

        def every_split() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for repeat, numbers in enumerate(folds):
                for kept, held in splits(numbers, rows):
                    places.append(repeat * len(rows) + held)
                    yield kept, held

        estimators, results = zip(*pairs, strict=True)
        with suppress(MetadaskError):  # A fold past the limits of preprocessing fails in `refit`.
            for found in self.predict_splits(estimators, every_split(), with_scores=with_scores):
                results[found.estimator].put(places[found.split], found.predictions)

    def _refit_folds(self, estimator: Any, folds: np.ndarray, result: OutOfFold) -> None:
        """Fill in the folds that have no answer yet."""
        predict = partial(self.refit, estimator, with_scores=result.scores is not None)
        for repeat, numbers in enumerate(folds):
            rows = np.flatnonzero(result.labels[repeat] == NO_LABEL)
            for held, found in refit_folds(predict, numbers, rows):
                if isinstance(found, Exception):
                    result.fail(repeat, found)
                    break
                result.put(repeat * len(numbers) + held, found)


@kernel
def _counts_outside(folds: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    n_folds, totals = 0, np.zeros(n_classes, np.int64)
    for row in range(len(y)):
        totals[y[row]] += 1
        for repeat in range(len(folds)):
            n_folds = max(n_folds, folds[repeat, row] + 1)
    counts = np.empty((len(folds), n_folds, n_classes), np.int64)
    for repeat in range(len(folds)):
        for fold in range(n_folds):
            for c in range(n_classes):
                counts[repeat, fold, c] = totals[c]
        for row in range(len(y)):
            counts[repeat, folds[repeat, row], y[row]] -= 1
    return counts


@dataclass(eq=False)
class Fitted:
    """A classifier trained on all the rows of a training set."""

    training_set: TrainingSet
    model: Any

    def predict(self, rows: Rows, *, with_scores: bool = False) -> Predictions:
        """Predict rows that are coded like the training rows."""
        parts = [self.model.predict(tile, with_scores=with_scores) for tile in self._tiles(rows)]
        return parts[0] if len(parts) == 1 else Predictions.joined(parts)

    def prepare(self, rows: Rows) -> None:
        """Draw and encode the rows now: all classifiers share that, so none is timed for it."""
        next(self._tiles(rows), None)

    def best_params(self) -> Mapping[str, Any] | None:
        """What it chose, if it is a search."""
        return None if isinstance(self.model, Model) else self.model.best_params()

    def _tiles(self, rows: Rows) -> Iterator[Any]:
        for tile in rows.tiles():
            if self.training_set.preprocess:
                yield from self.training_set.encoded_tiles(tile)
            else:
                yield model_input(self.model, tile)
