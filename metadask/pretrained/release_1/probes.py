"""Made-up rows that resemble the training rows, on which fitted classifiers are compared.

Each probe is bred from two rows. A column of few values takes one parent's cell. Any other column
is rotated between the parents about its mean, which keeps its variance and correlations.
"""

from typing import Any

import numpy as np
import pandas as pd

from metadask.tables import Coded, Rows

N_PROBES = 192
_FEW_VALUES = 5


def with_probes(train: Rows, y: np.ndarray, rng: np.random.Generator) -> Rows:
    """The training rows, then `N_PROBES` with parents of one class, then as many with any two.

    `y` holds class codes without gaps. A probe's code is that of its first parent.
    """
    values, n_rows = train.coded.values, len(y)
    first, second = _parents(y, rng)
    angle = rng.uniform(np.pi / 8, np.pi / 4, (len(first), 1))
    swap = rng.random((len(first), values.shape[1])) < np.sin(angle) ** 2
    own = np.broadcast_to(np.arange(n_rows)[:, None], values.shape)
    donors = np.vstack([own, np.where(swap, second[:, None], first[:, None])])
    cells = np.take_along_axis(values, donors, axis=0)
    graded = _is_graded(train.coded)
    if graded.any():
        angle *= rng.choice([-1, 1], angle.shape)
        cells[n_rows:, graded] = _rotated(values[:, graded], y, first, second, angle)
    coded = Coded(cells, train.coded.levels)
    codes = np.concatenate([y, y[first]])
    classes = train.classes[np.unique(train.codes)]
    return Rows(lambda: _raw(train.raw, donors, cells, graded), codes, classes, lambda: coded)


def _parents(y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    first = np.resize(rng.permutation(len(y)), 2 * N_PROBES)
    counts, classes = np.bincount(y), y[first[:N_PROBES]]
    places = (counts.cumsum() - counts)[classes] + rng.integers(counts[classes])
    relatives = np.argsort(y, kind="stable")[places]
    return first, np.concatenate([relatives, rng.integers(len(y), size=N_PROBES)])


def _is_graded(coded: Coded) -> np.ndarray:
    ordered = np.sort(coded.values, axis=0)
    return (coded.levels == 0) & ((ordered[1:] > ordered[:-1]).sum(axis=0) >= _FEW_VALUES)


def _rotated(
    values: np.ndarray, y: np.ndarray, first: np.ndarray, second: np.ndarray, angle: np.ndarray
) -> np.ndarray:
    filled = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    members = np.eye(y.max() + 1)[y]
    centre = (members.T @ filled / members.sum(axis=0)[:, None])[y[first]]
    centre[N_PROBES:] = filled.mean(axis=0)
    steps = np.cos(angle) * (filled[first] - centre) + np.sin(angle) * (filled[second] - centre)
    return (centre + steps).clip(filled.min(axis=0), filled.max(axis=0))


def _raw(train: Any, donors: np.ndarray, cells: np.ndarray, graded: np.ndarray) -> Any:
    """The same rows in the user's own column types, for pipelines that do their preprocessing."""
    frame = pd.DataFrame(train)
    columns = []
    for place in range(frame.shape[1]):
        column = frame.iloc[donors[:, place], place].reset_index(drop=True)
        if graded[place] and pd.api.types.is_numeric_dtype(column):
            whole = pd.api.types.is_integer_dtype(column)
            numbers = pd.Series(cells[:, place].round() if whole else cells[:, place])
            column = numbers.astype(column.dtype)
        columns.append(column)
    probes = pd.concat(columns, axis=1).set_axis(frame.columns, axis=1)
    return probes if isinstance(train, pd.DataFrame) else probes.to_numpy()
