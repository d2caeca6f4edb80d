"""The results of one dataset: its classifiers' errors, and facts about the dataset itself."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metadask.classifiers import Predictions
from metadask.crossval import OutOfFold, TrainingSet, error_rate
from metadask.crossval.adaptor import gives_probabilities
from metadask.crossval.scorers import Scorer, apply_scorers
from metadask.engine import Cell
from metadask.store import Status, Variable
from metadask.studies.job import CLASSIFIER, floats, integers, joined_causes
from metadask.studies.measures import META_FEATURE
from metadask.universes.base import Draw

TEST_SET, CLOSED_FORM = 1, 2

_ALWAYS = [
    floats("cv_error", CLASSIFIER, "mistakes pooled over the folds of a repeat", "repeat"),
    floats("true_error", CLASSIFIER, "error after training on all the training rows"),
    integers("truth_kind", CLASSIFIER, "1: measured on test rows, 2: closed form", dtype="int8"),
    META_FEATURE,
    integers("n_rows", None, "training rows"),
    integers("n_test_rows", None, "test rows"),
    integers("n_folds", None, "folds used"),
    floats("majority_cv_error", None, "cv_error of the majority-class rule", "repeat"),
    floats("majority_true_error", None, "true_error of the majority-class rule"),
]
_WITH_SCORERS = [
    floats("cv_score", CLASSIFIER, "score of a repeat's pooled predictions", "repeat", "scorer"),
    floats("true_score", CLASSIFIER, "score on the test rows", "scorer"),
    floats("majority_cv_score", None, "cv_score of the majority-class rule", "repeat", "scorer"),
    floats("majority_true_score", None, "true_score of the majority-class rule", "scorer"),
]
_WITH_PREDICTIONS = [
    integers(
        "train_label", None, "position among the sorted training classes", "row", dtype="int16"
    ),
    integers("cv_label", CLASSIFIER, "out-of-fold prediction", "repeat", "row", dtype="int16"),
    integers("gives_probabilities", CLASSIFIER, "1: probabilities, 0: decisions", dtype="int8"),
    floats(
        "cv_class_score",
        CLASSIFIER,
        "out-of-fold probabilities or decision values",
        *("repeat", "row", "class"),
        dtype="float32",
    ),
]

_ONE_CLASS = "a training fold holds one class, so that class is predicted"


@dataclass(eq=False)
class Recording:
    """What is recorded of each classifier."""

    metric: str
    scoring: Mapping[str, Scorer]
    closed_form: bool
    keep_predictions: bool

    def variables(self) -> list[Variable]:
        scores = _WITH_SCORERS if self.scoring else []
        return _ALWAYS + scores + (_WITH_PREDICTIONS if self.keep_predictions else [])


@dataclass(eq=False)
class DatasetCells:
    """One dataset with its folds, shared by all the cells that a task computes on it."""

    options: Recording
    drawn: Draw
    training: TrainingSet
    folds: np.ndarray
    with_truth: bool

    def classifier_cells(self, estimators: Sequence[Any]) -> list[Cell]:
        with_scores = self.options.keep_predictions or bool(self.options.scoring)
        results = self.training.out_of_fold(estimators, self.folds, with_scores=with_scores)
        return [self._classifier_cell(*pair) for pair in zip(estimators, results, strict=True)]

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
            values["majority_true_score"], _ = self._scores(constant, self._test_y)
        if self.options.keep_predictions:
            values["train_label"] = self.training.y
        return Cell(Status.OK, values)

    def _classifier_cell(self, estimator: Any, result: OutOfFold) -> Cell:
        values: dict[str, Any] = {}
        caveats = [self._one_class_caveat, result.caveat, *self._cv(estimator, result, values)]
        error = result.error
        if self.with_truth:
            try:
                caveats += self._truth(estimator, values)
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

    def _truth(self, estimator: Any, values: dict[str, Any]) -> list[str | None]:
        fitted = self.training.fit(estimator)
        rule = fitted.model.linear_rule() if self._has_closed_form else None
        if rule is not None:
            assert self.drawn.class_errors is not None
            values["true_error"] = self._over_classes(self.drawn.class_errors(*rule))
            values["truth_kind"] = CLOSED_FORM
            if not self.options.scoring:
                return [fitted.model.caveat]
        predictions = fitted.predict(self.drawn.test, with_scores=bool(self.options.scoring))
        if rule is None:
            values["true_error"] = error_rate(predictions.labels, self._test_y, self.options.metric)
            values["truth_kind"] = TEST_SET
        if not self.options.scoring:
            return [predictions.caveat]
        probabilities = gives_probabilities(estimator)
        values["true_score"], caveats = self._scores(predictions, self._test_y, probabilities)
        return [predictions.caveat, *caveats]

    def _cv_scores(
        self, result: OutOfFold, probabilities: bool = True
    ) -> tuple[np.ndarray, list[str]]:
        values, caveats = np.full((len(result.labels), len(self.options.scoring)), np.nan), []
        for repeat in np.flatnonzero(result.labels[:, 0] >= 0):
            pooled = Predictions(result.labels[repeat], np.asarray(result.scores)[repeat])
            values[repeat], reasons = self._scores(pooled, self.training.y, probabilities)
            caveats += reasons
        return values, caveats

    def _scores(
        self, predictions: Predictions, y: np.ndarray, probabilities: bool = True
    ) -> tuple[np.ndarray, list[str]]:
        scorers, classes = self.options.scoring, self.training.all_classes
        return apply_scorers(scorers, predictions, y, classes, probabilities=probabilities)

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
        return _ONE_CLASS if (self._training_counts > 0).sum(axis=2).min() < 2 else None
