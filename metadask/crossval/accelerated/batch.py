"""What the learners of the compiled route are given, and what they give back.

A batch stacks splits of one shape along a first axis. Nothing is padded, so a split's answer does
not depend on the others. A learner never raises in scikit-learn's place: wherever scikit-learn
might raise, or rounding would decide, it declines, and scikit-learn is asked.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from scipy.special import softmax

from metadask.classifiers import Predictions

T = TypeVar("T")

# A spread below this share of the values' size may be nothing but rounding.
_NOISE = 1e-9


class Declined(Exception):
    """The compiled route cannot vouch for some split of a batch."""


def require(condition: Any) -> None:
    if not np.asarray(condition).all():
        raise Declined


@dataclass(eq=False)
class PointBatch:
    """``X[split, row, feature]``, in float64. Nobody may write to it."""

    X: np.ndarray
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.X).all())

    def shared(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Worked out once for all the classifiers, or a grid's candidates, that ask for it."""
        if key not in self._shared:
            self._shared[key] = compute()
        return self._shared[key]


@dataclass(eq=False)
class Subsets(PointBatch):
    """Training rows, with ``y[split, row]`` as positions in `classes`. Each split has them all."""

    y: np.ndarray
    classes: np.ndarray

    @cached_property
    def members(self) -> np.ndarray:
        """``[split, class, row]`` is 1 where the row is of the class."""
        return (self.y[:, None] == np.arange(len(self.classes))[:, None]).astype(np.float64)

    @cached_property
    def counts(self) -> np.ndarray:
        return self.members.sum(axis=2)

    @cached_property
    def means(self) -> np.ndarray:
        """``[split, class, feature]``"""
        return self.members @ self.X / self.counts[..., None]

    @cached_property
    def residuals(self) -> np.ndarray:
        """The rows less the means of their classes."""
        return self.X - self.by_row(self.means)

    def by_row(self, by_class: np.ndarray) -> np.ndarray:
        return by_class[np.arange(len(self.y))[:, None], self.y]

    def weights(self, class_weight: str | None) -> np.ndarray:
        """``[split, row]``, all 1 unless "balanced"."""
        if class_weight is None:
            return np.ones(self.y.shape)
        return self.by_row(self.y.shape[1] / (len(self.classes) * self.counts))

    def priors(self, given: Sequence[float] | None) -> np.ndarray:
        if given is None:
            return self.counts / self.y.shape[1]
        require(len(given) == len(self.classes))
        return np.broadcast_to(np.array(given, np.float64), self.counts.shape)

    def is_noise(self, spread: np.ndarray) -> np.ndarray:
        """Which of ``spread[split, feature]`` rounding could explain. In zeros there is none."""
        return spread < _NOISE * np.abs(self.X).max(axis=1)

    def take(self, splits: Any) -> "Subsets":
        return Subsets(self.X[splits], self.y[splits], self.classes)


class BatchAnswers(NamedTuple):
    """``labels[split, point]``, ``scores[split, point, class]``, and a search's `best_params`.

    `decisions` are those of `Predictions`, shaped as `scores`, and NaN in a split that has none.
    """

    labels: np.ndarray
    scores: np.ndarray | None
    best_params: Sequence[dict[str, Any]] | None = None
    decisions: np.ndarray | None = None

    @classmethod
    def alone(cls, found: Predictions) -> "BatchAnswers":
        """As a batch of one split."""
        scores, decisions = (a if a is None else a[None] for a in (found.scores, found.decisions))
        return cls(found.labels[None], scores, None, decisions)

    @classmethod
    def joined(cls, parts: "Sequence[BatchAnswers]", order: Any = slice(None)) -> "BatchAnswers":
        labels = np.concatenate([part.labels for part in parts])[order]
        scores = [part.scores for part in parts if part.scores is not None]
        if not scores:
            return cls(labels, None)
        decisions = [
            np.full(own.shape, np.nan) if part.decisions is None else part.decisions
            for part, own in zip(parts, scores, strict=True)
        ]
        return cls(labels, np.concatenate(scores)[order], None, np.concatenate(decisions)[order])

    def of_split(self, place: int) -> Predictions:
        found = Predictions(self.labels[place], None if self.scores is None else self.scores[place])
        if self.decisions is not None and not np.isnan(self.decisions[place]).any():
            found.decisions = self.decisions[place]
        return found


Predictor = Callable[[PointBatch, bool], BatchAnswers]
"""Takes the points, and whether scores are wanted."""


class Learner:
    """Stands for one scikit-learn classifier. Its fields are that classifier's parameters."""

    tolerance: ClassVar[float] = 1e-6
    """How far its scores may be from scikit-learn's on the probe data."""
    takes_missing: ClassVar[bool] = False

    def fit(self, train: Subsets) -> Predictor:
        raise NotImplementedError


def from_log_odds(values: np.ndarray, with_scores: bool) -> BatchAnswers:
    """For an estimator whose decision values are `values`, or of two classes their difference."""
    require(np.isfinite(values))
    if not with_scores:
        return BatchAnswers(values.argmax(axis=2), None)
    decisions = values - values[..., ::-1] if values.shape[2] == 2 else values
    return BatchAnswers(values.argmax(axis=2), softmax(values, axis=2), None, decisions)


def transposed(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2)


def squared_lengths(rows: np.ndarray) -> np.ndarray:
    return np.einsum("srf,srf->sr", rows, rows)
