"""Many different classification tasks from each real table."""

from typing import Any

import numpy as np
import pandas as pd

from metadask.common.seeds import rng_for
from metadask.tables import Coded, Rows
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.subsample import Population, Subsample

MOST_CLASSES = 20
MOST_COLUMNS = 500

_ATTEMPTS = 20
_NO_CLASS = -1
_LEAST_MINORITY = 0.03
# A task keeps at least this share of the table's rows, or this many, so that it can be drawn from.
_LEAST_SHARE, _ENOUGH_ROWS = 0.7, 300


class Derived(Subsample):
    """Draw a new task from a real table for every dataset. Each keeps the table's family.

    A task may take another column as its target, keep or merge some of the classes, change their
    shares, and keep some of the columns. It has at most 20 classes and 500 columns. The
    parameters are those of `Subsample`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> tables = {"iris": load_iris(return_X_y=True)}
    >>> md.Study(md.universes.Derived(tables, min_test=20), ["lda"], n_train=20).dataset(0).family
    'iris'
    """

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        task = _task(self._prepared(identity.series), rng_for(*identity, "task"))
        return self._split(task, identity, n_train)

    def class_counts(self, series: str) -> dict[Any, int]:
        """Every task numbers its own classes, so those of the table do not count."""
        return {0: 1, 1: 1}

    def most_classes(self) -> int:
        return MOST_CLASSES


def _task(table: Population, rng: np.random.Generator) -> Population:
    rows, groups = table
    n_columns = len(rows.coded.levels)
    for _ in range(_ATTEMPTS):
        columns, labels = np.arange(n_columns), rows.codes
        if n_columns > 2 and rng.random() < 0.5:
            target = int(rng.integers(n_columns))
            columns, labels = np.delete(columns, target), _column_classes(rows.coded, target, rng)
        labels = _reweighted(_regrouped(labels, rng), rng)
        kept = np.flatnonzero(labels != _NO_CLASS)
        if _is_usable(labels[kept], len(rows)):
            task = part_of(rows, kept, _some_columns(columns, rng), labels[kept])
            return Population(task, None if groups is None else groups[kept])
    raise LeftOut("the table gave no task with two classes of some size")


def _column_classes(coded: Coded, column: int, rng: np.random.Generator) -> np.ndarray:
    """A column's categories, or its numbers cut at random quantiles."""
    values = coded.values[:, column]
    known = ~np.isnan(values)
    if not coded.levels[column] and known.any():
        shares = rng.dirichlet(np.full(rng.choice([2, 2, 2, 2, 3, 3, 4, 5]), 4.0))
        cuts = np.quantile(values[known], shares.cumsum()[:-1], method="lower")
        values = np.searchsorted(cuts, values)
    return np.where(known, values, _NO_CLASS).astype(np.int64)


def _regrouped(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The classes as they are, some of them, or all of them merged into fewer."""
    counts = _counts(labels)
    present = np.flatnonzero(counts)
    if len(present) <= 2:
        return labels
    # The extra last entry is where rows without a class look themselves up.
    new = np.full(len(counts) + 1, _NO_CLASS)
    fewer = 2 if rng.random() < 0.5 else rng.integers(2, min(len(present), MOST_CLASSES + 1))
    way = rng.random()
    if way < 0.25:
        new[rng.permutation(present)] = np.arange(len(present)) % fewer
    elif way < 0.35:
        new[present] = present == rng.choice(present)
    else:
        size = fewer if way < 0.6 else min(len(present), MOST_CLASSES)
        chosen = rng.choice(len(counts), size, replace=False, p=counts / counts.sum())
        new[chosen] = chosen
    return new[labels]


def _reweighted(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At times, drop rows so that the classes become more even or less so."""
    counts = _counts(labels)
    if rng.random() > 0.3 or not counts.any():
        return labels
    chances = rng.lognormal(0, 0.5, len(counts)) / np.maximum(counts, 0.05 * counts.sum())
    chances /= chances[counts > 0].max()
    return np.where(rng.random(len(labels)) < chances[labels], labels, _NO_CLASS)


def _counts(labels: np.ndarray) -> np.ndarray:
    return np.bincount(labels[labels != _NO_CLASS])


def _is_usable(labels: np.ndarray, n_table_rows: int) -> bool:
    if len(labels) < min(_ENOUGH_ROWS, _LEAST_SHARE * n_table_rows):
        return False
    return bool(np.bincount(labels).max() <= (1 - _LEAST_MINORITY) * len(labels))


def _some_columns(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    most = min(len(columns), MOST_COLUMNS)
    size = most
    if most > 2 and rng.random() < (0.5 if most < 60 else 0.85):
        size = round(np.exp(rng.uniform(np.log(max(2, min(most / 4, 8))), np.log(most))))
    return np.sort(rng.choice(columns, size, replace=False))


def part_of(rows: Rows, kept: np.ndarray, columns: np.ndarray, labels: np.ndarray) -> Rows:
    def raw() -> Any:
        frame: pd.DataFrame = rows.raw
        return frame.iloc[kept, columns]

    def coded() -> Coded:
        return Coded(rows.coded.values[np.ix_(kept, columns)], rows.coded.levels[columns])

    classes, codes = np.unique(labels, return_inverse=True)
    return Rows(raw, codes, classes, coded)
