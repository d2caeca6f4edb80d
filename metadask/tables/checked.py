"""The one check of `X`, `y` and `groups`."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, column_or_1d

from metadask.common.errors import MetadaskError, warn
from metadask.common.wording import counted
from metadask.tables.cells.spellings import known_spellings
from metadask.tables.columns import as_array, as_frame, is_columnar, label, typed_frame
from metadask.tables.guards import Caution, CautionWarning, Screened, cautions_for
from metadask.tables.in_memory import checked_labels, report, table_advice
from metadask.tables.preprocessing.coding import Coded
from metadask.tables.target import as_labels, check_target
from metadask.tables.training_columns import TrainingColumns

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
class TrainingTable:
    """`X` is as the user gave it, and `y` holds positions in `classes`.

    `cautions` are what the guards found, if the table was `guarded`.
    """

    X: Any
    coded: Coded
    columns: TrainingColumns
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None
    cautions: list[Caution] = field(default_factory=list)

    @classmethod
    def of(cls, X: Any, y: Any, groups: Any = None, *, guarded: bool = False) -> Self:
        table = cls.of_any_size(X, y, groups, guarded=guarded)
        if (n_classes := len(table.classes)) > MOST_CLASSES:
            raise MetadaskError(f"y has {n_classes:,} classes; the limit is {MOST_CLASSES}.")
        if len(table.y) < FEWEST_ROWS:
            raise MetadaskError(
                f"There are {len(table.y)} labelled rows; at least {FEWEST_ROWS} are needed."
            )
        return table

    @classmethod
    def of_any_size(cls, X: Any, y: Any, groups: Any = None, *, guarded: bool = False) -> Self:
        """Mends the table, and warns of it, as `read_table` does with a file."""
        frame = as_frame(X)
        notes: list[str] = []
        columns, coded, typed = TrainingColumns.learnt(frame, notes)
        classes, codes = _merged(*class_codes(y, len(frame)), y, notes)
        groups = None if groups is None else group_codes(groups, len(codes))
        typed = typed_frame(typed)
        report(notes + table_advice(typed, None if guarded else pd.Series(codes)))
        screened = Screened(typed, coded.values, codes, classes, groups)
        cautions = cautions_for(screened) if guarded else []
        for caution in cautions:
            warn(caution.text(), CautionWarning)
        return cls(indexable(X), coded, columns, codes, classes, groups, cautions)


def _merged(
    classes: np.ndarray, codes: np.ndarray, y: Any, notes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    if classes.dtype.kind not in "OU":
        return classes, codes
    merged = checked_labels(as_labels(y), notes)
    if merged.nunique() == len(classes):
        return classes, codes
    return np.unique(merged.to_numpy(classes.dtype), return_inverse=True)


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


class RawTableClassifier(RawTableMixin, ClassifierMixin):
    """For a classifier that is fitted to a `TrainingTable`."""

    def _remember(self, table: TrainingTable) -> None:
        self.classes_, self.columns_ = table.classes, table.columns
        self._set_features_in(len(table.columns.kinds), table.columns.names)

    def _aligned(self, X: Any) -> Any:
        """`X` with the training columns, and in its own type if it has just those."""
        check_is_fitted(self)
        frame = as_frame(X)
        matched = self.columns_.matched(frame, type(self).__name__)
        return indexable(X) if matched is frame else matched

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy. A label in another case, or with padding, counts as its class."""
        check_is_fitted(self)
        if self.classes_.dtype.kind in "OU":
            texts = as_labels(y).astype(object).map(label, na_action="ignore")
            y = texts.replace(known_spellings(texts.dropna(), self.classes_)).to_numpy(object)
        return super().score(X, y, sample_weight)


def indexable(X: Any) -> Any:
    """`X` in a form from which `take` can pick rows."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, pd.DataFrame | np.ndarray) or hasattr(X, "iter_rows"):
        return X
    return as_frame(X) if is_columnar(X) else as_frame(X).infer_objects().to_numpy()


def take(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def seed_of(random_state: Any) -> int:
    try:
        return int(check_random_state(random_state).randint(2**31 - 1))
    except ValueError as error:
        raise MetadaskError(f"random_state is not usable: {error}") from error
