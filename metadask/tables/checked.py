"""The one check of `X`, `y` and `groups`, and the matching of later rows' columns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import column_or_1d

from metadask.common.errors import MetadaskError
from metadask.common.wording import counted, listed
from metadask.tables.columns import as_array, as_frame, column_kinds
from metadask.tables.preprocessing.coding import Coded, code_frame
from metadask.tables.target import as_labels, check_target

FEWEST_ROWS = 4
MOST_CLASSES = 200


def one_per_row(what: str, values: Any, n_rows: int, *, complete: bool = True) -> pd.Series:
    """The "labels" or "groups" of `n_rows` rows. None may be missing if they are `complete`."""
    series = as_labels(values, "y" if what == "labels" else what)
    if len(series) != n_rows:
        raise MetadaskError(f"X has {n_rows:,} rows, but there are {len(series):,} {what}.")
    if complete and (n_missing := series.isna().sum()):
        raise MetadaskError(f"The {what} are missing (NaN) in {counted(n_missing, 'row')}.")
    return series


def label_array(y: Any, n_rows: int) -> np.ndarray:
    """An estimator's `y` in its own dtype, which the predictions will have."""
    if y is None:
        raise MetadaskError("Fitting requires y to be passed, but the target y is None.")
    one_per_row("labels", y, n_rows, complete=False)
    array = as_array(y)
    return column_or_1d(array, warn=True) if array.ndim > 1 else array


def class_codes(y: Any, n_rows: int, *, one_class: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes of an estimator's `y`, and each row's position among them."""
    y = label_array(y, n_rows)
    check_target(y, declared=True, one_class=one_class)
    if y.dtype == object and pd.api.types.infer_dtype(y) != "string":
        y = pd.Series(y).infer_objects().to_numpy()
        if y.dtype == object:
            raise MetadaskError("Unknown label type: y mixes text with other values.")
    classes, codes = np.unique(y, return_inverse=True)
    return classes, codes.astype(np.int64)


def group_codes(groups: Any, n_rows: int, *, one_group: bool = False) -> np.ndarray:
    """Codes from 0, in order of first appearance."""
    codes, distinct = pd.factorize(one_per_row("groups", groups, n_rows))
    if len(distinct) < 2 and not one_group:
        raise MetadaskError("groups needs at least two different values.")
    return codes.astype(np.int64)


@dataclass(frozen=True, eq=False)
class TrainingColumns:
    """The training table's columns. `names` is None unless they are all text."""

    names: np.ndarray | None
    kinds: list[str]
    categories: list[list[str]]

    @classmethod
    def coding(cls, frame: pd.DataFrame) -> tuple[Self, Coded]:
        names, kinds = _names(frame), column_kinds(frame)
        coded, categories = code_frame(frame, kinds)
        return cls(names, kinds, categories), coded

    def matched(self, frame: pd.DataFrame, owner: str) -> pd.DataFrame:
        """Just these columns, in order. They are found by name where both tables have names."""
        if self.names is not None and (names := _names(frame)) is not None:
            places = frame.columns.get_indexer(self.names)
            if (places < 0).any():
                absent = listed(self.names[places < 0])
                raise MetadaskError(f"X lacks columns that it had in training: {absent}.")
            return frame if np.array_equal(names, self.names) else frame.iloc[:, places]
        if frame.shape[1] != len(self.kinds):
            raise MetadaskError(
                f"X has {frame.shape[1]} features, but {owner} is expecting {len(self.kinds)} "
                "features as input."
            )
        return frame

    def code(self, X: Any) -> Coded:
        """`X` must be `matched`."""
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
        columns, coded = TrainingColumns.coding(frame)
        classes, y = class_codes(y, len(frame))
        if len(classes) > MOST_CLASSES:
            raise MetadaskError(f"y has {len(classes):,} classes; the limit is {MOST_CLASSES}.")
        if len(y) < FEWEST_ROWS:
            raise MetadaskError(
                f"There are {len(y)} labelled rows; at least {FEWEST_ROWS} are needed."
            )
        groups = None if groups is None else group_codes(groups, len(y))
        return cls(indexable(X), coded, columns, y, classes, groups)


class RawTableMixin:
    """For an estimator that takes text, missing cells and sparse matrices."""

    def _set_features_in(self, count: int, names: np.ndarray | None) -> None:
        self.n_features_in_ = count
        self.__dict__.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def indexable(X: Any) -> Any:
    """`X` in a form from which `take` can pick rows."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, pd.DataFrame | np.ndarray) or hasattr(X, "iter_rows"):
        return X
    return as_frame(X).infer_objects().to_numpy()


def take(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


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
