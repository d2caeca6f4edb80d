"""Real rows in time order, along which the problem drifts."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for
from metadask.tables import Coded
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.derived import part_of
from metadask.universes.subsample import Population
from metadask.universes.tabular import TableUniverse

_FEWEST_VALUES = 10


class Drifting(TableUniverse[Population]):
    """Real rows in a simulated time order: train on the first, and be judged on the later ones.

    Each dataset hides one numeric column, and orders some rows roughly by it. All that depends on
    that column then changes with time: the other features, the class shares and the boundary.
    The order is the same at every size. For a table that is in time order already, use `Splits`.

    Parameters
    ----------
    source : a folder, a manifest, a file, an OpenML source or ``{name: (X, y)}``
    drift : float from 0 to 1
        The correlation of time with the hidden column, on normal scores. Universes that differ
        only in this hold the same rows and columns.
    n_rows : int
        The training rows and the later ones together. A smaller table is left out.
    min_test : int
        A dataset that cannot leave this many later rows is left out at that size.
    **reading
        Filters on the tables, and ``two_classes=True``.

    Notes
    -----
    The hidden column has at least ten values. Later rows of a group that was trained on are
    dropped.

    Examples
    --------
    >>> md.Study(md.universes.Drifting("bundled"), "lda", n_train=50).dataset(0)
    Dataset('breast_cancer', 50 training and 250 test rows, 29 features)
    """

    holds_real_rows: ClassVar[bool] = True

    def __init__(
        self,
        source: Any,
        *,
        drift: float = 0.9,
        n_rows: int = 300,
        min_test: int = 100,
        **reading: Any,
    ) -> None:
        if not isinstance(drift, Real) or not 0 <= float(drift) <= 1:
            raise MetadaskError(f"drift must be a number from 0 to 1, not {drift!r}.")
        self.drift: float = float(drift)
        self.min_test: int = whole_number("min_test", min_test, least=1)
        self.n_rows: int = whole_number("n_rows", n_rows, least=self.min_test + 2)
        super().__init__(source, **reading)

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rows, groups = self._prepared(identity.series)
        if len(rows) < self.n_rows:
            raise LeftOut(f"the table has fewer than {self.n_rows} rows")
        rng = rng_for(*identity, "time")
        order = rng.permutation(len(rows))[: self.n_rows]
        coded = rows.coded.take(order)
        hidden = _hidden_column(coded, rng)
        order = order[np.argsort(self._times(coded.values[:, hidden], rng))]
        train, later = order[:n_train], order[n_train:]
        if groups is not None:
            later = later[~np.isin(groups[later], groups[train])]
        if len(later) < self.min_test:
            raise LeftOut(f"fewer than {self.min_test} later rows are left; raise n_rows")
        kept, columns = np.r_[train, later], np.delete(np.arange(len(coded.levels)), hidden)
        task = part_of(rows, kept, columns, rows.labels[kept])
        first, rest = map(task.take, np.split(np.arange(len(kept)), [n_train]))
        return Draw(first, rest, None if groups is None else groups[train], positions=train)

    def _unpack(self, asset: bytes, columns: list[str]) -> Population:
        return Population.of(asset, columns)

    def _times(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The rows come shuffled, which breaks ties. One without a value may come at any time."""
        known, (scores, noise) = np.isfinite(values), rng.normal(size=(2, len(values)))
        ranks = np.argsort(np.argsort(values[known], kind="stable"))
        scores[known] = rng.choice([-1, 1]) * ndtri((ranks + 0.5) / len(ranks))
        return self.drift * scores + np.sqrt(1 - self.drift**2) * noise


def _hidden_column(coded: Coded, rng: np.random.Generator) -> int:
    candidates = [
        place
        for place, values in enumerate(coded.values.T)
        if not coded.levels[place] and len(np.unique(values[np.isfinite(values)])) >= _FEWEST_VALUES
    ]
    if not candidates or len(coded.levels) < 2:
        raise LeftOut(f"the table has no numeric column of {_FEWEST_VALUES} values to spare")
    return int(rng.choice(candidates))
