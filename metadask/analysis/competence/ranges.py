"""The range of each measure in which a classifier wins more than it does elsewhere."""

import numpy as np
import pandas as pd

_COLUMNS = ["low", "high", "coverage", "wins_inside", "wins_outside", "excess"]
_ROUNDING = 1e-12


def winning_ranges(values: pd.DataFrame, wins: pd.DataFrame) -> pd.DataFrame:
    """By classifier, and within one from the most telling measure to the least."""
    rows = {
        (classifier, measure): _best_range(column.to_numpy(), won.to_numpy())
        for classifier, won in wins.items()
        for measure, column in values.items()
    }
    index = pd.MultiIndex.from_tuples(list(rows), names=["classifier", "measure"])
    table = pd.DataFrame(list(rows.values()), index, _COLUMNS)
    return table.sort_values("excess", ascending=False, kind="stable").loc[list(wins.columns)]


def _best_range(values: np.ndarray, won: np.ndarray) -> list[float]:
    """The range with the most wins beyond the overall share: the running sum's largest rise."""
    values, won = values[~np.isnan(values)], won[~np.isnan(values)]
    levels, places = np.unique(values, return_inverse=True)
    running = np.append(0, np.bincount(places, won - won.mean()).cumsum()) / len(values)
    end = np.argmax(running - np.minimum.accumulate(running))
    start = np.argmin(running[: end + 1])
    if (excess := running[end] - running[start]) < _ROUNDING:
        return [np.nan] * (len(_COLUMNS) - 1) + [0.0]
    inside = (start <= places) & (places < end)
    shares = [inside.mean(), won[inside].mean(), won[~inside].mean()]
    return [levels[start], levels[end - 1], *shares, excess]
