"""A table in the forms that the guards share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for

# The guards that compare rows look at so many columns, which bounds their cost.
_MOST_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class Screened:
    """`X` is a typed frame and `values` its coding. `y` and `groups` are codes from 0."""

    X: pd.DataFrame
    values: np.ndarray
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def is_text(self) -> np.ndarray:
        """For every column of `X`."""
        return np.array([isinstance(dtype, pd.CategoricalDtype) for dtype in self.X.dtypes])

    @cached_property
    def places(self) -> np.ndarray:
        """The columns that `codes` and `ranks` hold: the first ones, and a spread of the rest."""
        width, half = self.values.shape[1], _MOST_COLUMNS // 2
        if width <= _MOST_COLUMNS:
            return np.arange(width)
        return np.r_[:half, np.linspace(half, width - 1, half).astype(int)]

    @cached_property
    def codes(self) -> np.ndarray:
        """Each cell's rank among the distinct values of its column. Missing cells come last."""
        return dense_ranks(np.nan_to_num(self.values[:, self.places], nan=np.inf))

    @cached_property
    def ties(self) -> np.ndarray:
        """For each cell, the share of the other rows that have its value."""
        return (multiplicities(self.codes) - 1) / max(1, len(self) - 1)

    @cached_property
    def ranks(self) -> np.ndarray:
        """From 0 to 1. Ties are broken at random, so that a coarse scale makes no rows alike."""
        order = np.argsort(self.codes + rng_for(0, "ties").random(self.codes.shape), axis=0)
        ranks = np.empty(order.shape)
        np.put_along_axis(ranks, order, np.linspace(0, 1, len(self))[:, None], axis=0)
        return ranks

    @cached_property
    def within_classes(self) -> np.ndarray:
        """`codes` less their class's mean, with variance 1, or 0 where nothing is left."""
        sums = np.zeros((len(self.classes), self.codes.shape[1]))
        np.add.at(sums, self.y, self.codes)
        rest = self.codes - sums[self.y] / np.bincount(self.y)[self.y, None]
        return rest / np.maximum(rest.std(axis=0), 1e-9)

    @cached_property
    def sortedness(self) -> np.ndarray:
        """By column of `codes`, the share of its steps within a class that go the usual way."""
        steps = np.diff(self.codes, axis=0)[self.y[1:] == self.y[:-1]]
        rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
        return np.maximum(rises, falls) / np.maximum(rises + falls, 1)

    @property
    def is_sorted(self) -> np.ndarray:
        return self.sortedness > 0.99

    @cached_property
    def chance_agreement(self) -> float:
        """The chance that two rows have the same class."""
        sizes = np.bincount(self.y)
        return float(sizes @ (sizes - 1) / max(1, len(self) * (len(self) - 1)))

    def names(self, chosen: np.ndarray) -> list[str]:
        """Of some columns of `codes`, by position or by mask."""
        return self.X.columns[self.places[chosen]].tolist()

    def are_apart(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Whether a fold could part each pair of rows."""
        return first != second if self.groups is None else self.groups[first] != self.groups[second]


def dense_ranks(values: np.ndarray) -> np.ndarray:
    order = np.argsort(values, axis=0)
    ordered = np.take_along_axis(values, order, axis=0)
    ranks = np.zeros(values.shape, np.int64)
    np.put_along_axis(ranks, order[1:], np.cumsum(ordered[1:] != ordered[:-1], axis=0), axis=0)
    return ranks


def multiplicities(codes: np.ndarray) -> np.ndarray:
    """For each cell of `dense_ranks`, how often its value occurs in its column."""
    flat = codes + np.arange(codes.shape[1]) * len(codes)
    return np.bincount(flat.ravel())[flat]
