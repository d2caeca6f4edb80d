"""Four changes that make a problem simpler or more complex."""

from collections.abc import Callable
from functools import cache

import numpy as np

from metadask.common.errors import MetadaskError
from metadask.tables import Rows

# The changes are, in order: a factor on the distance between the class means; a shift of the
# classes along one feature, and noise in all features, both in standard deviations; and the share
# of labels that are drawn anew. Amounts count steps that move a measure beyond its roughness.
_STEP = np.array([0.2, 0.3, 0.15, 0.06])
NO_CHANGE = np.array([1.0, 0, 0, 0]) / _STEP
LARGEST = np.array([8.0, 8, 4, 0.9]) / _STEP


class Adjustment:
    """The changes for one problem, with their directions and scales from a `pilot` sample."""

    def __init__(self, pilot: Rows, rng: np.random.Generator) -> None:
        X, members = _matrix(pilot), pilot.codes == np.arange(len(pilot.classes))[:, None]
        self._priors, self._spreads = members.mean(axis=1), X.std(axis=0)
        self._means = members @ (X - X.mean(axis=0)) / members.sum(axis=1, keepdims=True).clip(1)
        feature = rng.integers(X.shape[1])
        places = np.argsort(np.argsort(self._means[:, feature], kind="stable"))
        self._shifts = np.zeros_like(self._means)
        self._shifts[:, feature] = places * self._spreads[feature]

    def of(self, rows: Rows, rng: np.random.Generator) -> Callable[[np.ndarray], Rows]:
        """The rows as a function of the amounts. Its noise is drawn once, so it is smooth."""
        chances = rng.random(len(rows))
        new_codes = rng.choice(len(self._priors), len(rows), p=self._priors)

        @cache
        def noise() -> np.ndarray:
            return rng.normal(size=(len(rows), len(self._spreads))) * self._spreads

        def adjusted(amounts: np.ndarray) -> Rows:
            factor, shift, blur, relabelled = amounts * _STEP
            moves = (factor - 1) * self._means + shift * self._shifts
            return Rows(
                lambda: _matrix(rows) + moves[rows.codes] + blur * noise(),
                np.where(chances < relabelled, new_codes, rows.codes),
                rows.classes,
            )

        return adjusted


def _matrix(rows: Rows) -> np.ndarray:
    if rows.matrix is None:
        raise MetadaskError("Only a problem whose features are all finite numbers can be adjusted.")
    return rows.matrix
