"""Calibrating a classifier's logits against better probabilities for the same rows."""

from typing import NamedTuple

import numpy as np

from metadask.ensemble.calibration import softmax

_STEPS = 7
_LONGEST_STEP = 0.7
_SLOPES = (0.02, 10.0)
_DAMPING = 1e-3


class Recalibration(NamedTuple):
    """For each classifier, ``softmax(slope * logits + shift * log_prior)``."""

    slopes: np.ndarray
    shifts: np.ndarray
    log_prior: np.ndarray

    @classmethod
    def fit(
        cls, logits: np.ndarray, target: np.ndarray, log_prior: np.ndarray, *, may_shift: bool
    ) -> "Recalibration":
        """Least cross-entropy of ``logits[classifier, row, class]`` to ``target[row, class]``.

        Without a shift, each row keeps its likeliest class.
        """
        prior, n_rows = may_shift * log_prior, len(target)
        logits = logits.astype(float)
        wanted = np.c_[
            (logits * target).sum(axis=(1, 2)), [target.sum(axis=0) @ prior] * len(logits)
        ]
        values, ones = np.tile([0.7, 0.0], (len(logits), 1)), np.ones(len(prior))
        for _ in range(_STEPS):  # Newton's, on the means and covariances of the two terms.
            chances = cls(values[:, 0], values[:, 1], prior).probabilities(logits)
            weighted = chances * logits
            own, other = weighted @ ones, chances @ prior
            both = (weighted @ prior - own * other).sum(axis=1)
            first = ((weighted * logits) @ ones - own**2).sum(axis=1)
            second = (chances @ prior**2 - other**2).sum(axis=1)
            curvature = np.array([[first, both], [both, second]]).T + _DAMPING * n_rows * np.eye(2)
            pull = wanted - np.c_[own.sum(axis=1), other.sum(axis=1)]
            step = np.linalg.solve(curvature, pull[..., None])[..., 0]
            values += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
            values[:, 0] = values[:, 0].clip(*_SLOPES)
        return cls(values[:, 0], values[:, 1], log_prior)

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        shifts = self.shifts[:, None, None] * self.log_prior
        return softmax(self.slopes[:, None, None] * logits + shifts)
