"""Self-training that accepts only the pseudo-labels that are likely to be right."""

from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from metadask.common.checks import whole_number
from metadask.common.errors import MetadaskError, warn
from metadask.pretrained.assessor.base import SingleAssessedClassifier
from metadask.pretrained.pooling.own_classifiers import fitted_to
from metadask.tables.checked import TrainingTable, indexable, label_array, take
from metadask.tables.columns import as_frame
from metadask.tables.in_memory import already_reported

UNLABELLED = -1


class SelfTrainer(SingleAssessedClassifier):
    """Refit a classifier on those of its own labels that a `PointAssessor` trusts.

    The assessor learns from the labelled rows alone, so a pseudo-label never vouches for another.

    Parameters
    ----------
    estimator, model, random_state
        As for `PointAssessor`.
    threshold : float
        The least chance of being right at which a pseudo-label is accepted.
    max_iter : int
        The most rounds. Training ends sooner when a round accepts nothing.

    Attributes
    ----------
    estimator_ : the classifier, fitted on the labelled and the accepted rows
    labeled_iter_ : ndarray
        The round in which each row got its label: 0 if it was given, -1 for never.
    transduction_ : ndarray of object
        Each row's given or accepted label, else None.
    n_iter_ : int
    classes_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> y[1::2] = -1  # unlabelled
    >>> trainer = md.SelfTrainer("logistic", max_iter=1, random_state=0).fit(X, y)
    >>> trainer.transduction_[:4].tolist()
    [0, 0, 0, 0]
    """

    labeled_iter_: np.ndarray
    n_iter_: int

    def __init__(
        self,
        estimator: Any = "logistic",
        *,
        threshold: float = 0.8,
        max_iter: int = 5,
        model: Any = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.max_iter = max_iter
        self.model = model
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """A row is unlabelled where `y` is -1, as in scikit-learn, or None or NaN."""
        if not isinstance(self.threshold, Real) or not 0 <= self.threshold <= 1:
            raise MetadaskError(f"threshold must be from 0 to 1, not {self.threshold!r}.")
        rounds = whole_number("max_iter", self.max_iter, least=1, most=1_000)
        labels, X = label_array(y, len(as_frame(X))), indexable(X)
        given = _labelled_rows(labels)
        table = TrainingTable.of(
            take(X, given), y.iloc[given] if isinstance(y, pd.Series) else labels[given]
        )
        self._fit_one(table)
        codes, self.labeled_iter_ = np.zeros(len(labels), np.int64), np.full(len(labels), -1)
        codes[given], self.labeled_iter_[given] = table.y, 0
        self.n_iter_ = 1
        while self._accept(X, codes) and self.n_iter_ < rounds:
            self.n_iter_ += 1
        self.transduction_ = self.classes_.astype(object)[codes]
        self.transduction_[self.labeled_iter_ < 0] = None
        return self

    def _accept(self, X: Any, codes: np.ndarray) -> bool:
        """One round, which fills in `codes`. False if it accepts nothing."""
        waiting = np.flatnonzero(self.labeled_iter_ < 0)
        if not len(waiting):
            return False
        proposed, chances, _ = self._assess([self.estimator_], take(X, waiting))
        sure = chances[:, 0] >= self.threshold
        if not sure.any():
            return False
        codes[waiting[sure]], self.labeled_iter_[waiting[sure]] = proposed[sure, 0], self.n_iter_
        known = np.flatnonzero(self.labeled_iter_ >= 0)
        with already_reported():
            self.estimator_ = fitted_to(
                self.estimator_, take(X, known), self.classes_[codes[known]]
            )
        return True


def _labelled_rows(labels: np.ndarray) -> np.ndarray:
    present = ~pd.isna(labels)
    marked = pd.Series(labels).isin([UNLABELLED, str(UNLABELLED)]).to_numpy()
    if marked.any() and len(pd.unique(labels[present & ~marked])) == 1:
        warn("y has only one label besides -1, so -1 counts as a class and not as unlabelled.")
        return np.flatnonzero(present)
    if not (present & ~marked).any():
        raise MetadaskError("y has no labelled rows: every label is -1 or missing (NaN).")
    return np.flatnonzero(present & ~marked)
