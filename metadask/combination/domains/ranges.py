"""The range of each measure in which a classifier wins more than it does elsewhere."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

_BINS = 10
_COLUMNS = ["low", "high", "coverage", "wins_inside", "wins_outside", "excess"]


def winning_ranges(values: pd.DataFrame, wins: pd.DataFrame) -> pd.DataFrame:
    """By classifier, and within one from the most telling measure to the least."""
    ranges = {
        name: _ranges(column.dropna().to_numpy(), wins[column.notna()])
        for name, column in values.items()
    }
    table = pd.concat(ranges, names=["measure", "classifier"]).swaplevel()
    return table.sort_values("excess", ascending=False, kind="stable").loc[list(wins.columns)]


def _ranges(values: np.ndarray, wins: pd.DataFrame) -> pd.DataFrame:
    """Of the runs of deciles, each classifier's has the most wins beyond its overall share."""
    edges = np.quantile(values, np.arange(1, _BINS) / _BINS, method="lower")
    # No bin may be empty, so an edge on the largest value moves down to the one before it.
    edges = np.unique(np.minimum(edges, values[values < values.max()].max()))
    bins = np.searchsorted(edges, values)
    spans = combinations_with_replacement(range(len(edges) + 1), 2)
    runs = np.array([(low <= bins) & (bins <= high) for low, high in spans])
    runs = runs[~runs.all(axis=1)]
    excess = runs @ (wins - wins.mean()).to_numpy() / len(values)
    rows = [
        [*_described(values, won, runs[gains.argmax()]), gains.max()]
        for won, gains in zip(wins.to_numpy().T, excess.T, strict=True)
    ]
    return pd.DataFrame(rows, wins.columns, _COLUMNS)


def _described(values: np.ndarray, won: np.ndarray, inside: np.ndarray) -> list[float]:
    ends = values[inside].min(), values[inside].max()
    return [*ends, float(inside.mean()), won[inside].mean(), won[~inside].mean()]
