"""A table as one float64 matrix. No statistics are taken, so one coding serves every fold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metadask.common.errors import warn
from metadask.tables import columns
from metadask.tables.columns import CATEGORY, DATE, NUMBER

MOST_CATEGORIES = 32

# Leaves room to sum a column without overflow.
_LARGEST_VALUE = 1e299


@dataclass(frozen=True, eq=False)
class Coded:
    """The cells of a table as numbers.

    Attributes
    ----------
    values : C-ordered float64, (rows, columns)
        Numbers, days since 1970, or the rank of a category among the sorted labels. NaN marks a
        missing or infinite cell.
    levels : int64, (columns,)
        How many categories a column has, and 0 for numbers and dates.
    """

    values: np.ndarray
    levels: np.ndarray

    def take(self, rows: np.ndarray) -> "Coded":
        """Some rows, by position or by mask, under the same codes."""
        return Coded(np.ascontiguousarray(self.values[rows]), self.levels)

    def max_width(self, n_rows: int) -> int:
        """A bound on the columns after encoding, for any `n_rows` training rows."""
        return int(np.minimum(self.levels + 1, max(1, min(n_rows, MOST_CATEGORIES))).sum())


def code_columns(X: Any) -> Coded:
    """Code a DataFrame or an array for `fit_plan` and `prepare_folds`."""
    frame = columns.as_frame(X)
    return code_frame(frame, columns.column_kinds(frame))[0]


def code_frame(
    frame: pd.DataFrame, kinds: list[str], known: list[list[str]] | None = None
) -> tuple[Coded, list[list[str]]]:
    """The coding and each column's labels, which are the `known` ones if these are given."""
    values = np.empty(frame.shape)
    labels: list[list[str]] = [[] for _ in kinds]
    numeric = [position for position, kind in enumerate(kinds) if kind == NUMBER]
    values[:, numeric] = columns.number_block(frame.iloc[:, numeric])
    for position, kind in enumerate(kinds):
        if kind == DATE:
            elapsed = columns.dates(frame.iloc[:, position]) - np.datetime64(0, "us")
            values[:, position] = elapsed / np.timedelta64(1, "D")
        elif kind == CATEGORY:
            wanted = None if known is None else known[position]
            values[:, position], labels[position] = _category_codes(frame.iloc[:, position], wanted)
    values[np.isinf(values)] = np.nan
    np.clip(values, -_LARGEST_VALUE, _LARGEST_VALUE, out=values)
    return Coded(values, np.array([len(each) for each in labels], np.int64)), labels


def _category_codes(column: pd.Series, known: list[str] | None) -> tuple[np.ndarray, list[str]]:
    codes, labels = columns.categories(column)
    if known is not None:
        codes, labels = columns.recode(codes, labels, known), known
    elif not isinstance(column.dtype, pd.CategoricalDtype):
        for message in columns.numbers_as_text(column.name, labels):
            warn(message)
    return np.where(codes < 0, np.nan, codes), labels
