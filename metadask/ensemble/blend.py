"""Averaged probabilities of built-in classifiers.

A blend's answers follow from its members' answers, so beside them it costs nothing to validate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from metadask.classifiers import CompiledClassifier, Model, Predictions
from metadask.classifiers.decisions import decided
from metadask.common.errors import MetadaskError
from metadask.crossval import is_built_in

# Turns a two-class SVM's margin of 1 into a probability of 0.95.
_DECISION_SHARPNESS = 1.5


def as_probabilities(scores: np.ndarray, are_probabilities: bool) -> np.ndarray:
    return scores if are_probabilities else softmax(_DECISION_SHARPNESS * scores, axis=1)


def mixed(
    scores: Sequence[np.ndarray], probabilities: Sequence[bool], divisors: np.ndarray | float
) -> Predictions:
    """The mean of the members' ``scores[point, class]`` as probabilities, over `divisors`."""
    total = np.zeros(scores[0].shape)
    for values, are_probabilities in zip(scores, probabilities, strict=True):
        total += as_probabilities(values, are_probabilities)
    total /= divisors
    return decided(np.ascontiguousarray(total.T / total.sum(axis=1)), True, "values")


@dataclass(eq=False)
class BlendModel(Model):
    members: list[Model]
    probabilities: list[bool]
    divisors: np.ndarray

    def predict(self, points: np.ndarray, *, with_scores: bool) -> Predictions:
        answers = [member.predict(points, with_scores=True) for member in self.members]
        scores = [np.asarray(answer.scores) for answer in answers]
        found = mixed(scores, self.probabilities, self.divisors)
        return found if with_scores else Predictions(found.labels)


class Blend(CompiledClassifier):
    """The mean of the probabilities of some built-in classifiers.

    Parameters
    ----------
    members : sequence of built-in classifiers
        Decision values become probabilities by a softmax.
    balanced : bool
        Divide each probability by its class's share of the training rows, for balanced error.
    """

    gives_probabilities = True

    def __init__(self, members: Sequence[CompiledClassifier], *, balanced: bool = False) -> None:
        self.members = members
        self.balanced = balanced

    def check_parameters(self) -> None:
        if not self.members or not all(map(is_built_in, self.members)):
            raise MetadaskError("The members of a blend are one or more built-in classifiers.")
        for member in self.members:
            member.check_parameters()

    def train(self, X: np.ndarray, y: np.ndarray, n_classes: int) -> BlendModel:
        models = [member.train(X, y, n_classes) for member in self.members]
        divisors = self._divisors(np.bincount(y, minlength=n_classes))
        return BlendModel(models, self._kinds(), divisors)

    def from_members(self, scores: Sequence[np.ndarray], counts: np.ndarray) -> Predictions:
        """The answer, given the members' scores and the class counts that they were trained on."""
        return mixed(scores, self._kinds(), self._divisors(counts))

    def _kinds(self) -> list[bool]:
        return [member.gives_probabilities for member in self.members]

    def _divisors(self, counts: np.ndarray) -> np.ndarray:
        return np.maximum(counts, 1.0) if self.balanced else np.ones(counts.shape[-1])
