"""What a universe is, and what it gives."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from metadask.common.identity import identify
from metadask.tables import Rows

_COUNTED_ROWS = 500


class Identity(NamedTuple):
    """All that a dataset's problem may depend on."""

    seed: int
    series: str
    draw: int


class LeftOut(Exception):
    """A dataset does not exist at the size that was asked for. The message says why."""


@dataclass(eq=False)
class Draw:
    """Training rows and their ground truth.

    Where the problem has a closed form, `class_errors` gives the error within each of two classes
    of the rule "class 1 where ``w @ x + b > 0``", and `priors` the classes' shares. Rows of a real
    table may come with the training rows' `positions` in it.
    """

    train: Rows
    test: Rows
    groups: np.ndarray | None = None
    priors: np.ndarray | None = None
    class_errors: Callable[[np.ndarray, float], np.ndarray] | None = None
    positions: np.ndarray | None = None


class Universe(ABC):
    """A distribution over datasets.

    Examples
    --------
    >>> isinstance(md.universes.get("banana"), md.universes.Universe)
    True
    """

    holds_real_rows: ClassVar[bool] = False
    """Whether datasets are rows of real tables, which need preprocessing."""

    @abstractmethod
    def draw(self, identity: Identity, n_train: int, n_test: int) -> Draw:
        """The problem follows from `identity` alone; the rows also depend on the sizes."""

    @abstractmethod
    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The source and the family of some datasets."""

    @abstractmethod
    def most_classes(self) -> int: ...

    def class_counts(self, series: str) -> dict[Any, int]:
        """The rows of each label in a table. Without tables, in one fixed dataset."""
        drawn = self.draw(Identity(0, series, 0), _COUNTED_ROWS, 1)
        return dict(Counter(drawn.train.labels.tolist()))

    @property
    def runs_user_code(self) -> bool:
        return not type(self).__module__.startswith("metadask.")

    def series(self) -> Mapping[str, Any]:
        """The names of the source tables, each with what identifies it; "" if there are none."""
        return {"": None}

    def as_in_release_1(self, stored: Mapping[str, Any]) -> Self:
        """The universe with that release's reading of the tables that one of its stores holds."""
        return self

    def named_as(self, stored: Mapping[str, Any]) -> Self:
        """The universe with the names and families that a store's `series` give its tables."""
        return self

    def definition(self) -> Any:
        return identify(self)

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        return {}

    def for_workers(self, read_asset: Callable[[str], bytes]) -> Self:
        return self


class GeneratedUniverse(Universe):
    """A universe without tables, in which every dataset is a family of its own."""

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    def sources(self, draws: np.ndarray) -> np.ndarray:
        return np.full(len(draws), self.name)

    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        sources = self.sources(draws)
        numbers = np.array([f"-{draw}" for draw in draws.tolist()], dtype=str)
        return sources, np.strings.add(sources, numbers)
