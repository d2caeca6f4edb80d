"""Cross-validation's pick, unless a meta-learner is confident of another."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, lowest
from metadask.analysis.selectors.winner import META_LDA, Winner
from metadask.stats import family_folds, held_out

_INNER_FOLDS = 5
_SHARES_KEPT = np.linspace(0, 0.95, 20)


class Hybrid(Winner):
    """Cross-validation's pick, unless a meta-learner is confident of another.

    Confidence is the lead of the meta-learner's favourite over cross-validation's pick. The lead
    that it takes is set on families held out from the training datasets.

    Parameters
    ----------
    estimator : a classifier's name, or a scikit-learn classifier with scores; by default LDA
    features : names of meta-features, optional

    Examples
    --------
    >>> scores = md.evaluate(results, [md.selectors.Hybrid("logistic")], folds=2)
    """

    def __init__(self, estimator: Any = META_LDA, *, features: Sequence[str] | None = None) -> None:
        super().__init__(estimator, features=features)

    def fit(self, experience: MetaDataset) -> Self:
        experience.evidence.require_cv("hybrid")
        self.least_lead_ = self._least_lead(experience)
        return super().fit(experience)

    def losses(self, evidence: Evidence) -> np.ndarray:
        confidences = self.confidences(evidence)
        overrules = _leads(confidences, evidence.cv) > self.least_lead_
        return np.where(overrules[:, None], -confidences, evidence.cv)

    def _least_lead(self, known: MetaDataset) -> float:
        """The threshold whose gain over cross-validation, less its standard error, is largest."""
        folds = family_folds(known.families, _INNER_FOLDS, known.seed)
        if not folds.any():
            return np.inf
        cv, truth = known.evidence.cv, known.truth
        confidences = np.empty_like(truth)
        for _, held in held_out(folds):
            learner = Winner(self.estimator, features=self.features).fit(known.take(~held))
            confidences[held] = learner.confidences(known.evidence.take(held))
        leads = _leads(confidences, cv)
        gains = _picked(truth, cv) - _picked(truth, -confidences)
        finite = leads[np.isfinite(leads) & (leads > 0)]
        thresholds = [np.inf, 0.0, *(np.quantile(finite, _SHARES_KEPT) if len(finite) else ())]
        return max(thresholds, key=lambda least: _safe_total(gains * (leads > least), known))


def _leads(confidences: np.ndarray, cv: np.ndarray) -> np.ndarray:
    return confidences.max(axis=1) - np.where(lowest(cv), confidences, np.inf).min(axis=1)


def _picked(truth: np.ndarray, losses: np.ndarray) -> np.ndarray:
    return truth.mean(axis=1, where=lowest(losses))


def _safe_total(gains: np.ndarray, known: MetaDataset) -> float:
    totals = np.bincount(np.unique(known.families, return_inverse=True)[1], gains)
    return float(totals.sum() - totals.std(ddof=1) * np.sqrt(len(totals)))
