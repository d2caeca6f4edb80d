"""What the engine needs from a study. It knows nothing else about classifiers or measures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np

from metadask.store import Address, Cell, Layout, Unit

AssetReader = Callable[[str], bytes]
"""Reads an asset from the store by its content hash. It can be pickled."""


class Job(ABC):
    """Declares a study's variables and fills them for one dataset."""

    @abstractmethod
    def layout(self) -> Layout:
        """Called on the client only."""

    @abstractmethod
    def origins(self, series: str, draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `source` and `family` names of some datasets of a series."""

    @abstractmethod
    def compute(self, address: Address, units: Sequence[Unit], repeats: range) -> list[Cell]:
        """A cell for each unit, which must not depend on the other units or repeats asked for.

        Variables over `repeat` hold just `repeats`. The others are needed only if it starts at 0.
        """

    def follow(self, stored: Layout | None) -> None:  # noqa: B027
        """Fit in with what a store holds, such as its names for series. Called before `layout`."""

    def choose_routes(self, stored: Mapping[str, str]) -> dict[str, str]:
        """Given a store's routes by key, settle those of `layout`. Returns reasons by name."""
        return {}

    def assets(self) -> Mapping[str, Callable[[], bytes]]:
        """Bulky inputs such as source tables, by content hash. Each goes into the store once."""
        return {}

    def for_workers(self, read_asset: AssetReader) -> Self:
        """A copy to send to workers, which reads its assets from the store."""
        return self
