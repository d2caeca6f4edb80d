"""How many datasets a study has, and their sizes: one, a sweep, or a range to draw from."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError
from metadask.common.names import as_list
from metadask.common.seeds import seed_for
from metadask.universes.base import Identity

ALL_ROWS = 0
"""The label on the `n_train` axis of training sets that are as large as they come."""

MOST_ROWS = 1_000_000
MOST_TEST_ROWS = 10_000_000
MOST_DATASETS = 100_000_000

_DEFAULT_DATASETS = 1_000
_DEFAULT_DRAWS_PER_TABLE = 10


@dataclass(frozen=True)
class Between:
    """A training size that each dataset draws uniformly from `low` to `high`, both included.

    Examples
    --------
    >>> study = md.Study("banana", ["lda"], n_train=md.Between(20, 100))
    >>> [len(study.dataset(index).y_train) for index in range(3)]
    [21, 78, 22]
    """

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
    if isinstance(n_train, range) and n_train:  # Before a list is made of it.
        for end in (n_train[0], n_train[-1]):
            whole_number("n_train", end, least=2, most=MOST_ROWS)
    sizes = as_list(n_train)
    if any(isinstance(size, Between) for size in sizes):
        raise MetadaskError("n_train is one range or a list of fixed sizes; they do not mix.")
    if not sizes:
        raise MetadaskError("n_train needs at least one size.")
    return sorted({whole_number("n_train", size, least=2, most=MOST_ROWS) for size in sizes})


def split_counts(n_splits: Mapping[str, int], n_datasets: Any, per_table: Any) -> dict[str, int]:
    """All the splits of each table, or the first few."""
    if n_datasets is per_table is None:
        return dict(sorted(n_splits.items()))
    asked = draw_counts(n_splits, n_datasets, per_table)
    return {name: min(count, n_splits[name]) for name, count in asked.items()}


def draw_counts(series: Mapping[str, Any], n_datasets: Any, per_table: Any) -> dict[str, int]:
    """How many datasets each table gives. They take turns, in the order of their names."""
    if per_table is not None and n_datasets is not None:
        raise MetadaskError("Give n_datasets or draws_per_table, not both.")
    if per_table is not None and "" in series:
        raise MetadaskError("This universe has no tables; give n_datasets, not draws_per_table.")
    if per_table is not None:
        n_datasets = whole_number("draws_per_table", per_table, least=1) * len(series)
    elif n_datasets is None:
        n_datasets = _DEFAULT_DATASETS if "" in series else _DEFAULT_DRAWS_PER_TABLE * len(series)
    total = whole_number("n_datasets", n_datasets, least=1, most=MOST_DATASETS)
    each, extra = divmod(total, len(series))
    return {name: each + (place < extra) for place, name in enumerate(sorted(series)[:total])}
