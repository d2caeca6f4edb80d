"""The two faces of a built-in classifier: a scikit-learn estimator, and the fast path.

Both go through `train`, so `fit` and `predict` add only validation and label decoding.
"""

import warnings
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metadask.classifiers.batch import FoldBatch, Predictions


class Model(ABC):
    """A trained classifier. It holds only arrays and numbers, so it can be saved as data."""

    caveat: str | None = None
    """Why this model is second best, as when its solver reached a cap."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays that were mapped from a file are read-only, which would compile kernels again.
        for name, value in state.items():
            is_array = isinstance(value, np.ndarray)
            vars(self)[name] = np.require(value, None, ["W", "E"]) if is_array else value

    @abstractmethod
    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        """Predict float64 ``points[point, feature]``; Fortran order is the fast one."""

    def linear_rule(self) -> tuple[np.ndarray, float] | None:
        """``(w, b)`` if there are two classes and code 1 is predicted where ``w @ x + b > 0``."""
        return None


class CompiledClassifier(ClassifierMixin, BaseEstimator, ABC):
    gives_probabilities: ClassVar[bool]
    """Whether scores are probabilities. If not they are decision values, ``(-f, f)`` for two."""

    def check_parameters(self) -> None:
        """Raise `MetadaskError` for a bad parameter. Called once, before any training."""

    @abstractmethod
    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> Model:
        """Train on finite C-ordered float64 rows and int64 class codes, with no validation."""

    def predict_folds(self, batch: FoldBatch, *, with_scores: bool) -> Predictions:
        """Predict every fold's held-out rows. Overrides must give what this refitting gives."""
        parts = []
        for fold in range(batch.n_folds):
            X = batch.views[fold % len(batch.views)]
            rows = batch.held_out[batch.offsets[fold] : batch.offsets[fold + 1]]
            model = self.train(np.delete(X, rows, 0), np.delete(batch.y, rows), batch.n_classes)
            parts.append(model.predict(X[rows], with_scores=with_scores))
        return Predictions.joined(parts)

    def fit(self, X: Any, y: Any) -> Self:
        self.check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", force_writeable=True)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.model_ = self.train(X, codes.astype(np.int64), len(self.classes_))
        if self.model_.caveat:
            warnings.warn(self.model_.caveat, ConvergenceWarning, stacklevel=2)
        return self

    def predict(self, X: Any) -> np.ndarray:
        labels = self._predictions(X, with_scores=False).labels
        return self.classes_[labels]

    @available_if(lambda self: self.gives_probabilities)
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.asarray(self._predictions(X, with_scores=True).scores)

    @available_if(lambda self: not self.gives_probabilities)
    def decision_function(self, X: Any) -> np.ndarray:
        scores = np.asarray(self._predictions(X, with_scores=True).scores)
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _predictions(self, X: Any, *, with_scores: bool) -> Predictions:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, order="F", force_writeable=True, reset=False)
        return self.model_.predict(X, with_scores=with_scores)
