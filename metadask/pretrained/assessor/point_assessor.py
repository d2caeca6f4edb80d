"""A classifier that says how likely each of its labels is to be right."""

from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.common.notebook import html_card
from metadask.pretrained.assessor.base import SingleAssessedClassifier
from metadask.tables.checked import TrainingTable


class PointAssessor(SingleAssessedClassifier):
    """Any classifier, with the chance that each of its predictions is right.

    Fitting cross-validates the classifier and the members of a `MetaEnsemble` on the training
    rows. The chance is the probability that they together give to its label.

    Parameters
    ----------
    estimator : a scikit-learn classifier or a name
        It needs no probabilities. It gets the rows as they are given, with the training mean in
        any gap that it refuses. `Preprocessor` goes before a name, and before an estimator that
        refuses text or dates.
    model : path, optional
        A meta-model from ``metadask train assessor``. By default the shipped one.
    random_state : int, RandomState or None
        Seeds the folds, and any `random_state` of the estimator that is None.

    Attributes
    ----------
    estimator_ : the fitted classifier
    cv_accuracy_ : float
        Its accuracy in 5-fold cross-validation, on at most 10,000 of the training rows.
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> assessor = md.PointAssessor("naive_bayes", random_state=0).fit(X[::3], y[::3])
    >>> assessor.assess(X[:1])["correct_proba"].gt(0.9).tolist()
    [True]
    """

    def __init__(
        self, estimator: Any = "random_forest", *, model: Any = None, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.model = model
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Rows that share a value of `groups` stay on one side of every fold."""
        self._fit_one(TrainingTable.of(X, y, groups))
        self.cv_accuracy_ = self.judge_.accuracies[0]
        return self

    def correct_proba(self, X: Any) -> np.ndarray:
        """For each row, the chance that `predict` is right. Their mean estimates the accuracy."""
        return self.assess(X)["correct_proba"].to_numpy(copy=True)

    def assess(self, X: Any) -> pd.DataFrame:
        """By row: the `prediction`, its `correct_proba`, and whether the row is `unusual`.

        An unusual row is unlike any in training, so little is known about it. A value far outside
        its column's range may be a mistake, and cannot raise the chance. A DataFrame `X` keeps its
        index.
        """
        X = self._aligned(X)
        codes, chances, unusual = self._assess([self.estimator_], X)
        columns = {
            "prediction": self.classes_[codes[:, 0]],
            "correct_proba": chances[:, 0],
            "unusual": unusual,
        }
        return pd.DataFrame(columns, index=X.index if isinstance(X, pd.DataFrame) else None)

    def _repr_html_(self) -> str:
        if not hasattr(self, "cv_accuracy_"):
            return f"<pre>{escape(repr(self))}</pre>"
        found = {
            "classifier": self.estimator,
            "columns": self.n_features_in_,
            "classes": len(self.classes_),
            "cross-validated accuracy": f"{self.cv_accuracy_:.3f}",
        }
        note = "assess(X) gives each prediction its chance of being right."
        return html_card("PointAssessor", pd.Series(found).map(str).to_frame("fitted"), [note])

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}
