"""What cross-validation and the pooled members say of each candidate, as the network reads it.

A candidate is described only by its behaviour, and only against the default candidates'. Its
features therefore depend neither on its name nor on which other candidates there are.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from metadask.crossval.metrics import row_weights
from metadask.ensemble.calibration import of_class
from metadask.pretrained.pooling.evidence import Scale
from metadask.pretrained.pooling.recalibration import Recalibration
from metadask.pretrained.selector.candidates import N_SINGLE, PANEL
from metadask.pretrained.selector.losses import METRICS, loss_of, rate_of

_N_PANEL = len(PANEL)
_NEIGHBOURHOOD = 0.5
_USUAL_DIFFERENCE = 0.03


class CandidateFeatures(NamedTuple):
    """
    Attributes
    ----------
    cv_error : (classifiers,), the metric's `loss_of`
    own : (classifiers, features)
    context : (features,), about the training set and the default candidates
    likeness : (classifiers, classifiers), the cosine between their departures from the defaults
    """

    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray

    def beyond(self, count: int) -> "CandidateFeatures":
        """Those of all but the first classifiers."""
        kept = slice(count, None)
        return self._replace(
            cv_error=self.cv_error[kept], own=self.own[kept], likeness=self.likeness[kept, kept]
        )


class HeldOutCandidates:
    """The default candidates and then any others, out of fold, beside the members' pool.

    Parameters
    ----------
    labels, scores : ``[classifier, repeat, row]`` and ``[classifier, repeat, row, class]``
    pooled : the members' probabilities ``[row, class]``, out of fold too
    """

    def __init__(
        self,
        labels: np.ndarray,
        scores: np.ndarray,
        are_probabilities: np.ndarray,
        y: np.ndarray,
        pooled: np.ndarray,
    ) -> None:
        n_classifiers, n_repeats, _, n_classes = scores.shape
        scores = scores.reshape(n_classifiers, -1, n_classes)
        self.labels, self.n_rows = labels.reshape(n_classifiers, -1), len(y)
        self.y, self.pooled = np.tile(y, n_repeats), np.tile(pooled, (n_repeats, 1))
        self.scale = Scale.of(scores, are_probabilities, n_members=0)
        logits = self.scale.logits(scores)
        log_prior = np.log(pooled.mean(axis=0))
        self.calibration = Recalibration.fit(logits[:, : len(y)], pooled, log_prior, may_shift=True)
        self.probabilities = self.calibration.probabilities(logits)

    def calibrated(self, scores: np.ndarray) -> np.ndarray:
        """Probabilities from ``scores[classifier, point, class]`` for other points."""
        return self.calibration.probabilities(self.scale.logits(scores))

    def features(self, metric: str, traits: np.ndarray) -> CandidateFeatures:
        truth, rate = np.eye(self.pooled.shape[1])[self.y], rate_of(metric)
        cv_error = self._loss(metric, truth)
        brier, *others = self._by_row @ row_weights(self.y, rate)
        headlines = np.array([cv_error, self._loss(metric, self.pooled), brier])
        typical = self._distances[:_N_PANEL].mean() + 1e-6
        # The luck of the defaults that behave alike partly cancels.
        neighbours = softmax(-self._distances / (typical * _NEIGHBOURHOOD), axis=1)
        losses = np.array(
            [
                *headlines,
                *headlines[:, :_N_PANEL] @ neighbours.T,
                *(self._loss(rate, each) for each in (truth, self.pooled)),
                *(self._loss("log_loss", each) for each in (truth, self.pooled)),
                *others,
            ]
        )
        usual = losses[:, :_N_PANEL].mean(axis=1)
        relative = np.arcsinh((losses - usual[:, None]) / _USUAL_DIFFERENCE)
        leads = np.arcsinh((headlines - headlines[:, :_N_PANEL].min(axis=1)[:, None]) / 0.01)
        # Training blurs the context, so what must stay exact goes with each classifier too.
        exact = np.log([self.n_rows, self.pooled.shape[1], typical, *usual[:2] + 0.01])
        own = [
            relative.T,
            leads.T,
            np.sqrt(self._distances),
            self._distances < 1e-7,
            np.log(self.calibration.slopes)[:, None],
            np.tile(np.r_[exact, [each == metric for each in METRICS]], (len(cv_error), 1)),
        ]
        context = [usual, relative[:2, :N_SINGLE].ravel(), traits]
        numbers = np.hstack(own, dtype="f4"), np.hstack(context, dtype="f4")
        return CandidateFeatures(cv_error, *numbers, self._likeness)

    def _loss(self, metric: str, truth: np.ndarray) -> np.ndarray:
        """The mean over the repeats."""
        parts = [slice(start, start + self.n_rows) for start in range(0, len(truth), self.n_rows)]
        labels, probabilities = self.labels, self.probabilities
        found = [loss_of(metric, labels[:, at], probabilities[:, at], truth[at]) for at in parts]
        return np.mean(found, axis=0)

    @cached_property
    def _by_row(self) -> np.ndarray:
        """The Brier score, a softened error, the doubt, and the share of the class it named."""
        squares, ones = self.probabilities**2, np.ones(self.pooled.shape[1])
        chances = of_class(self.probabilities, self.y)
        return np.array(
            [
                (1 + squares @ ones) / 2 - chances,
                1 - chances**4 / (squares**2 @ ones),
                1 - squares @ ones,
                self.pooled.mean(axis=0)[self.labels],
            ]
        )

    @cached_property
    def _distances(self) -> np.ndarray:
        """``[classifier, default candidate]``, between their probabilities."""
        flat = self.probabilities.reshape(len(self.labels), -1)
        gaps = [np.abs(flat - default).sum(axis=1) for default in flat[:_N_PANEL]]
        return np.transpose(gaps) / (2 * len(self.y))

    @cached_property
    def _likeness(self) -> np.ndarray:
        departures = self.probabilities - self.probabilities[:_N_PANEL].mean(axis=0)
        flat = departures.reshape(len(departures), -1)
        flat /= np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9
        return flat @ flat.T
