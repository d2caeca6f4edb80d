"""One training set, on which any number of classifiers are cross-validated and fitted.

Built-in classifiers answer many folds in one compiled call. Every other estimator is refitted on
each fold. Both see the same preprocessing, fitted on that fold's training rows alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metadask.classifiers import FoldBatch, Predictions, held_out_rows
from metadask.crossval.adaptor import Answers, OrdinaryModel, model_input
from metadask.crossval.estimators import is_built_in
from metadask.crossval.fold_loop import refit_folds
from metadask.tables import Plan, Rows, fit_plan, prepare_folds

# How many float64 values one batch of folds, or one tile of test points, may take.
_BATCH_CELLS = 6_000_000

NO_LABEL = -1


@dataclass(eq=False)
class OutOfFold:
    """``labels[repeat, row]`` and ``scores[repeat, row, class]``, as codes of the classes.

    A repeat in which the estimator raised holds `NO_LABEL` and NaN, and `error` says why.
    """

    labels: np.ndarray
    scores: np.ndarray | None
    caveat: str | None = None
    error: Exception | None = None

    @classmethod
    def empty(cls, shape: tuple[int, ...], n_classes: int, with_scores: bool) -> "OutOfFold":
        scores = np.full((*shape, n_classes), np.nan) if with_scores else None
        return cls(np.full(shape, NO_LABEL), scores)

    def put(self, places: np.ndarray, predictions: Predictions) -> None:
        """Fill in rows, given as ``repeat * n_rows + row``."""
        self.labels.reshape(-1)[places] = predictions.labels
        if self.scores is not None:
            self.scores.reshape(self.labels.size, -1)[places] = predictions.scores
        self.caveat = self.caveat or predictions.caveat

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
    """

    def __init__(self, train: Rows, *, preprocess: bool) -> None:
        self.train = train
        self.preprocess = preprocess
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
        compiled = []
        for estimator, result in zip(estimators, results, strict=True):
            if self.is_compiled(estimator):
                compiled.append((estimator, result))
            else:
                self._refit_folds(estimator, folds, result)
        for batch, places in self._batches(folds) if compiled else ():
            for estimator, result in compiled:
                try:
                    if result.error is None:
                        result.put(places, estimator.predict_folds(batch, with_scores=with_scores))
                except Exception as error:
                    result.fail(slice(None), error)
        return results

    def counts_outside(self, folds: np.ndarray) -> np.ndarray:
        """``counts[repeat, fold, class]`` of the rows that each fold trains on."""
        shape = len(folds), folds.max() + 1, len(self.classes)
        places = (np.arange(shape[0])[:, None] * shape[1] + folds) * shape[2] + self.y
        held = np.bincount(places.ravel(), minlength=shape[0] * shape[1] * shape[2])
        return np.bincount(self.y) - held.reshape(shape)

    def fit(self, estimator: Any) -> "Fitted":
        """The estimator trained on all the rows."""
        if self.is_compiled(estimator):
            return Fitted(self, estimator.train(self._matrix, self.y, len(self.classes)))
        return Fitted(self, OrdinaryModel(estimator, self.X.copy(), self.y, self.classes))

    def answers(self, estimator: Any, points: Rows, classes: np.ndarray) -> Answers:
        """Fit, and answer in codes of the sorted `classes`, of which training may lack some."""
        known = np.searchsorted(classes, self.classes)
        if self.is_compiled(estimator):
            found = self.fit(estimator).predict(points, with_scores=True)
            return Answers.compiled(estimator, found).among(known, len(classes))
        model = OrdinaryModel(estimator, self.X.copy(), known[self.y], classes)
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

    def _batches(self, folds: np.ndarray) -> Iterator[tuple[FoldBatch, np.ndarray]]:
        n_rows, n_classes = len(self.y), len(self.classes)
        held_out, offsets = held_out_rows(folds)
        places = held_out + np.arange(len(held_out)) // n_rows * n_rows
        if not self.preprocess:
            views = np.asarray(self._matrix)[None]
            yield FoldBatch(views, self.y, n_classes, held_out, offsets), places
            return
        coded = self.train.coded
        # A fold needs room for its view and for the distances between its rows.
        step = max(1, _BATCH_CELLS // (n_rows * (coded.max_width(n_rows) + n_rows)))
        for first in range(0, len(offsets) - 1, step):
            ends = offsets[first : first + step + 1]
            part, starts = slice(ends[0], ends[-1]), ends - ends[0]
            views = prepare_folds(coded, held_out[part], starts)
            yield FoldBatch(views, self.y, n_classes, held_out[part], starts), places[part]

    def _refit_folds(self, estimator: Any, folds: np.ndarray, result: OutOfFold) -> None:
        def predict(kept: np.ndarray, held: np.ndarray) -> Predictions:
            train, test = self.train.take(kept), self.train.take(held)
            if self.preprocess:
                plan = fit_plan(train.coded)
                X, points = plan.apply(train.coded), plan.apply(test.coded)
            else:
                X, points = train.raw, test.raw
            model = OrdinaryModel(estimator, X, self.y[kept], self.classes)
            return model.predict(points, with_scores=result.scores is not None)

        rows = np.arange(len(self.y))
        for repeat, numbers in enumerate(folds):
            for held, found in refit_folds(predict, numbers, rows):
                if isinstance(found, Exception):
                    result.fail(repeat, found)
                    break
                result.put(repeat * len(rows) + held, found)


@dataclass(eq=False)
class Fitted:
    """A classifier trained on all the rows of a training set."""

    training_set: TrainingSet
    model: Any

    def predict(self, rows: Rows, *, with_scores: bool = False) -> Predictions:
        """Predict rows that are coded like the training rows."""
        parts = [self.model.predict(tile, with_scores=with_scores) for tile in self._tiles(rows)]
        return parts[0] if len(parts) == 1 else Predictions.joined(parts)

    def _tiles(self, rows: Rows) -> Iterator[Any]:
        for tile in rows.tiles():
            if self.training_set.preprocess:
                yield from self.training_set.encoded_tiles(tile)
            else:
                yield model_input(self.model, tile)
