"""Preprocessing as a scikit-learn transformer."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from metadask.common.errors import MetadaskError
from metadask.common.wording import listed
from metadask.tables.columns import as_frame, column_kinds
from metadask.tables.preprocessing.coding import code_frame
from metadask.tables.preprocessing.plan import MISSING, NO_CATEGORY, PLUS, SOURCE, Plan, fit_plan


class Preprocessor(TransformerMixin, BaseEstimator):
    """Turn a raw table into a finite float64 matrix, learning from the training rows alone.

    Numbers, booleans and dates (as days) are standardised, and a missing or infinite cell takes
    the mean. Text and categories become indicators, which are centred but not scaled, so that a
    mismatch weighs as much as a typical difference in a standardised number. Missing is a
    category of its own, and two categories share one column. A column with over 32 categories
    keeps the 32 commonest that occur twice or more. Any other category, like one that was never
    seen, matches no indicator. A column that is constant in training is zero in every row.

    Attributes
    ----------
    n_features_in_ : int
    feature_names_in_ : ndarray of str
        Set when the columns have text names. `transform` then finds a DataFrame's columns by
        name and ignores any others.
    kinds_ : list of str
        "number", "date" or "category", for each input column.
    categories_ : list of list of str
        The labels that each input column had in training.
    """

    def fit(self, X: Any, y: Any = None) -> "Preprocessor":
        frame = as_frame(X)
        self.__dict__.pop("feature_names_in_", None)
        if _is_named(frame):
            _refuse_repeats(frame)
            self.feature_names_in_ = np.array(frame.columns, dtype=object)
        self.n_features_in_ = frame.shape[1]
        self.kinds_ = column_kinds(frame)
        coded, self.categories_ = code_frame(frame, self.kinds_)
        self.picks_, self.scales_ = fit_plan(coded)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        coded, _ = code_frame(self._fitted_columns(as_frame(X)), self.kinds_, self.categories_)
        # Copies, because joblib may have mapped the state read-only, which would compile anew.
        return Plan(np.array(self.picks_), np.array(self.scales_)).apply(coded)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Names such as "age" and "colour=red" for the columns that `transform` gives."""
        check_is_fitted(self)
        if input_features is None:
            positions = [f"x{position}" for position in range(self.n_features_in_)]
            input_features = getattr(self, "feature_names_in_", positions)
        names = [
            f"{input_features[source]}{self._suffix(source, code)}"
            for source, code in self.picks_[:, [SOURCE, PLUS]]
        ]
        return np.array(names, dtype=object)

    def _suffix(self, source: int, code: int) -> str:
        if code == NO_CATEGORY:
            return ""
        return " is missing" if code == MISSING else f"={self.categories_[source][code]}"

    def _fitted_columns(self, frame: pd.DataFrame) -> pd.DataFrame:
        if hasattr(self, "feature_names_in_") and _is_named(frame):
            _refuse_repeats(frame)
            places = frame.columns.get_indexer(self.feature_names_in_)
            if (places < 0).any():
                absent = listed(self.feature_names_in_[places < 0])
                raise MetadaskError(f"X lacks columns that it had in training: {absent}.")
            return frame.iloc[:, places]
        if frame.shape[1] != self.n_features_in_:
            raise MetadaskError(
                f"X has {frame.shape[1]} features, but Preprocessor is expecting "
                f"{self.n_features_in_} features as input."
            )
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        return tags


def _is_named(frame: pd.DataFrame) -> bool:
    return frame.columns.inferred_type == "string"


def _refuse_repeats(frame: pd.DataFrame) -> None:
    if not frame.columns.is_unique:
        repeats = [name for name, count in Counter(frame.columns).items() if count > 1]
        raise MetadaskError(f"X has several columns named {listed(repeats)}; rename them.")
