"""What a selector is, and what it learns from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from metadask.analysis.selection.evidence import Evidence
from metadask.common.seeds import rng_for

# Means of the same mistakes, added in another order, differ by this much at most.
_TIED = 1e-12


@dataclass(frozen=True, eq=False)
class MetaDataset:
    """Datasets to learn from, with ``truth[dataset, classifier]`` and each one's family code.

    Examples
    --------
    >>> import numpy as np
    >>> evidence = md.selectors.Evidence(["a", "b"], cv=np.array([[0.1, 0.2]]))
    >>> md.selectors.MetaDataset(evidence, np.array([[0.3, 0.2]]), np.array([0])).winners().tolist()
    [1]
    """

    evidence: Evidence
    truth: np.ndarray
    families: np.ndarray
    first_on_ties: bool = False
    seed: int = 0

    @classmethod
    def joined(cls, parts: "Sequence[MetaDataset]") -> "MetaDataset":
        return cls(
            Evidence.joined([part.evidence for part in parts]),
            np.concatenate([part.truth for part in parts]),
            np.concatenate([part.families for part in parts]),
            seed=parts[0].seed,
        )

    def take(self, datasets: np.ndarray) -> "MetaDataset":
        parts = self.evidence.take(datasets), self.truth[datasets], self.families[datasets]
        return MetaDataset(*parts, self.first_on_ties, self.seed)

    def winners(self) -> np.ndarray:
        """The truly best classifier of each dataset; of several, a random one."""
        best = lowest(self.truth, first_on_ties=self.first_on_ties)
        return np.argmax(best * (1 + rng_for(self.seed, "ties").random(best.shape)), axis=1)


def lowest(losses: np.ndarray, *, first_on_ties: bool = False) -> np.ndarray:
    """Which classifiers share each dataset's lowest loss."""
    tied = losses <= losses.min(axis=1, keepdims=True) + _TIED
    return tied & (tied.cumsum(axis=1) == 1) if first_on_ties else tied


def shared(picks: np.ndarray) -> np.ndarray:
    """Each classifier's chance, if one of a dataset's `picks` is taken at random."""
    return picks / picks.sum(axis=1, keepdims=True)


class Selector(ABC):
    """A rule for `evaluate`. It is copied before each `fit`.

    Any object with `losses` will do, and so will a function of the evidence. A function may also
    return each dataset's pick, as a name or as a position in ``evidence.classifiers``. NaN or
    another shape is an error.

    `losses` may be called many times, with some of the datasets each time. It and `fit` get copies
    of the arrays, with the classifiers sorted by name unless ``ties="first"``.

    Attributes
    ----------
    learns : whether `fit` is called, on other families than those that `losses` is asked about
    reads_features : whether the evidence must hold meta-features
    procedures : stored procedures whose estimates a dataset must have to be judged

    Examples
    --------
    >>> class Debiased(md.selectors.Selector):
    ...     def fit(self, experience):
    ...         self.bias_ = (experience.evidence.cv - experience.truth).mean(axis=0)
    ...         return self
    ...
    ...     def losses(self, evidence):
    ...         return evidence.cv - self.bias_
    >>> scores = md.evaluate(results, [Debiased()], folds=2)
    """

    learns: ClassVar[bool] = True
    reads_features: ClassVar[bool] = True
    procedures: Sequence[str] = ()

    def fit(self, experience: MetaDataset) -> Self:
        return self

    @abstractmethod
    def losses(self, evidence: Evidence) -> np.ndarray:
        """A number for each dataset and classifier. The lowest is picked, and equals share."""

    def fitted_copy(self, experience: MetaDataset) -> Self:
        return copy.deepcopy(self).fit(experience)


class TrainedSelector(Selector):
    """
    Parameters
    ----------
    features : names of meta-features, optional
        Fewer than `evaluate` reads, so that one call can compare sets of them.
    """

    def __init__(self, *, features: Sequence[str] | None = None) -> None:
        self.features = features

    def _seen(self, evidence: Evidence) -> Evidence:
        return evidence if self.features is None else evidence.narrowed(self.features)
