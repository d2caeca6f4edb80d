"""A base classifier's record on the training rows, and what it implies for a new point."""

import numpy as np

from metadask.crossval.adaptor import DECISIONS, Answers
from metadask.ensemble.calibration import Calibration, of_class
from metadask.ensemble.panel.calibrated import CalibratedEnsemble, Opinions

Features = dict[str, np.ndarray]

_LEAST_CHANCE = 1e-3


def logit(chances: np.ndarray) -> np.ndarray:
    return np.log((chances + _LEAST_CHANCE) / (1 + _LEAST_CHANCE - chances))


class Reliability:
    """`answers` are the classifier's for the ensemble's checked rows, each given out of fold."""

    def __init__(self, ensemble: CalibratedEnsemble, answers: Answers) -> None:
        validation = ensemble.validation
        self.ensemble, self.labels = ensemble, answers.labels
        self.right = answers.labels == validation.y
        finite = answers.scores[np.isfinite(answers.scores)]
        self.unit = (finite.std() if len(finite) else 0.0) + 1e-12
        logits = self._logits(answers)
        self.calibration = Calibration(logits, validation.y)
        self.in_truth = of_class(self.calibration.probabilities(logits)[0], validation.y)
        self.accuracy = (self.right.sum() + 0.5) / (len(self.right) + 1)

    def competence(self, view: Opinions) -> Features:
        """How the classifier did overall and near each point. Its answer there has no part."""
        near = view.neighbourhoods
        return {
            "cv_accuracy": np.full(len(view.pooled), self.right.mean()),
            "nearest_right": near["nearest"] @ self.right,
            "local_accuracy": near["local"] @ self.right,
            "regional_accuracy": near["regional"] @ self.right,
            "local_posterior": near["local"] @ self.in_truth,
        }

    def competence_in_class(self, view: Opinions, classes: np.ndarray) -> Features:
        """How it did on the rows of each point's class, overall and nearby."""
        members = classes[:, None] == self.ensemble.validation.y
        recall = (members @ (1.0 * self.right) + self.accuracy) / (members.sum(axis=1) + 1)
        found, says = {"class_recall": recall}, classes[:, None] == self.labels
        for name in ("local", "regional"):
            weights = view.neighbourhoods[name]
            share, hits = (weights * members).sum(axis=1), (weights * members) @ self.right
            found[f"{name}_recall"] = (hits + 0.05 * recall) / (share + 0.05)
            found[f"{name}_votes"] = (weights * says).sum(axis=1)
        return found

    def likeness(self, among: np.ndarray) -> np.ndarray:
        """Weights for some members of the panel, by how often each gave the same label."""
        differences = (self.ensemble.validation.votes != self.labels).mean(axis=1) + 0.01
        weights = among / differences**6
        return weights / weights.sum()

    def confidence(self, answers: Answers) -> np.ndarray:
        """Its own probability for its label. Decision values have to be calibrated for that."""
        if answers.kind == DECISIONS:
            return self.calibrated_confidence(answers)
        return of_class(answers.scores, answers.labels).clip(0, 1)

    def calibrated_confidence(self, answers: Answers) -> np.ndarray:
        return of_class(self.calibration.probabilities(self._logits(answers))[0], answers.labels)

    def precision(self, labels: np.ndarray) -> np.ndarray:
        """How often it was right when it gave each of these labels."""
        n_classes = self.ensemble.validation.n_classes
        given, hits = (np.bincount(self.labels, w, n_classes) for w in (None, self.right))
        return ((hits + self.accuracy) / (given + 1))[labels]

    def _logits(self, answers: Answers) -> np.ndarray:
        """As ``[1, point, class]``, like a panel of one."""
        if answers.kind == DECISIONS:
            logits = 2 * np.nan_to_num(answers.scores / self.unit).clip(-1e6, 1e6)
        else:
            logits = np.log(answers.scores.clip(0, 1) + 3e-3)
        return np.maximum(logits - logits.max(axis=1, keepdims=True), -20)[None]
