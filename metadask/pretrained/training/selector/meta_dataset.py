"""All the selector's training tasks as arrays."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd


class SelectorTrainingData(NamedTuple):
    """The candidates' features and ``true_error[task, classifier]``.

    `tasks` has each one's kind, source, family, round, metric, n_train and n_classes.
    """

    tasks: pd.DataFrame
    cv_error: np.ndarray
    own: np.ndarray
    context: np.ndarray
    likeness: np.ndarray
    true_error: np.ndarray

    def take(self, chosen: Any) -> "SelectorTrainingData":
        chosen = np.asarray(chosen)
        tasks = self.tasks.iloc[chosen].reset_index(drop=True)
        return SelectorTrainingData(tasks, *(array[chosen] for array in self[1:]))
