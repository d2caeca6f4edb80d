"""A user's table: checked once, then measured whole or in part."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing

from metadask.common.errors import MetadaskError, warn
from metadask.measures.base import Measure, Own
from metadask.measures.sample import Sample, Undefined
from metadask.tables import Coded, check_target, code_columns
from metadask.tables.checked import indexable, one_per_row
from metadask.tables.columns import as_frame, is_columnar
from metadask.tables.in_memory import as_read

_SMALL_TABLE = 100_000
_ORDINARY = 1e100
_FEW_CLASSES = 10


@dataclass
class Outcome:
    """Values by name, and why each one that is undefined is so."""

    values: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, value: Any) -> None:
        if name in self.values:
            raise MetadaskError(
                f"Two measures are named {name!r}. Name your own with a dict: {{name: f}}."
            )
        try:
            self.values[name] = float(value)
        except (TypeError, ValueError) as error:
            raise MetadaskError(f"The measure {name!r} gave {value!r}, not a number.") from error


@dataclass(frozen=True)
class CheckedTable:
    """The table as the user gave it, for their own functions, and coded, for the built-in ones."""

    X: Any
    y: np.ndarray
    coded: Coded

    @classmethod
    def checked(cls, X: Any, y: Any) -> "CheckedTable":
        coded = _plain_coding(X)
        if coded and _plainly_classes(y) and len(y) == len(coded.values):
            return cls(X, np.asarray(y), coded)
        frame = as_frame(X)
        frame, labels = as_read(frame, one_per_row("labels", y, len(frame)))
        check_target(labels)
        return cls(
            indexable(X) if is_columnar(X) else X, labels.to_numpy(), coded or code_columns(frame)
        )

    def measure(self, wanted: list[Measure | Own], seed: int, rows: np.ndarray | None) -> Outcome:
        """Measure some `rows`, or with None all of them."""
        y = self.y if rows is None else self.y[rows]
        sample = Sample(self.coded if rows is None else self.coded.take(rows), y, seed)
        outcome = Outcome()
        for each in wanted:
            name = each.name
            try:
                if isinstance(each, Measure):
                    result = each.compute(sample)
                else:
                    result = each.function(self._own_copy(rows), y.copy())
            except Undefined as reason:
                result, outcome.reasons[name] = math.nan, str(reason)
            for key, value in result.items() if hasattr(result, "items") else [(name, result)]:
                outcome.add(str(key), value)
        return outcome

    def _own_copy(self, rows: np.ndarray | None) -> Any:
        return _safe_indexing(self.X, np.arange(len(self.y)) if rows is None else rows)


def _plain_coding(X: Any) -> Coded | None:
    """A small table of ordinary numbers skips pandas, which costs as much as all its measures."""
    if type(X) in (np.ndarray, pd.DataFrame) and X.ndim == 2 and 0 < X.size <= _SMALL_TABLE:
        dtypes = [X.dtype] if isinstance(X, np.ndarray) else set(X.dtypes.array)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            values = np.array(X, np.float64, order="C")
            if np.abs(values).max() < _ORDINARY:
                return Coded(values, np.zeros(values.shape[1], np.int64))
    return None


def _plainly_classes(y: Any) -> bool:
    """Whether these are a few whole numbers, which `check_target` is sure to accept."""
    if type(y) not in (np.ndarray, pd.Series) or y.ndim != 1:
        return False
    distinct = set(y.tolist()) if y.dtype != object else set()
    whole = {type(label) for label in distinct} <= {int, bool}
    return whole and 2 <= len(distinct) <= _FEW_CLASSES


def warn_of_undefined(reasons: Mapping[str, str], opening: str) -> None:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    if by_reason:
        parts = [f"{', '.join(names)}, because {reason}" for reason, names in by_reason.items()]
        warn(f"{opening}: {'; '.join(parts)}.")
