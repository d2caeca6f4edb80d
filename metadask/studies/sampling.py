"""The datasets of a study: draws from a universe, or from plain tables."""

import copy
import os
from collections.abc import Callable, Mapping
from typing import Any, Self, cast

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import unknown_name
from metadask.common.seeds import rng_for, seed_for
from metadask.engine import Address
from metadask.universes import Splits, Subsample, Universe, names
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.registry import resolve
from metadask.universes.sizes import (
    ALL_ROWS,
    MOST_TEST_ROWS,
    Between,
    draw_counts,
    size_axis,
    split_counts,
)


class WholeTables(Subsample):
    """Each table split at random within its classes. The sizes that are asked for are caps."""

    def __init__(self, source: Any, test_share: float = 0) -> None:
        super().__init__(source, stratify=True)
        self.test_share = test_share
        self.min_test = int(test_share > 0)

    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        population = self._prepared(identity.series)
        size = min(n_train, round(len(population.rows) * (1 - self.test_share)))
        if size < 2:
            raise LeftOut("the table leaves fewer than 2 training rows")
        drawn = self._split(population, identity, size)
        if len(drawn.test) > n_test:
            kept = rng_for(*identity, size, "test").choice(len(drawn.test), n_test, replace=False)
            drawn.test = drawn.test.take(kept)
        return drawn


class Sampling:
    """The options that all kinds of study share. `of_tables` makes a universe of plain tables."""

    def __init__(
        self,
        source: Any,
        of_tables: Callable[[Any], Universe],
        n_datasets: int | None,
        draws_per_table: int | None,
        n_train: Any,
        preprocess: str | None,
        seed: int,
        n_test: int = 1,
    ) -> None:
        is_whole = n_train is None and isinstance(source, Splits)
        self.sizes = [ALL_ROWS] if is_whole else size_axis(n_train)
        self.size_range = n_train if isinstance(n_train, Between) else None
        self.n_test = whole_number("n_test", n_test, least=1, most=MOST_TEST_ROWS)
        self.preprocess = None if preprocess is None else one_of("preprocess", preprocess, ["auto"])
        self.seed = seed
        self.universe = _as_universe(source, of_tables)  # Last, as it may read many files.
        self.preprocesses = self.preprocess == "auto" and self.universe.holds_real_rows
        if isinstance(self.universe, WholeTables) and n_datasets is draws_per_table is None:
            draws_per_table = 1
        self._declared = self.universe, n_datasets, draws_per_table
        self.draws = _draws(*self._declared)
        self.n_datasets = sum(self.draws.values())

    @property
    def most_rows(self) -> int:
        """No training set has more."""
        return max(self.sizes) or cast(Splits, self.universe).most_rows()

    def follow(self, stored: Mapping[str, Any], release_1: bool) -> None:
        """Name the tables as a store does. Their names seed their draws."""
        universe, n_datasets, draws_per_table = self._declared
        universe = universe.as_in_release_1(stored) if release_1 else universe
        self.universe = universe.named_as(stored)
        self.draws = _draws(self.universe, n_datasets, draws_per_table)

    def for_workers(self, read_asset: Callable[[str], bytes]) -> Self:
        light = copy.copy(self)
        light.universe = self.universe.for_workers(read_asset)
        del light._declared
        return light

    def definition(self) -> dict[str, Any]:
        return {
            "universe": self.universe.definition(),
            "size_range": self.size_range and [self.size_range.low, self.size_range.high],
            "n_test": self.n_test,
            "preprocess": self.preprocess,
            "seed": self.seed,
            **({"n_train": "all rows"} if self.sizes == [ALL_ROWS] else {}),
        }

    def address(self, index: int, n_train: int) -> Address:
        """Of the dataset with this label in the results. Tables take turns, while they last."""
        first = 0
        for end in sorted(set(self.draws.values())):
            turns = [name for name, count in self.draws.items() if count >= end]
            draw, position = divmod(index, len(turns))
            if first + draw < end:
                break
            index, first = index - (end - first) * len(turns), end
        return Address(turns[position], first + draw, n_train)

    def identity(self, address: Address) -> Identity:
        return Identity(self.seed, address.series, int(address.draw))

    def draw(self, address: Address) -> Draw:
        identity = self.identity(address)
        size = self.size_range.size_of(identity) if self.size_range else int(address.n_train)
        return self.universe.draw(identity, size, self.n_test)

    def seed_of(self, address: Address, *purpose: str) -> int:
        return seed_for(self.seed, *address, *purpose)


def _draws(universe: Universe, n_datasets: int | None, per_table: int | None) -> dict[str, int]:
    if isinstance(universe, Splits):
        return split_counts(universe.n_splits(), n_datasets, per_table)
    return draw_counts(universe.series(), n_datasets, per_table)


def _as_universe(source: Any, of_tables: Callable[[Any], Universe]) -> Universe:
    is_text = isinstance(source, str)
    if isinstance(source, Universe) or callable(source) or (is_text and source in names()):
        return resolve(source)
    if not is_text or _names_tables(source):
        return of_tables(source)
    raise MetadaskError(
        f"There is no file or folder {source!r}. {unknown_name('universe', source, names())}"
    )


def _names_tables(text: str) -> bool:
    is_path = os.path.exists(os.path.expanduser(text))
    return is_path or text == "bundled" or text.startswith("openml:")
