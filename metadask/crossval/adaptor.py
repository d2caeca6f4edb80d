"""The ordinary route: clone, fit and predict."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from metadask.classifiers import Predictions


def gives_probabilities(estimator: Any) -> bool:
    """Bare labels count as probabilities of 0 and 1."""
    return hasattr(estimator, "predict_proba") or not hasattr(estimator, "decision_function")


def impossible_score(probabilities: bool) -> float:
    return 0.0 if probabilities else -np.inf


class OrdinaryModel:
    """Any estimator, fitted on labels as the user knows them and answering in class codes.

    With one class in the training rows nothing is fitted, and that class is predicted.
    """

    def __init__(self, estimator: Any, X: Any, y: np.ndarray, classes: np.ndarray) -> None:
        self.classes = classes
        self.present = np.unique(y)
        self.probabilities = gives_probabilities(estimator)
        self.estimator = None
        if len(self.present) > 1:
            self.estimator = clone(estimator)
            # A study makes thousands of fits, and each would repeat the same warnings.
            with warnings.catch_warnings(action="ignore"):
                self.estimator.fit(X, classes[y])

    def predict(self, points: Any, *, with_scores: bool) -> Predictions:
        with warnings.catch_warnings(action="ignore"):
            labels = self._labels(points)
            return Predictions(labels, self._scores(points, labels) if with_scores else None)

    def linear_rule(self) -> None:
        return None

    def _labels(self, points: Any) -> np.ndarray:
        if self.estimator is None:
            return np.full(len(points), self.present[0])
        labels = np.asarray(self.estimator.predict(points.copy())).reshape(-1)
        if len(labels) != len(points):
            raise ValueError(f"predict gave {len(labels)} labels for {len(points)} rows")
        codes = np.searchsorted(self.classes, labels).clip(max=len(self.classes) - 1)
        if (self.classes[codes] != labels).any():
            raise ValueError("predict gave labels that are not among the training classes")
        return codes

    def _scores(self, points: Any, labels: np.ndarray) -> np.ndarray:
        scores = np.full((len(labels), len(self.classes)), impossible_score(self.probabilities))
        estimator: Any = self.estimator
        if hasattr(estimator, "predict_proba"):
            scores[:, self.present] = estimator.predict_proba(points.copy())
        elif hasattr(estimator, "decision_function"):
            values = np.asarray(estimator.decision_function(points.copy()))
            scores[:, self.present] = np.c_[-values, values] if values.ndim == 1 else values
        else:
            scores[np.arange(len(labels)), labels] = 1.0
        return scores
