"""Selection by pairwise comparison, with a learner for each pair of classifiers."""

from itertools import combinations
from typing import Self

import numpy as np
from sklearn.linear_model import LogisticRegression

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, TrainedSelector
from metadask.analysis.selectors.scaling import fit_quantiles, ranked


class Pairwise(TrainedSelector):
    """A tournament with a logistic regression for each pair, weighted by the cost of a miss.

    Examples
    --------
    >>> scores = md.evaluate(results, [md.selectors.Pairwise(features=["N3"])], folds=2)
    """

    def fit(self, experience: MetaDataset) -> Self:
        evidence, truth = self._seen(experience.evidence), experience.truth
        evidence.require_features()
        self.models_ = {
            (a, b): _PairModel(_pair_features(evidence, a, b), truth[:, a] - truth[:, b])
            for a, b in combinations(range(truth.shape[1]), 2)
        }
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        defeats, evidence = np.zeros(evidence.cv.shape), self._seen(evidence)
        for (a, b), model in self.models_.items():
            a_loses = model.chance_that_first_loses(_pair_features(evidence, a, b))
            defeats[:, a] += a_loses
            defeats[:, b] += 1 - a_loses
        return defeats


class _PairModel:
    def __init__(self, features: np.ndarray, gaps: np.ndarray) -> None:
        self.quantiles = fit_quantiles(features)
        self.usual = (1 + np.sign(gaps.sum())) / 2
        self.model = None
        if gaps.min() < 0 < gaps.max():
            weights = np.abs(gaps) / np.abs(gaps).mean()
            self.model = LogisticRegression(solver="newton-cholesky")
            self.model.fit(ranked(features, self.quantiles).astype(float), gaps > 0, weights)

    def chance_that_first_loses(self, features: np.ndarray) -> np.ndarray:
        if self.model is None:
            return np.full(len(features), self.usual)
        return self.model.predict_proba(ranked(features, self.quantiles))[:, 1]


def _pair_features(evidence: Evidence, a: int, b: int) -> np.ndarray:
    own = evidence.classifier_features()
    return np.hstack([own[:, a] - own[:, b], own[:, a] + own[:, b], evidence.dataset_features()])
