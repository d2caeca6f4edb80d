"""The datasets of a combination study: draws from a universe, or whole tables."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from metadask.common.checks import one_of, whole_number
from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for, seed_for
from metadask.engine import Address
from metadask.universes import Subsample, Universe, names
from metadask.universes.base import Draw, Identity, LeftOut
from metadask.universes.registry import resolve
from metadask.universes.sizes import Between, draw_counts, size_axis


class WholeTables(Subsample):
    """Each table split at random within its classes. The sizes that are asked for are caps."""

    def __init__(self, source: Any, test_share: float) -> None:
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


@dataclass(frozen=True, eq=False)
class Sampling:
    universe: Universe
    draws: Mapping[str, int]
    sizes: Sequence[int]
    size_range: Between | None
    n_test: int
    preprocess: str | None
    seed: int

    @classmethod
    def of(
        cls,
        universe: Universe,
        n_datasets: int | None,
        draws_per_table: int | None,
        n_train: Any,
        n_test: int,
        preprocess: str | None,
        seed: int,
    ) -> "Sampling":
        """From a study's arguments, unchecked."""
        if isinstance(universe, WholeTables) and n_datasets is None and draws_per_table is None:
            draws_per_table = 1
        return cls(
            universe,
            draw_counts(universe.series(), n_datasets, draws_per_table),
            size_axis(n_train),
            n_train if isinstance(n_train, Between) else None,
            n_test,
            None if preprocess is None else one_of("preprocess", preprocess, ["auto"]),
            whole_number("seed", seed, least=0),
        )

    @property
    def preprocesses(self) -> bool:
        return self.preprocess == "auto" and self.universe.holds_real_rows

    def definition(self) -> dict[str, Any]:
        return {
            "universe": self.universe.definition(),
            "size_range": self.size_range and [self.size_range.low, self.size_range.high],
            "n_test": self.n_test,
            "preprocess": self.preprocess,
            "seed": self.seed,
        }

    def described(self, study: object, **settings: Any) -> str:
        """A study's repr, with a line for each setting."""
        lines = {
            "source": self.universe,
            **settings,
            "n_datasets": sum(self.draws.values()),
            "n_train": self.size_range or self.sizes,
            "seed": self.seed,
        }
        listed = "".join(f"    {name}={value!r},\n" for name, value in lines.items())
        return f"{type(study).__name__}(\n{listed})"

    def draw(self, address: Address) -> Draw:
        identity = Identity(self.seed, address.series, int(address.draw))
        size = self.size_range.size_of(identity) if self.size_range else int(address.n_train)
        return self.universe.draw(identity, size, self.n_test)

    def seed_of(self, address: Address) -> int:
        return seed_for(self.seed, *address)


def as_universe(source: Any, test_share: float) -> Universe:
    if isinstance(source, Universe) or callable(source):
        return resolve(source)
    if not isinstance(source, str) or (source not in names() and _names_tables(source)):
        return WholeTables(source, test_share)
    try:
        return resolve(source)
    except MetadaskError as error:
        if source in names():
            raise
        raise MetadaskError(f"There is no file or folder {source!r}. {error}") from None


def _names_tables(text: str) -> bool:
    is_path = os.path.exists(os.path.expanduser(text))
    return is_path or text == "bundled" or text.startswith("openml:")
