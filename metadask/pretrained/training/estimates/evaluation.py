"""How the intervals, the sets and the forecast fare on families that they were not fitted to."""

from collections.abc import Iterator, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from metadask.pretrained.meta_ensemble.estimates import losses_with_intervals
from metadask.pretrained.meta_ensemble.forecast import forecast, removable_share
from metadask.pretrained.meta_ensemble.learning_curve import SHARES
from metadask.pretrained.meta_ensemble.sets import prediction_sets
from metadask.pretrained.meta_ensemble.weights import EstimateWeights
from metadask.pretrained.training.estimates.draws import PooledDraw
from metadask.pretrained.training.estimates.fitting import NestedPairs, fit_estimates

_INTERVAL_FIGURES = ["coverage", "width", "bias", "miss", "plain miss"]


def held_out_outcomes(
    draws: Sequence[PooledDraw], folds: np.ndarray
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each interval or set, and a row for each forecast. `folds` has each draw's."""
    intervals, forecasts = [], []
    for fold in np.unique(folds):
        weights = fit_estimates(list(compress(draws, folds != fold)))
        tested = list(compress(draws, folds == fold))
        intervals += [
            {"fold": fold, "family": draw.family, "rows": draw.n_rows, **row}
            for draw in tested
            for row in _intervals(draw, weights)
        ]
        forecasts.append(_forecasts(tested, weights).assign(fold=fold))
    return pd.DataFrame(intervals), pd.concat(forecasts, ignore_index=True)


def _intervals(draw: PooledDraw, weights: EstimateWeights) -> Iterator[dict[str, Any]]:
    for name, (rule, measured, truth) in draw.rules.items():
        said = losses_with_intervals(draw.found, rule, measured, weights.networks)
        for metric, loss in truth.items():
            (estimate, low, high), plain = said[metric], measured[metric]
            observed = plain.in_own_units(np.array(plain.observed))
            figures = low <= loss <= high, high - low, estimate - loss, abs(estimate - loss)
            named = zip(
                _INTERVAL_FIGURES, [*map(float, figures), abs(observed - loss)], strict=True
            )
            yield {"rule": name, "metric": metric, **dict(named)}
    sets = prediction_sets(draw.test_probabilities, draw.found, 0.9)
    covered = (sets & (draw.test_y[:, None] == np.arange(sets.shape[1]))).any(axis=1)
    of_sets = {"coverage": covered.mean(), "width": sets.sum(axis=1).mean()}
    yield {"rule": "sets at 90%", "metric": "classes", **of_sets}


def _forecasts(draws: Sequence[PooledDraw], weights: EstimateWeights) -> pd.DataFrame:
    pairs = NestedPairs.of(draws, weights.networks)
    removable = removable_share(pairs.features, weights.forecast)
    error, low, high = forecast(pairs.today, removable, pairs.growth, weights.forecast.doubt)
    curves = np.log([draw.curve.errors + 0.005 for draw in pairs.smaller])
    powers = np.polyfit(np.log(SHARES), curves.T, 1)[0].clip(-1, 0)
    rows = np.array([draw.n_rows for draw in pairs.smaller])
    columns = {
        "family": [draw.family for draw in pairs.smaller],
        "rows": rows,
        "to": (rows * pairs.growth).round().astype(int),
        "error": pairs.today[0],
        "gain": pairs.gains,
        "forecast": pairs.today[0] - error,
        "own power law": pairs.today[0] * (1 - pairs.growth**powers),
        "coverage": (low <= pairs.later_errors) & (pairs.later_errors <= high),
        "width": high - low,
    }
    return pd.DataFrame(columns)


def interval_figures(outcomes: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Means over families. A miss is the distance of an estimate from the test rows' loss."""
    families = outcomes.groupby([*by, "family"])[_INTERVAL_FIGURES].mean().groupby(by)
    return families.mean().assign(families=families.size())


def forecast_figures(outcomes: pd.DataFrame) -> pd.DataFrame:
    """The share of the gain's variance over single draws that each way explains.

    The common power law has the one power that suits these very draws best.
    """
    rows = {}
    for sizes, found in outcomes.groupby(["rows", "to"]):
        gain, error = found["gain"], found["error"]
        common = error * (error @ gain) / (error @ error)
        ways = found[["forecast", "own power law"]].assign(**{"common power law": common})
        explained = 1 - (ways.sub(gain, axis=0) ** 2).mean() / gain.var(ddof=0)
        rows[sizes] = {
            "draws": len(found),
            **found[["gain", "coverage", "width"]].mean(),
            **explained,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["rows", "to"])
