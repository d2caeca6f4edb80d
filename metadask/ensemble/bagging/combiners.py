"""Rules that make one label of an ensemble's outputs."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from metadask import classifiers
from metadask.common.checks import one_of
from metadask.crossval import TrainingSet
from metadask.crossval.estimators import named_specs, resolve_estimator
from metadask.ensemble.bagging.members import Member, Outputs, as_features, bootstraps, require_room
from metadask.tables import Rows

# Sums of the same confidences, added in another order, differ by this much at most.
_TIED = 1e-12


class Bag:
    """The outputs of a classifier's bootstrap copies, on the training and the test rows."""

    def __init__(self, estimator: Any, train: Rows, test: Rows, count: int, seed: int) -> None:
        require_room(len(train) + len(test), count, len(train.classes))
        self.train, self.test = train, test
        self.members = [Member(*pair) for pair in bootstraps(estimator, train, count, seed)]

    @cached_property
    def on_train(self) -> Outputs:
        return Outputs.joined([member.outputs(self.train) for member in self.members])

    @cached_property
    def on_test(self) -> Outputs:
        return Outputs.joined([member.outputs(self.test) for member in self.members])

    @property
    def caveat(self) -> str | None:
        caveats = (getattr(member.model, "caveat", None) for member in self.members)
        return next(filter(None, caveats), None)

    def combined(self, combiner: Any) -> np.ndarray:
        """The test rows' labels under a fixed combiner's name, or an estimator to train."""
        if isinstance(combiner, str):
            return _most_supported(FIXED[combiner](self), np.bincount(self.train.codes))
        train, test = (
            _with_features(rows, as_features(outputs.confidences))
            for rows, outputs in ((self.train, self.on_train), (self.test, self.on_test))
        )
        return TrainingSet(train, preprocess=False).fit(combiner).predict(test).labels


def _with_features(rows: Rows, X: np.ndarray) -> Rows:
    return Rows(lambda: X, rows.codes, rows.classes)


def _most_supported(support: np.ndarray, class_sizes: np.ndarray) -> np.ndarray:
    """A tie goes to the class with the most training rows, and then to the first."""
    tied = np.isclose(support, support.max(axis=1, keepdims=True), rtol=_TIED, atol=0)
    return np.argmax(tied * class_sizes, axis=1)


def _weighted_vote(bag: Bag) -> np.ndarray:
    """Weights are the log odds of being right on the training rows, beyond those of guessing."""
    n_rows, n_classes = len(bag.train), len(bag.train.classes)
    wrong = np.count_nonzero(bag.on_train.labels != bag.train.codes[:, None], axis=0)
    odds = (n_rows - wrong + 0.5) / (wrong + 0.5) * max(n_classes - 1, 1)
    weights = np.log(odds).clip(min=0)
    return np.einsum("rmc,m->rc", bag.on_test.votes, weights if weights.any() else weights + 1)


def _log_product(bag: Bag) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(bag.on_test.confidences).sum(axis=1)


def _over_members(statistic: Callable[..., np.ndarray]) -> Callable[[Bag], np.ndarray]:
    return lambda bag: statistic(bag.on_test.confidences, axis=1)


FIXED: dict[str, Callable[[Bag], np.ndarray]] = {
    "vote": lambda bag: bag.on_test.votes.sum(axis=1),
    "weighted_vote": _weighted_vote,
    "mean": _over_members(np.mean),
    "product": _log_product,
    "median": _over_members(np.median),
    "min": _over_members(np.min),
    "max": _over_members(np.max),
}


def named_combiners(specs: Any, seed: int) -> dict[str, Any]:
    """By name: the name of a fixed combiner, or the estimator of a trained one."""
    return {name: _combiner(spec, seed) for name, spec in named_specs(specs, "combiner").items()}


def _combiner(spec: Any, seed: int) -> Any:
    if isinstance(spec, str) and one_of("combiner", spec, [*FIXED, *classifiers.names()]) in FIXED:
        return spec
    return resolve_estimator(spec, seed)
