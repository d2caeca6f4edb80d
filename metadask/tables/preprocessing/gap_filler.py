"""The least preprocessing: for a user's estimator that takes the table but for its gaps."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from metadask.tables.columns import NUMBER, as_frame
from metadask.tables.preprocessing.coding import Coded
from metadask.tables.preprocessing.plan import CENTRE, SOURCE, fit_plan
from metadask.tables.training_columns import TrainingColumns


class GapFiller(TransformerMixin, BaseEstimator):
    """Give a missing or infinite number its column's training mean, and change no other cell."""

    def fit(self, X: Any, y: Any = None) -> "GapFiller":
        return self._learn(*TrainingColumns.coding(as_frame(X)))

    @classmethod
    def of(cls, columns: TrainingColumns, coded: Coded) -> "GapFiller":
        return cls()._learn(columns, coded)

    def _learn(self, columns: TrainingColumns, coded: Coded) -> "GapFiller":
        self.columns_ = columns
        picks, scales = fit_plan(coded)
        self.numeric_ = np.flatnonzero(np.array(self.columns_.kinds) == NUMBER)
        self.means_ = scales[np.searchsorted(picks[:, SOURCE], self.numeric_), CENTRE]
        return self

    def transform(self, X: Any) -> pd.DataFrame:
        frame = self.columns_.matched(as_frame(X), "GapFiller").copy(deep=False)
        numbers = self.columns_.code(frame).values[:, self.numeric_]
        if len(self.numeric_):
            frame.isetitem(
                self.numeric_.tolist(), np.where(np.isnan(numbers), self.means_, numbers)
            )
        return frame
