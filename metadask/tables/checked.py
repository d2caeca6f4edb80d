"""The rows that an estimator is fitted on, checked, and the coding of later rows to match."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import column_or_1d

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed
from metadask.tables import Coded
from metadask.tables.columns import as_frame, column_kinds
from metadask.tables.preprocessing.coding import code_frame

FEWEST_ROWS = 4
MOST_CLASSES = 200


@dataclass(frozen=True, eq=False)
class TrainingColumns:
    """The training table's columns. `names` is None unless they are all text."""

    names: np.ndarray | None
    kinds: list[str]
    categories: list[list[str]]

    def aligned(self, X: Any, owner: str) -> Any:
        """`X` with just these columns, in order. They are found by name where both have names."""
        frame = as_frame(X)
        if self.names is not None and (names := _names(frame)) is not None:
            if absent := [name for name in self.names if name not in frame.columns]:
                raise MetadaskError(f"X lacks columns that it had in training: {listed(absent)}.")
            return indexable(X) if np.array_equal(names, self.names) else frame[self.names]
        if frame.shape[1] != len(self.kinds):
            raise MetadaskError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input."
            )
        return indexable(X)

    def code(self, X: Any) -> Coded:
        return code_frame(as_frame(X), self.kinds, self.categories)[0]


@dataclass(frozen=True, eq=False)
class TrainingTable:
    """`X` is as the user gave it, and `y` holds positions in `classes`."""

    X: Any
    coded: Coded
    columns: TrainingColumns
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None) -> Self:
        frame = as_frame(X)
        kinds = column_kinds(frame)
        coded, categories = code_frame(frame, kinds)
        classes, codes = _classes(one_per_row("y", y, len(frame)))
        if groups is not None:
            groups = _group_codes(one_per_row("groups", groups, len(frame)))
        columns = TrainingColumns(_names(frame), kinds, categories)
        return cls(indexable(X), coded, columns, codes, classes, groups)


def indexable(X: Any) -> Any:
    """`X` in a form from which `take` can pick rows."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, pd.DataFrame | np.ndarray) or hasattr(X, "iter_rows"):
        return X
    return as_frame(X).infer_objects().to_numpy()


def take(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def one_per_row(name: str, values: Any, n_rows: int) -> np.ndarray:
    if values is None:
        raise MetadaskError("Fitting requires y to be passed, but the target y is None.")
    # NumPy would turn a missing label among text into the text "nan".
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 0 or array.shape[1:] not in [(), (1,)]:
        raise MetadaskError(f"{name} should be a 1d array, but its shape is {array.shape}.")
    if len(array) != n_rows:
        raise MetadaskError(f"X has {counted(n_rows, 'row')}, but {name} has {len(array):,}.")
    return column_or_1d(array, warn=True) if array.ndim > 1 else array


def seed_of(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise MetadaskError(f"random_state is not usable: {error}") from error


def _names(frame: pd.DataFrame) -> np.ndarray | None:
    if frame.columns.inferred_type != "string":
        return None
    if not frame.columns.is_unique:
        repeats = frame.columns[frame.columns.duplicated()].unique()
        raise MetadaskError(f"X has several columns named {listed(repeats)}; rename them.")
    return np.array(frame.columns, dtype=object)


def _classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise MetadaskError("y has missing (NaN) or infinite labels. Leave those rows out.")
    if y.dtype == object and pd.api.types.infer_dtype(y) != "string":
        y = pd.Series(y).infer_objects().to_numpy()
        if y.dtype == object:
            raise MetadaskError("Unknown label type: y mixes text with other values.")
    if y.dtype.kind == "c" or (y.dtype.kind == "f" and (y != y.round()).any()):
        raise MetadaskError("y is real-valued (continuous), and classification needs classes.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise MetadaskError("y has only one class, and classification needs two or more.")
    if len(classes) > MOST_CLASSES:
        raise MetadaskError(f"y has {len(classes):,} classes; the limit is {MOST_CLASSES}.")
    if len(y) < FEWEST_ROWS:
        raise MetadaskError(f"There are {len(y)} labelled rows; at least {FEWEST_ROWS} are needed.")
    return classes, codes.astype(np.int64)


def _group_codes(groups: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(groups)
    if codes.min() < 0 or len(distinct) < 2:
        raise MetadaskError("groups needs a value in every row, and two or more different values.")
    return codes.astype(np.int64)
