"""Training sizes: one, a sweep, or a range from which each dataset draws its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.seeds import seed_for
from metadask.universes.base import Identity

MOST_ROWS = 1_000_000


@dataclass(frozen=True)
class Between:
    """A training size that each dataset draws uniformly from `low` to `high`, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", whole_number("The low end", self.low, least=2))
        high = whole_number("The high end", self.high, least=self.low, most=MOST_ROWS)
        object.__setattr__(self, "high", high)

    def size_of(self, identity: Identity) -> int:
        return self.low + seed_for(*identity, "size") % (self.high - self.low + 1)


def size_axis(n_train: Any) -> list[int]:
    """The `n_train` coordinate. A range stands there as its high end."""
    if isinstance(n_train, Between):
        return [n_train.high]
    sizes = n_train if isinstance(n_train, Iterable) and not isinstance(n_train, str) else [n_train]
    sizes = list(sizes)
    if any(isinstance(size, Between) for size in sizes):
        raise MetadaskError("n_train is one range or a list of fixed sizes; they do not mix.")
    if not sizes:
        raise MetadaskError("n_train needs at least one size.")
    return sorted({whole_number("n_train", size, least=2, most=MOST_ROWS) for size in sizes})
