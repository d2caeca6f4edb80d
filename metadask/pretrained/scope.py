"""The tables that the shipped weights know, and how far to trust them beyond those."""

import math
from typing import NamedTuple

from metadask.common.errors import MetadaskError, warn
from metadask.tables.checked import TrainingTable

FEWEST_ROWS, MOST_ROWS = 12, 2_000
MOST_CLASSES = 30
MOST_COLUMNS = 12_000

ROW_LIMIT = 20_000
SCORE_LIMIT = 2_000_000

# At this many times a bound, nothing is left of the trust.
_FADE = 8


class Size(NamedTuple):
    n_rows: int
    n_columns: int
    n_classes: int

    @classmethod
    def of(cls, table: TrainingTable) -> "Size":
        return cls(len(table.y), len(table.coded.levels), len(table.classes))

    def excesses(self, most_rows: int = MOST_ROWS) -> dict[str, float]:
        """Each bound that it passes, in words, and how many times over."""
        n_rows, n_columns, n_classes = self
        found = {
            f"{n_rows:,} rows, not {FEWEST_ROWS} to {most_rows:,}": max(
                n_rows / most_rows, FEWEST_ROWS / n_rows
            ),
            f"{n_columns:,} columns, not up to {MOST_COLUMNS:,}": n_columns / MOST_COLUMNS,
            f"{n_classes:,} classes, not up to {MOST_CLASSES}": n_classes / MOST_CLASSES,
        }
        return {reason: excess for reason, excess in found.items() if excess > 1}

    def check(self, repeats: int = 1) -> None:
        if self.n_rows > ROW_LIMIT:
            raise MetadaskError(
                f"The table has {self.n_rows:,} rows, and this is limited to {ROW_LIMIT:,}. With "
                "so many, a plain test split tells classifiers apart; or use a sample of the rows."
            )
        if self.n_rows * self.n_classes * repeats > SCORE_LIMIT:
            times = f" times {repeats} repeats" if repeats > 1 else ""
            raise MetadaskError(
                f"{self.n_rows:,} rows times {self.n_classes:,} classes{times} pass the limit "
                f"of {SCORE_LIMIT:,} scores for each classifier."
            )


def trust_for(excesses: dict[str, float]) -> float:
    """The selector's weight against plain CV. A warning gives the reasons why it is below 1."""
    fades = (max(0.0, 1 - math.log(each, _FADE)) for each in excesses.values())
    weight = math.prod(fades, start=1.0)
    if excesses:
        warn(
            f"The table is outside the range that the selector was trained on: it has "
            f"{'; '.join(excesses)}. The ranking falls back towards plain cross-validation, "
            f"which gets {1 - weight:.0%} of the weight."
        )
    return weight
