"""A classifier's error behind a transform, which a study stores beside its measures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from metadask.common.identity import identify
from metadask.crossval import TrainingSet, is_built_in, named_estimators
from metadask.measures import Direction
from metadask.store import Unit
from metadask.studies.job import FEATURE, lane
from metadask.studies.transform.layers import Stack
from metadask.tables import Rows


@dataclass(frozen=True, eq=False)
class ErrorMeasure:
    """The classifier learns from the same rows as the transform, and predicts those measured."""

    name: str
    estimator: Any
    direction: ClassVar[Direction] = Direction.FALLS

    def unit(self) -> Unit:
        own_lane = lane(built_in=is_built_in(self.estimator))
        return Unit(FEATURE, self.name, own_lane, identify(self.estimator))

    def compute(self, stacks: Sequence[Stack], layer: int) -> float:
        """The mistakes of all splits, pooled."""
        wrong = []
        for stack in stacks:
            fitting, applied = stack.sides(layer)
            training = TrainingSet(Rows.of(fitting, stack.labels), preprocess=False)
            found = training.fit(self.estimator).predict(Rows.of(applied, stack.applied_labels))
            wrong.append(training.classes[found.labels] != stack.applied_labels)
        return float(np.concatenate(wrong).mean())


def error_measures(classifiers: Any, seed: int) -> list[ErrorMeasure]:
    if classifiers is None or (isinstance(classifiers, list | tuple | dict) and not classifiers):
        return []
    named = named_estimators(classifiers, seed)
    return [ErrorMeasure(f"error_{name}", estimator) for name, estimator in named.items()]
