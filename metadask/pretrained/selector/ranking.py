"""From the network's outputs for one training set to a ranking of some of its classifiers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import beta, norm

from metadask.common.seeds import rng_for
from metadask.pretrained.selector.losses import unbounded
from metadask.pretrained.selector.network import (
    ERROR_QUANTILES,
    ERROR_UNIT,
    LOG_SPREAD,
    QUANTILES,
    RELATIVE_ERROR,
    evened,
    noise_scale,
    unevened,
)

_DRAWS = 1_000
# The standard deviation of a normal variable whose mean absolute value is 1.
_DEVIATION_PER_SPREAD = np.sqrt(np.pi / 2)
# Without it, the chances were too bold on held-out families, most of all between near twins.
_EXTRA_DOUBT = 0.03
_TIE = 1e-6


@dataclass(frozen=True, eq=False)
class Ranking:
    """
    Parameters
    ----------
    cv_error, outputs, likeness : of the candidates alone
    n_rows : how many independent rows the CV errors rest on
    trust : the network's weight against plain CV, from 0 to 1
    metric : an "error" here is its `bounded` loss, which only `columns` gives in its own units
    """

    cv_error: np.ndarray
    outputs: np.ndarray
    likeness: np.ndarray
    n_rows: int
    trust: float = 1.0
    metric: str = "error"

    @cached_property
    def relative_error(self) -> np.ndarray:
        """The expected true errors, up to a constant."""
        learned = self.outputs[:, RELATIVE_ERROR] * ERROR_UNIT
        return self.trust * learned + (1 - self.trust) * self.cv_error

    @property
    def pick(self) -> int:
        return int(self.relative_error.argmin())

    @property
    def cv_pick(self) -> int:
        """Of those that tie in CV, the one that ranks best."""
        tied = self.cv_error <= self.cv_error.min() + _TIE
        return int(np.where(tied, self.relative_error, np.inf).argmin())

    @cached_property
    def expected_regret(self) -> np.ndarray:
        regrets = self.relative_error - self._plausible_errors.min(axis=1).mean()
        return regrets.clip(min=0)

    @property
    def beats_cv(self) -> np.ndarray:
        """The chance that each is truly better than `cv_pick`, whose own is a half."""
        gaps = self._plausible_errors[:, [self.cv_pick]] - self._plausible_errors
        doubt = np.hypot(gaps.std(axis=0), self.trust * _EXTRA_DOUBT) + _TIE
        return norm.cdf(gaps.mean(axis=0) / doubt)

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.columns(), dtype=np.float64)

    def columns(self) -> dict[str, np.ndarray]:
        low, median, high = unbounded(self.metric, self.error_quantiles.T)
        # Regrets are differences, so they take the slope of the scale at the pick's loss.
        stretch = (1 + median[self.pick]) ** 2 if self.metric == "log_loss" else 1
        return {
            "cv_error": unbounded(self.metric, self.cv_error),
            "expected_regret": self.expected_regret * stretch,
            "expected_error": median,
            "error_low": low,
            "error_high": high,
            "beats_cv": self.beats_cv,
        }

    @cached_property
    def error_quantiles(self) -> np.ndarray:
        """``[candidate, (low, median, high)]`` of the true error.

        The network has seen all the CV errors, so its quantiles hold for the pick as for any other.
        Plain CV has Jeffreys' interval, raised by the luck to be expected of the best of several.
        The other candidates lie above the pick by as much as they rank behind it.
        """
        cv_error, pick = self.cv_error[self.pick], self.pick
        shifts = np.sort(self.outputs[pick, ERROR_QUANTILES]) * noise_scale(self.n_rows)
        quantiles = unevened(evened(cv_error) + shifts)
        if self.trust < 1:
            mistakes = cv_error * self.n_rows
            plain = beta.ppf(QUANTILES, mistakes + 0.5, self.n_rows - mistakes + 0.5)
            plain += self.expected_regret[pick]
            quantiles = self.trust * quantiles + (1 - self.trust) * plain
        return (quantiles + (self.relative_error - self.relative_error[pick])[:, None]).clip(0, 1)

    @cached_property
    def _plausible_errors(self) -> np.ndarray:
        """Draws of the relative errors. Candidates that behave alike go wrong together."""
        values, vectors = np.linalg.eigh(self.likeness.astype(np.float64))
        root = vectors * np.sqrt(values.clip(min=0)) @ vectors.T
        noise = rng_for(0, "verdict").standard_normal((_DRAWS // 2, len(values))) @ root
        return self.relative_error + np.vstack([noise, -noise]) * self._deviations

    @property
    def _deviations(self) -> np.ndarray:
        learned = np.exp(self.outputs[:, LOG_SPREAD]) * ERROR_UNIT * _DEVIATION_PER_SPREAD
        learned = learned * noise_scale(self.n_rows)
        # Classifiers share most of their mistakes, which leaves about half the binomial spread.
        rate = (self.cv_error * self.n_rows + 0.5) / (self.n_rows + 1)
        plain = np.sqrt(rate * (1 - rate) / self.n_rows) / 2
        return self.trust * learned + (1 - self.trust) * plain
