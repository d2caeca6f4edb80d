"""From several classifiers' scores to one calibrated probability for each class."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from metadask.ensemble.calibration import softmax
from metadask.pretrained.pooling.evidence import Scale
from metadask.pretrained.pooling.recalibration import Recalibration

LEAST_CHANCE = 1e-3


@dataclass(frozen=True, eq=False)
class Pool:
    """A weighted mean of probabilities, raised to a `power` and drawn to or from the prior.

    Attributes
    ----------
    are_probabilities, units : each classifier's `Scale`
    slopes : the factor on each classifier's logits
    shift : the exponent of the classes' shares, whose logarithms are `log_prior`
    """

    are_probabilities: np.ndarray
    units: np.ndarray
    slopes: np.ndarray
    weights: np.ndarray
    power: Any
    shift: Any
    log_prior: np.ndarray

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """``[point, class]``, from ``scores[classifier, point, class]``."""
        return softmax(self.power * self._log_mean(scores) + self.shift * self.log_prior)

    def calibrated_to(self, target: np.ndarray, scores: np.ndarray, *, may_shift: bool) -> Self:
        """With the power and shift that bring its probabilities for `scores` nearest to these."""
        logits = self._log_mean(scores)[None]
        found = Recalibration.fit(logits, target, self.log_prior, may_shift=may_shift)
        return replace(self, power=found.slopes[0], shift=found.shifts[0])

    def among(self, places: Any) -> Self:
        """The pool of only some of its classifiers. It needs calibrating again."""
        weights = self.weights[places] + 1e-12
        return replace(
            self,
            are_probabilities=self.are_probabilities[places],
            units=self.units[places],
            slopes=self.slopes[places],
            weights=weights / weights.sum(),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """What a file keeps, and the constructor takes."""
        return {each.name: np.asarray(getattr(self, each.name)) for each in fields(self)}

    def check(self, n_classifiers: int, n_classes: int) -> None:
        """Raises `ValueError` unless what a file kept is a pool of this size."""
        shapes = [(n_classifiers,)] * 4 + [(), (), (n_classes,)]
        pairs = zip(self.arrays().values(), shapes, strict=True)
        if not all(values.shape == shape and np.isfinite(values).all() for values, shape in pairs):
            raise ValueError("its weights do not fit its classifiers")

    def opinions(self, scores: np.ndarray) -> np.ndarray:
        """Each classifier's calibrated probabilities."""
        logits = Scale(self.are_probabilities, self.units).logits(scores).astype(float)
        return softmax(self.slopes[:, None, None] * logits)

    def _log_mean(self, scores: np.ndarray) -> np.ndarray:
        return np.log(np.tensordot(self.weights, self.opinions(scores), 1) + LEAST_CHANCE)
