"""What the assessor's network reads of a point, and of a classifier's label for it."""

import numpy as np

from metadask.classifiers.kernel_ridge.shapes import euclidean
from metadask.common.threads import one_thread
from metadask.crossval.adaptor import NO_SCORES, Answers
from metadask.ensemble.calibration import log_loss, of_class, stacked
from metadask.ensemble.panel.calibrated import CalibratedEnsemble, Opinions
from metadask.ensemble.panel.members import MEMBERS
from metadask.ensemble.panel.reliability import Features, Reliability, logit

_LEAST_SPREAD = 1e-5


class AssessorFeatures:
    """`sizes` are those of the classes that the ensemble was trained on."""

    @one_thread()
    def __init__(self, ensemble: CalibratedEnsemble, sizes: np.ndarray) -> None:
        self.ensemble, self.sizes, validation = ensemble, sizes, ensemble.validation
        self.stack = stacked(validation.in_truth, validation.calibration.weights(0.3))
        between = euclidean(ensemble.places, ensemble.places)
        self.spread = between.mean() + _LEAST_SPREAD
        np.fill_diagonal(between, between.max())
        self.spacing = between.min(axis=1).mean() + 0.01 * self.spread

    def of(self, record: Reliability, view: Opinions, answers: Answers) -> np.ndarray:
        """``[point, feature]``. No true label of these points has a part."""
        constants = self._constants(record, answers).values()
        features = [
            *self._opinions(record, view, answers).values(),
            *self._surroundings(record, view, answers.labels).values(),
            *(np.full(len(answers.labels), value) for value in constants),
        ]
        return np.array(features, float).T

    def _opinions(self, record: Reliability, view: Opinions, answers: Answers) -> Features:
        """First the logit that the network corrects. The other opinions are relative to it."""
        validation, labels = self.ensemble.validation, answers.labels
        chances, pooled = of_class(view.opinions, labels), of_class(view.pooled, labels)
        own = record.calibrated_confidence(answers)
        logits, weights = logit(chances), validation.calibration.weights(0.4)
        pools = {
            "pool": logit(pooled),
            "even_pool": logit(chances.mean(axis=0)),
            "soft_pool": logit(weights @ chances),
            "sharp_pool": logit(validation.calibration.weights(3.0) @ chances),
            "stack": logit(self.stack @ chances),
            "mean_logit": validation.weights @ logits,
            "soft_mean_logit": weights @ logits,
        }
        own_part = logit(pooled + _say(record) * (own - pooled)) - pools["pool"]
        blend = (pools["stack"] + pools["mean_logit"]) / 2 + own_part
        rivals = np.where(np.arange(validation.n_classes) == labels[:, None], 0, view.pooled)
        return {
            "blend": blend,
            **{name: values - blend for name, values in pools.items()},
            "dissent": np.sqrt(weights @ (logits - weights @ logits) ** 2),
            "rival": logit(rivals.max(axis=1)),
            "calibrated_confidence": logit(own),
            "confidence": logit(record.confidence(answers)) * (answers.kind != NO_SCORES),
            **{f"lead_{name}": row - blend for name, row in zip(MEMBERS, logits, strict=True)},
        }

    def _surroundings(self, record: Reliability, view: Opinions, labels: np.ndarray) -> Features:
        validation = self.ensemble.validation
        members, alike = labels[:, None] == validation.y, labels[:, None] == record.labels
        surprises = members - validation.pooled.T[labels]
        gaps, n_alike = view.distances / self.spacing, alike.sum(axis=1)
        found = {
            "class_share": logit(self.sizes[labels] / self.sizes.sum()),
            "class_rows": np.log(self.sizes[labels].clip(max=500)),
            "precision": logit(record.precision(labels)),
            "class_surprise": alike @ (record.right - _expected(record)) / (n_alike + 5),
            "isolation": np.log(gaps.min(axis=1).clip(0.05, 20)),
            "to_class": np.log(np.where(members, gaps, 20).min(axis=1).clip(0.05, 20)),
            "to_others": np.log(np.where(members, 20, gaps).min(axis=1).clip(0.05, 20)),
        }
        for name, weights in view.neighbourhoods.items():
            found[f"{name}_share"] = (weights * members).sum(axis=1)
            found[f"{name}_surprise"] = (weights * surprises).sum(axis=1)
            found[f"{name}_correct"] = weights @ record.right
        return found

    def _constants(self, record: Reliability, answers: Answers) -> dict[str, float]:
        validation = self.ensemble.validation
        loss, n_rows = log_loss(of_class(validation.pooled, validation.y)), self.sizes.sum()
        guessing = log_loss(self.sizes[validation.y] / n_rows)
        best = (validation.pooled.argmax(axis=1) == validation.y).mean()
        return {
            "rows": np.log(min(n_rows, 2_000)),
            "classes": np.log(min(validation.n_classes, 50)),
            "columns": np.log(min(self.ensemble.panel.plan.width, 500)),
            "spacing": np.log(self.spacing / self.spread),
            "pool_loss": np.log(loss + 0.02),
            "pool_skill": loss / guessing,
            "pool_surprise": best - validation.pooled.max(axis=1).mean(),
            "pool_slope": validation.weights @ np.log(validation.calibration.slopes),
            "accuracy": float(logit(record.accuracy)),
            "accuracy_lead": record.right.mean() - best,
            "accuracy_surprise": record.right.mean() - _expected(record).mean(),
            "loss_lead": np.log((record.calibration.losses[0] + 0.05) / (loss + 0.05)),
            "say": _say(record),
            "has_scores": answers.kind != NO_SCORES,
        }


def _expected(record: Reliability) -> np.ndarray:
    """The panel's chance for each label that the classifier gave out of fold."""
    return of_class(record.ensemble.validation.pooled, record.labels)


def _say(record: Reliability) -> float:
    """The classifier's weight in a mixture with the panel."""
    validation = record.ensemble.validation
    both = np.array([of_class(validation.pooled, validation.y), record.in_truth])
    return stacked(both, np.array([0.9, 0.1]))[1]
