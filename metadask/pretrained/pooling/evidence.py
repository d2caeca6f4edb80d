"""What the out-of-fold scores say about each classifier, as the numbers that the network reads.

The members come first. A classifier after them is described only by its behaviour beside theirs.
"""

from typing import NamedTuple

import numpy as np

from metadask.ensemble.calibration import Calibration, log_loss, of_class, softmax, stacked
from metadask.ensemble.margins import logits_of
from metadask.ensemble.members.catalogue import MEMBERS

N_MEMBERS = len(MEMBERS)

_FURTHEST = 8.0
_MEMBER_UNIT = 0.35
_MOST_ROWS = 5_000


class Scale(NamedTuple):
    """How each classifier's scores become logits."""

    are_probabilities: np.ndarray
    units: np.ndarray

    @classmethod
    def of(
        cls, scores: np.ndarray, are_probabilities: np.ndarray, n_members: int = N_MEMBERS
    ) -> "Scale":
        """Decision values may have any unit, but those of the members have a known one."""
        logits = logits_of(scores, are_probabilities)
        units = np.sqrt(np.mean(logits.astype(float) ** 2, axis=(1, 2))) / 1.5 + 1e-30
        units[:n_members] = _MEMBER_UNIT
        return cls(are_probabilities, np.where(are_probabilities, 1, units).astype(np.float32))

    def logits(self, scores: np.ndarray) -> np.ndarray:
        """From ``scores[classifier, point, class]``, with 0 for the likeliest class."""
        logits = logits_of(scores, self.are_probabilities)
        return np.maximum(logits / self.units[:, None, None], -_FURTHEST)


class Evidence(NamedTuple):
    """
    Attributes
    ----------
    own : ``[classifier, feature]``
    context : ``[feature]``, about the table and the members together
    slopes : the factor that calibrates each classifier's logits
    log_prior : of each class
    """

    own: np.ndarray
    context: np.ndarray
    slopes: np.ndarray
    log_prior: np.ndarray

    def inputs(self) -> np.ndarray:
        """``[classifier, input]``: its own features, and then the context."""
        return np.c_[self.own, np.tile(self.context, (len(self.own), 1))]


def evidence_of(logits: np.ndarray, y: np.ndarray, traits: np.ndarray) -> Evidence:
    """From out-of-fold `Scale.logits`, and the table's `dataset_features`."""
    counts = np.bincount(y, minlength=logits.shape[2]) + 0.5
    log_prior = np.log(counts / counts.sum()).astype(np.float32)
    step = -(-len(y) // _MOST_ROWS)
    logits, y = logits[:, ::step], y[::step]
    calibration = Calibration(logits, y)
    opinions = calibration.probabilities(logits).astype(np.float32)
    centred = logits - logits.mean(axis=2, keepdims=True)
    members = np.arange(len(logits)) < N_MEMBERS
    shares = [calibration.weights(sharpness, members) for sharpness in (1e-9, 0.3)]
    pools = [np.tensordot(share, opinions, 1) for share in shares]
    likeness = _likeness(opinions - pools[0])
    losses = _losses(logits, opinions, y)
    leads = losses - np.median(losses[:, :N_MEMBERS], axis=1, keepdims=True)
    pool_loss = log_loss(of_class(pools[1], y))
    # A lead counts for more the more rows show it, and the lower the losses are.
    surety = np.sqrt(len(y) / (pool_loss + 0.03))
    spread = np.log(
        np.sqrt(np.mean((centred - centred.mean(1, keepdims=True)) ** 2, (1, 2))) + 0.02
    )
    chances = of_class(opinions, y)
    own = [
        *np.arcsinh(leads / 0.03),
        *np.arcsinh(leads * surety),
        *np.arcsinh(leads[1:3] @ likeness.T * surety),
        *(gain for pool in pools for gain in _gains(opinions, pool, y)),
        np.log(N_MEMBERS * _stacking_weights(chances, shares[1]) + 0.05),
        np.log(calibration.slopes),
        np.log(calibration.slopes) - shares[1] @ np.log(calibration.slopes),
        spread,
        spread - shares[1] @ spread,
        np.log(np.abs(opinions - pools[1]).mean(axis=(1, 2)) + 0.003),
        likeness.max(axis=1),
        opinions.max(axis=2).std(axis=1) < 1e-6,
        ~members,
        *np.eye(N_MEMBERS, len(logits)),
    ]
    guessing = log_loss(np.exp(log_prior[y]))
    log_pool = Calibration(np.tensordot(shares[1], centred, 1)[None], y)
    context = [
        np.log(pool_loss + 0.02),
        pool_loss / guessing,
        np.arcsinh((guessing - pool_loss) * surety),
        log_pool.losses[0] / guessing,
        np.log(log_pool.slopes[0]),
        np.log(pools[1].max(axis=1).mean()) - np.log((pools[1].argmax(axis=1) == y).mean() + 0.01),
        shares[1] @ spread,
        np.log(np.abs(opinions[:N_MEMBERS] - pools[1]).mean() + 0.003),
        np.log(losses[1, :N_MEMBERS].std() * surety + 0.01),
        *traits,
    ]
    numbers = np.array(own, np.float32).T, np.array(context, np.float32)
    return Evidence(*numbers, calibration.slopes.astype(np.float32), log_prior)


def _losses(logits: np.ndarray, opinions: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Log loss before and after calibration, the Brier score, and a softened error rate."""
    chances = of_class(opinions, y)
    return np.array(
        [
            log_loss(of_class(softmax(logits), y)),
            log_loss(chances),
            (1 + (opinions**2).sum(axis=2) - 2 * chances).mean(axis=1),
            1 - (chances**4 / (opinions**4).sum(axis=2)).mean(axis=1),
        ]
    )


def _likeness(departures: np.ndarray) -> np.ndarray:
    """For each classifier, weights on the other members that depart from the mean as it does."""
    flat = departures.reshape(len(departures), -1)
    flat = flat / (np.linalg.norm(flat, axis=1, keepdims=True) + 1e-9)
    cosines = flat @ flat.T - 9 * np.eye(len(flat))
    cosines[:, N_MEMBERS:] = -9
    return softmax(5 * cosines)


def _gains(opinions: np.ndarray, pool: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
    """What a little more of each classifier would gain the pool: as it is, and as a t statistic."""
    gains = np.einsum("mrc,rc->mr", opinions - pool, np.eye(pool.shape[1])[y] - pool)
    mean = gains.mean(axis=1)
    return [np.arcsinh(mean / 0.005), mean * np.sqrt(len(y)) / (gains.std(axis=1) + 1e-3)]


def _stacking_weights(chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each further classifier is stacked with the members' pool alone, so none sways another."""
    even = np.full(N_MEMBERS, 1 / N_MEMBERS)
    members = stacked(chances[:N_MEMBERS], even)
    pair, start = members @ chances[:N_MEMBERS], np.array([1 - even[0], even[0]])
    return np.r_[members, [stacked(np.array([pair, own]), start)[1] for own in chances[N_MEMBERS:]]]
