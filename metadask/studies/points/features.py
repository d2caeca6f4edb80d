"""The meta-features of a point study, in two modes that share no forbidden input.

Without the label, a point is described under the class that the base classifier predicts. With
it, the point is described under its true class, and the base classifier's answer is never asked.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from metadask.common.seeds import rng_for
from metadask.crossval.adaptor import Answers
from metadask.ensemble.calibration import of_class
from metadask.ensemble.panel.calibrated import CalibratedEnsemble, Opinions
from metadask.ensemble.panel.members import FORESTS, MEMBERS, Effort
from metadask.ensemble.panel.reliability import Features, Reliability, logit
from metadask.measures.hardness import instances as hardness
from metadask.measures.hardness import value_counts as values
from metadask.tables import Coded, fit_plan

# A study fits up to 30 panels for each table.
_CHECKED_ROWS = 300
_EFFORT = Effort(trees=0.6, model_rows=1_500, kernel_rows=300)

COMMON = (
    *(*values.PROBLEM, *values.POINT, *values.TRAINING_SET, *hardness.OF_POINT),
    *("cv_accuracy", "nearest_right", "local_accuracy", "regional_accuracy", "local_posterior"),
)
OF_CLASS = (
    *(*values.OF_CLASS, *hardness.OF_CLASS),
    *("class_recall", "local_recall", "regional_recall", "local_votes", "regional_votes"),
    *(f"opinion_{name}" for name in MEMBERS),
    *("panel_votes", "panel_chance", "panel_margin", "mimic_votes", "mimic_margin"),
)
WITH_LABEL = (*COMMON, *OF_CLASS)
WITHOUT_LABEL = (*WITH_LABEL, "confidence", "calibrated_confidence", "precision", "profile_correct")

# By the name of a classifier's class, the features that a learner of its own kind supplies.
# Together with the true label they would give away its answer.
_KIN = {
    "Forest|ExtraTrees|Bagging": [f"opinion_{name}" for name in FORESTS],
    "Tree(?!s)": ["DCP"],
    "NB$|NaiveBayes": ["CL", "CLD", "opinion_naive_bayes"],
    "Neighbo": ["kDN", "N1", "N2", "LSC", "overlap_outside_class"],
    "Logistic": [f"opinion_{name}" for name in MEMBERS if "logistic" in name],
    "LinearDiscriminant|Fisher|Ridge": ["opinion_lda"],
    "QuadraticDiscriminant": ["opinion_qda"],
    "RidgeCommittee": [f"opinion_{name}" for name in MEMBERS if "kernel" in name],
    "SV[CM]": ["opinion_rbf_svm"],
}


def kin_of(estimator: Any) -> frozenset[str]:
    """The features to hide, with the label, from this classifier or any nested in it."""
    kinds = {kind for part in _classifiers_in(estimator) for kind in type(part).__mro__}
    names = [kind.__name__ for kind in kinds if not kind.__name__.startswith("_")]
    return frozenset(
        feature
        for pattern, features in _KIN.items()
        if any(re.search(pattern, name) for name in names)
        for feature in features
    )


def _classifiers_in(value: Any) -> Iterator[Any]:
    """scikit-learn's deep parameters would miss the members of a plain list."""
    if hasattr(value, "predict"):
        yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = list(value.get_params(deep=False).values())
    for part in value if isinstance(value, list | tuple) else ():
        yield from _classifiers_in(part)


class FoldFeatures:
    """All that is learnt from one fold's training rows, whatever the base classifier."""

    def __init__(self, train: Coded, y: np.ndarray, seed: int, groups: np.ndarray | None) -> None:
        self.ensemble = CalibratedEnsemble(train, y, seed, groups, _CHECKED_ROWS, _EFFORT)
        n_classes, self.plan = self.ensemble.validation.n_classes, fit_plan(train)
        self.counts = values.ValueCounts(train, y, n_classes)
        self.models = hardness.Models(self.plan.apply(train), y, n_classes)
        few = rng_for(seed, "hardness").permutation(len(y))[: hardness.MOST_ROWS]
        self.neighbourhoods = hardness.Neighbourhoods(
            train.take(few), y[few], n_classes, self.counts.discretiser
        )

    def point_features(self, points: Coded) -> "PointFeatures":
        codes = self.counts.discretiser.codes(points.values)
        measures = {
            **self.counts.of_points(codes),
            **self.models.measures(self.plan.apply(points)),
            **self.neighbourhoods.measures(points, codes),
        }
        return PointFeatures(self.counts, codes, measures, self.ensemble.view(points))


@dataclass(eq=False)
class PointFeatures:
    """Some points as a training set sees them, before any label or answer is known."""

    counts: values.ValueCounts
    codes: np.ndarray
    measures: Features
    view: Opinions

    def with_label(
        self, record: Reliability, labels: np.ndarray, hidden: frozenset[str]
    ) -> np.ndarray:
        """``[point, WITH_LABEL]``, with NaN for the `hidden` features."""
        found = self._under(record, labels.clip(max=record.ensemble.validation.n_classes), hidden)
        found |= dict.fromkeys(hidden, np.full(len(labels), np.nan))
        return np.array([found[name] for name in WITH_LABEL], np.float32).T

    def without_label(self, record: Reliability, answers: Answers) -> np.ndarray:
        """``[point, WITHOUT_LABEL]``."""
        found = {
            **self._under(record, answers.labels, frozenset()),
            "confidence": record.confidence(answers),
            "calibrated_confidence": logit(record.calibrated_confidence(answers)),
            "precision": record.precision(answers.labels),
            "profile_correct": self.view.neighbourhoods["profile"] @ record.right,
        }
        return np.array([found[name] for name in WITHOUT_LABEL], np.float32).T

    def _under(self, record: Reliability, classes: np.ndarray, hidden: frozenset[str]) -> Features:
        return {
            **{k: v if v.ndim == 1 else of_class(v, classes) for k, v in self.measures.items()},
            **self.counts.of_class(self.codes, classes),
            **record.competence(self.view),
            **record.competence_in_class(self.view, classes),
            **self._opinions(record, classes, hidden),
        }

    def _opinions(
        self, record: Reliability, classes: np.ndarray, hidden: frozenset[str]
    ) -> Features:
        names = [f"opinion_{name}" for name in MEMBERS]
        heard = np.array([name not in hidden for name in names])
        opinions = np.pad(self.view.opinions, [(0, 0), (0, 0), (0, 1)])
        votes = opinions.argmax(axis=2) == classes
        weights, likeness = (
            record.ensemble.validation.calibration.weights(among=heard),
            record.likeness(heard),
        )
        pooled, mimic = np.tensordot(np.array([weights, likeness]), opinions, 1)
        return {
            **dict(zip(names, logit(of_class(opinions, classes)), strict=True)),
            "panel_votes": votes[heard].mean(axis=0),
            "panel_chance": logit(of_class(pooled, classes)),
            "panel_margin": of_class(pooled - hardness.largest_other(pooled), classes),
            "mimic_votes": likeness @ votes,
            "mimic_margin": of_class(mimic - hardness.largest_other(mimic), classes),
        }
