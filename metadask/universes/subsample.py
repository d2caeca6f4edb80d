"""Small training sets drawn from real tables, with the other rows as ground truth."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for
from metadask.tables import Rows, Table
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.tabular import TableUniverse


class Population(NamedTuple):
    rows: Rows
    groups: np.ndarray | None

    @classmethod
    def of(cls, asset: bytes, columns: list[str]) -> "Population":
        table = Table.from_bytes(asset)
        groups = None if table.groups is None else pd.factorize(table.groups)[0]
        return cls(Rows.of(table.X.set_axis(columns, axis=1), table.y), groups)


class Subsample(TableUniverse[Population]):
    """Draw training rows from real tables, and keep the rest as ground truth.

    Parameters
    ----------
    source : a folder, a manifest, a file, an OpenML source or ``{name: (X, y)}``
    min_test : int
        A table that cannot leave this many rows for ground truth is left out at that size.
    max_test : int, optional
        Use at most this many of the remaining rows.
    stratify : bool
        Give each class its share of the training rows.
    min_per_class : int
        The least number of training rows for each class. Implies `stratify`.
    disjoint : bool
        The draws from a table at one size share no training row. Draws beyond those that the
        table can supply are left out.
    nested : bool
        Each training set holds those of all smaller sizes, so that learning curves are paired.
        It does not go with `disjoint`.
    **reading
        Filters on the tables, and ``two_classes=True``.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> tables = {"iris": load_iris(return_X_y=True)}
    >>> md.Study(md.universes.Subsample(tables, stratify=True), ["lda"], n_train=30).dataset(0)
    Dataset('iris', 30 training and 120 test rows, 4 features)
    """

    holds_real_rows: ClassVar[bool] = True
    nested = False  # Only True is an attribute of the instance, which stores know it by.

    def __init__(
        self,
        source: Any,
        *,
        min_test: int = 100,
        max_test: int | None = None,
        stratify: bool = False,
        min_per_class: int = 0,
        disjoint: bool = False,
        nested: bool = False,
        **reading: Any,
    ) -> None:
        self.min_test = whole_number("min_test", min_test, least=1)
        if max_test is not None:
            max_test = whole_number("max_test", max_test, least=min_test)
        self.max_test = max_test
        self.min_per_class = whole_number("min_per_class", min_per_class, least=0)
        if not all(isinstance(each, bool) for each in (stratify, disjoint, nested)):
            raise MetadaskError("nested, stratify and disjoint must each be True or False.")
        if nested and disjoint:
            raise MetadaskError("Draws cannot be both nested and disjoint.")
        if nested:
            self.nested = True
        self.stratify = stratify or min_per_class > 0
        self.disjoint = disjoint
        super().__init__(source, **reading)

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        return self._split(self._prepared(identity.series), identity, n_train)

    def _unpack(self, asset: bytes, columns: list[str]) -> Population:
        return Population.of(asset, columns)

    def _split(self, population: Population, identity: Identity, n_train: int) -> Draw:
        rows, groups = population
        if len(rows) < n_train + self.min_test:
            raise LeftOut(self._too_small())
        shuffle = identity._replace(draw=0) if self.disjoint else identity
        rng = rng_for(*shuffle, "nested" if self.nested else n_train, "rows")
        order = _shuffled_rows(len(rows), groups, rng)
        quotas = self._quotas(rows.codes, n_train, rng) if self.stratify else None
        unused = order
        for _ in range(identity.draw - shuffle.draw + 1):
            train = _first_rows(unused, rows.codes, n_train, quotas)
            if len(train) < n_train:
                raise LeftOut(f"the table has too few disjoint sets of {n_train} rows")
            unused = _apart_from(train, unused, len(rows), groups)
        test = _apart_from(train, order, len(rows), groups) if self.disjoint else unused
        if len(test) < self.min_test:
            raise LeftOut(self._too_small())
        if self.max_test is not None and len(test) > self.max_test:
            # Training rows come from the start of the order, so nested sizes share its end.
            last = test[-self.max_test :]
            test = last if self.nested else rng.choice(test, self.max_test, replace=False)
        train_groups = None if groups is None else groups[train]
        return Draw(rows.take(train), rows.take(np.sort(test)), train_groups, positions=train)

    def _too_small(self) -> str:
        return f"the table is too small to leave {self.min_test} test rows"

    def _quotas(self, codes: np.ndarray, n_train: int, rng: np.random.Generator) -> np.ndarray:
        """The minimum for each class, then one row at a time to the class furthest behind."""
        counts = np.bincount(codes)
        quotas = np.minimum(counts, self.min_per_class)
        if quotas.sum() > n_train:
            raise LeftOut(f"{n_train} rows cannot hold {self.min_per_class} of every class")
        jitter = rng.random(len(counts)) * 1e-9
        shares = counts * n_train / len(codes) + jitter
        for _ in range(n_train - quotas.sum()):
            # Only by ratios does a class never lose a row when the size grows.
            claims = (counts + jitter) / (quotas + 0.5) if self.nested else shares - quotas
            quotas[np.argmax(claims)] += 1
        return quotas


def _shuffled_rows(n_rows: int, groups: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A random order in which each group's rows are adjacent."""
    order = rng.permutation(n_rows)
    if groups is None:
        return order
    ranks = rng.permutation(groups.max() + 1)[groups]
    return order[np.argsort(ranks[order], kind="stable")]


def _first_rows(
    order: np.ndarray, codes: np.ndarray, n_train: int, quotas: np.ndarray | None
) -> np.ndarray:
    if quotas is None:
        return order[:n_train]
    ordered = codes[order]
    firsts = [np.flatnonzero(ordered == label)[:quota] for label, quota in enumerate(quotas)]
    return order[np.sort(np.concatenate(firsts))]


def _apart_from(
    train: np.ndarray, order: np.ndarray, n_rows: int, groups: np.ndarray | None
) -> np.ndarray:
    """The rows of `order` that are neither in `train` nor in a group with one that is."""
    taken = np.zeros(n_rows, bool)
    taken[train if groups is None else groups[train]] = True
    return order[~taken[order if groups is None else groups[order]]]
