"""Blocks of training tasks for a shipped model, which can be computed anywhere and kept by name."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from metadask.common.model_files import Contents
from metadask.common.seeds import rng_for, seed_for
from metadask.tables import Table
from metadask.universes import Derived, Subsample, Universe, Varied
from metadask.universes.base import Draw, Identity, LeftOut

REAL, DERIVED, VARIED = "real", "derived", "varied"


@dataclass(frozen=True)
class TaskSizes:
    """Real tasks have fixed training sizes. The others' are log-normal, within bounds."""

    real_rows: Sequence[int]
    real_test_rows: int
    derived_per_family: int
    varied_per_block: int
    median_rows: int
    log_spread: float
    fewest_rows: int
    most_rows: int
    test_rows: int
    most_share_of_table: float = np.inf


@dataclass(frozen=True, eq=False)
class TaskBlock(ABC):
    """Some tasks of one kind from one table, or from none."""

    kind: str
    table: Table | None
    round: int
    n_relatives: int = 1

    file_kind: ClassVar[str]
    evidence_version: ClassVar[int]
    sizes: ClassVar[TaskSizes]

    @classmethod
    @abstractmethod
    def plan(cls, tables: Sequence[Table], n_rounds: int) -> list[Self]:
        """All the blocks that the model trains on. Their order decides its minibatches."""

    @abstractmethod
    def stratification(self) -> Sequence[bool]:
        """Whether draws from the table are stratified. The tasks take these in turn."""

    @abstractmethod
    def contents(self) -> Contents:
        """The tasks, computed, as a file keeps them."""

    @classmethod
    @abstractmethod
    def joined(cls, computed: Iterable[tuple[Self, Contents]]) -> Any:
        """The model's training data."""

    @classmethod
    def derived(cls, tables: Sequence[Table], number: int) -> list[Self]:
        relatives = Counter(table.family for table in tables)
        return [cls(DERIVED, table, number, relatives[table.family]) for table in tables]

    @property
    def origin(self) -> dict[str, Any]:
        source, family = (self.table.name, self.table.family) if self.table else ("", "")
        return {"kind": self.kind, "source": source, "family": family, "round": self.round}

    @property
    def name(self) -> str:
        """Changes with anything about the table that changes the tasks."""
        content = self.table.digest() if self.table else ""
        table = seed_for(self.origin["source"], self.origin["family"], content, self.n_relatives)
        return f"{self.kind}-{table:016x}-{self.round}-v{self.evidence_version}"

    def draws(self) -> Iterator[tuple[Draw, int]]:
        """Each task's rows and seed."""
        universes = [self._universe(stratify) for stratify in self.stratification()]
        for place, n_train in enumerate(self._training_sizes()):
            identity = Identity(self.round, self.origin["source"], place)
            universe = universes[(place + self.round) % len(universes)]
            try:
                drawn = universe.draw(identity, n_train, self.sizes.test_rows)
            except LeftOut:
                continue
            if len(np.unique(drawn.train.codes)) > 1:
                yield drawn, seed_for(self.kind, *identity)

    def _universe(self, stratify: bool) -> Universe:
        if self.kind == VARIED:
            return Varied()
        if self.kind == REAL:
            return Subsample([self.table], max_test=self.sizes.real_test_rows, stratify=stratify)
        return Derived([self.table], min_test=30, max_test=self.sizes.test_rows, stratify=stratify)

    def _training_sizes(self) -> Sequence[int]:
        sizes = self.sizes
        if self.kind == REAL:
            return sizes.real_rows
        count, most = sizes.varied_per_block, float(sizes.most_rows)
        if self.table:
            # Families count alike, however many tables they have.
            count = int(np.ceil(sizes.derived_per_family / self.n_relatives))
            most = min(most, sizes.most_share_of_table * len(self.table.y))
        rng = rng_for(self.kind, self.origin["source"], self.round, "sizes")
        rows = rng.lognormal(np.log(sizes.median_rows), sizes.log_spread, count)
        return np.maximum(rows.clip(max=most), sizes.fewest_rows).round().astype(int).tolist()
