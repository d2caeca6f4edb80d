"""The one place that asks a scikit-learn classifier for its labels and scores."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from metadask.classifiers import Model, Predictions
from metadask.common.errors import MetadaskError
from metadask.crossval.estimators import unwrapped
from metadask.crossval.pairwise import by_class, decides_by_pairs, mentions_pairs
from metadask.tables import Rows

NO_SCORES, DECISIONS, PROBABILITIES = 0, 1, 2


def score_kind(estimator: Any) -> int:
    estimator = unwrapped(estimator)
    if hasattr(estimator, "predict_proba"):
        return PROBABILITIES
    return DECISIONS if hasattr(estimator, "decision_function") else NO_SCORES


def gives_probabilities(estimator: Any) -> bool:
    """Bare labels count as probabilities of 0 and 1."""
    return score_kind(estimator) != DECISIONS


def class_scores(fitted: Any, X: Any) -> np.ndarray:
    """Probabilities, or else decision values, which are ``(-f, f)`` for two classes."""
    if score_kind(fitted) == PROBABILITIES:
        return np.asarray(fitted.predict_proba(X))
    return _decision_values(fitted, X)


def _has_both_kinds(estimator: Any) -> bool:
    return hasattr(estimator, "predict_proba") and hasattr(estimator, "decision_function")


def _decision_values(fitted: Any, X: Any) -> np.ndarray:
    values = np.asarray(fitted.decision_function(X))
    if values.ndim == 1:
        return np.c_[-values, values]
    n_classes = len(getattr(fitted, "classes_", values.T))
    is_pairs = values.shape[1] == math.comb(n_classes, 2) and decides_by_pairs(fitted)
    return by_class(values, n_classes) if is_pairs else values


class Answers(NamedTuple):
    """`Predictions` whose scores are always there, with their `kind`. Bare labels score 0 and 1."""

    labels: np.ndarray
    scores: np.ndarray
    kind: int
    caveat: str | None = None

    @classmethod
    def bare(cls, labels: np.ndarray, n_classes: int) -> "Answers":
        return cls(labels, np.eye(n_classes)[labels], NO_SCORES)

    @classmethod
    def compiled(cls, estimator: Any, found: Predictions) -> "Answers":
        return cls(found.labels, np.asarray(found.scores), score_kind(estimator), found.caveat)

    @classmethod
    def joined(cls, parts: "Sequence[Answers]") -> "Answers":
        labels, scores, kinds, caveats = zip(*parts, strict=True)
        caveat = next(filter(None, caveats), None)
        return cls(np.concatenate(labels), np.concatenate(scores), max(kinds), caveat)

    def among(self, known: np.ndarray, n_classes: int) -> "Answers":
        """With its classes at the positions `known` among more."""
        scores = widened(self.scores, known, n_classes, self.kind)
        return self._replace(labels=known[self.labels], scores=scores)

    def take(self, rows: Any) -> "Answers":
        return self._replace(labels=self.labels[rows], scores=self.scores[rows])


def answers_of(fitted: Any, X: Any, classes: np.ndarray) -> Answers:
    """Ask a fitted classifier. Scores that are not one a class are passed over."""
    labels, kind = _predicted_codes(fitted, X, classes), score_kind(fitted)
    if kind != NO_SCORES and not _scores_pairs(fitted):
        values = np.nan_to_num(class_scores(fitted, X).astype(float), posinf=1e6, neginf=-1e6)
        known = _codes(np.asarray(getattr(fitted, "classes_", classes)), classes)
        if values.shape == (len(labels), len(known)):
            return Answers(labels, widened(values, known, len(classes), kind), kind)
    return Answers.bare(labels, len(classes))


class OrdinaryModel:
    """Any estimator, fitted on labels as the user knows them and answering in class codes.

    With one class in the training rows nothing is fitted, and that class is predicted.
    `with_decisions` makes `predict` ask for decision values as well as for probabilities.
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: np.ndarray,
        classes: np.ndarray,
        *,
        with_decisions: bool = False,
    ) -> None:
        self.classes, self.present, self.kind = classes, np.unique(y), score_kind(estimator)
        self.estimator = None
        if len(self.present) > 1:
            self.estimator = clone(estimator)
            # A study makes thousands of fits, and each would repeat the same warnings.
            with warnings.catch_warnings(action="ignore"):
                self.estimator.fit(X, classes[y])
        asked = estimator if self.estimator is None else self.estimator
        self._with_decisions = with_decisions and _has_both_kinds(asked)

    def predict(self, points: Any, *, with_scores: bool) -> Predictions:
        """The scores are as the estimator gave them, since a study stores them."""
        with warnings.catch_warnings(action="ignore"):
            labels = self._labels(points.copy())
            if not with_scores:
                return Predictions(labels)
            found = Predictions(labels, self._scores(points, labels))
            return found.with_decisions(self._decisions(points)) if self._with_decisions else found

    def answers(self, points: Any) -> Answers:
        if self.estimator is None:
            return Answers.bare(self._labels(points), len(self.classes))
        return answers_of(self.estimator, points, self.classes)

    def linear_rule(self) -> None:
        return None

    def best_params(self) -> dict[str, Any] | None:
        last = self.estimator
        while isinstance(last, Pipeline):
            last = last[-1]
        return getattr(last, "best_params_", None)

    def _labels(self, points: Any) -> np.ndarray:
        if self.estimator is None:
            return np.full(np.shape(points)[0], self.present[0])
        return _predicted_codes(self.estimator, points, self.classes)

    def _scores(self, points: Any, labels: np.ndarray) -> np.ndarray:
        if score_kind(self.estimator) == NO_SCORES:
            chosen = labels[:, None] == np.arange(len(self.classes))
            return np.where(chosen, 1.0, _impossible_score(self.kind))
        values = class_scores(self.estimator, points.copy())
        if len(values) != len(labels):
            raise MetadaskError(f"there are scores for {len(values)} of {len(labels)} rows")
        if values.shape[1:] != self.present.shape:
            raise MetadaskError(
                f"the scores have shape {values.shape}, not a column for each of "
                f"{len(self.present)} classes"
            )
        return widened(values, self.present, len(self.classes), self.kind)

    def _decisions(self, points: Any) -> np.ndarray | None:
        """None where they fail, as a bag's do if a member lacks a class. Probabilities remain."""
        shape = np.shape(points)[0], len(self.present)
        values = np.full(shape, np.inf)
        with suppress(ValueError, AttributeError):
            if self.estimator is not None:
                values = _decision_values(self.estimator, points.copy())
            if values.shape == shape:
                return widened(values, self.present, len(self.classes), DECISIONS)
        return None


