"""The points of a dataset, cut into folds."""

from dataclasses import dataclass

import numpy as np

from metadask.common.folds import assign_folds
from metadask.common.seeds import rng_for, seed_for
from metadask.studies.sampling import WholeTables
from metadask.tables import Rows
from metadask.tables.checked import MOST_CLASSES
from metadask.universes.base import Draw, Identity, LeftOut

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


class AllRows(WholeTables):
    """Every row of a table is a point, or a sample of `n_train` of a longer table's rows."""

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rows, groups = self._prepared(identity.series)
        kept = np.sort(rng_for(*identity, "points").permutation(len(rows))[:n_train])
        groups = None if groups is None else groups[kept]
        return Draw(rows.take(kept), rows.take(kept[:0]), groups, positions=kept)

    def most_rows(self) -> int:
        return max(len(table.y) for table in self._tables.values())


def folded(drawn: Draw, identity: Identity, n_folds: int) -> Folded:
    rows, groups = drawn.train, drawn.groups
    positions = np.arange(len(rows)) if drawn.positions is None else drawn.positions
    if len(rows.classes) > MOST_CLASSES:
        raise LeftOut(f"the table has more than {MOST_CLASSES} classes")
    # Not stratified: a point's label must not even choose the rows that it is compared with.
    seed, alike = seed_for(*identity) // 2, np.zeros(len(rows), np.int64)
    folds = assign_folds(alike, n_folds, range(1), seed, groups)[0]
    units = positions if groups is None else groups
    if min(len(np.unique(units[folds != fold])) for fold in np.unique(folds)) < _FEWEST_UNITS:
        raise LeftOut(f"a fold has fewer than {_FEWEST_UNITS} training rows or groups")
    return Folded(rows, positions, groups, folds, seed)
