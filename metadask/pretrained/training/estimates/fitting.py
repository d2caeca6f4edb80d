"""Fitting the networks of the intervals, and the forecast, to pooled draws."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import least_squares, minimize
from scipy.special import expit

from metadask.common import mlp
from metadask.common.seeds import rng_for
from metadask.pretrained.meta_ensemble.estimates import (
    MOST_LEARNT_ROWS,
    interval_features,
    losses_with_intervals,
)
from metadask.pretrained.meta_ensemble.forecast import forecast, progress, standardised
from metadask.pretrained.meta_ensemble.learning_curve import forecast_features
from metadask.pretrained.meta_ensemble.measurements import as_angle
from metadask.pretrained.meta_ensemble.weights import EstimateWeights, ForecastWeights
from metadask.pretrained.training.estimates.draws import LIKELIEST, PooledDraw
from metadask.stats.clustering import NORMAL_QUANTILE, few_groups_factor

# Less than 2.5%, since a fit to some families covers a little less on others.
_TAIL, _FORECAST_TAIL = 0.022, 0.016
_COMMITTEE, _HIDDEN, _STEPS, _BATCH = 3, 16, 1_200, 256
_RIDGE = 0.1
# Few tables have longer draws, and their rare huge gains made the forecast worse at most sizes.
_MOST_FORECAST_ROWS = 200
_DOUBT_BOUNDS = ((0.0, 1.0), (0.6, 3.0))

Networks = list[list[np.ndarray]]


class NestedPairs(NamedTuple):
    """Draws, each with a larger one that holds its rows. `today` is ``[3, pair]``."""

    smaller: list[PooledDraw]
    growth: np.ndarray
    features: np.ndarray
    today: np.ndarray
    gains: np.ndarray
    later_errors: np.ndarray

    @classmethod
    def of(cls, draws: Sequence[PooledDraw], networks: Networks) -> Self:
        series: dict[tuple[str, int], list[PooledDraw]] = {}
        for draw in sorted(draws, key=lambda draw: draw.n_rows):
            series.setdefault(draw.series, []).append(draw)
        pairs = [pair for nested in series.values() for pair in combinations(nested, 2)]
        smaller = [pair[0] for pair in pairs]
        errors = np.array([[each.rules[LIKELIEST].truth["error"] for each in p] for p in pairs])
        return cls(
            smaller,
            np.array([large.n_rows / small.n_rows for small, large in pairs]),
            np.array([forecast_features(d.found, d.curve, len(d.coded.levels)) for d in smaller]),
            np.array([_error_estimate(draw, networks) for draw in smaller]).T,
            errors[:, 0] - errors[:, 1],
            errors[:, 1],
        )


def fit_estimates(draws: Sequence[PooledDraw]) -> EstimateWeights:
    networks = _fit_intervals([draw for draw in draws if draw.n_rows <= MOST_LEARNT_ROWS])
    small = [draw for draw in draws if draw.n_rows <= _MOST_FORECAST_ROWS]
    return EstimateWeights(networks, _fit_forecast(NestedPairs.of(small, networks)))


def _fit_intervals(draws: Sequence[PooledDraw]) -> Networks:
    features, rest = [], []
    for draw, chance in zip(draws, _family_weights(draws), strict=True):
        reach = NORMAL_QUANTILE * few_groups_factor(draw.found.groups)
        for rule, measured, truth in draw.rules.values():
            rows = interval_features(draw.found, rule, measured)
            for row, (name, each) in zip(rows, measured.items(), strict=True):
                if name in truth:
                    features.append(row)
                    miss = (each.evened(truth[name]) - each.observed) / each.noise
                    rest.append((miss, reach, chance))
    given = np.array(features), *np.array(rest).T
    return [_fit_network(*given, rng=rng_for("intervals", n)) for n in range(_COMMITTEE)]


def _fit_network(
    features: np.ndarray, *targets: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """By Huber's loss for the centre, and the pinball loss for each end."""
    misses, reach, chances = targets
    layers = mlp.new_layers([features.shape[1], _HIDDEN, 3], rng)

    def gradients_on(batch: np.ndarray) -> list[np.ndarray]:
        values = mlp.activations(layers, features[batch])
        beyond = misses[batch] - values[-1][:, 0]
        below, above = reach[batch] * np.exp(values[-1][:, 1:].T)
        at_low, at_high = (beyond < -below) - _TAIL, _TAIL - (beyond > above)
        slope = [at_low + at_high - 0.15 * beyond.clip(-2, 2), -at_low * below, at_high * above]
        return mlp.gradients(layers, values, np.array(slope, np.float32).T / len(batch))

    batches = rng.choice(len(misses), (_STEPS, _BATCH), p=chances / chances.sum())
    mlp.train(layers, batches, gradients_on, rate=0.01)
    return layers


def _fit_forecast(pairs: NestedPairs) -> ForecastWeights:
    centres, spreads = pairs.features.mean(axis=0), pairs.features.std(axis=0) + 1e-6
    inputs = standardised(pairs.features, centres, spreads)
    at_stake, weights = pairs.today[0] * progress(pairs.growth), _family_weights(pairs.smaller)
    # The gain from fewer rows is noisier.
    precision = np.sqrt(weights * np.minimum([draw.n_rows / 50 for draw in pairs.smaller], 2))

    def residuals(slopes: np.ndarray) -> np.ndarray:
        misses = at_stake * expit(inputs @ slopes) - pairs.gains
        return np.r_[precision * misses, np.sqrt(_RIDGE) * slopes[1:]]

    slopes = least_squares(residuals, np.zeros(inputs.shape[1]), method="lm").x

    def pinball(doubt: np.ndarray) -> float:
        said = forecast(pairs.today, expit(inputs @ slopes), pairs.growth, doubt)
        (_, low, high), truth = as_angle(said), as_angle(pairs.later_errors)
        return weights @ (_FORECAST_TAIL * (high - low) + np.abs(truth - truth.clip(low, high)))

    doubt = minimize(pinball, [0.2, 1.0], method="Nelder-Mead", bounds=_DOUBT_BOUNDS).x
    return ForecastWeights(centres, spreads, slopes, doubt)


def _error_estimate(draw: PooledDraw, networks: Networks) -> np.ndarray:
    rule, measured, _ = draw.rules[LIKELIEST]
    return losses_with_intervals(draw.found, rule, measured, networks)["error"]


def _family_weights(draws: Sequence[PooledDraw]) -> np.ndarray:
    """The tables of a family share the weight of one."""
    n_tables = Counter(family for family, _ in {(draw.family, draw.series[0]) for draw in draws})
    return np.array([1 / n_tables[draw.family] for draw in draws])
