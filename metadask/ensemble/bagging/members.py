"""The classifiers of an ensemble, and the labels and confidences that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from metadask.classifiers import Predictions, TreeModel, sigmoid_slope
from metadask.common.errors import MetadaskError
from metadask.common.seeds import rng_for, seed_for
from metadask.crossval import TrainingSet
from metadask.crossval.adaptor import gives_probabilities, model_input
from metadask.crossval.estimators import Accelerated, random_states, unwrapped
from metadask.tables import Rows

MOST_MEMBERS = 10_000
MOST_CONFIDENCES = 200_000_000


class Outputs(NamedTuple):
    """``labels[row, member]`` as class codes, and ``confidences[row, member, class]``."""

    labels: np.ndarray
    confidences: np.ndarray

    @classmethod
    def joined(cls, parts: "Sequence[Outputs]") -> "Outputs":
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))

    @property
    def votes(self) -> np.ndarray:
        """The labels as indicators, in the shape of the confidences."""
        return self.labels[..., None] == np.arange(self.confidences.shape[2])


def as_features(values: np.ndarray) -> np.ndarray:
    """``values[row, member, class]`` as columns. Of two classes, the first adds nothing."""
    informative = values[..., 1:] if values.shape[2] == 2 else values
    return np.ascontiguousarray(informative.reshape(len(values), -1), dtype=np.float64)


class Member:
    """One classifier, trained on rows that hold every one of their classes."""

    def __init__(self, estimator: Any, train: Rows) -> None:
        self.model = TrainingSet(train, preprocess=False).fit(estimator).model
        self.slope = None
        if not gives_probabilities(estimator) and len(train.classes) > 1:
            values = np.asarray(self.predict(train, with_scores=True).scores)
            self.slope = _slope(values, train.codes)

    def predict(self, rows: Rows, *, with_scores: bool = False) -> Predictions:
        return self.model.predict(model_input(self.model, rows), with_scores=with_scores)

    def outputs(self, rows: Rows) -> Outputs:
        if isinstance(self.model, TreeModel) and self.model.n_trees == 1:
            return tree_outputs(self.model, model_input(self.model, rows))
        predictions = self.predict(rows, with_scores=True)
        scores = np.asarray(predictions.scores)
        if self.slope is not None:
            scores = softmax(scores * self.slope, axis=1)
        if not np.isfinite(scores).all():
            raise ValueError("the classifier gave confidences that are not finite")
        return Outputs(predictions.labels[:, None], scores[:, None])


def _slope(values: np.ndarray, codes: np.ndarray) -> float:
    """One slope for all classes, so that the confidences rank them as the decision values do."""
    if values.shape[1] == 2:
        return sigmoid_slope(values[:, 1] - values[:, 0], codes == 1)
    own = codes[:, None] == np.arange(values.shape[1])
    leads = values[own] - values.max(axis=1, where=~own, initial=-np.inf)
    return sigmoid_slope(leads, np.ones(len(codes)))


def tree_outputs(trees: TreeModel, points: np.ndarray) -> Outputs:
    """Each tree as a member. One more row of every class in a leaf keeps pure leaves unsure."""
    shares = trees.tree_probabilities(points)
    sizes = trees.size[trees.leaves(points)][..., None]
    return Outputs(shares.argmax(axis=2), (shares * sizes + 1) / (sizes + trees.n_classes))


def bootstraps(estimator: Any, train: Rows, count: int, seed: int) -> Iterator[tuple[Any, Rows]]:
    """Resamples within each class, which depend on the seed alone, each with a reseeded copy."""
    by_class = [np.flatnonzero(train.codes == code) for code in range(len(train.classes))]
    states = {
        name: str(value)
        for name, value in random_states(unwrapped(estimator)).items()
        if isinstance(value, int | np.integer)
    }
    for member in range(count):
        rng = rng_for(seed, "bootstrap", member)
        drawn = np.concatenate([rows[rng.integers(len(rows), size=len(rows))] for rows in by_class])
        # Left in order of class, every tie between rows would go to the first class.
        rng.shuffle(drawn)
        seeds = {name: seed_for(state, seed, member) % 2**32 for name, state in states.items()}
        yield _reseeded(estimator, seeds) if seeds else estimator, train.take(drawn)


def _reseeded(estimator: Any, seeds: dict[str, int]) -> Any:
    if isinstance(estimator, Accelerated):  # Its chain draws nothing at random.
        return replace(estimator, estimator=_reseeded(estimator.estimator, seeds))
    return clone(estimator).set_params(**seeds)


def require_room(n_rows: int, n_members: int, n_classes: int) -> None:
    if n_rows * n_members * n_classes > MOST_CONFIDENCES:
        raise MetadaskError(
            f"An ensemble's outputs are limited to {MOST_CONFIDENCES:,} confidences, and these "
            f"are {n_rows:,} rows by {n_members:,} members by {n_classes:,} classes."
        )
