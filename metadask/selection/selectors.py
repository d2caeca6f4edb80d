"""Rules that pick a classifier for a dataset."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from metadask import classifiers
from metadask.common.errors import MetadaskError
from metadask.common.names import look_up
from metadask.common.seeds import rng_for
from metadask.selection.evidence import Evidence
from metadask.tables import Rows
from metadask.validation import Trial, resolve_estimator

# Means of the same mistakes, added in another order, differ by this much at most.
_TIED = 1e-12

META_LDA = classifiers.thesis("lda")


@dataclass(frozen=True, eq=False)
class Experience:
    """Datasets to learn from, with ``truth[dataset, classifier]`` and each one's family code."""

    evidence: Evidence
    truth: np.ndarray
    families: np.ndarray
    first_on_ties: bool = False
    seed: int = 0

    def take(self, datasets: np.ndarray) -> "Experience":
        parts = self.evidence.take(datasets), self.truth[datasets], self.families[datasets]
        return Experience(*parts, self.first_on_ties, self.seed)

    def winners(self) -> np.ndarray:
        """The truly best classifier of each dataset; of several, a random one."""
        best = lowest(self.truth, first_on_ties=self.first_on_ties)
        return np.argmax(best * (1 + rng_for(self.seed, "ties").random(best.shape)), axis=1)


def lowest(losses: np.ndarray, *, first_on_ties: bool = False) -> np.ndarray:
    """Which classifiers share each dataset's lowest loss."""
    tied = losses <= losses.min(axis=1, keepdims=True) + _TIED
    return tied & (tied.cumsum(axis=1) == 1) if first_on_ties else tied


class Selector(ABC):
    """A rule for `evaluate`. It is copied before each `fit`."""

    learns: ClassVar[bool] = True
    reads_features: ClassVar[bool] = True

    def fit(self, experience: Experience) -> Self:
        return self

    @abstractmethod
    def losses(self, evidence: Evidence) -> np.ndarray:
        """A number for each dataset and classifier. The lowest is picked, and equals share."""

    def fitted_copy(self, experience: Experience) -> Self:
        return copy.deepcopy(self).fit(experience)


class LowestCV(Selector):
    """The lowest cross-validation error."""

    learns = reads_features = False

    def losses(self, evidence: Evidence) -> np.ndarray:
        return evidence.cv


class Random(Selector):
    """Any classifier, with equal chances."""

    learns = reads_features = False

    def losses(self, evidence: Evidence) -> np.ndarray:
        return np.zeros_like(evidence.cv)


class Oracle(Random):
    """The truly best classifier: the bound that no real selector reaches."""


class SingleBest(Selector):
    """Always the classifier with the lowest mean true error on the training datasets."""

    reads_features = False

    def fit(self, experience: Experience) -> Self:
        self.losses_ = experience.truth.mean(axis=0)
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        return np.broadcast_to(self.losses_, evidence.cv.shape)


class MostCommon(SingleBest):
    """Always the classifier that was most often the best on the training datasets."""

    def fit(self, experience: Experience) -> Self:
        best = lowest(experience.truth, first_on_ties=experience.first_on_ties)
        self.losses_ = -(best / best.sum(axis=1, keepdims=True)).mean(axis=0)
        return self


class Winner(Selector):
    """A classifier that predicts the best classifier from standardised meta-features.

    Parameters
    ----------
    estimator : a classifier's name, or any scikit-learn classifier
    features : names of meta-features, optional
        Fewer than `evaluate` reads, so that one call can compare sets of them.
    """

    def __init__(self, estimator: Any, *, features: Sequence[str] | None = None) -> None:
        self.estimator = estimator
        self.features = features

    def fit(self, experience: Experience) -> Self:
        rows = Rows.of(self._matrix(experience.evidence), experience.winners())
        estimator = resolve_estimator(self.estimator, experience.seed)
        self.fitted_ = Trial(rows, preprocess=True).fit(estimator)
        return self

    def losses(self, evidence: Evidence) -> np.ndarray:
        rows = Rows.of(self._matrix(evidence), np.zeros(len(evidence)))
        picks = self.fitted_.trial.classes[self.fitted_.predict(rows).labels]
        return (picks[:, None] != np.arange(len(evidence.classifiers))).astype(float)

    def _matrix(self, evidence: Evidence) -> np.ndarray:
        return (evidence if self.features is None else evidence.narrowed(self.features)).matrix()


def _lda() -> Selector:
    """A linear discriminant that predicts the winner."""
    return Winner(META_LDA)


def _knn() -> Selector:
    """Nearest neighbours that predict the winner, with k chosen by leave-one-out."""
    return Winner("knn")


def _linear_svm() -> Selector:
    """A linear SVM that predicts the winner."""
    return Winner("linear_svm")


SELECTORS: dict[str, Callable[[], Selector]] = {
    "cv": LowestCV,
    "single_best": SingleBest,
    "most_common": MostCommon,
    "random": Random,
    "oracle": Oracle,
    "lda": _lda,
    "knn": _knn,
    "linear_svm": _linear_svm,
}


def named_selectors(specs: Any) -> dict[str, Selector]:
    """Selectors by name, from names, selectors and classifiers, or from a dict of them."""
    if isinstance(specs, Mapping):
        pairs = [(str(name), spec) for name, spec in specs.items()]
    else:
        several = isinstance(specs, Iterable) and not isinstance(specs, str)
        listed = specs if several and not hasattr(specs, "fit") else [specs]
        pairs = [(spec if isinstance(spec, str) else type(spec).__name__, spec) for spec in listed]
    if not pairs:
        raise MetadaskError("Give at least one selector.")
    if len(dict(pairs)) < len(pairs):
        raise MetadaskError("Two selectors have one name. Pass a dict to give each its own.")
    return {name: _selector(spec) for name, spec in pairs}


def _selector(spec: Any) -> Selector:
    if isinstance(spec, str):
        return look_up("selector", spec, SELECTORS)()
    if isinstance(spec, Selector):
        return spec
    resolve_estimator(spec, seed=0)
    return Winner(spec)
