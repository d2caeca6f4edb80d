"""Selectors made of what users bring: a regressor, a function, or an object of any class."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, Selector, TrainedSelector
from metadask.analysis.selectors.scaling import centred


class Regression(TrainedSelector):
    """A regressor for each classifier, of its true loss less the classifiers' mean.

    Parameters
    ----------
    estimator : any scikit-learn regressor
        It gets imputed and standardised meta-features.
    features : names of meta-features, optional

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> scores = md.evaluate(results, [md.selectors.Regression(Ridge())], folds=2)
    """

    def __init__(self, estimator: Any, *, features: Sequence[str] | None = None) -> None:
        super().__init__(features=features)
        self.estimator = estimator

    def fit(self, experience: MetaDataset) -> Self:
        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: experience.seed})
        steps = SimpleImputer(keep_empty_features=True), StandardScaler()
        self.model_ = make_pipeline(*steps, MultiOutputRegressor(estimator))
        self.model_.fit(self._matrix(experience.evidence), centred(experience.truth)[0])
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return self.model_.predict(self._matrix(evidence))

    def _matrix(self, evidence: Evidence) -> np.ndarray:
        matrix = self._seen(evidence).matrix()
        return np.where(np.isfinite(matrix), matrix, np.nan)


class FunctionSelector(Selector):
    """A function of the evidence that gives losses, or each dataset's pick by name or position."""

    learns = False

    def __init__(self, function: Callable[[Evidence], Any]) -> None:
        self.function = function

    def losses(self, evidence: Evidence) -> np.ndarray:
        names = np.array(evidence.classifiers, object)
        answer = np.asarray(self.function(evidence))
        if answer.ndim != 1:
            return answer
        choices = np.arange(len(names)) if answer.dtype.kind in "iu" else names
        picked = answer.astype(object)[:, None] == choices
        # What names no classifier is left for the check of losses to refuse.
        return np.where(picked, 0.0, 1.0) if picked.any(axis=1).all() else answer


class DuckSelector(Selector):
    """An object with `losses`, and with `fit` if it learns."""

    def __init__(self, selector: Any) -> None:
        self.selector = selector
        vars(self).update(learns=getattr(selector, "learns", hasattr(selector, "fit")))

    def fit(self, experience: MetaDataset) -> Self:
        if hasattr(self.selector, "fit"):
            self.selector.fit(experience)
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return self.selector.losses(evidence)
