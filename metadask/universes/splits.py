"""Whole tables under the user's own splitter, as in a benchmark by `cross_val_score`."""

from collections.abc import Iterator, Mapping
from hashlib import blake2b
from itertools import islice
from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.model_selection import StratifiedKFold

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.common.seeds import rng_for
from metadask.common.splitters import as_splitter, checked_splits, divides_a_group, is_own_splitter
from metadask.common.wording import listed
from metadask.tables import Table
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.sizes import ALL_ROWS
from metadask.universes.subsample import Population
from metadask.universes.tabular import TableUniverse

MOST_SPLITS = 100_000


class Splits(TableUniverse[Population]):
    """Each split of each whole table is a dataset, whose test fold is its ground truth.

    Rows keep their order, so a splitter for time series works. A study needs no `n_train`. With
    one, it trains on a random part of each training fold.

    Parameters
    ----------
    source : a folder, a manifest, a file, an OpenML source or ``{name: (X, y)}``
    splitter : a scikit-learn splitter, a number of stratified folds, or ``(train, test)`` pairs
        It gets each table's groups. A `random_state` that is None is set to the study's seed.
    nested : bool
        Each training set holds those of all smaller sizes, so that learning curves are paired.
    **reading
        Filters on the tables, and ``two_classes=True``.

    Notes
    -----
    `draw` is the number of the split. `draws_per_table` keeps only the first so many, and a
    splitter may give up to 100,000. ``TimeSeriesSplit`` also works in a study's `procedures` and in
    a search, but the study's own `cv_error` always shuffles.

    Without `n_train`, that coordinate is 0 and `n_rows` holds the sizes. With it, a fold that is
    too small is left out. A splitter that divides a group draws a warning. An empty fold, or a row
    on both sides, is refused.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> tables = {"iris": load_iris(return_X_y=True)}
    >>> md.Study(md.universes.Splits(tables, 5), ["lda"]).dataset(0)
    Dataset('iris', 120 training and 30 test rows, 4 features)
    """

    holds_real_rows: ClassVar[bool] = True

    def __init__(
        self, source: Any, splitter: Any = 5, *, nested: bool = False, **reading: Any
    ) -> None:
        if isinstance(splitter, Integral):
            splitter = StratifiedKFold(whole_number("The number of folds", splitter, least=2))
        if not isinstance(nested, bool):
            raise MetadaskError("nested must be True or False.")
        self.splitter, self.nested = as_splitter(splitter), nested
        super().__init__(source, **reading)
        # These go by a table's digest, as a store may know the table under another name.
        self._n_splits: dict[str, int] = {}
        self._group_ranks: dict[str, np.ndarray] = {}
        self._most_rows = max(len(table.y) for table in self._tables.values())
        if leaky := [name for name, table in self._tables.items() if self._survey(table)]:
            warn(
                f"{type(self.splitter).__name__} puts rows of one group on both sides of a split "
                f"in {listed(leaky)}, which flatters the results. Use one such as GroupKFold."
            )

    @property
    def runs_user_code(self) -> bool:
        return is_own_splitter(self.splitter) or super().runs_user_code

    def series(self) -> Mapping[str, Any]:
        found = dict(super().series())
        for about in found.values():
            if (ranks := self._group_ranks.get(about["contents"])) is not None:
                about["group_order"] = blake2b(ranks.astype("<i8").data, digest_size=8).hexdigest()
        return found

    def n_splits(self) -> dict[str, int]:
        """By table."""
        return {name: self._n_splits[entry.digest] for name, entry in self._entries.items()}

    def most_rows(self) -> int:
        return self._most_rows

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        rows, groups = self._prepared(identity.series)
        if groups is not None:
            groups = self._group_ranks[self._entries[identity.series].digest][groups]
        splits = checked_splits(self.splitter, rows.raw, rows.labels, groups, identity.seed)
        train, test = next(islice(splits, identity.draw, None))
        if n_train > len(train):
            raise LeftOut(f"the training fold has fewer than {n_train} rows")
        if n_train != ALL_ROWS:
            rng = rng_for(*identity, "nested" if self.nested else n_train, "rows")
            train = train[np.sort(rng.permutation(len(train))[:n_train])]
        train_groups = None if groups is None else groups[train]
        return Draw(rows.take(train), rows.take(test), train_groups, positions=train)

    def _unpack(self, asset: bytes, columns: list[str]) -> Population:
        return Population.of(asset, columns)

    def _survey(self, table: Table) -> bool:
        """Check and count a table's splits, and say whether any divides a group."""
        digest, groups = table.digest(), table.group_ranks
        if table.groups is not None and groups is not None:
            # Splitters deal groups in the order of their names, which the store's copy lacks.
            self._group_ranks[digest] = groups[np.unique(table.groups, return_index=True)[1]]

        def splits() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            return checked_splits(self.splitter, table.X, np.asarray(table.y), groups, seed=0)

        try:
            if not all(map(np.array_equal, next(splits()), next(splits()))):
                raise MetadaskError("the splitter gives other rows each time. Seed it.")
            divides = [divides_a_group(*pair, groups) for pair in islice(splits(), MOST_SPLITS + 1)]
            if len(divides) > MOST_SPLITS:
                raise MetadaskError(f"a splitter may give at most {MOST_SPLITS:,} splits.")
        except MetadaskError as error:
            raise MetadaskError(f"In the table {table.name!r}, {error}") from error
        self._n_splits[digest] = len(divides)
        return any(divides)
