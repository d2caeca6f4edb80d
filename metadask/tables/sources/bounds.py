"""The filters on a table's size, which can also rule one out before it is downloaded."""

import math
from dataclasses import asdict, dataclass
from typing import NamedTuple

from metadask.common.checks import whole_number
from metadask.tables.table import Table


class Extent(NamedTuple):
    """The least and the most that a table can have once it is loaded."""

    rows: tuple[float, float] = (0, math.inf)
    features: tuple[float, float] = (0, math.inf)
    least_classes: float = 0

    @classmethod
    def of(cls, table: Table) -> "Extent":
        n_rows, n_features = table.X.shape
        return cls((n_rows, n_rows), (n_features, n_features), table.y.nunique())


@dataclass
class Bounds:
    min_rows: int | None
    max_rows: int | None
    min_features: int | None
    max_features: int | None
    max_classes: int | None

    def __post_init__(self) -> None:
        for name, bound in asdict(self).items():
            if bound is not None:
                whole_number(name, bound, least=1 if name.startswith("max") else 0)

    def __bool__(self) -> bool:
        return any(asdict(self).values())

    def admit(self, extent: Extent) -> bool:
        return (
            _overlap(extent.rows, self.min_rows, self.max_rows)
            and _overlap(extent.features, self.min_features, self.max_features)
            and extent.least_classes <= (self.max_classes or math.inf)
        )


def _overlap(possible: tuple[float, float], least: int | None, most: int | None) -> bool:
    return possible[1] >= (least or 0) and possible[0] <= (most or math.inf)
