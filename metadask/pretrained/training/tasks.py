"""Blocks of training tasks for a shipped model, which can be computed anywhere and kept by name."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from metadask.common.model_files import Contents
from metadask.common.seeds import seed_for
from metadask.tables import Table

REAL, DERIVED, VARIED = "real", "derived", "varied"


@dataclass(frozen=True, eq=False)
class TaskBlock(ABC):
    """Some tasks of one kind from one table, or from none."""

    kind: str
    table: Table | None
    round: int
    n_relatives: int = 1

    file_kind: ClassVar[str]
    evidence_version: ClassVar[int]

    @abstractmethod
    def contents(self) -> Contents:
        """The tasks, computed, as a file keeps them."""

    @property
    def source(self) -> str:
        return self.table.name if self.table else ""

    @property
    def family(self) -> str:
        return self.table.family if self.table else ""

    @property
    def name(self) -> str:
        """Changes with anything about the table that changes the tasks."""
        content = self.table.digest() if self.table else ""
        table = seed_for(self.source, self.family, content, self.n_relatives)
        return f"{self.kind}-{table:016x}-{self.round}"
