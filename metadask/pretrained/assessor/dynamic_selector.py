"""Dynamic classifier selection: for each point, the classifier most likely to be right."""

from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.crossval.estimators import named_specs
from metadask.pretrained.assessor.base import AssessedClassifier
from metadask.tables.checked import TrainingTable, seed_of

DEFAULT_POOL = ("logistic", "naive_bayes", "knn", "rbf_svm", "random_forest")


class DynamicSelector(AssessedClassifier):
    """Give each point the label of the classifier that a `PointAssessor` trusts most there.

    Parameters
    ----------
    classifiers : names and estimators, or ``{name: name or estimator}``
        Each is treated as by `PointAssessor`, and all share one set of members.
    model, random_state
        As for `PointAssessor`.

    Attributes
    ----------
    estimators_ : dict
        The fitted classifiers by name.
    cv_accuracy_ : pandas.Series
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> selector = md.DynamicSelector(["logistic", "tree"], random_state=0).fit(X[::3], y[::3])
    >>> selector.predict(X[1::50]).tolist()
    [0, 1, 2]
    """

    def __init__(
        self, classifiers: Any = DEFAULT_POOL, *, model: Any = None, random_state: Any = None
    ) -> None:
        self.classifiers = classifiers
        self.model = model
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay on one side of every fold."""
        table, specs = TrainingTable.of(X, y, groups), named_specs(self.classifiers)
        self.estimators_ = self._fit_all(table, specs, seed_of(self.random_state))
        self.cv_accuracy_ = pd.Series(self.judge_.accuracies, list(specs))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.assess(X)["prediction"], dtype=self.classes_.dtype).copy()

    def correct_proba(self, X: Any) -> np.ndarray:
        """For each row, the chance that `predict` is right."""
        return self.assess(X)["correct_proba"].to_numpy(copy=True)

    def assess(self, X: Any) -> pd.DataFrame:
        """For each row the chosen `classifier`, and then what `PointAssessor.assess` gives."""
        X = self._aligned(X)
        codes, chances, unusual = self._assess(list(self.estimators_.values()), X)
        rows, chosen = np.arange(len(codes)), chances.argmax(axis=1)
        columns = {
            "classifier": np.array(list(self.estimators_))[chosen],
            "prediction": self.classes_[codes[rows, chosen]],
            "correct_proba": chances[rows, chosen],
            "unusual": unusual,
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)
