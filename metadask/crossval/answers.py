"""What a base classifier says about some points, whatever kind of scores it has."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from metadask.classifiers import Predictions
from metadask.common.errors import MetadaskError

NO_SCORES, DECISIONS, PROBABILITIES = 0, 1, 2


class Answers(NamedTuple):
    """Class codes, and ``scores[point, class]`` of some `kind`. Bare labels score 0 and 1."""

    labels: np.ndarray
    scores: np.ndarray
    kind: int

    @classmethod
    def bare(cls, labels: np.ndarray, n_classes: int) -> "Answers":
        return cls(labels, np.eye(n_classes)[labels], NO_SCORES)

    @classmethod
    def compiled(cls, estimator: Any, found: Predictions) -> "Answers":
        kind = PROBABILITIES if estimator.gives_probabilities else DECISIONS
        return cls(found.labels, np.asarray(found.scores), kind)

    @classmethod
    def joined(cls, parts: "Sequence[Answers]") -> "Answers":
        labels, scores, kinds = zip(*parts, strict=True)
        return cls(np.concatenate(labels), np.concatenate(scores), max(kinds))

    def among(self, known: np.ndarray, n_classes: int) -> "Answers":
        """With its classes at the positions `known` among more."""
        scores = _widened(self.scores, self.kind, known, n_classes)
        return Answers(known[self.labels], scores, self.kind)

    def take(self, rows: Any) -> "Answers":
        return Answers(self.labels[rows], self.scores[rows], self.kind)


def answers_of(fitted: Any, X: Any, classes: np.ndarray) -> Answers:
    """Ask a fitted scikit-learn classifier. Scores that are not one a class are passed over."""
    labels = _codes(np.asarray(fitted.predict(X)).reshape(-1), classes)
    kind = PROBABILITIES if hasattr(fitted, "predict_proba") else DECISIONS
    method = "predict_proba" if kind == PROBABILITIES else "decision_function"
    if not hasattr(fitted, method) or _scores_pairs(fitted):
        return Answers.bare(labels, len(classes))
    values = np.asarray(getattr(fitted, method)(X), dtype=float)
    values = np.c_[-values, values] if values.ndim == 1 else values
    known = _codes(np.asarray(getattr(fitted, "classes_", classes)), classes)
    if values.shape != (len(labels), len(known)):
        return Answers.bare(labels, len(classes))
    return Answers(
        labels,
        _widened(np.nan_to_num(values, posinf=1e6, neginf=-1e6), kind, known, len(classes)),
        kind,
    )


def _widened(values: np.ndarray, kind: int, known: np.ndarray, n_classes: int) -> np.ndarray:
    scores = np.full((len(values), n_classes), -np.inf if kind == DECISIONS else 0.0)
    scores[:, known] = values
    return scores


def _scores_pairs(fitted: Any) -> bool:
    """Three classes make three pairs, so the shape alone does not give these away."""
    shapes = [v for k, v in fitted.get_params().items() if k.endswith("decision_function_shape")]
    return "ovo" in shapes and not hasattr(fitted, "predict_proba")


def _codes(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    codes = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
    if (classes[codes] != labels).any():
        raise MetadaskError("The classifier gave labels that are not among the training classes.")
    return codes
