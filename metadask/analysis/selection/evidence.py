"""What a selector may know about datasets. Ground truth is never part of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from metadask import measures
from metadask.analysis.results import chosen
from metadask.analysis.selection import out_of_fold
from metadask.common.errors import MetadaskError
from metadask.common.names import as_list

CV_ERROR, CV_SPREAD = "cv_error", "cv_spread"
NO_ESTIMATES = (
    "These results hold no CV estimates, which {} needs. `from_frame` takes them as estimate=."
)


def expanded(features: Sequence[str], available: Sequence[str]) -> list[str]:
    """Sorted names of meta-features, with each group replaced by its available members."""
    groups = {**measures.groups(), out_of_fold.GROUP: out_of_fold.NAMES}
    names = as_list(features)
    return sorted(chosen("meta-feature", names, available, groups)) if names else []


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a selector knows of some datasets. Scores come as losses: negated, if more is better.

    Attributes
    ----------
    classifiers : their names
    cv : ``cv[dataset, classifier]``, the mean cross-validated loss; lower is better
        It is NaN if the results were imported without estimates.
    by_classifier : meta-features over (dataset, classifier), by name
    by_dataset : meta-features over (dataset,), by name
    estimates : the losses over (dataset, classifier) that each stored procedure estimates, by name
        NaN where there is none, unless the selector lists the name in its `procedures`.
    cv_se : the binomial standard error of `cv`, or None for a score that is not a share
    listed : the classifiers' names as the study listed them, which `classifiers` may not be

    Examples
    --------
    >>> def cautious(evidence):
    ...     return evidence.cv + evidence.by_classifier["cv_spread"]
    >>> scores = md.evaluate(results, [cautious])
    """

    classifiers: Sequence[str]
    cv: np.ndarray
    by_classifier: Mapping[str, np.ndarray] = field(default_factory=dict)
    by_dataset: Mapping[str, np.ndarray] = field(default_factory=dict)
    estimates: Mapping[str, np.ndarray] = field(default_factory=dict)
    cv_se: np.ndarray | None = None
    listed: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.cv)

    @classmethod
    def joined(cls, parts: "Sequence[Evidence]") -> "Evidence":
        first, errors = parts[0], [part.cv_se for part in parts if part.cv_se is not None]
        return cls(
            first.classifiers,
            np.concatenate([part.cv for part in parts]),
            {n: np.concatenate([p.by_classifier[n] for p in parts]) for n in first.by_classifier},
            {n: np.concatenate([p.by_dataset[n] for p in parts]) for n in first.by_dataset},
            {n: np.concatenate([p.estimates[n] for p in parts]) for n in first.estimates},
            np.concatenate(errors) if len(errors) == len(parts) else None,
            first.listed,
        )

    def take(self, datasets: np.ndarray) -> "Evidence":
        return Evidence(
            self.classifiers,
            self.cv[datasets],
            {name: values[datasets] for name, values in self.by_classifier.items()},
            {name: values[datasets] for name, values in self.by_dataset.items()},
            {name: values[datasets] for name, values in self.estimates.items()},
            None if self.cv_se is None else self.cv_se[datasets],
            self.listed,
        )

    def require_cv(self, selector: str) -> None:
        if np.isnan(self.cv).all():
            raise MetadaskError(NO_ESTIMATES.format(f"the selector {selector}"))

    def require_features(self) -> None:
        if not (self.by_classifier or self.by_dataset):
            raise MetadaskError("A trained selector needs at least one meta-feature.")

    def narrowed(self, features: Sequence[str]) -> "Evidence":
        """Only some meta-features, given by name or by group."""
        features = expanded(features, [*self.by_classifier, *self.by_dataset])
        return replace(
            self,
            by_classifier={n: v for n, v in self.by_classifier.items() if n in features},
            by_dataset={n: v for n, v in self.by_dataset.items() if n in features},
        )

    def classifier_features(self) -> np.ndarray:
        """``values[dataset, classifier, feature]``"""
        return np.dstack([np.empty((*self.cv.shape, 0)), *self.by_classifier.values()])

    def dataset_features(self) -> np.ndarray:
        """``values[dataset, feature]``"""
        return np.column_stack([np.empty((len(self), 0)), *self.by_dataset.values()])

    def matrix(self) -> np.ndarray:
        """All meta-features side by side, a row a dataset. NaN is a value that is undefined."""
        self.require_features()
        return np.column_stack([*self.by_classifier.values(), *self.by_dataset.values()])
