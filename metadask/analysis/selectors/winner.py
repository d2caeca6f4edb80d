"""The thesis's selector: a classifier whose classes are the candidates."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from metadask import classifiers
from metadask.analysis.selection.evidence import Evidence
from metadask.analysis.selectors.base import MetaDataset, TrainedSelector
from metadask.crossval import TrainingSet, resolve_estimator
from metadask.stats import at_most
from metadask.tables import Rows

META_LDA = classifiers.thesis("lda")


class Winner(TrainedSelector):
    """A classifier that predicts the best classifier from standardised meta-features.

    Parameters
    ----------
    estimator : a classifier's name, or any scikit-learn classifier
    features : names of meta-features, optional
    max_train : int, optional
        Learn from a random sample of at most so many datasets, for a slow estimator.

    Examples
    --------
    >>> selector = md.selectors.Winner("lda", features=["cv_error", "N3"])
    >>> scores = md.evaluate(results, {"errors and N3": selector}, folds=2)
    """

    def __init__(
        self, estimator: Any, *, features: Sequence[str] | None = None, max_train: int | None = None
    ) -> None:
        super().__init__(features=features)
        self.estimator, self.max_train = estimator, max_train

    def fit(self, experience: MetaDataset) -> Self:
        if self.max_train is not None:
            every = np.arange(len(experience.truth))
            experience = experience.take(at_most(every, self.max_train, experience.seed, "winner"))
        rows = Rows.of(self._seen(experience.evidence).matrix(), experience.winners())
        estimator = resolve_estimator(self.estimator, experience.seed)
        self.fitted_ = TrainingSet(rows, preprocess=True).fit(estimator)
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        picks = self.fitted_.training_set.classes[self.fitted_.predict(self._rows(evidence)).labels]
        return (picks[:, None] != np.arange(len(evidence.classifiers))).astype(float)

    def confidences(self, evidence: Evidence) -> np.ndarray:
        """The estimator's score for each classifier, and minus infinity if that one never won."""
        scores = np.full(evidence.cv.shape, -np.inf)
        predictions = self.fitted_.predict(self._rows(evidence), with_scores=True)
        scores[:, self.fitted_.training_set.classes] = predictions.scores
        return scores

    def _rows(self, evidence: Evidence) -> Rows:
        return Rows.of(self._seen(evidence).matrix(), np.zeros(len(evidence)))
