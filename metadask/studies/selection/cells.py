"""The results of one dataset: its classifiers' errors, and facts about the dataset itself."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError
from metadask.crossval import OutOfFold, TrainingSet, error_rate
from metadask.crossval.adaptor import gives_probabilities
from metadask.crossval.scorers import apply_scorers
from metadask.engine import Address, Cell
from metadask.store import Status
from metadask.studies.selection.design import Design
from metadask.universes.base import LeftOut

TEST_SET, CLOSED_FORM = 1, 2

_ONE_CLASS = "a training fold holds one class, so that class is predicted"


class DatasetCells:
    """One dataset with its folds, shared by all the cells that a task computes on it."""

    def __init__(self, design: Design, address: Address, repeats: range, n_classes: int) -> None:
        self.design, self.address, self.repeats = design, address, repeats
        self.drawn = design.draw(address)
        self.trial = TrainingSet(self.drawn.train, preprocess=design.preprocesses)
        self.folds = design.assign_folds(address, self.drawn, repeats)
        if self.drawn.groups is not None and not self.folds.any():
            raise LeftOut("all training rows are of one group, so nothing can be held out")
        if design.keep_predictions and len(self.trial.classes) > n_classes:
            raise MetadaskError(
                f"keep_predictions made room for the {n_classes} classes of the first datasets, "
                f"but dataset {address.draw} has {len(self.trial.classes)}."
            )

    def classifier_cells(self, estimators: Sequence[Any]) -> list[Cell]:
        with_scores = self.design.keep_predictions or bool(self.design.scorers)
        results = self.trial.out_of_fold(estimators, self.folds, with_scores=with_scores)
        return [self._classifier_cell(*pair) for pair in zip(estimators, results, strict=True)]

    def dataset_cell(self) -> Cell:
        """The sizes, and the majority-class rule, which stands in for a classifier that failed."""
        repeat_numbers = np.arange(len(self.folds))[:, None]
        labels = self._training_counts.argmax(axis=2)[repeat_numbers, self.folds]
        majority = int(np.bincount(self.trial.y).argmax())
        values = {
            "n_rows": len(self.trial.y),
            "n_test_rows": len(self.drawn.test),
            "n_folds": self._training_counts.shape[1],
            "majority_cv_error": error_rate(labels, self.trial.y, self.design.metric),
            "majority_true_error": self._constant_rule_error(majority),
        }
        if self.design.scorers:
            certain = np.eye(len(self.trial.classes))
            values["majority_cv_score"], _ = self._cv_scores(OutOfFold(labels, certain[labels]))
            guesses = np.full(len(self._test_y), majority)
            constant = Predictions(guesses, certain[guesses])
            values["majority_true_score"], _ = self._scores(constant, self._test_y)
        if self.design.keep_predictions:
            values["train_label"] = self.trial.y
        return Cell(Status.OK, values)

    def _classifier_cell(self, estimator: Any, result: OutOfFold) -> Cell:
        values: dict[str, Any] = {}
        caveats = [self._one_class_caveat, result.caveat, self._cv(estimator, result, values)]
        error = result.error
        if self.repeats.start == 0:
            try:
                caveats += self._truth(estimator, values)
            except Exception as raised:
                error = error or raised
        if error is not None:
            return Cell(Status.FAILED, values, error)
        caveat = next(filter(None, caveats), None)
        return Cell(Status.FALLBACK if caveat else Status.OK, values, caveat)

    def _cv(self, estimator: Any, result: OutOfFold, values: dict[str, Any]) -> str | None:
        values["cv_error"] = error_rate(result.labels, self.trial.y, self.design.metric)
        if result.error is not None:
            values["cv_error"][result.labels[:, 0] < 0] = np.nan
        if self.design.keep_predictions and (result.labels >= 0).any():
            values["cv_label"], values["cv_class_score"] = result.labels, result.scores
            values["gives_probabilities"] = gives_probabilities(estimator)
        if not self.design.scorers:
            return None
        values["cv_score"], caveat = self._cv_scores(result, gives_probabilities(estimator))
        return caveat

    def _truth(self, estimator: Any, values: dict[str, Any]) -> list[str | None]:
        fitted = self.trial.fit(estimator)
        rule = fitted.model.linear_rule() if self._has_closed_form else None
        if rule is not None:
            values["true_error"], values["truth_kind"] = self._exact_error(*rule), CLOSED_FORM
            if not self.design.scorers:
                return [fitted.model.caveat]
        predictions = fitted.predict(self.drawn.test, with_scores=bool(self.design.scorers))
        if rule is None:
            values["true_error"] = error_rate(predictions.labels, self._test_y, self.design.metric)
            values["truth_kind"] = TEST_SET
        if not self.design.scorers:
            return [predictions.caveat]
        probabilities = gives_probabilities(estimator)
        values["true_score"], caveat = self._scores(predictions, self._test_y, probabilities)
        return [predictions.caveat, caveat]

    def _cv_scores(
        self, result: OutOfFold, probabilities: bool = True
    ) -> tuple[np.ndarray, str | None]:
        values, caveat = np.full((len(result.labels), len(self.design.scorers)), np.nan), None
        for repeat in np.flatnonzero(result.labels[:, 0] >= 0):
            pooled = Predictions(result.labels[repeat], np.asarray(result.scores)[repeat])
            values[repeat], reason = self._scores(pooled, self.trial.y, probabilities)
            caveat = caveat or reason
        return values, caveat

    def _scores(
        self, predictions: Predictions, y: np.ndarray, probabilities: bool = True
    ) -> tuple[np.ndarray, str | None]:
        scorers, classes = self.design.scorers, self.trial.all_classes
        return apply_scorers(scorers, predictions, y, classes, probabilities=probabilities)

    @property
    def _has_closed_form(self) -> bool:
        return self.design.closed_form and self.drawn.class_errors is not None

    def _exact_error(self, w: np.ndarray, b: float) -> float:
        assert self.drawn.class_errors is not None
        return self._over_classes(self.drawn.class_errors(w, b))

    def _constant_rule_error(self, code: int) -> float:
        if self._has_closed_form:
            return self._over_classes(self.drawn.train.classes != self.trial.classes[code])
        return float(error_rate(np.array(code), self._test_y, self.design.metric))

    def _over_classes(self, errors: np.ndarray) -> float:
        return float(errors @ self.drawn.priors if self.design.metric == "error" else errors.mean())

    @cached_property
    def _test_y(self) -> np.ndarray:
        return self.trial.codes_of(self.drawn.test)

    @cached_property
    def _training_counts(self) -> np.ndarray:
        """``counts[repeat, fold, class]`` of the rows that each fold trains on."""
        shape = len(self.folds), self.folds.max() + 1, len(self.trial.classes)
        places = (np.arange(shape[0])[:, None] * shape[1] + self.folds) * shape[2] + self.trial.y
        held = np.bincount(places.ravel(), minlength=shape[0] * shape[1] * shape[2])
        return np.bincount(self.trial.y) - held.reshape(shape)

    @cached_property
    def _one_class_caveat(self) -> str | None:
        return _ONE_CLASS if (self._training_counts > 0).sum(axis=2).min() < 2 else None
