"""Preprocessing as a scikit-learn transformer."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from metadask.tables.checked import RawTableMixin
from metadask.tables.columns import as_frame
from metadask.tables.preprocessing.plan import MISSING, NO_CATEGORY, PLUS, SOURCE, Plan, fit_plan
from metadask.tables.training_columns import TrainingColumns


class Preprocessor(RawTableMixin, TransformerMixin, BaseEstimator):
    """Turn a raw table into a finite float64 matrix, learning from the training rows alone.

    Numbers, booleans and dates (as days) are standardised, and a missing or infinite cell takes
    the mean. Text and categories become indicators, which are centred but not scaled, so that a
    mismatch weighs as much as a typical difference in a standardised number. Missing is a
    category of its own, and two categories share one column. A column with over 32 categories
    keeps the 32 commonest that occur twice or more. Any other category, like one that was never
    seen, matches no indicator. A column that is constant in training is zero in every row.

    Text is read as in a file, so it may become numbers or dates, unless its dtype is category.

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
    release_1 : bool
        Whether it belongs to a model that release 1 saved. `read_rows` then reads as that did.

    Examples
    --------
    >>> import pandas as pd
    >>> from metadask.tables import Preprocessor
    >>> table = pd.DataFrame({"crp": [0.9, None, 14.0], "town": ["Oslo", "Bern", "Oslo"]})
    >>> Preprocessor().fit(table).kinds_
    ['number', 'category']
    """

    release_1 = False

    def fit(self, X: Any, y: Any = None) -> "Preprocessor":
        self.columns_, coded = TrainingColumns.coding(as_frame(X))
        self.kinds_, self.categories_ = self.columns_.kinds, self.columns_.categories
        self._set_features_in(len(self.kinds_), self.columns_.names)
        self.picks_, self.scales_ = fit_plan(coded)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        coded = self.columns_.code(self.columns_.matched(as_frame(X), "Preprocessor"))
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
