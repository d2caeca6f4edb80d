"""Selectors that look at no meta-feature."""

from typing import Self

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, Selector, lowest, shared


class LowestCV(Selector):
    """The lowest cross-validation error."""

    learns = reads_features = False

    def losses(self, evidence: Evidence) -> np.ndarray:
        evidence.require_cv("cv")
        return evidence.cv


class Random(Selector):
    """Any classifier, with equal chances."""

    learns = reads_features = False

    def losses(self, evidence: Evidence) -> np.ndarray:
        return np.zeros_like(evidence.cv)


class Oracle(Random):
    """The truly best classifier: the bound that no real selector reaches."""


class SingleBest(Selector):
    """Always the classifier with the lowest mean true error on the training datasets."""

    reads_features = False

    def fit(self, experience: MetaDataset) -> Self:
        self.losses_ = experience.truth.mean(axis=0)
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return np.broadcast_to(self.losses_, evidence.cv.shape)


class MostCommon(SingleBest):
    """Always the classifier that was most often the best on the training datasets."""

    def fit(self, experience: MetaDataset) -> Self:
        best = lowest(experience.truth, first_on_ties=experience.first_on_ties)
        self.losses_ = -shared(best).mean(axis=0)
        return self
