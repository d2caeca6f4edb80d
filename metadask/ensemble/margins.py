"""Evidence from out-of-fold predictions, which says more about a classifier than its mistakes do.

Nothing here depends on a classifier's name or on the scale of its scores. Every measure is a mean
over repeats, so that its meaning does not depend on their number.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import rankdata

from metadask.crossval.metrics import row_weights
from metadask.ensemble.calibration import of_class

_SHARPNESSES = np.array([0.25, 0.6, 1.2, 2.2, 4.0, 8.0], np.float32)
_PROBABILITY_FLOOR = 0.01
_LARGEST_DECISION = 1e15


def logits_of(scores: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """``scores[classifier, ..., class]`` as log odds against the best class."""
    logits = scores.astype(np.float32)
    if not np.isfinite(logits).all():
        finite = np.where(np.isfinite(logits), logits, np.nan)
        # A class that a fold lacks has no decision value, and ranks below the others.
        least = np.fmin.reduce(finite, axis=-1, keepdims=True) - 1
        logits = np.nan_to_num(np.where(np.isnan(finite), least, finite))
    logits = logits.clip(-_LARGEST_DECISION, _LARGEST_DECISION)
    logits[probabilities] = np.log(logits[probabilities].clip(min=0) + _PROBABILITY_FLOOR)
    # NumPy is slow to reduce along a short last axis.
    return logits - reduce(np.maximum, np.moveaxis(logits, -1, 0))[..., None]


@dataclass(eq=False)
class Margins:
    """``labels[classifier, repeat, row]``, their `logits_of`, and the true class codes."""

    labels: np.ndarray
    logits: np.ndarray
    y: np.ndarray

    @cached_property
    def scale(self) -> np.ndarray:
        """The typical lead of each classifier's best class over its second."""
        leads = np.sort(self.logits, axis=-1)[..., -2]
        return np.sqrt(np.mean(leads**2, axis=(1, 2))) + np.float32(1e-6)

    @cached_property
    def sharpness(self) -> np.ndarray:
        """The factor that turns each classifier's logits into its best probabilities."""
        factors = _SHARPNESSES[:, None] / self.scale
        briers = self._brier(softmax(factors[..., None, None, None] * self.logits, axis=-1))
        return factors[briers.mean(axis=(2, 3)).argmin(axis=0), np.arange(len(self.scale))]

    def calibrated(self, logits: np.ndarray) -> np.ndarray:
        return softmax((logits.T * self.sharpness).T, axis=-1)

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.calibrated(self.logits)

    @cached_property
    def brier(self) -> np.ndarray:
        return self._brier(self.probabilities)

    def evidence(self, metric: str) -> dict[str, np.ndarray]:
        """A value for each classifier, by name."""
        weights = row_weights(self.y, metric)
        by_row = {name: values @ weights for name, values in self._by_row.items()}
        return by_row | self._overall

    @cached_property
    def _by_row(self) -> dict[str, np.ndarray]:
        rivals = np.where(self._members, -np.inf, self.logits).max(axis=-1)
        margins = (of_class(self.logits, self.y) - rivals) / self.scale[:, None, None]
        losses = {
            "brier": self.brier,
            "log_loss": -np.log(of_class(self.probabilities, self.y) + _PROBABILITY_FLOOR),
            "soft_error": expit(-8 * margins),
            "softer_error": expit(-2.5 * margins),
            "doubt": 1 - self.probabilities.max(axis=-1),
            "close_calls": np.exp(-8 * margins**2),
        }
        return {name: values.mean(axis=1) for name, values in losses.items()}

    @cached_property
    def _overall(self) -> dict[str, np.ndarray]:
        n_repeats, priors = self.labels.shape[1], self._members.mean(axis=0)
        votes = np.eye(len(priors))[self.labels].mean(axis=1)
        shares = votes.mean(axis=1)
        unstable = (1 - (votes**2).sum(axis=2)).mean(axis=1) * n_repeats / max(n_repeats - 1, 1)
        return {
            "rank_loss": 1 - self._auc(),
            "instability": unstable,
            "class_shift": np.abs(shares - priors).sum(axis=1) / 2,
            "majority_lean": (shares - priors) @ priors,
        }

    def _auc(self) -> np.ndarray:
        """Each class against the rest, weighted by its size."""
        counts, n_rows = self._members.sum(axis=0), len(self.y)
        rank_sums = (rankdata(self.probabilities, axis=2) * self._members).sum(axis=2)
        pairs = np.maximum(counts * (n_rows - counts), 1)
        return ((rank_sums - counts * (counts + 1) / 2) / pairs).mean(axis=1) @ counts / n_rows

    @cached_property
    def _members(self) -> np.ndarray:
        return np.eye(self.logits.shape[-1], dtype=bool)[self.y]

    def _brier(self, probabilities: np.ndarray) -> np.ndarray:
        squares = np.einsum("...k,...k->...", probabilities, probabilities)
        return (1 + squares) / 2 - of_class(probabilities, self.y)
