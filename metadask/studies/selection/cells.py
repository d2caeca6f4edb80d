"""The results of one dataset: its classifiers' errors, and facts about the dataset itself."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from metadask.classifiers import Predictions
from metadask.crossval import Fitted, OutOfFold, TrainingSet, error_rate, is_built_in
from metadask.crossval.adaptor import gives_probabilities
from metadask.crossval.estimators import Accelerated
from metadask.engine import Cell
from metadask.store import Status
from metadask.studies.job import joined_causes
from metadask.studies.selection.recording import MOST_PARAMS_BYTES, Recording
from metadask.studies.timing import timed
from metadask.tables import Rows
from metadask.universes.base import Draw

T = TypeVar("T")

TEST_SET, CLOSED_FORM = 1, 2

ONE_CLASS = "a training fold holds one class, so that class is predicted"


@dataclass(eq=False)
class DatasetCells:
    """One dataset with its folds, shared by all the cells that a task computes on it."""

    options: Recording
    estimators: Mapping[str, Any]
    series: str
    drawn: Draw
    training: TrainingSet
    folds: np.ndarray
    with_truth: bool

    def __post_init__(self) -> None:
        self._fits: dict[str, tuple[Fitted, float]] = {}

    def classifier_cells(self, names: Sequence[str]) -> list[Cell]:
        with_scores = self.options.keep_predictions or bool(self.options.scoring)
        predict = partial(self.training.out_of_fold, folds=self.folds, with_scores=with_scores)
        results = self.each(names, predict, "cv")
        return [self._classifier_cell(name, *results[name]) for name in names]

    def each(
        self, names: Sequence[str], predict: Callable[[list[Any]], list[T]], stage: Hashable
    ) -> dict[str, tuple[T, float]]:
        """Each classifier's result and seconds. They share their work unless they are timed."""
        found: dict[str, tuple[T, float]] = {}
        for some in [[name] for name in names] if self.options.timing else [list(names)]:
            work = partial(predict, [self.estimators[name] for name in some])
            results, seconds = self._timed(some[0], stage, work)
            found |= {name: (each, seconds) for name, each in zip(some, results, strict=True)}
        return found

    def fitted(self, name: str) -> tuple[Fitted, float]:
        """The classifier trained on all the training rows, and the seconds that it took."""
        if name not in self._fits:
            if self.options.timing:
                self.training.X  # noqa: B018  All classifiers share the preprocessing.
            fit = partial(self.training.fit, self.estimators[name])
            self._fits[name] = self._timed(name, "fit", fit)
        return self._fits[name]

    def predicted(self, name: str, fitted: Fitted, rows: Rows) -> tuple[Predictions, float]:
        if self.options.timing:
            fitted.prepare(rows)
        predict = partial(fitted.predict, rows, with_scores=bool(self.options.scoring))
        return self._timed(name, "predict", predict)

    def scores(
        self, predictions: Predictions, y: np.ndarray, probabilities: bool = True
    ) -> tuple[np.ndarray, list[str]]:
        classes = self.training.all_classes
        return self.options.scores(self.series, predictions, y, classes, probabilities)

    def dataset_cell(self) -> Cell:
        """The sizes, and the majority-class rule, which stands in for a classifier that failed."""
        repeat_numbers = np.arange(len(self.folds))[:, None]
        labels = self._training_counts.argmax(axis=2)[repeat_numbers, self.folds]
        majority = int(np.bincount(self.training.y).argmax())
        values = {
            "n_rows": len(self.training.y),
            "n_test_rows": len(self.drawn.test),
            "n_folds": self._training_counts.shape[1],
            "majority_cv_error": error_rate(labels, self.training.y, self.options.metric),
            "majority_true_error": self._constant_rule_error(majority),
        }
        if self.options.scoring:
            certain = np.eye(len(self.training.classes))
            values["majority_cv_score"], _ = self._cv_scores(OutOfFold(labels, certain[labels]))
            guesses = np.full(len(self._test_y), majority)
            constant = Predictions(guesses, certain[guesses])
            values["majority_true_score"], _ = self.scores(constant, self._test_y)
        if self.options.keep_predictions:
            values["train_label"] = self.training.y
        return Cell(Status.OK, values)

    def _classifier_cell(self, name: str, result: OutOfFold, seconds: float) -> Cell:
        estimator = self.estimators[name]
        values: dict[str, Any] = {}
        if self.options.timing and result.error is None:
            values["cv_seconds"] = np.full(len(self.folds), seconds / len(self.folds))
        caveats = [self._one_class_caveat, result.caveat, *self._cv(estimator, result, values)]
        error = result.error
        if self.with_truth:
            try:
                caveats += self._truth(name, values)
            except Exception as raised:
                error = error or raised
        if error is not None:
            return Cell(Status.FAILED, values, error)
        caveat = joined_causes(caveats)
        return Cell(Status.FALLBACK if caveat else Status.OK, values, caveat)

    def _cv(self, estimator: Any, result: OutOfFold, values: dict[str, Any]) -> list[str]:
        values["cv_error"] = error_rate(result.labels, self.training.y, self.options.metric)
        if result.error is not None:
            values["cv_error"][result.labels[:, 0] < 0] = np.nan
        if self.options.keep_predictions and (result.labels >= 0).any():
            values["cv_label"], values["cv_class_score"] = result.labels, result.scores
            values["gives_probabilities"] = gives_probabilities(estimator)
        if not self.options.scoring:
            return []
        values["cv_score"], caveats = self._cv_scores(result, gives_probabilities(estimator))
        return caveats

    def _truth(self, name: str, values: dict[str, Any]) -> list[str | None]:
        options, (fitted, fit_seconds) = self.options, self.fitted(name)
        caveats = [_keep_params(fitted, values) if options.keep_params else None]
        rule = fitted.model.linear_rule() if self._has_closed_form else None
        if rule is not None:
            assert self.drawn.class_errors is not None
            values["true_error"] = self._over_classes(self.drawn.class_errors(*rule))
            values["truth_kind"] = CLOSED_FORM
            if not (options.scoring or options.timing):
                return [fitted.model.caveat]
        predictions, seconds = self.predicted(name, fitted, self.drawn.test)
        if options.timing:
            values["fit_seconds"], values["predict_seconds"] = fit_seconds, seconds
        if rule is None:
            values["true_error"] = error_rate(predictions.labels, self._test_y, options.metric)
            values["truth_kind"] = TEST_SET
        if options.scoring:
            probabilities = gives_probabilities(self.estimators[name])
            values["true_score"], reasons = self.scores(predictions, self._test_y, probabilities)
            caveats += reasons
        return [predictions.caveat, *caveats]

    def _cv_scores(
        self, result: OutOfFold, probabilities: bool = True
    ) -> tuple[np.ndarray, list[str]]:
        values, caveats = np.full((len(result.labels), len(self.options.scoring)), np.nan), []
        for repeat in np.flatnonzero(result.labels[:, 0] >= 0):
            pooled = result.pooled(int(repeat))
            values[repeat], reasons = self.scores(pooled, self.training.y, probabilities)
            caveats += reasons
        return values, caveats

    def _timed(self, name: str, stage: Hashable, work: Callable[[], T]) -> tuple[T, float]:
        estimator = self.estimators[name]
        is_compiled = is_built_in(estimator) or isinstance(estimator, Accelerated)
        return timed(work, (name, stage) if is_compiled and self.options.timing else None)

    @property
    def _has_closed_form(self) -> bool:
        return self.options.closed_form and self.drawn.class_errors is not None

    def _constant_rule_error(self, code: int) -> float:
        if self._has_closed_form:
            return self._over_classes(self.drawn.train.classes != self.training.classes[code])
        return float(error_rate(np.array(code), self._test_y, self.options.metric))

    def _over_classes(self, errors: np.ndarray) -> float:
        return float(
            errors @ self.drawn.priors if self.options.metric == "error" else errors.mean()
        )

    @cached_property
    def _test_y(self) -> np.ndarray:
        return self.training.codes_of(self.drawn.test)

    @cached_property
    def _training_counts(self) -> np.ndarray:
        return self.training.counts_outside(self.folds)

    @cached_property
    def _one_class_caveat(self) -> str | None:
        counts = self._training_counts
        if counts.shape[2] > 1 and np.count_nonzero(counts) == counts.size:  # Usual, and quick.
            return None
        return ONE_CLASS if (counts > 0).sum(axis=2).min() < 2 else None


def _keep_params(fitted: Fitted, values: dict[str, Any]) -> str | None:
    if not (chosen := fitted.best_params()):
        return None
    text = json.dumps(chosen, default=_plain).encode()
    if len(text) > MOST_PARAMS_BYTES:
        return f"the chosen parameters are not kept, as they take over {MOST_PARAMS_BYTES} bytes"
    values["best_params"] = np.frombuffer(text, np.uint8)
    return None


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else repr(value)
