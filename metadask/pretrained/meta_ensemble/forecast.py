"""The error to expect with another number of rows.

It approaches a floor as a power of the rows. A table's own curve is too noisy to be extrapolated,
so the power is fixed, and a model learnt on other tables reads the floor from that curve.
"""

import numpy as np
from scipy.special import expit

from metadask.pretrained.meta_ensemble.measurements import as_angle, as_rate
from metadask.pretrained.meta_ensemble.weights import ForecastWeights

_POWER = 0.6
_FURTHEST = 4.0
# Even where no gain is expected, less is known about sizes that are further away.
_DOUBT_PER_LOG = 0.02
# Past this, more rows may gain more than was thought, but they do not add to the risk.
_MOST_GROWTH = 10


def standardised(features: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """``[..., feature]``, after a 1 for the intercept."""
    return np.insert(((features - centres) / spreads).clip(-_FURTHEST, _FURTHEST), 0, 1, axis=-1)


def removable_share(features: np.ndarray, weights: ForecastWeights) -> np.ndarray:
    return expit(standardised(features, weights.centres, weights.spreads) @ weights.slopes)


def progress(growth: np.ndarray) -> np.ndarray:
    """How much of the way to the floor `growth` times as many rows will go."""
    return 1 - growth**-_POWER


def forecast(
    today: np.ndarray,
    removable: np.ndarray,
    growth: np.ndarray,
    doubt: np.ndarray,
    worst: float = 1,
) -> np.ndarray:
    """From `today`'s error and the ends of its interval, the same three with more or fewer rows."""
    error, (narrowing, unsureness) = today[0], doubt
    expected = np.minimum(error * (1 - removable * progress(growth)), np.maximum(error, worst))
    (start, low, high), centre = as_angle(today), as_angle(expected)
    kept = np.exp(-narrowing * progress(growth).clip(min=0))
    steps = np.abs(np.log([growth, np.minimum(growth, _MOST_GROWTH)]))
    fall, rise = unsureness * (np.abs(centre - start) + _DOUBT_PER_LOG * steps)
    below, above = np.hypot(kept * (start - low), fall), np.hypot(kept * (high - start), rise)
    return as_rate(np.array([centre, centre - below, centre + above]))
