"""The meta-features of a point study, in two modes that share no forbidden input.

Without the label, a point is described under the class that the base classifier predicts. With
it, the point is described under its true class, and the base classifier's answer is never asked.

Below, *the class* is the one under which the point is described.

**The paper's kinds.** The paper does not list its 19 meta-features. These 23 follow its three kinds
and its discretisation. A numeric column is cut into the fewest equal intervals of which none holds
over 5% of the training values, and into 200 if that is not enough. Missing is a value. The first
kind describes the problem:

- `log_features` and `log_classes` give its size, and `nominal_share` and `missing_share` are shares
  of the columns and of the cells.
- `class_entropy` is divided by its maximum.
- `mean_information` and `most_information` are of a column's mutual information with the classes,
  over their entropy.

The second describes the point:

- `point_missing`, `point_outside` and `point_unseen` are the shares of its values that are missing,
  outside the training range, and in no training row.
- `value_frequency` and `rarest_value` are the mean and the least share of training rows with its
  values.

The third describes the training set:

- `log_rows`, `majority_share` and `class_share` give its size and balance.
- `unseen_in_class` is the share of the point's values that the class never has, and
  `values_for_class` the share whose commonest class it is.
- `frequency_in_class` is the mean share of the class's rows with the point's values, and
  `class_given_value` the class's mean share among the rows with those values.
- `nearest_overlap`, `overlap_in_class` and `overlap_outside_class` are the largest shares of values
  in common with any row, a row of the class, and another row.
- `nearest_distance` is the Gower distance to the nearest row.

**Instance hardness.** These are PyHard's measures, for a point that is added to the training rows.
Distances are Gower's, to at most 2,000 rows. Trees and naive Bayes are fitted without the point.

- `kDN` and `N1` are the shares of other classes among its 10 nearest rows, and among its neighbours
  in the minimum spanning tree.
- `N2` sets its distance to the class against that to the nearest enemy. `LSC` and `LSR` are the
  size and the radius of its local set.
- `usefulness` counts the classmates whose local set it joins, and `harmfulness` the rows whose
  nearest enemy it becomes.
- `DS` and `TD_U` are its leaf's size and depth in "tree". `TD_P` and `DCP` are its leaf's depth and
  class share in "pruned_tree".
- `CL` is the class's naive Bayes posterior under equal priors, and `CLD` its lead. Neither is
  calibrated.
- `MV` and `CB` measure the size of the class.

**Competence.** These come from cross-validation inside the fold's training rows, on up to 300 of
them.

- `cv_accuracy` and `class_recall` are the base classifier's accuracy, overall and on the class.
- `nearest_right`, `local_accuracy` and `regional_accuracy` are its accuracy on the 1, 7 and 25
  nearest rows. `local_recall` and `regional_recall` keep to those of the class.
- `local_votes` and `regional_votes` say how often it predicts the class on those rows, and
  `local_posterior` is its mean probability for the true class of the 7.
- ``opinion_NAME`` is the logit of a panel member's probability for the class.
- `panel_votes`, `panel_chance` and `panel_margin` are the members' votes, their pooled probability
  and its lead. `mimic_votes` and `mimic_margin` weigh the members by how often they agree with the
  base classifier.
- Four exist only without the label. `confidence` and `calibrated_confidence` are the base
  classifier's own probability, `precision` is its precision for the class, and `profile_correct` is
  its accuracy on the 15 rows with the nearest pooled opinion.

**The panel** has 16 members, which are not those of `MetaEnsemble`. Each is calibrated on its
out-of-fold answers, and weighted by its out-of-fold log loss. Long tables are sampled for them, and
all but the first two see only the 200 columns of highest F statistic.

- Five are forests: extra trees, a random forest, a greedy form of each, and extra trees on
  discriminant directions.
- Three are logistic regressions: on the columns, on their ranks, and on columns that are weighted
  by a forest's importances.
- Four are LDA, QDA, naive Bayes and an RBF SVM.
- Four are kernel ridge machines: an additive one, a Laplace one, one on whitened columns and one on
  a learnt metric.

**What is hidden.** With the label, a learner of the base classifier's own kind would give its
answer away. So its features are NaN, and are left out of the pooled ones. The kind is read from the
class names of the estimator and of those nested in it.

- A tree hides `DCP`, and a forest hides the five forests' opinions.
- Naive Bayes hides `CL`, `CLD` and its opinion.
- Nearest neighbours hide `kDN`, `N1`, `N2`, `LSC` and `overlap_outside_class`.
- Logistic regression, LDA, QDA, an SVM and "kernel_ridge" hide the opinions of their kind.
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
