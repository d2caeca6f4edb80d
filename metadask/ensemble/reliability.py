"""A base classifier's record on the training rows, and what it implies for a new point."""

import numpy as np

from metadask.crossval.adaptor import DECISIONS, NO_SCORES, Answers
from metadask.ensemble.calibrated import CalibratedEnsemble, Opinions
from metadask.ensemble.calibration import Calibration, log_loss, of_class, stacked
from metadask.ensemble.panel import MEMBERS

Features = dict[str, np.ndarray]

_LEAST_CHANCE = 1e-3


def logit(chances: np.ndarray) -> np.ndarray:
    return np.log((chances + _LEAST_CHANCE) / (1 + _LEAST_CHANCE - chances))


class Reliability:
    """`answers` are the classifier's for the ensemble's checked rows, each given out of fold."""

    def __init__(self, ensemble: CalibratedEnsemble, answers: Answers) -> None:
        validation = ensemble.validation
        self.ensemble, self.labels, self.right = (
            ensemble,
            answers.labels,
            answers.labels == validation.y,
        )
        finite = answers.scores[np.isfinite(answers.scores)]
        self.unit = (finite.std() if len(finite) else 0.0) + 1e-12
        logits = self._logits(answers)
        self.calibration = Calibration(logits, validation.y)
        self.in_truth = of_class(self.calibration.probabilities(logits)[0], validation.y)
        self.expected = of_class(validation.pooled, answers.labels)
        both = np.array([of_class(validation.pooled, validation.y), self.in_truth])
        self.say = stacked(both, np.array([0.9, 0.1]))[1]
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

    def evidence(self, view: Opinions, answers: Answers) -> Features:
        """All that the shipped assessor reads: one value a point, and no true label of theirs."""
        constants = self._constants(answers)
        return {
            **self._opinions(view, answers),
            **self._surroundings(view, answers.labels),
            **{name: np.full(len(answers.labels), value) for name, value in constants.items()},
        }

    def _opinions(self, view: Opinions, answers: Answers) -> Features:
        """First the logit that the network corrects. The other opinions are relative to it."""
        validation, labels = self.ensemble.validation, answers.labels
        chances, pooled = of_class(view.opinions, labels), of_class(view.pooled, labels)
        own = self.calibrated_confidence(answers)
        logits, weights = logit(chances), validation.calibration.weights(0.4)
        pools = {
            "pool": logit(pooled),
            "even_pool": logit(chances.mean(axis=0)),
            "soft_pool": logit(weights @ chances),
            "sharp_pool": logit(validation.calibration.weights(3.0) @ chances),
            "stack": logit(validation.stack @ chances),
            "mean_logit": validation.weights @ logits,
            "soft_mean_logit": weights @ logits,
        }
        own_part = logit(pooled + self.say * (own - pooled)) - pools["pool"]
        blend = (pools["stack"] + pools["mean_logit"]) / 2 + own_part
        rivals = np.where(np.arange(validation.n_classes) == labels[:, None], 0, view.pooled)
        return {
            "blend": blend,
            **{name: values - blend for name, values in pools.items()},
            "dissent": np.sqrt(weights @ (logits - weights @ logits) ** 2),
            "rival": logit(rivals.max(axis=1)),
            "calibrated_confidence": logit(own),
            "confidence": logit(self.confidence(answers)) * (answers.kind != NO_SCORES),
            **{f"lead_{name}": row - blend for name, row in zip(MEMBERS, logits, strict=True)},
        }

    def _surroundings(self, view: Opinions, labels: np.ndarray) -> Features:
        ensemble, validation = self.ensemble, self.ensemble.validation
        members, alike = labels[:, None] == validation.y, labels[:, None] == self.labels
        surprises = members - validation.pooled.T[labels]
        gaps, n_alike = view.distances / ensemble.spacing, alike.sum(axis=1)
        found = {
            "class_share": logit(ensemble.sizes[labels] / ensemble.sizes.sum()),
            "class_rows": np.log(ensemble.sizes[labels].clip(max=500)),
            "precision": logit(self.precision(labels)),
            "class_surprise": alike @ (self.right - self.expected) / (n_alike + 5),
            "isolation": np.log(gaps.min(axis=1).clip(0.05, 20)),
            "to_class": np.log(np.where(members, gaps, 20).min(axis=1).clip(0.05, 20)),
            "to_others": np.log(np.where(members, 20, gaps).min(axis=1).clip(0.05, 20)),
        }
        for name, weights in view.neighbourhoods.items():
            found[f"{name}_share"] = (weights * members).sum(axis=1)
            found[f"{name}_surprise"] = (weights * surprises).sum(axis=1)
            found[f"{name}_correct"] = weights @ self.right
        return found

    def _constants(self, answers: Answers) -> dict[str, float]:
        ensemble, validation = self.ensemble, self.ensemble.validation
        loss, n_rows = log_loss(of_class(validation.pooled, validation.y)), ensemble.sizes.sum()
        guessing = log_loss(ensemble.sizes[validation.y] / n_rows)
        best, expected = (
            (validation.pooled.argmax(axis=1) == validation.y).mean(),
            self.expected.mean(),
        )
        return {
            "rows": np.log(min(n_rows, 2_000)),
            "classes": np.log(min(validation.n_classes, 50)),
            "columns": np.log(min(ensemble.panel.plan.width, 500)),
            "spacing": np.log(ensemble.spacing / ensemble.spread),
            "pool_loss": np.log(loss + 0.02),
            "pool_skill": loss / guessing,
            "pool_surprise": best - validation.pooled.max(axis=1).mean(),
            "pool_slope": validation.weights @ np.log(validation.calibration.slopes),
            "accuracy": float(logit(self.accuracy)),
            "accuracy_lead": self.right.mean() - best,
            "accuracy_surprise": self.right.mean() - expected,
            "loss_lead": np.log((self.calibration.losses[0] + 0.05) / (loss + 0.05)),
            "say": self.say,
            "has_scores": answers.kind != NO_SCORES,
        }

    def _logits(self, answers: Answers) -> np.ndarray:
        """As ``[1, point, class]``, like a panel of one."""
        if answers.kind == DECISIONS:
            logits = 2 * np.nan_to_num(answers.scores / self.unit).clip(-1e6, 1e6)
        else:
            logits = np.log(answers.scores.clip(0, 1) + 3e-3)
        return np.maximum(logits - logits.max(axis=1, keepdims=True), -20)[None]