def model_input(model: Any, rows: Rows) -> Any:
    """Rows without preprocessing, in the form that a built-in or any other model predicts."""
    if not isinstance(model, Model):
        return rows.raw
    if rows.matrix is None:
        raise ValueError("The test rows hold missing or infinite values.")
    return np.asfortranarray(rows.matrix)


def _predicted_codes(fitted: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    labels, n_rows = np.asarray(fitted.predict(X)).reshape(-1), np.shape(X)[0]
    if len(labels) != n_rows:
        raise MetadaskError(f"predict gave {len(labels)} labels for {n_rows} rows")
    return _codes(labels, classes)


def _codes(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (classes[codes] != labels).any():
        raise MetadaskError("predict gave labels that are not among the training classes")
    return codes


def _impossible_score(kind: int) -> float:
    return -np.inf if kind == DECISIONS else 0.0


def widened(values: np.ndarray, known: np.ndarray, n_classes: int, kind: int) -> np.ndarray:
    """Scores whose classes are at the positions `known` among more."""
    scores = np.full((*values.shape[:-1], n_classes), _impossible_score(kind))
    scores[..., known] = values
    return scores


def _scores_pairs(fitted: Any) -> bool:
    """Stores hold bare labels for these, so they stay bare."""
    return score_kind(fitted) == DECISIONS and mentions_pairs(fitted)
