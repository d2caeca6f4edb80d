"""Whole tables, cut into folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for, seed_for
from metadask.tables import Rows
from metadask.tables.checked import MOST_CLASSES
from metadask.universes import Subsample
from metadask.universes.base import Identity, LeftOut

_FEWEST_UNITS = 4


@dataclass(eq=False)
class Folded:
    """`rows` are those at `positions` in the table, and `folds` says which fold holds each out."""

    rows: Rows
    positions: np.ndarray
    groups: np.ndarray | None
    folds: np.ndarray
    seed: int

    def split(self, fold: int) -> tuple[Rows, Rows, np.ndarray | None]:
        """The training rows, the points, and the groups of the training rows."""
        kept, held = np.flatnonzero(self.folds != fold), np.flatnonzero(self.folds == fold)
        groups = None if self.groups is None else self.groups[kept]
        return self.rows.take(kept), self.rows.take(held), groups


class FoldedTables(Subsample):
    """Every row of a table is a point, or a sample of `max_points` of a longer table's rows."""

    def __init__(self, source: Any, folds: int, max_points: int) -> None:
        super().__init__(source)
        self.folds, self.max_points = folds, max_points
        self.most_points = min(max_points, max(len(table.y) for table in self._tables.values()))

    def folded(self, identity: Identity) -> Folded:
        rows, groups = self._prepared(identity.series)
        positions = np.sort(rng_for(*identity, "points").permutation(len(rows))[: self.max_points])
        groups = None if groups is None else groups[positions]
        if len(rows.classes) > MOST_CLASSES:
            raise LeftOut(f"the table has more than {MOST_CLASSES} classes")
        # Not stratified: a point's label must not even choose the rows that it is judged against.
        seed, alike = seed_for(*identity) // 2, np.zeros(len(positions), np.int64)
        folds = assign_folds(alike, self.folds, range(1), seed, groups)[0]
        units = positions if groups is None else groups
        if min(len(np.unique(units[folds != fold])) for fold in np.unique(folds)) < _FEWEST_UNITS:
            raise LeftOut(f"a fold has fewer than {_FEWEST_UNITS} training rows or groups")
        return Folded(rows.take(positions), positions, groups, folds, seed)
